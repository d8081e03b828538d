//! Keeps `sudo` and other setuid programs working under the recorder's filter.
//!
//! The filter needs `no_new_privs`, under which such a program gains nothing. So its `execve` is
//! redirected to a `stand_in`, which passes its arguments and descriptors to a `launcher` outside
//! the filter, and ends as the real program does.

mod launcher;
mod redirect;
mod stand_in;

pub use self::launcher::launch;
pub use self::redirect::Relay;
pub use self::stand_in::{stand_in, stand_in_channel};

//! The way from the host into the sandbox. Whatever comes back out of it is untrusted.

mod client;
pub mod container;
mod copy;
mod diagnosis;
mod engine;
mod error;
mod inspect;
mod install;
mod launch;
mod mount;
mod pipe;
mod project;
mod target;
mod terminal;

pub use client::{Audience, Client, TerminalInput};
pub use copy::Copier;
pub use engine::EngineCall;
pub use error::SandboxError;
pub use inspect::Inspected;
pub use install::install;
pub use mount::Mount;
pub use target::{Engine, Target};
pub use terminal::open_shell;

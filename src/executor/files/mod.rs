//! `read_file` and `write_file`.

mod errors;
mod page;
mod page_text;
mod read;
mod replace;
mod write;

pub(super) use self::errors::describe;
pub(super) use self::read::read;
pub use self::replace::FileContent;
pub(super) use self::write::write;

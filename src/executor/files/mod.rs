//! `read_file`, `write_file` and `edit_file`.

mod edit;
mod errors;
mod page;
mod page_text;
mod read;
mod replace;
mod write;

pub(super) use self::edit::edit;
pub(super) use self::errors::describe;
pub(super) use self::read::read;
pub use self::replace::FileContent;
pub(super) use self::write::write;

//! Reverses a recorded task, and shows what it did.
//!
//! `history` picks the record, `plan` decides about each path, `restore` does the work, and `attempt`
//! notes how far that has come.

mod attempt;
mod history;
mod plan;
mod restore;

pub use self::history::{diff, history, undo, undo_record};

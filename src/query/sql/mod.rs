//! SQL from its text to its rows, or to the changes that it makes.

mod aggregates;
mod change;
mod database;
mod errors;
mod functions;
mod rewrite;
mod schema;
mod select;
mod tokens;

pub use self::change::Changed;
pub use self::select::{Selection, Spelling};

//! SQL over a data file.
//!
//! The file is read twice: once to learn its columns and their types, and once to load the columns
//! that the query names into a temporary SQLite database. A change is then made to the file's own text.

mod cells;
mod describe;
mod edit;
mod formats;
mod names;
mod notes;
mod options;
mod output;
mod record;
mod source;
mod sql;
mod table;
mod totals;

pub use self::describe::describe;
pub use self::edit::{excerpt, write};
pub use self::options::Options;
pub use self::output::{Printer, Style};
pub use self::sql::{Selection, Spelling};
pub use self::table::Table;

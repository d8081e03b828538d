//! What a small model is asked to write, and the shell block that the harness makes of it.
//!
//! It fails at mechanics more than at meaning, so where it can the harness asks only for a query, a
//! function or a line. The result is an ordinary command, which a person can read and run again.

mod interface;
mod prompts;
mod quote;
mod repair;
mod setting;
mod shell;
mod table;

pub use prompts::Prompts;
pub use shell::{likely_prefix, mended};

//! What can be known about shell text without running it.
//!
//! The reader is forgiving on purpose: the guard must see the commands in text that bash would
//! reject halfway, after running the first half. Bash itself is the judge of syntax. Where the reader
//! loses track it says so, in `Script::unknown`. Its time is linear in the length of the text.

mod cursor;
mod effects;
mod failure;
pub mod guard;
mod invocation;
mod lexer;
pub mod markdown;
mod parse;
mod quoting;
mod script;
mod source;
mod state;
mod strict;
mod token;

pub use effects::*;
pub use failure::{complaint, ends_by_asking, is_plain_no};
pub use invocation::Invocation;
pub use parse::parse;
pub use quoting::{quoted, with_name_quoted};
pub use script::{Command, Script, Separator};
pub use strict::strict;

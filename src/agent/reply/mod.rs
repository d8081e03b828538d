//! What a reply asks for or claims.

mod enough;
mod reading;
mod text;

pub use enough::{end_of_block, end_of_code};
pub use reading::{Reading, advice, asks, code, gives_up, odds_of, own_words, read};

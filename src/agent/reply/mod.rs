//! What a reply asks for or claims.

mod enough;
mod odds;
mod reading;
mod text;

pub use enough::{end_of_block, end_of_code};
pub use odds::{odds_for, odds_of};
pub use reading::{Reading, advice, asks, code, gives_up, own_words, read};

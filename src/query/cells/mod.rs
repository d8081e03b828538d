//! What the text of a cell means, which only its whole column can say.

pub mod date;
pub mod kind;
pub mod number;
pub mod profile;
mod readings;
pub mod style;

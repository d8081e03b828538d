//! How the cells of one row are found and changed in its text.

use anyhow::Result;

use crate::query::table::Column;

/// A *literal* is a cell as it stands in the row, with its quotes and the space around it.
pub trait RowSyntax {
    fn literal<'a>(&self, row: &'a str, column: &Column) -> Option<&'a str>;

    /// Whether a column with these literals is quoted by habit. None if they do not show it.
    fn quotes_always(&self, literals: &[&str]) -> Option<bool>;

    /// `text` is None for NULL. It gets the spaces around `model`.
    fn encode(&self, text: Option<&str>, is_quoted: bool, model: &str) -> Result<String>;

    fn set(&self, row: &str, column: &Column, literal: &str) -> String;

    fn remove(&self, row: &str, column: &Column) -> String;

    /// For a row of data. A header is changed with `set`.
    fn rename(&self, row: &str, column: &Column, label: &str) -> String;

    /// Gives the row a cell after its first `width`.
    fn append(&self, row: &str, width: usize, label: &str, literal: &str) -> String;

    /// Whether quotes make a value text, as against only holding it together.
    fn has_types(&self) -> bool;

    /// A row without cells.
    fn blank(&self) -> &'static str;
}

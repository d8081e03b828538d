//! How one column's values become literals in its file.

use anyhow::Result;
use rusqlite::types::Value;

use super::document::Document;
use super::syntax::RowSyntax;
use crate::query::cells::kind::{CellKind, TextKind};
use crate::query::cells::style::{CellStyle, SAMPLES};
use crate::query::table::Column;

#[derive(Clone)]
pub struct Notation<'a> {
    syntax: &'a dyn RowSyntax,
    pub style: CellStyle,
    /// Whether text is quoted, and whether a number is.
    quotes: [bool; 2],
    model: &'a str,
}

impl<'a> Notation<'a> {
    pub fn of(column: &Column, document: &'a Document, syntax: &'a dyn RowSyntax) -> Self {
        let literals =
            Vec::from_iter(document.rows().take(SAMPLES).filter_map(|row| syntax.literal(row, column)));
        let samples = document.samples.get(column.position).map_or(&[][..], |samples| samples);
        let quotes = syntax.quotes_always(&literals).map_or([syntax.has_types(), false], |habit| [habit; 2]);
        // Padding is a habit only if every cell has it.
        let is_padded = |edge: fn(&str) -> bool| literals.iter().all(|it| edge(it) || it.is_empty());
        let model = match (is_padded(|it| it.starts_with(' ')), is_padded(|it| it.ends_with(' '))) {
            _ if literals.iter().all(|it| it.is_empty()) => "",
            (true, true) => " x ",
            (true, false) => " x",
            _ => "",
        };
        Self { syntax, style: CellStyle::new(column.typed.kind, samples), quotes, model }
    }

    /// For a column that the file lacks, after the habits of its `columns`. Numbers follow the one at `model`.
    pub fn of_new(
        kind: CellKind,
        columns: &[Column],
        model: Option<usize>,
        document: &'a Document,
        syntax: &'a dyn RowSyntax,
    ) -> Self {
        let is_number =
            |column: &&Column| matches!(column.typed.kind, CellKind::Integer(_) | CellKind::Real(_));
        let is_prose =
            |column: &&Column| matches!(column.typed.kind, CellKind::Text(text) if text != TextKind::Truth);
        let notation = |column: Option<&Column>| column.map(|column| Self::of(column, document, syntax));
        let real = columns.iter().find(|it| Some(it.position) == model);
        let (number, prose) =
            (notation(real.or(columns.iter().find(is_number))), notation(columns.iter().rfind(is_prose)));
        let is_json = syntax.has_types();
        let quotes_text = (is_json && kind != CellKind::Text(TextKind::Truth))
            || (!is_json && prose.is_some_and(|it| it.quotes[0]));
        Self {
            syntax,
            quotes: [quotes_text, !is_json && number.as_ref().is_some_and(|it| it.quotes[1])],
            style: number.map_or_else(|| CellStyle::new(kind, &[]), |number| number.style.for_derived(kind)),
            model: notation(columns.last()).map_or("", |last| last.model),
        }
    }

    pub fn literal(&self, value: &Value) -> Result<String> {
        self.encode(self.style.write(value).as_deref(), value)
    }

    /// `text` is how `value` is to be spelled.
    pub fn encode(&self, text: Option<&str>, value: &Value) -> Result<String> {
        let is_number = matches!(value, Value::Integer(_) | Value::Real(_));
        self.syntax.encode(text, self.quotes[usize::from(is_number)], self.model)
    }
}

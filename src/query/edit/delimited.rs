//! The cells of a row of CSV or TSV.

use anyhow::{Result, ensure};

use super::syntax::RowSyntax;
use crate::query::formats::layout::Quoting;
use crate::query::table::Column;

pub struct DelimitedRow {
    pub separator: char,
    pub quoting: Quoting,
}

impl DelimitedRow {
    /// Cuts where the reader does: a quote opens a cell only at its start.
    fn literals<'a>(&self, row: &'a str) -> Vec<&'a str> {
        let (mut literals, mut start, mut is_quoted) = (Vec::new(), 0, false);
        let mut characters = row.char_indices().peekable();
        while let Some((at, character)) = characters.next() {
            match character {
                '"' if at == start => is_quoted = self.quoting != Quoting::None,
                '"' if is_quoted => is_quoted = characters.next_if(|(_, next)| *next == '"').is_some(),
                '\\' if is_quoted && self.quoting == Quoting::Backslashed => drop(characters.next()),
                _ if character == self.separator && !is_quoted => {
                    literals.push(&row[start..at]);
                    start = at + 1;
                }
                _ => {}
            }
        }
        literals.push(&row[start..]);
        literals
    }

    /// `edit` is given at least `width` literals.
    fn edited<'a>(&self, row: &'a str, width: usize, edit: impl FnOnce(&mut Vec<&'a str>)) -> String {
        let mut literals = self.literals(row);
        literals.resize(literals.len().max(width), "");
        edit(&mut literals);
        literals.join(&self.separator.to_string())
    }

    fn needs_quotes(&self, text: &str) -> bool {
        text.contains([self.separator, '\r', '\n']) || (text.contains('"') && self.quoting != Quoting::None)
    }
}

impl RowSyntax for DelimitedRow {
    fn literal<'a>(&self, row: &'a str, column: &Column) -> Option<&'a str> {
        self.literals(row).get(column.position).copied()
    }

    fn quotes_always(&self, literals: &[&str]) -> Option<bool> {
        let filled = literals.iter().map(|literal| literal.trim()).filter(|literal| !literal.is_empty());
        let telling = Vec::from_iter(filled.filter(|literal| !self.needs_quotes(literal.trim_matches('"'))));
        (!telling.is_empty()).then(|| telling.iter().all(|literal| literal.starts_with('"')))
    }

    fn encode(&self, text: Option<&str>, is_quoted: bool, model: &str) -> Result<String> {
        let text = text.unwrap_or_default();
        if self.needs_quotes(text) || (is_quoted && !text.is_empty() && self.quoting != Quoting::None) {
            ensure!(
                self.quoting != Quoting::None,
                "{text:?} holds a separator or a line end, which this file has no quotes for"
            );
            let escaped = match self.quoting {
                Quoting::Backslashed => text.replace('\\', r"\\").replace('"', r#"\""#),
                _ => text.replace('"', r#""""#),
            };
            return Ok(format!("\"{escaped}\""));
        }
        let padding = |rest: Option<&str>| if rest.is_some_and(|rest| !rest.is_empty()) { " " } else { "" };
        Ok(format!("{}{text}{}", padding(model.strip_prefix(' ')), padding(model.strip_suffix(' '))))
    }

    fn set(&self, row: &str, column: &Column, literal: &str) -> String {
        self.edited(row, column.position + 1, |literals| literals[column.position] = literal)
    }

    fn remove(&self, row: &str, column: &Column) -> String {
        self.edited(row, 0, |literals| {
            if column.position < literals.len() {
                literals.remove(column.position);
            }
        })
    }

    fn rename(&self, row: &str, _: &Column, _: &str) -> String {
        row.to_owned()
    }

    fn append(&self, row: &str, width: usize, _: &str, literal: &str) -> String {
        if width == 0 {
            return literal.to_owned();
        }
        self.edited(row, width, |literals| literals.insert(width, literal))
    }

    fn has_types(&self) -> bool {
        false
    }

    fn blank(&self) -> &'static str {
        ""
    }
}

//! `--write`: what SQL has changed in the table goes into the file, and nothing else does.

use std::borrow::Cow;
use std::fmt;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::types::Value;

use super::document::{Document, Revision};
use super::notation::Notation;
use super::syntax::RowSyntax;
use crate::executor::FileContent;
use crate::query::output::cell_text;
use crate::query::record::RowBuffer;
use crate::query::sql::Changed;
use crate::query::table::{Column, Table};

const MOST_EXAMPLES: usize = 6;

#[derive(Default)]
pub struct Tally {
    updated: usize,
    deleted: usize,
    inserted: usize,
    is_reordered: bool,
    /// Such as "added the column total".
    alterations: Vec<String>,
    rounded: usize,
    rows: usize,
    /// Some rows as they were and are, after `-` or `+`.
    pub examples: Vec<String>,
}

/// None if nothing changed. `opened` is the file as it was before the first table was read from it.
pub fn write(
    path: &Path,
    opened: &Metadata,
    tables: &mut [Table],
    sql: &str,
    note: &mut dyn FnMut(&str),
) -> Result<Option<Tally>> {
    let name = tables[0].source.path.clone();
    let document = Document::read(&mut tables[0])?;
    let syntax = document
        .syntax
        .as_deref()
        .with_context(|| format!("{name} is a log; --write takes CSV, TSV, JSON and JSON lines"))?;
    if let Some(misreading) = &document.remarks.misreading {
        bail!("{name} was not written: {misreading}");
    }
    let changed = Changed::new(tables, sql, note)?;
    let mut editor = Editor::new(&document, syntax, &changed, sql)?;
    let revision = editor.revise(&mut tables[0])?;
    let tally = editor.tally;
    if tally.updated + tally.deleted + tally.inserted + tally.alterations.len() == 0 && !tally.is_reordered {
        return Ok(None);
    }
    let bytes = tables[0].source.pack(&document.revised(revision))?;
    let (path, stamp) =
        (fs::canonicalize(path)?, |it: &Metadata| (it.ino(), it.len(), it.mtime(), it.mtime_nsec()));
    let now = fs::metadata(&path)?;
    ensure!(
        stamp(&now) == stamp(opened),
        "{name} was not written, since someone has just changed it; run this again"
    );
    let written = FileContent { bytes: &bytes, executable: false }.overwrite(&path, &now);
    written.with_context(|| format!("cannot write {name}, which is as it was"))?;
    Ok(Some(tally))
}

struct Editor<'a> {
    document: &'a Document,
    syntax: &'a dyn RowSyntax,
    changed: &'a Changed,
    sql: &'a str,
    /// For each column that is left or new: what it was, and its notation.
    columns: Vec<(Option<&'a Column>, Notation<'a>)>,
    /// The last first, so that positions hold.
    dropped: Vec<&'a Column>,
    tally: Tally,
}

impl<'a> Editor<'a> {
    fn new(
        document: &'a Document,
        syntax: &'a dyn RowSyntax,
        changed: &'a Changed,
        sql: &'a str,
    ) -> Result<Self> {
        let Changed { before, after, model_column, .. } = changed;
        let dropped = Vec::from_iter(
            before.iter().rev().filter(|old| after.iter().all(|it| it.position != old.position)),
        );
        let mut alterations =
            Vec::from_iter(dropped.iter().map(|old| format!("dropped the column {}", old.name)));
        let mut columns = Vec::new();
        for column in after {
            let old = before.iter().find(|old| old.position == column.position);
            columns.push(match old {
                Some(old) => (Some(old), Notation::of(old, document, syntax)),
                None => (None, Notation::of_new(column.typed.kind, before, *model_column, document, syntax)),
            });
            match old {
                None => alterations.push(format!("added the column {}", column.label)),
                Some(old) if old.label != column.label => {
                    ensure!(
                        document.header().is_some() || syntax.has_types(),
                        "the file has no header, so a column has no name to change"
                    );
                    alterations.push(format!("renamed {} to {}", old.label, column.label));
                }
                Some(_) => {}
            }
        }
        Ok(Self {
            document,
            syntax,
            changed,
            sql,
            columns,
            dropped,
            tally: Tally { alterations, ..Tally::default() },
        })
    }

    fn revise(&mut self, table: &mut Table) -> Result<Revision<'a>> {
        let (document, changed) = (self.document, self.changed);
        let mut values = changed.values()?;
        let mut is_kept = vec![false; document.rows().len()];
        let own = Vec::from_iter(changed.rows.iter().filter(|id| changed.is_from_the_file(**id)));
        own.iter().for_each(|id| is_kept[**id - 1] = true);
        let (mut edited, mut outcome) = (Vec::new(), Ok(()));
        table.read(&mut |record| {
            let id = edited.len() + 1;
            let row = match is_kept[id - 1] {
                true => values(id).and_then(|values| self.own_row(id, record, &values.unwrap_or_default())),
                false => Ok(self.deleted_row(id)),
            };
            outcome = row.map(|row| edited.push(row));
            outcome.is_ok()
        })?;
        outcome?;
        let mut rows = Vec::new();
        for &id in &changed.rows {
            rows.push(match changed.is_from_the_file(id) {
                true => std::mem::take(&mut edited[id - 1]),
                false => self.new_row(&values(id)?.unwrap_or_default())?.into(),
            });
        }
        (self.tally.rows, self.tally.is_reordered) = (rows.len(), !own.is_sorted());
        let headers =
            document.remarks.headers.iter().map(|span| Ok((span.clone(), self.header(document.at(span))?)));
        let asides = document.remarks.asides.iter().map(|span| {
            Ok((span.clone(), self.altered(document.at(span).to_owned(), |_| Ok(String::new()))?))
        });
        Ok(Revision { is_kept, rows, others: headers.chain(asides).collect::<Result<_>>()? })
    }

    fn own_row(&mut self, id: usize, record: &RowBuffer, values: &[Value]) -> Result<Cow<'a, str>> {
        let old_text = self.document.row(id);
        let mut row = Cow::from(old_text);
        for (index, value) in values.iter().enumerate() {
            let (Some(old), notation) = &self.columns[index] else { continue };
            let old = *old;
            let literal = if self.changed.is_respelled(id, old) && *value != Value::Null {
                notation.encode(cell_text(value).as_deref(), value)?
            } else if cell_text(&old.typed.kind.value(&record.cell(old.position))) != cell_text(value) {
                self.literal(index, value)?
            } else {
                continue;
            };
            row = self.syntax.set(&row, old, &literal).into();
        }
        self.tally.updated += usize::from(row != old_text);
        if !self.tally.alterations.is_empty() {
            row =
                self.altered(row.into_owned(), |index| self.columns[index].1.literal(&values[index]))?.into();
        }
        if row != old_text {
            self.tally.show('-', old_text);
            self.tally.show('+', &row);
        }
        Ok(row)
    }

    fn deleted_row(&mut self, id: usize) -> Cow<'a, str> {
        self.tally.deleted += 1;
        self.tally.show('-', self.document.row(id));
        Cow::default()
    }

    /// The file's last row lends it its form.
    fn new_row(&mut self, values: &[Value]) -> Result<String> {
        let model = self.document.rows().next_back().or(self.document.header());
        let mut row = model.unwrap_or(self.syntax.blank()).to_owned();
        for (index, value) in values.iter().enumerate() {
            if let Some(old) = self.columns[index].0 {
                row = self.syntax.set(&row, old, &self.literal(index, value)?);
            }
        }
        let row = self.altered(row, |index| self.columns[index].1.literal(&values[index]))?;
        self.tally.inserted += 1;
        self.tally.show('+', &row);
        Ok(row)
    }

    /// A result is rounded to its column's decimals, and a number that was typed is not.
    fn literal(&mut self, index: usize, value: &Value) -> Result<String> {
        let notation = &self.columns[index].1;
        let is_typed =
            || cell_text(value).is_some_and(|text| self.sql.contains(text.trim_start_matches('-')));
        let rounded = notation.style.rounded(value).filter(|_| !is_typed());
        self.tally.rounded += usize::from(rounded.is_some());
        notation.literal(rounded.as_ref().unwrap_or(value))
    }

    fn header(&self, text: &str) -> Result<String> {
        let label = |index: usize, like: Option<&Column>| {
            let model = like.and_then(|column| self.syntax.literal(text, column)).unwrap_or_default();
            self.syntax.encode(Some(&self.changed.after[index].label), model.starts_with('"'), model)
        };
        let mut header = text.to_owned();
        for (index, ((old, _), column)) in self.columns.iter().zip(&self.changed.after).enumerate() {
            if let Some(old) = old.filter(|old| old.label != column.label) {
                header = self.syntax.set(&header, old, &label(index, Some(old))?);
            }
        }
        self.altered(header, |index| label(index, self.changed.before.last()))
    }

    /// With columns dropped, renamed and added. `new_literal` is given a new column's index.
    fn altered(&self, mut row: String, new_literal: impl Fn(usize) -> Result<String>) -> Result<String> {
        row = self.dropped.iter().fold(row, |row, column| self.syntax.remove(&row, column));
        for (index, ((old, _), column)) in self.columns.iter().zip(&self.changed.after).enumerate() {
            row = match old {
                Some(old) if old.label != column.label => self.syntax.rename(&row, old, &column.label),
                Some(_) => row,
                None => self.syntax.append(&row, index, &column.label, &new_literal(index)?),
            };
        }
        Ok(row)
    }
}

impl Tally {
    fn show(&mut self, sign: char, row: &str) {
        if self.examples.len() < MOST_EXAMPLES {
            self.examples.push(format!("{sign}{}", Vec::from_iter(row.lines().map(str::trim)).join(" ")));
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let counted =
            |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let counts = [("changed", self.updated), ("deleted", self.deleted), ("added", self.inserted)];
        let counts = counts
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(verb, count)| format!("{verb} {}", counted(count, "row")));
        let rounded = (self.rounded > 0)
            .then(|| format!("rounded {} to the column's decimals", counted(self.rounded, "cell")));
        let sorted = self.is_reordered.then(|| "sorted the rows".to_owned());
        let parts =
            Vec::from_iter(self.alterations.iter().cloned().chain(counts).chain(rounded).chain(sorted));
        write!(out, "{}; the table has {}", parts.join(", "), counted(self.rows, "row"))
    }
}

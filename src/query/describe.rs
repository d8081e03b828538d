//! A table's columns with some of their values, for a person or a model's prompt.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::cells::kind::CellKind;
use super::notes::shorten;
use super::output::cell_text;
use super::table::Table;

/// Reading stops after about this much text.
const SAMPLE_BYTES: usize = 4 << 20;
const MOST_COUNTED: usize = 1000;
const MOST_LISTED: usize = 12;
const EXAMPLES: usize = 3;

#[derive(Serialize)]
pub struct Description {
    format: &'static str,
    rows: u64,
    rows_exact: bool,
    columns: Vec<Summary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Summary {
    name: String,
    r#type: &'static str,
    distinct: Option<usize>,
    values: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    matches: Vec<String>,
}

/// Values that share a word with `about` are listed too.
pub fn describe(table: &mut Table, about: &str) -> Result<Description> {
    let (mut rows, mut bytes) = (0, 0);
    let survey = table.survey(&|_| true, SAMPLE_BYTES)?;
    let mut tallies: Vec<Tally> = Vec::new();
    table.read(&mut |record| {
        tallies.resize_with(record.labels.len(), Tally::default);
        for (position, tally) in tallies.iter_mut().enumerate() {
            tally.add(&record.cell(position), 1);
        }
        bytes += record.size();
        rows += 1;
        bytes < SAMPLE_BYTES
    })?;
    ensure!(!survey.columns.is_empty(), "{} is no table: it has no columns", table.source.path);
    let rows_exact = bytes < SAMPLE_BYTES;
    if !rows_exact {
        rows = (rows as f64 / table.source.share_read()?) as u64;
    }
    tallies.resize_with(survey.columns.len(), Tally::default);
    let mut notes = survey.notes;
    notes.extend(survey.columns.iter().flat_map(|column| column.typed.notes.clone()));
    notes.extend(survey.columns.iter().filter_map(|column| column.typed.ambiguity.clone()));
    let columns = survey.columns.into_iter().zip(tallies);
    let columns =
        columns.map(|(column, tally)| tally.summary(column.name, column.typed.kind, about)).collect();
    Ok(Description { format: table.format.name(), rows, rows_exact, columns, notes })
}

/// For each text, its rank by first appearance and how often it appeared.
#[derive(Default)]
struct Tally {
    seen: HashMap<String, (usize, u64)>,
    is_full: bool,
}

impl Tally {
    fn add(&mut self, text: &str, times: u64) {
        let rank = self.seen.len();
        match self.seen.get_mut(text) {
            Some((_, count)) => *count += times,
            None if rank < MOST_COUNTED => drop(self.seen.insert(text.to_owned(), (rank, times))),
            None => self.is_full = true,
        }
    }

    fn in_order(self) -> Vec<(String, u64)> {
        let mut seen: Vec<_> = self.seen.into_iter().collect();
        seen.sort_by_key(|(_, (rank, _))| *rank);
        seen.into_iter().map(|(text, (_, count))| (text, count)).collect()
    }

    /// Counts values as a query would, so that `1.0` and `1`, or `Rome` and `ROME`, are one.
    fn summary(self, name: String, kind: CellKind, about: &str) -> Summary {
        let is_full = self.is_full;
        let mut spellings = HashMap::new();
        let mut merged = Self::default();
        for (cell, count) in self.in_order() {
            if let Some(text) = cell_text(&kind.value(&cell)) {
                merged.add(spellings.entry(text.to_lowercase()).or_insert(text), count);
            }
        }
        let mut values = merged.in_order();
        let matches = matching(values.iter().map(|(text, _)| text), about);
        let distinct = (!is_full).then_some(values.len());
        if distinct.is_some_and(|distinct| distinct <= MOST_LISTED) {
            values.sort_by_key(|(_, count)| Reverse(*count));
        } else {
            values.truncate(EXAMPLES);
        }
        let values = values.iter().map(|(text, _)| shorten(text)).collect();
        Summary { name, r#type: kind.name(), distinct, values, matches }
    }
}

/// Those with the greatest share of their words in `about` come first.
fn matching<'a>(values: impl Iterator<Item = &'a String>, about: &str) -> Vec<String> {
    let words =
        |text: &str| Vec::from_iter(regex!(r"\w+").find_iter(text).map(|word| word.as_str().to_lowercase()));
    let sought = words(about);
    let shares = values.filter(|_| !sought.is_empty()).filter_map(|value| {
        let own = words(value);
        let shared = own.iter().filter(|word| sought.contains(word)).count();
        (shared > 0).then(|| (100 * shared / own.len(), value))
    });
    let mut shares = Vec::from_iter(shares);
    shares.sort_by_key(|(share, _)| Reverse(*share));
    shares.into_iter().take(MOST_LISTED).map(|(_, value)| shorten(value)).collect()
}

impl fmt::Display for Description {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (about, sampled) =
            if self.rows_exact { ("", "") } else { ("about ", ", described by the first ones") };
        let plural = if self.rows == 1 { "" } else { "s" };
        writeln!(out, "table t: {}, {about}{} row{plural}{sampled}", self.format, self.rows)?;
        let width = self.columns.iter().map(|column| column.name.chars().count()).max().unwrap_or(0);
        for Summary { name, r#type, distinct, values, matches } in &self.columns {
            let listed = values.join(", ").replace(['\n', '\t'], " ");
            let values = match distinct {
                Some(0) => "always NULL".to_owned(),
                Some(..=MOST_LISTED) => listed,
                Some(distinct) => format!("{listed}, … ({distinct} different)"),
                None => format!("{listed}, …"),
            };
            let matches = if matches.is_empty() {
                String::new()
            } else {
                format!("; matching: {}", matches.join(", "))
            };
            writeln!(out, "  {name:width$}  {type:7}  {values}{matches}")?;
        }
        self.notes.iter().try_for_each(|note| writeln!(out, "note: {note}"))
    }
}

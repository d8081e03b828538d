//! A file's text, and where its rows are in it.

use std::borrow::Cow;

use anyhow::{Result, ensure};

use super::delimited::DelimitedRow;
use super::json::JsonRow;
use super::syntax::RowSyntax;
use crate::query::cells::style::SAMPLES;
use crate::query::formats::Format;
use crate::query::formats::json::{Json, item_spans};
use crate::query::notes::Remarks;
use crate::query::record::Span;
use crate::query::table::Table;

const LINE_ENDS: [char; 2] = ['\r', '\n'];

pub struct Document {
    text: String,
    /// No span takes in a line end on either side.
    rows: Vec<Span>,
    pub remarks: Remarks,
    /// For each position, its first cells.
    pub samples: Vec<Vec<String>>,
    /// None for a log.
    pub syntax: Option<Box<dyn RowSyntax>>,
    is_array: bool,
}

/// What becomes of a document.
#[derive(Default)]
pub struct Revision<'a> {
    /// For each of its rows, whether the place stays.
    pub is_kept: Vec<bool>,
    /// They fill the places that stay, in order, and the rest follow the last row.
    pub rows: Vec<Cow<'a, str>>,
    /// Headers and asides, each with its new text.
    pub others: Vec<(Span, String)>,
}

impl Document {
    pub fn read(table: &mut Table) -> Result<Self> {
        let (text, mut rows, mut samples) = (table.source.lossless_text()?, Vec::new(), Vec::<Vec<_>>::new());
        let mut remarks = table.read(&mut |record| {
            rows.push(record.span.clone());
            samples.resize_with(record.labels.len(), Vec::new);
            for (position, samples) in samples.iter_mut().enumerate().filter(|_| rows.len() <= SAMPLES) {
                samples.push(record.as_written(position).to_owned());
            }
            true
        })?;
        if let Format::Json(Json::Array(path)) = &table.format {
            let count = std::mem::replace(&mut rows, item_spans(&text, path)).len();
            ensure!(rows.len() == count, "{} has the key {path} more than once", table.source.path);
        }
        for span in rows.iter_mut().chain(&mut remarks.headers).chain(&mut remarks.asides) {
            span.start = span.end - text[span.clone()].trim_start_matches(LINE_ENDS).len();
            span.end = span.start + text[span.clone()].trim_end_matches(LINE_ENDS).len();
        }
        let syntax: Option<Box<dyn RowSyntax>> = match &table.format {
            Format::Delimited(layout) => {
                Some(Box::new(DelimitedRow { separator: layout.separator.into(), quoting: layout.quoting }))
            }
            Format::Json(_) => Some(Box::new(JsonRow::new(rows.iter().map(|span| &text[span.clone()])))),
            Format::Log(_) => None,
        };
        let is_array = matches!(table.format, Format::Json(Json::Array(_)));
        Ok(Self { text, rows, remarks, samples, syntax, is_array })
    }

    pub fn at(&self, span: &Span) -> &str {
        &self.text[span.clone()]
    }

    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.rows.iter().map(|span| self.at(span))
    }

    /// Counted from 1.
    pub fn row(&self, number: usize) -> &str {
        self.at(&self.rows[number - 1])
    }

    pub fn header(&self) -> Option<&str> {
        self.remarks.headers.first().map(|span| self.at(span))
    }

    fn line_end(&self) -> &str {
        let from = self.remarks.headers.first().or(self.rows.first()).map_or(0, |span| span.end);
        regex!(r"\r\n|\r|\n").find_at(&self.text, from).map_or("\n", |found| found.as_str())
    }

    /// What stands between two rows.
    fn joint(&self) -> Cow<'_, str> {
        match &self.rows[..] {
            [first, second, ..] if self.is_array => self.text[first.end..second.start].into(),
            [only] if self.is_array => format!(",{}", self.space_before(only)).into(),
            _ => self.line_end().into(),
        }
    }

    fn space_before(&self, span: &Span) -> &str {
        &self.text[self.text[..span.start].trim_end().len()..span.start]
    }

    /// A file of the same form that has only these rows.
    pub fn with_only(&self, header: Option<String>, rows: &[Cow<str>]) -> String {
        let (rows, line_end) = (rows.join(&self.joint()), self.line_end());
        match self.rows.first().filter(|_| self.is_array).map(|first| self.space_before(first)) {
            Some(space) => format!("[{space}{rows}{}]{line_end}", space.trim_end_matches([' ', '\t'])),
            None => String::from_iter(
                header.into_iter().chain([rows]).flat_map(|text| [text, line_end.to_owned()]),
            ),
        }
    }

    pub fn revised(&self, revision: Revision) -> String {
        let Revision { is_kept, rows, mut others } = revision;
        others.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        // The text between two rows.
        let mut gap = |span: Span| {
            let (mut text, mut from) = (String::new(), span.start);
            while let Some((other, new)) = others.pop_if(|(other, _)| other.start < span.end) {
                text.extend([&self.text[from..other.start], &new]);
                from = other.end;
            }
            text + &self.text[from..span.end]
        };
        let after_header = self.remarks.headers.first().map_or(0, |header| header.end);
        let mut from = self.rows.first().map_or(after_header, |first| first.start);
        let (mut text, mut rows, joint) = (gap(0..from), rows.into_iter(), self.joint());
        // Whether the text ends in a row or a header, which the next has to be set apart from.
        let mut needs_joint = self.rows.is_empty();
        for (span, is_kept) in self.rows.iter().zip(is_kept) {
            let before = gap(from..span.start);
            text += match (needs_joint, self.is_array) {
                (true, true) if !is_kept => "",
                (true, _) => &before,
                (false, true) => "",
                (false, false) => without_line_end(&before),
            };
            text.extend(is_kept.then(|| rows.next()).flatten());
            (needs_joint, from) = (is_kept || (self.is_array && needs_joint), span.end);
        }
        for row in rows {
            text.extend([if needs_joint { &joint } else { "" }, &row]);
            needs_joint = true;
        }
        let tail = gap(from..self.text.len());
        match needs_joint {
            true => text + &tail,
            false if self.is_array => text.trim_end().to_owned() + tail.trim_start(),
            false if tail.is_empty() => text.trim_end_matches(LINE_ENDS).to_owned(),
            false => text + without_line_end(&tail),
        }
    }
}

/// A row that goes takes its line end with it.
fn without_line_end(gap: &str) -> &str {
    regex!(r"^[ \t]*(\r\n|\r|\n)").find(gap).map_or(gap, |found| &gap[found.end()..])
}

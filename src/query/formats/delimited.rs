//! The rows of a CSV file, without what a spreadsheet or a person put around them.

use std::io::BufRead;

use anyhow::Result;
use csv::StringRecord;

use super::layout::{Layout, reader};
use super::members::span_in;
use crate::query::cells::number::is_unit;
use crate::query::notes::{Position, Remarks, Sightings};
use crate::query::record::{RowBuffer, Sink, Span};

/// How many rows at the end may be totals and remarks.
const FOOTER_ROWS: usize = 5;

pub fn read(layout: &Layout, mut text: impl BufRead, record: &mut RowBuffer, sink: Sink) -> Result<Remarks> {
    let mut skipped_bytes = 0;
    for _ in 0..layout.skipped {
        skipped_bytes += text.skip_until(b'\n')?;
    }
    let mut reader = reader(text, layout.separator, layout.quoting);
    let mut rows = Rows::new(layout, record, sink);
    let (mut row, mut rows_read, mut start) = (StringRecord::new(), 0, skipped_bytes);
    while reader.read_record(&mut row)? {
        let end = skipped_bytes + reader.position().byte() as usize;
        if rows_read == layout.titles {
            rows.width = row.len();
        }
        if rows_read < layout.titles {
            rows.pass_over_title(&row);
        } else if !rows.take(&row, start..end, rows_read - layout.titles) {
            break;
        }
        (rows_read, start) = (rows_read + 1, end);
    }
    Ok(rows.finish())
}

struct Rows<'a> {
    layout: &'a Layout,
    record: &'a mut RowBuffer,
    sink: Sink<'a>,
    /// Of the header in force, or of the first row.
    width: usize,
    /// After a header with other columns, where each cell belongs.
    positions: Vec<usize>,
    /// Held back until a later row shows that they are not the end of the file.
    footer: Vec<(StringRecord, Span)>,
    remarks: Remarks,
    figures_in_titles: Sightings,
    left_out: Sightings,
    other_headers: Sightings,
    long: Sightings,
    runaway: Sightings,
}

impl<'a> Rows<'a> {
    fn new(layout: &'a Layout, record: &'a mut RowBuffer, sink: Sink<'a>) -> Self {
        let [figures_in_titles, left_out, other_headers, long, runaway] = Default::default();
        let (positions, footer, remarks) = Default::default();
        Self {
            layout,
            record,
            sink,
            width: 0,
            positions,
            footer,
            remarks,
            figures_in_titles,
            left_out,
            other_headers,
            long,
            runaway,
        }
    }

    fn pass_over_title(&mut self, row: &StringRecord) {
        if row.iter().filter(|cell| !cell.is_empty()).count() > 1 && row.as_slice().contains(char::is_numeric)
        {
            sight(&mut self.figures_in_titles, row, self.layout);
        }
    }

    /// `index` counts from the table's first row. False once the sink has had enough.
    fn take(&mut self, row: &StringRecord, span: Span, index: usize) -> bool {
        let is_comment = self.width > 1 && row.len() == 1 && row[0].starts_with('#');
        if is_blank(row) {
            self.set_aside(row, span);
        } else if self.layout.has_header && (index == 0 || self.repeats_header(row)) {
            self.remarks.headers.push(span);
        } else if is_comment || (self.layout.has_header && index == 1 && is_units(row)) {
            sight(&mut self.left_out, row, self.layout);
            self.set_aside(row, span);
        } else if self.footer.len() < FOOTER_ROWS && may_be_footer(row, self.width) {
            self.footer.push((row.clone(), span));
        } else {
            let goes_on = self.footer.is_empty()
                || std::mem::take(&mut self.footer).into_iter().all(|(held, span)| self.emit(&held, span));
            return goes_on && self.emit(row, span);
        }
        true
    }

    fn set_aside(&mut self, row: &StringRecord, span: Span) {
        self.remarks.asides.extend((row.len() == self.width).then_some(span));
    }

    /// Whether `row` has all the labels again. From then on, cells follow its order.
    fn repeats_header(&mut self, row: &StringRecord) -> bool {
        let labels = &self.layout.labels;
        let has = |label: &String| row.iter().any(|cell| cell.trim_ascii() == label);
        // In a single column, the label may well be a value too.
        let Some(telling) = labels.last().filter(|_| self.width > 1) else { return false };
        if !row.as_slice().contains(telling.as_str()) || !labels.iter().all(has) {
            return false;
        }
        let mut cells = Vec::from_iter(row.iter().map(str::trim_ascii));
        while cells.pop_if(|last| last.is_empty()).is_some() {}
        self.width = row.len();
        self.positions.clear();
        if cells != *labels {
            sight(&mut self.other_headers, row, self.layout);
            self.positions.extend(cells.iter().map(|label| self.record.put_named(label, "")));
        }
        true
    }

    fn emit(&mut self, row: &StringRecord, span: Span) -> bool {
        let (text, mut is_long) = (row.as_slice(), false);
        self.record.start(place(row, self.layout), span, text);
        for index in 0..row.len() {
            let mut range = row.range(index).unwrap_or_default();
            if range.is_empty() || text.as_bytes()[range.start] <= b' ' || index >= self.width {
                let Some(inner) = unpadded(text, range) else { continue };
                range = inner;
            }
            is_long |= index >= self.width;
            self.record.mark(*self.positions.get(index).unwrap_or(&index), range);
        }
        if is_long {
            sight(&mut self.long, row, self.layout);
        }
        let separator = char::from(self.layout.separator);
        let is_a_row = |line: &str| line.matches(separator).count() + 1 >= self.width.max(2);
        if text.as_bytes().contains(&b'\n') && row.iter().any(|cell| cell.lines().skip(1).any(is_a_row)) {
            sight(&mut self.runaway, row, self.layout);
        }
        (self.sink)(self.record)
    }

    fn finish(mut self) -> Remarks {
        for (row, span) in std::mem::take(&mut self.footer) {
            sight(&mut self.left_out, &row, self.layout);
            self.set_aside(&row, span);
        }
        let mut remarks = self.remarks;
        let titles = self
            .figures_in_titles
            .note("what stands above the header is not counted; --skip says where the table starts");
        remarks.notes.extend(titles.filter(|_| self.figures_in_titles.count > 2));
        remarks.notes.extend(self.left_out.note("totals, units and remarks are not counted as rows"));
        remarks.add_misreading(
            self.other_headers.note("a later header has other columns, and its rows are matched by name"),
        );
        remarks.add_misreading(self.long.note("a row has more cells than the first, so they may be shifted; quote cells that hold the separator"));
        remarks.add_misreading(self.runaway.note("a quoted cell seems to swallow rows; close its quote"));
        remarks
    }
}

fn place(row: &StringRecord, layout: &Layout) -> Position {
    Position::Line(layout.skipped + row.position().map_or(0, csv::Position::line))
}

fn sight(sightings: &mut Sightings, row: &StringRecord, layout: &Layout) {
    sightings.add(place(row, layout), &Vec::from_iter(row).join(&char::from(layout.separator).to_string()));
}

/// Empty, or a rule or fence of Markdown, or the mark that ends a DOS file.
fn is_blank(row: &StringRecord) -> bool {
    let text = row.as_slice();
    !text.as_bytes().first().is_some_and(u8::is_ascii_alphanumeric)
        && (text.chars().all(|c| c.is_whitespace() || c == '\x1a')
            || (row.len() == 1 && text.starts_with("```"))
            || (text.contains("---") && text.chars().all(|c| " -:+".contains(c))))
}

fn is_units(row: &StringRecord) -> bool {
    let cells = || row.iter().map(|cell| cell.trim().trim_matches(['(', ')', '[', ']']));
    row.len() > 1 && cells().any(is_unit) && cells().all(|cell| matches!(cell, "" | "-") || is_unit(cell))
}

fn may_be_footer(row: &StringRecord, width: usize) -> bool {
    let starts_with_figure = row.as_slice().as_bytes().first().is_some_and(u8::is_ascii_digit);
    if starts_with_figure && row.range(1).is_some_and(|second| !second.is_empty()) {
        return false;
    }
    let mut filled = row.iter().map(str::trim).filter(|cell| !cell.is_empty());
    let Some(first) = filled.next() else { return false };
    let is_total = || regex!(r"(?i)^(grand )?(totals?|sum|summe|gesamt):?$").is_match(first);
    // Next to another word, Total is a name like any other.
    let is_figure = |cell: &str| !cell.starts_with(char::is_alphabetic);
    match filled.clone().next() {
        // A name with nothing beside it is still a row.
        None if row.len() == width => width > 1 && (first.contains(": ") || first.split(' ').count() > 4),
        None => first.contains(' '),
        Some(_) => first.len() <= 12 && filled.all(is_figure) && is_total(),
    }
}

/// None for a blank cell. The parser keeps quotes that come after a space, as in `a, "b"`.
fn unpadded(text: &str, range: Span) -> Option<Span> {
    let cell = text[range].trim();
    let inner = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell);
    (!inner.is_empty()).then(|| span_in(text, inner))
}

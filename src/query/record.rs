//! One row as text, which is what every format is read into.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::notes::{Position, Sightings};

/// SQLite's limit.
pub const MAX_COLUMNS: usize = 2000;

/// Is given each row, and says whether to go on.
pub type Sink<'a> = &'a mut dyn FnMut(&RowBuffer) -> bool;

/// Bytes of a file's decoded text.
pub type Span = Range<usize>;

/// Reused from row to row. Its columns grow as keys turn up.
pub struct RowBuffer {
    /// The columns as the file spells them. Empty for one that has no name.
    pub labels: Vec<String>,
    pub place: Position,
    /// It may take in line ends on either side. An item of a JSON array has none.
    pub span: Span,
    /// Cells beyond the last possible column.
    pub overflow: Sightings,
    text: String,
    /// In `text`, so that a cell which nobody asks for costs next to nothing.
    cells: Vec<Range<usize>>,
    positions: HashMap<String, usize>,
}

impl RowBuffer {
    pub fn new<T: AsRef<str>>(labels: &[T]) -> Self {
        let labels: Vec<_> = labels.iter().take(MAX_COLUMNS).map(|label| label.as_ref().to_owned()).collect();
        Self {
            cells: vec![0..0; labels.len()],
            positions: labels.iter().cloned().zip(0..).collect(),
            labels,
            place: Position::Line(0),
            span: 0..0,
            overflow: Sightings::default(),
            text: String::new(),
        }
    }

    /// `text` is what [`Self::mark`] picks cells from.
    pub fn start(&mut self, place: Position, span: Span, text: &str) {
        (self.place, self.span) = (place, span);
        self.cells.fill(0..0);
        self.text.clear();
        self.text.push_str(text);
    }

    #[inline(always)]
    pub fn mark(&mut self, position: usize, range: Range<usize>) {
        match self.cells.get_mut(position) {
            Some(cell) => *cell = range,
            None => self.add_column(position, range),
        }
    }

    fn add_column(&mut self, position: usize, range: Range<usize>) {
        if position >= MAX_COLUMNS {
            return self.overflow.add(self.place, &self.text[range]);
        }
        self.labels.resize(position + 1, String::new());
        self.cells.resize(position, 0..0);
        self.cells.push(range);
    }

    pub fn put(&mut self, position: usize, text: &str) {
        self.text.push_str(text);
        self.mark(position, self.text.len() - text.len()..self.text.len());
    }

    pub fn position(&self, label: &str) -> Option<usize> {
        self.positions.get(label).copied()
    }

    /// Says where the cell went.
    pub fn put_named(&mut self, label: &str, text: &str) -> usize {
        let known = self.position(label);
        let position = known.unwrap_or(self.cells.len());
        self.put(position, text);
        if let (None, Some(new)) = (known, self.labels.get_mut(position)) {
            label.clone_into(new);
            self.positions.insert(label.to_owned(), position);
        }
        position
    }

    /// About as many bytes as it has in the file.
    pub fn size(&self) -> usize {
        self.text.len() + self.cells.len()
    }

    /// Without its quotes and the space around it.
    pub fn as_written(&self, position: usize) -> &str {
        let text = self.cells.get(position).map_or("", |range| &self.text[range.clone()]);
        match text.as_bytes() {
            [b'!'..=b'~', .., b'!'..=b'~'] => text,
            _ => text.trim(),
        }
    }

    pub fn cell(&self, position: usize) -> Cow<'_, str> {
        match self.as_written(position) {
            text if text.is_ascii() => Cow::Borrowed(text),
            text => Cow::Owned(as_on_a_keyboard(text)),
        }
    }
}

/// Nobody can see that a space is a no-break one, or expects full-width digits to be no number.
fn as_on_a_keyboard(text: &str) -> String {
    let narrow = |c: char| match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xfee0),
        _ => c.is_ascii().then_some(c),
    };
    text.chars().map(narrow).collect::<Option<_>>().unwrap_or_else(|| text.replace('\u{a0}', " "))
}

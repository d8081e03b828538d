//! What was left out or assumed while a file was read.

use std::ops::Range;

/// What a reading found besides the rows.
#[derive(Default)]
pub struct Remarks {
    pub notes: Vec<String>,
    /// The first of the notes which says that cells may not be where they seem. Such a file is not written.
    pub misreading: Option<String>,
    /// The spans of the header and of its repetitions.
    pub headers: Vec<Range<usize>>,
    /// Those of the rows that have the table's columns and are no data, such as units and totals.
    pub asides: Vec<Range<usize>>,
}

impl Remarks {
    pub fn add_misreading(&mut self, note: Option<String>) {
        self.misreading = self.misreading.take().or(note.clone());
        self.notes.extend(note);
    }
}

/// Something that many lines may have in common: how often it was seen, and where first.
#[derive(Clone, Default)]
pub struct Sightings {
    pub count: u64,
    first: String,
}

impl Sightings {
    pub fn add(&mut self, place: Position, text: &str) {
        if self.count == 0 {
            self.first = match place {
                Position::Line(number) => format!("line {number}: {:?}", shorten(text)),
                Position::Item(number) => format!("item {number}: {:?}", shorten(text)),
            };
        }
        self.count += 1;
    }

    /// Such as `line 7: "TBD", and 2 more`.
    pub fn cite(&self) -> Option<String> {
        match self.count {
            0 => None,
            1 => Some(self.first.clone()),
            count => Some(format!("{}, and {} more", self.first, count - 1)),
        }
    }

    pub fn note(&self, what: &str) -> Option<String> {
        self.cite().map(|cited| format!("{what} ({cited})"))
    }
}

#[derive(Clone, Copy)]
pub enum Position {
    Line(u64),
    /// Of a JSON array.
    Item(u64),
}

pub fn shorten(text: &str) -> String {
    match text.char_indices().nth(100) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

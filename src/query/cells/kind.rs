//! A column's type, and the value that it makes of a cell.

use rusqlite::types::Value;

use super::date::{Moment, serial_day};
use super::number::{Number, Spelled};
use crate::query::options::{DateOrder, Decimal};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CellKind {
    Integer(Decimal),
    Real(Decimal),
    Date {
        order: DateOrder,
        with_clock: bool,
        /// The cells are in several time zones, so each value keeps its offset.
        with_offset: bool,
        /// No year of two digits lies ahead.
        is_past: bool,
    },
    /// As a spreadsheet counts days.
    SerialDate,
    Text(TextKind),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TextKind {
    Ascii,
    Unicode,
    /// Such as EU, NA and APAC, among which NA is a value.
    Codes,
    /// Such as aB3x, in which the case of a letter matters.
    Ids,
    /// Digits that zeros pad to one width.
    Padded,
    /// Yes and no, or true and false.
    Truth,
}

impl CellKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Integer(_) => "integer",
            Self::Real(_) => "real",
            Self::Date { .. } | Self::SerialDate => "date",
            Self::Text(_) => "text",
        }
    }

    /// Whether the cell's value is its own text.
    pub fn has_text(self, cell: &str) -> bool {
        matches!(self, Self::Text(text) if !is_null(cell) || (text == TextKind::Codes && cell == "NA"))
    }

    pub fn value(self, cell: &str) -> Value {
        let value = match self {
            Self::Integer(decimal) | Self::Real(decimal) => {
                Spelled::parse(cell).and_then(|it| it.value(decimal)).map(|number| match number {
                    Number::Integer(integer) => Value::Integer(integer),
                    Number::Real(real) => Value::Real(real),
                })
            }
            Self::Date { order, with_clock, with_offset, is_past } => {
                Moment::parse(cell).and_then(|moment| {
                    let offset = moment.offset().filter(|_| with_offset).map(|minutes| {
                        format!(
                            "{}{:02}:{:02}",
                            if minutes < 0 { '-' } else { '+' },
                            minutes.abs() / 60,
                            minutes.abs() % 60
                        )
                    });
                    let iso = if is_past { moment.in_the_past() } else { moment }
                        .iso(order, with_clock || with_offset)?;
                    Some(Value::Text(iso + &offset.unwrap_or_default()))
                })
            }
            Self::SerialDate => serial_day(cell).map(|day| Value::Text(day.to_string())),
            Self::Text(_) => self.has_text(cell).then(|| Value::Text(cell.to_owned())),
        };
        value.unwrap_or(Value::Null)
    }
}

fn is_among(words: &[&str], cell: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

pub fn is_null(cell: &str) -> bool {
    cell.len() <= 4 && is_among(&["", "na", "n/a", "#n/a", "null", "\\N"], cell)
}

/// Stands for nothing among numbers or dates, but may mean something among words.
pub fn is_placeholder(cell: &str) -> bool {
    cell.len() <= 4 && is_among(&["-", "--", "–", "—", ".", "?", "nan", "none", "nil", "n.a."], cell)
}

pub fn truth(cell: &str) -> Option<bool> {
    let is_true = is_among(&["true", "yes"], cell);
    (is_true || is_among(&["false", "no"], cell)).then_some(is_true)
}

//! A last row that is the sum of the others, whatever its label.

use super::cells::number::{Number, Spelled, is_number};
use super::notes::{Position, Sightings};
use super::options::Decimal;
use super::record::{RowBuffer, Span};

/// A longer table is read once more only if its last row has a gap.
const FEW_ROWS: u64 = 10_000;
/// Above this many rows, a sum is no coincidence, as it is in 1, 2, 3.
const COINCIDENT_ROWS: u64 = 4;
const MARKS: [Decimal; 2] = [Decimal::Point, Decimal::Comma];

pub struct LastRow {
    pub span: Span,
    place: Position,
    cells: Vec<String>,
}

impl LastRow {
    pub fn new(record: &RowBuffer) -> Self {
        let cells = (0..record.labels.len()).map(|position| record.cell(position).into_owned()).collect();
        Self { span: record.span.clone(), place: record.place, cells }
    }

    /// It has figures, and one word at most.
    pub fn may_be_totals(&self, rows: u64) -> bool {
        let gaps = self.cells.iter().filter(|cell| cell.is_empty()).count();
        let figures = self.cells.iter().filter(|cell| is_number(cell)).count();
        let is_telling = match self.cells.len() - gaps - figures {
            0 => gaps > 0,
            1 => rows > COINCIDENT_ROWS && (gaps > 0 || rows <= FEW_ROWS),
            _ => false,
        };
        rows > 2 && figures > 0 && is_telling
    }

    pub fn note(&self) -> String {
        let mut row = Sightings::default();
        row.add(self.place, &self.cells.join(","));
        row.note("the last row is the sum of the others, and is not counted").unwrap_or_default()
    }
}

/// For each figure of the last row and each decimal mark: the sum of its column, and how many cells add to it.
pub struct Sums(Vec<(usize, [(f64, u64); 2])>);

impl Sums {
    pub fn new(last: &LastRow) -> Self {
        let figures = last.cells.iter().enumerate().filter(|(_, cell)| is_number(cell));
        Self(figures.map(|(position, _)| (position, Default::default())).collect())
    }

    /// Always goes on.
    pub fn add(&mut self, record: &RowBuffer) -> bool {
        for (position, sums) in &mut self.0 {
            for ((sum, count), mark) in sums.iter_mut().zip(MARKS) {
                let figure = figure(&record.cell(*position), mark).unwrap_or(0.0);
                (*sum, *count) = (*sum + figure, *count + u64::from(figure != 0.0));
            }
        }
        true
    }

    /// The sums take in the last row itself. One that only repeats a single other cell proves nothing.
    pub fn are_in(&self, last: &LastRow) -> bool {
        self.0.iter().all(|(position, sums)| {
            sums.iter().zip(MARKS).any(|((sum, count), mark)| {
                let total = figure(&last.cells[*position], mark).filter(|total| *total != 0.0);
                *count > 2 && total.is_some_and(|total| (sum - 2.0 * total).abs() < 0.005)
            })
        })
    }
}

fn figure(cell: &str, mark: Decimal) -> Option<f64> {
    Some(match Spelled::parse(cell)?.value(mark)? {
        Number::Integer(integer) => integer as f64,
        Number::Real(real) => real,
    })
}

//! A file as columns with names and types.

use std::path::Path;

use anyhow::{Context, Result};

use super::cells::profile::{Conventions, InferredKind, Profile};
use super::formats::Format;
use super::names::next_name;
use super::notes::Remarks;
use super::options::Options;
use super::record::{RowBuffer, Sink};
use super::source::DataFile;
use super::totals::{self, LastRow};

pub struct Table {
    pub source: DataFile,
    pub format: Format,
    options: Options,
    /// A last row that has proved to be the sum of the others.
    totals: Option<LastRow>,
    /// Of the last reading.
    last_row: Option<LastRow>,
}

#[derive(Clone)]
pub struct Column {
    /// Its place in a record.
    pub position: usize,
    pub name: String,
    /// As the file spells it.
    pub label: String,
    pub typed: InferredKind,
    /// The database holds its cells as they are written too.
    pub has_twin: bool,
}

/// What one reading has found.
#[derive(Clone)]
pub struct ColumnScan {
    /// Of all columns.
    pub names: Vec<String>,
    /// Only those that were asked for.
    pub columns: Vec<Column>,
    pub notes: Vec<String>,
}

impl Table {
    pub fn open(path: &Path, options: Options) -> Result<Self> {
        let mut source = DataFile::open(path, options.encoding)?;
        let format =
            Format::detect(&mut source, &options).with_context(|| format!("{} is no table", source.path))?;
        Ok(Self { source, format, options, totals: None, last_row: None })
    }

    pub fn reopen_if_long(&self) -> Option<Self> {
        let (source, format, options) =
            (self.source.reopen_if_long()?, self.format.clone(), self.options.clone());
        Some(Self { source, format, options, totals: None, last_row: None })
    }

    pub fn has_totals(&self) -> bool {
        self.totals.is_some()
    }

    pub fn read(&mut self, sink: Sink) -> Result<Remarks> {
        let totals = self.totals.as_ref();
        let is_totals = |record: &RowBuffer| totals.is_some_and(|totals| totals.span == record.span);
        let mut record = RowBuffer::new(&self.format.labels());
        let read =
            self.format.read(&mut self.source, &mut record, &mut |record| is_totals(record) || sink(record));
        let mut remarks = read.with_context(|| format!("cannot read {}", self.source.path))?;
        self.last_row = Some(LastRow::new(&record));
        remarks.notes.extend(self.source.guess.clone().into_iter().chain(totals.map(LastRow::note)));
        remarks.asides.extend(totals.map(|totals| totals.span.clone()));
        Ok(remarks)
    }

    /// Types the columns whose names are `wanted`, from the rows in about the first `most_bytes`.
    pub fn survey(&mut self, wanted: &dyn Fn(&str) -> bool, most_bytes: usize) -> Result<ColumnScan> {
        let (mut profiles, mut notes) = self.profile(wanted, most_bytes)?;
        let last =
            profiles.last.take().filter(|_| self.totals.is_none() && self.format.separator().is_some());
        if let Some(last) = last.filter(|last| last.may_be_totals(profiles.rows)) {
            let mut sums = totals::Sums::new(&last);
            self.read(&mut |record| sums.add(record))?;
            if sums.are_in(&last) {
                self.totals = Some(last);
                (profiles, notes) = self.profile(wanted, most_bytes)?;
            }
        }
        let is_settled = self.options.decimal.is_some() && self.options.dates.is_some();
        let has_doubt = profiles.each.iter().flatten().any(Profile::is_undecided);
        if has_doubt && !is_settled && profiles.each.iter().any(Option::is_none) {
            // The other columns may show how this file writes its numbers and dates.
            (profiles, notes) = self.profile(&|_| true, most_bytes)?;
        }
        let Profiles { names, labels, each, .. } = profiles;
        let known = || each.iter().flatten();
        let conventions = Conventions {
            decimal: self.options.decimal,
            decimal_elsewhere: unanimous(known().filter_map(Profile::decimal)),
            dates: self.options.dates.or_else(|| unanimous(known().filter_map(Profile::date_order))),
            years: self.options.years,
            separator: self.format.separator(),
        };
        let column = |(position, name): (usize, &String)| {
            let typed = each[position]
                .as_ref()
                .filter(|_| wanted(name) || wanted(&labels[position]))?
                .decide(name, conventions);
            Some(Column {
                position,
                name: name.clone(),
                label: labels[position].clone(),
                typed,
                has_twin: false,
            })
        };
        let columns: Vec<_> = names.iter().enumerate().filter_map(column).collect();
        if self.format.labels().iter().any(|label| label.contains(char::REPLACEMENT_CHARACTER)) {
            notes.push("the header has bytes that are not UTF-8; try --encoding windows-1252".to_owned());
        }
        Ok(ColumnScan { names, columns, notes })
    }

    fn profile(
        &mut self,
        wanted: &dyn Fn(&str) -> bool,
        most_bytes: usize,
    ) -> Result<(Profiles, Vec<String>)> {
        let (mut profiles, mut bytes) = (Profiles::default(), 0);
        profiles.extend(&RowBuffer::new(&self.format.labels()), wanted);
        let remarks = self.read(&mut |record| {
            if record.labels.len() > profiles.names.len() {
                profiles.extend(record, wanted);
            }
            for (position, profile) in profiles.each.iter_mut().enumerate() {
                if let Some(profile) = profile {
                    profile.add(&record.cell(position), record.place);
                }
            }
            (profiles.rows, bytes) = (profiles.rows + 1, bytes + record.size());
            bytes < most_bytes
        })?;
        profiles.last = self.last_row.take().filter(|_| bytes < most_bytes);
        Ok((profiles, remarks.notes))
    }
}

#[derive(Default)]
struct Profiles {
    names: Vec<String>,
    labels: Vec<String>,
    /// None for a column that is not wanted.
    each: Vec<Option<Profile>>,
    rows: u64,
    last: Option<LastRow>,
}

impl Profiles {
    /// Adds the columns that are new in this record.
    fn extend(&mut self, record: &RowBuffer, wanted: &dyn Fn(&str) -> bool) {
        for label in &record.labels[self.names.len()..] {
            let name = next_name(label, &self.names);
            self.each.push((wanted(&name) || wanted(label)).then(Profile::default));
            self.labels.push(label.clone());
            self.names.push(name);
        }
    }
}

fn unanimous<T: PartialEq>(mut votes: impl Iterator<Item = T>) -> Option<T> {
    let first = votes.next()?;
    votes.all(|vote| vote == first).then_some(first)
}

//! The rows of a log. Every line that is not blank is one, whether it parses or not.

use std::io::BufRead;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use chrono::{DateTime, Datelike};

use super::lines::each_line;
use super::log_lines::{self, ACCESS, APPLICATION, SYSLOG};
use super::logfmt::pairs;
use crate::query::cells::date::month_number;
use crate::query::notes::{Remarks, Sightings};
use crate::query::record::{RowBuffer, Sink};

#[derive(Clone, Copy)]
pub enum Log {
    Access,
    Syslog,
    Application,
    Logfmt,
}

impl Log {
    pub fn detect(head: &str) -> Option<Self> {
        // The indented lines of a stack trace say nothing about the format.
        let is_entry = |line: &&str| !line.is_empty() && !line.starts_with([' ', '\t']);
        let lines: Vec<_> = head.split(['\n', '\r']).filter(is_entry).take(200).collect();
        // A header over rows that start with a time belongs to a TSV file.
        let tabs = |line: &&str| line.matches('\t').count();
        if matches!(&lines[..], [first, second, ..] if tabs(first) > 0 && tabs(first) == tabs(second)
            && !first.contains(|c: char| c.is_ascii_digit()))
        {
            return None;
        }
        let mut record = RowBuffer::new::<&str>(&[]);
        let mut fits = |log: &Self, percent: usize| {
            let parsed = lines.iter().filter(|line| log.parse(line, &mut record).is_some()).count();
            parsed > 0 && 100 * parsed >= percent * lines.len()
        };
        [Self::Access, Self::Syslog, Self::Application, Self::Logfmt].into_iter().find(|log| match log {
            Self::Application => fits(log, 25),
            _ => fits(log, 60),
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Access => "access-log",
            Self::Syslog => "syslog",
            Self::Application => "app-log",
            Self::Logfmt => "logfmt",
        }
    }

    fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Access => &ACCESS,
            Self::Syslog => &SYSLOG,
            Self::Application => &APPLICATION,
            Self::Logfmt => &[],
        }
    }

    pub fn labels(self) -> Vec<&'static str> {
        [self.fields(), &["line"]].concat()
    }

    /// Fills in the fields, and returns the part of the line that may hold pairs.
    fn parse<'a>(self, line: &'a str, record: &mut RowBuffer) -> Option<&'a str> {
        let mut fill = |fields: &[&'a str]| {
            fields.iter().enumerate().for_each(|(position, field)| record.put(position, field));
            fields.last().copied()
        };
        match self {
            Self::Access => log_lines::access(line).and_then(|(fields, rest)| fill(&fields).and(Some(rest))),
            Self::Syslog => fill(&log_lines::syslog(line)?),
            Self::Application => fill(&log_lines::application(line)?),
            Self::Logfmt => {
                let mut pairs = pairs(line);
                (line.starts_with(pairs.next()?.0) && pairs.next().is_some()).then_some(line)
            }
        }
    }

    pub fn read(
        self,
        text: impl BufRead,
        modified: SystemTime,
        record: &mut RowBuffer,
        sink: Sink,
    ) -> Result<Remarks> {
        let seconds = modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let modified = DateTime::from_timestamp(seconds as i64, 0).unwrap_or_default();
        let raw = self.fields().len();
        let mut unparsed = Sightings::default();
        each_line(text, |line, place, span| {
            record.start(place, span, "");
            record.put(raw, line);
            match self.parse(line.trim(), record) {
                Some(message) => pairs(message).for_each(|(key, value)| put_pair(key, value, raw, record)),
                None => unparsed.add(record.place, line),
            }
            // Syslog leaves out the year. No entry is later than the file's last change.
            if raw > 0
                && let Some(month) = record.as_written(0).get(..3).and_then(month_number)
            {
                let year = modified.year() - i32::from(month > modified.month());
                record.put(0, &format!("{} {year}", record.as_written(0)));
            }
            sink(record)
        })?;
        let what = format!("what does not parse as {} is a row with only the column line", self.name());
        Ok(Remarks { notes: Vec::from_iter(unparsed.note(&what)), ..Remarks::default() })
    }
}

/// A pair fills a field that the line left empty, and never replaces one.
fn put_pair(key: &str, value: &str, last_field: usize, record: &mut RowBuffer) {
    let value = value.replace("\\\"", "\"");
    let is_taken = |field| field <= last_field && (field == 0 || !record.as_written(field).is_empty());
    match record.position(key).is_some_and(is_taken) {
        true => record.put_named(&format!("{key} 2"), &value),
        false => record.put_named(key, &value),
    };
}

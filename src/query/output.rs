//! A result's rows as text.

use std::io::{self, Write};

use rusqlite::types::Value;

use super::cells::number::show_real;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Style {
    Plain,
    Csv,
    Tsv,
    Json,
    /// As the file has them
    Source,
}

pub struct Printer<W> {
    out: W,
    style: Style,
    has_header: bool,
    names: Vec<String>,
    /// Held back until it is known whether the result is a single value.
    first: Option<Vec<Value>>,
    rows: u64,
}

impl<W: Write> Printer<W> {
    pub fn new(out: W, style: Style, header: bool) -> Self {
        let has_header = header || style != Style::Plain;
        Self { out, style, has_header, names: Vec::new(), first: None, rows: 0 }
    }

    pub fn name_columns(&mut self, names: Vec<String>) {
        for name in names {
            // A JSON object would lose one of two equal keys.
            let is_taken = self.style == Style::Json && self.names.contains(&name);
            self.names.push(if is_taken { format!("{name}_{}", self.names.len() + 1) } else { name });
        }
    }

    pub fn add(&mut self, row: Vec<Value>) -> io::Result<()> {
        self.rows += 1;
        if self.rows == 1 {
            self.first = Some(row);
            return Ok(());
        }
        self.begin()?;
        self.write(&row, ",\n")
    }

    /// If there was nothing to print, says why.
    pub fn finish(mut self) -> io::Result<Option<&'static str>> {
        match self.first.as_deref() {
            None if self.rows == 0 => return Ok(Some("no rows")),
            Some(row) if row.iter().all(|value| *value == Value::Null) => {
                return Ok(Some("the result is NULL"));
            }
            Some([Value::Text(text)]) if !self.has_header => writeln!(self.out, "{text}")?,
            _ => self.begin()?,
        }
        if self.style == Style::Json {
            self.out.write_all(b"\n]\n")?;
        }
        self.out.flush().map(|()| None)
    }

    fn begin(&mut self) -> io::Result<()> {
        let Some(first) = self.first.take() else { return Ok(()) };
        if self.has_header && self.style != Style::Json {
            let header: Vec<_> = self.names.iter().cloned().map(Value::Text).collect();
            self.write(&header, "")?;
        }
        self.write(&first, "[\n")
    }

    fn write(&mut self, row: &[Value], before_object: &str) -> io::Result<()> {
        let cells = row.iter().map(|value| cell_text(value).unwrap_or_default());
        match self.style {
            Style::Plain | Style::Source => {
                let cells: Vec<_> =
                    cells.map(|cell| cell.replace("\r\n", " ").replace(['\n', '\r', '\t'], " ")).collect();
                writeln!(self.out, "{}", cells.join("\t"))
            }
            Style::Csv | Style::Tsv => {
                let separator = if self.style == Style::Csv { b',' } else { b'\t' };
                let mut line = csv::WriterBuilder::new()
                    .delimiter(separator)
                    .buffer_capacity(256)
                    .from_writer(Vec::new());
                line.write_record(cells)?;
                self.out.write_all(&line.into_inner().map_err(csv::IntoInnerError::into_error)?)
            }
            Style::Json => {
                let object: serde_json::Map<_, _> =
                    self.names.iter().cloned().zip(row.iter().map(json)).collect();
                write!(self.out, "{before_object}{}", serde_json::Value::Object(object))
            }
        }
    }
}

/// None for NULL.
pub fn cell_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::Integer(integer) => Some(integer.to_string()),
        Value::Real(real) => Some(show_real(*real)),
        Value::Text(text) => Some(text.clone()),
        Value::Blob(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
    }
}

fn json(value: &Value) -> serde_json::Value {
    match (value, cell_text(value)) {
        (Value::Integer(_) | Value::Real(_), Some(number)) => number.parse().unwrap_or_default(),
        (_, text) => text.into(),
    }
}

//! What a person can say about a file that does not say it itself.

use clap::ValueEnum;
use clap::builder::BoolishValueParser;
use encoding_rs::Encoding;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Reading the file")]
#[group(id = "reading")]
pub struct Options {
    /// The character between cells, or `tab`
    #[arg(long, value_name = "CHAR", value_parser = separator)]
    pub separator: Option<u8>,

    /// Whether the first row names the columns
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub has_header: Option<bool>,

    /// How many lines stand above a CSV file's table
    #[arg(long, value_name = "LINES")]
    pub skip: Option<u64>,

    /// The decimal mark, which settles what 1.234 and 1,234 mean
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Decimal>,

    /// The order of day and month, which settles what 01/02/2024 means
    #[arg(long, value_name = "ORDER")]
    pub dates: Option<DateOrder>,

    /// Where a year of two digits lies that could be either, as 68 can be 1968 or 2068
    #[arg(long, value_name = "WHEN")]
    pub years: Option<Years>,

    /// The encoding of a file without a byte order mark, such as windows-1252 [default: detected]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,

    /// Which array of a JSON object holds the rows, such as data.items
    #[arg(long, value_name = "KEY")]
    pub array: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum DateOrder {
    Dmy,
    Mdy,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Years {
    Past,
    Future,
}

impl Options {
    /// Without what describes the layout of one file.
    pub fn for_another_file(&self) -> Self {
        Self { separator: None, has_header: None, skip: None, array: None, ..self.clone() }
    }
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("give one ASCII character, or `tab`"),
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes()).ok_or("give a name such as windows-1252, utf-16le or shift_jis")
}

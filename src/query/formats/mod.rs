//! Which format a file has, and its rows.

mod delimited;
pub mod json;
pub mod layout;
mod lines;
mod log_lines;
mod logfmt;
mod logs;
pub mod members;

use std::io::Read;

use anyhow::{Context, Result, bail};

use self::json::Json;
use self::layout::Layout;
use self::logs::Log;
use super::notes::Remarks;
use super::options::Options;
use super::record::{RowBuffer, Sink};
use super::source::{DataFile, HEAD_BYTES};
use crate::words::lists;

const SOURCE_CODE: &str = "c cc cpp css go h html java js lua php pl py rb rs sh sql toml ts xml yaml yml";

#[derive(Clone)]
pub enum Format {
    Delimited(Layout),
    Json(Json),
    Log(Log),
}

impl Format {
    pub fn detect(source: &mut DataFile, options: &Options) -> Result<Self> {
        let mut bytes = Vec::new();
        source.text()?.take(HEAD_BYTES).read_to_end(&mut bytes).context("it cannot be read")?;
        let head = String::from_utf8_lossy(&bytes);
        let (_, extension) = source.stem_and_extension();
        if head.trim().is_empty() {
            bail!("it is empty");
        } else if head.starts_with("PK\x03\x04") {
            bail!("it is a zip archive or a workbook; unpack it, or save the sheet as CSV");
        } else if head.chars().take(1024).any(|c| c == '\0') {
            bail!("it is binary; if it is UTF-16 without a byte order mark, add --encoding utf-16le");
        }
        let is_named_table = lists("csv tsv tab psv", &extension);
        let is_said_table =
            options.separator.is_some() || options.has_header.is_some() || options.skip.is_some();
        if !is_said_table {
            if lists(SOURCE_CODE, &extension) {
                bail!("a .{extension} file is source code; if it does hold rows, add --separator");
            } else if let Some(json) = Json::detect(&head, &extension, options)? {
                return Ok(Self::Json(json));
            } else if let Some(layout) = Layout::of_accounts(&head) {
                return Ok(Self::Delimited(layout));
            } else if !is_named_table && let Some(log) = Log::detect(&head) {
                return Ok(Self::Log(log));
            }
        }
        Layout::detect(&head, is_named_table || is_said_table, options).map(Self::Delimited).context(
            "it is not CSV, TSV, JSON, JSON lines or a known kind of log; if it does hold rows, add --separator",
        )
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Delimited(layout) => layout.name,
            Self::Json(Json::Array(_)) => "json",
            Self::Json(_) => "jsonl",
            Self::Log(log) => log.name(),
        }
    }

    pub fn separator(&self) -> Option<u8> {
        match self {
            Self::Delimited(layout) => Some(layout.separator),
            _ => None,
        }
    }

    /// The columns that are known before any row is read.
    pub fn labels(&self) -> Vec<String> {
        match self {
            Self::Delimited(layout) => layout.labels.clone(),
            Self::Json(_) => Vec::new(),
            Self::Log(log) => log.labels().into_iter().map(String::from).collect(),
        }
    }

    pub fn read(&self, source: &mut DataFile, record: &mut RowBuffer, sink: Sink) -> Result<Remarks> {
        let modified = source.modified;
        let text = source.text()?;
        let mut remarks = match self {
            Self::Delimited(layout) => delimited::read(layout, text, record, sink),
            Self::Json(json) => json.read(text, record, sink),
            Self::Log(log) => log.read(text, modified, record, sink),
        }?;
        remarks.add_misreading(record.overflow.note("cells beyond the 2000th column are left out"));
        Ok(remarks)
    }
}

//! `edit_file`: one exact match is replaced, and every other byte stays.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::errors::{describe, require_regular};
use super::replace::FileContent;
use super::write::{link_target, unrecorded};
use crate::executor::arguments::Arguments;
use crate::executor::directory::{Directory, shown};
use crate::executor::done::Done;
use crate::executor::utf16::Utf16;
use crate::protocol::text::cut_middle;
use crate::protocol::{ErrorCode, ToolError, limits};

const MOST_LINES_SHOWN: usize = 12;
const LINE_BYTES: usize = 240;
/// No more lines are compared in search of the nearest.
const MOST_LINES_SEARCHED: usize = 50_000;

/// `may_write` is asked just before anything is changed.
pub(in crate::executor) fn edit(
    mut arguments: Arguments,
    directory: &mut Directory,
    may_write: impl FnOnce(&Path) -> bool,
) -> Result<Done, ToolError> {
    arguments.only(&["path", "old", "new"])?;
    let [given, old, new] = [arguments.path("path")?, arguments.string("old")?, arguments.string("new")?];
    let (given, old, new) = (
        arguments.required("path", given)?,
        arguments.required("old", old)?,
        arguments.required("new", new)?,
    );
    if old.is_empty() || old == new {
        return Err(arguments.error(
            "`old` must be text of the file that differs from `new`; write_file makes a file, or appends"
                .into(),
        ));
    }
    let path = directory.resolve(&given)?;
    let failed = |error| describe(&given, &path, &error);
    let metadata = fs::metadata(&path).map_err(failed)?;
    require_regular(&given, &metadata)?;
    if metadata.len() > limits::PAYLOAD_BYTES as u64 {
        return Err(ToolError::new(ErrorCode::TooLarge, format!("{given} is over 64 MiB; use sed -i")));
    }
    let mut bytes = fs::read(&path).map_err(failed)?;
    let (start, old, new) =
        locate(&bytes, old, new).map_err(|why| arguments.error(format!("{given} was not changed: {why}")))?;
    if !may_write(&path) {
        return Err(unrecorded(&given));
    }
    let line = line_at(&bytes, start);
    bytes.splice(start..start + old.len(), new.bytes());
    FileContent { bytes: &bytes, executable: false }
        .overwrite(&link_target(&path), &metadata)
        .map_err(failed)?;
    Ok(Done {
        result: json!({"path": path.to_string_lossy(), "line": line, "bytes": bytes.len()}),
        text: format!("edited {} at line {line}", shown(&path)),
    })
}

/// Where the match starts, and both texts with the line ends that the file has there. A model reads CRLF as LF.
fn locate(bytes: &[u8], old: String, new: String) -> Result<(usize, String, String), String> {
    let with_returns = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
    let starts = |old: &str| {
        Vec::from_iter(
            (0..bytes.len())
                .filter(|start| bytes[*start..].starts_with(old.as_bytes()))
                .take(MOST_LINES_SHOWN),
        )
    };
    let is_crlf = |from: usize| {
        bytes[from..]
            .iter()
            .position(|byte| *byte == b'\n')
            .is_some_and(|end| bytes[..from + end].ends_with(b"\r"))
    };
    // A match that starts with a line end would otherwise leave the CR of that behind.
    let as_crlf = Some(with_returns(&old)).filter(|crlf| *crlf != old && !starts(crlf).is_empty());
    let (old, has_returns) = as_crlf.map_or((old, false), |crlf| (crlf, true));
    match starts(&old)[..] {
        [start] if has_returns || (is_crlf(start) && !old.contains('\r')) => {
            Ok((start, old, with_returns(&new)))
        }
        [start] => Ok((start, old, new)),
        [] if Utf16::marked(bytes).is_some() => Err("it is UTF-16; convert it with iconv first".into()),
        [] => Err(format!(
            "`old` is not in it. The nearest is:{}",
            nearest(&String::from_utf8_lossy(bytes), &old)
        )),
        ref several => {
            let text = String::from_utf8_lossy(bytes);
            let line = |start: &usize| {
                Some(numbered(line_at(bytes, *start), text.lines().nth(line_at(bytes, *start) - 1)?))
            };
            Err(format!(
                "`old` is in it more than once; take in a line beside the one that you mean:{}",
                String::from_iter(several.iter().filter_map(line))
            ))
        }
    }
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes[..offset].iter().filter(|byte| **byte == b'\n').count()
}

fn nearest(text: &str, old: &str) -> String {
    let lines = Vec::from_iter(text.lines().take(MOST_LINES_SEARCHED));
    let sought = Vec::from_iter(old.trim_matches('\n').lines().take(MOST_LINES_SHOWN));
    let start_of = |line: &'_ str| line.trim().chars().take(LINE_BYTES).collect::<String>();
    let longest = (0..sought.len()).max_by_key(|index| sought[*index].trim().len()).unwrap_or(0);
    let likeness = |start: usize| {
        let equal = sought.iter().zip(&lines[start..]).filter(|(a, b)| a.trim() == b.trim()).count();
        let pair = sought.get(longest).zip(lines.get(start + longest));
        equal as f64 + pair.map_or(0.0, |(a, b)| strsim::sorensen_dice(&start_of(a), &start_of(b)))
    };
    let best =
        (0..lines.len()).rev().map(|start| (likeness(start), start)).max_by(|a, b| a.0.total_cmp(&b.0));
    let from_there = lines.iter().zip(1..).skip(best.map_or(0, |(_, start)| start)).take(sought.len().max(1));
    from_there.map(|(line, number)| numbered(number, line)).collect()
}

fn numbered(number: usize, line: &str) -> String {
    format!("\n{number}:{}", cut_middle(line, LINE_BYTES))
}

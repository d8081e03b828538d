//! `read_file`: one page of a file, whatever its size.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::errors::{describe, require_regular};
use super::page::read_page;
use super::page_text;
use crate::executor::arguments::Arguments;
use crate::executor::directory::Directory;
use crate::executor::done::{Done, Sizes};
use crate::protocol::{ToolError, limits};

pub(in crate::executor) fn read(
    mut arguments: Arguments,
    directory: &mut Directory,
    sizes: Sizes,
) -> Result<Done, ToolError> {
    arguments.only(&["path", "offset", "max_bytes", "line", "lines"])?;
    let given = arguments.path("path")?;
    let given = arguments.required("path", given)?;
    let mut offset = arguments.count("offset", 0..=i64::MAX as u64)?.unwrap_or(0);
    let [line, lines] =
        [arguments.count("line", 1..=u32::MAX.into())?, arguments.count("lines", 1..=u32::MAX.into())?];
    if offset > 0 && line.is_some() {
        return Err(arguments.error("give `line` or `offset`, not both".into()));
    }
    let max_bytes = arguments.count("max_bytes", 1..=limits::PAYLOAD_BYTES as u64)?;
    let mut max_bytes = max_bytes.map_or(sizes.payload, |bytes| bytes as usize);

    let path = directory.resolve(&given)?;
    let failed = |error| describe(&given, &path, &error);
    let metadata = fs::metadata(&path).map_err(failed)?;
    require_regular(&given, &metadata)?;
    if line.or(lines).is_some() {
        let found = span_of_lines(&path, offset, line.unwrap_or(1), lines).map_err(failed)?;
        let span = found.map_err(|count| arguments.error(format!("{given} has only {count} lines")))?;
        (offset, max_bytes) = (span.start, max_bytes.min((span.end - span.start).max(1) as usize));
    }
    let page = read_page(&path, metadata.len(), offset, max_bytes).map_err(failed)?;
    Ok(Done { text: page_text::render(&page, directory.bytes_beside_note(sizes.text)), result: page.into() })
}

/// Lines are counted from `offset`. The inner error is how many there are, if that is fewer than `first`.
fn span_of_lines(
    path: &Path,
    offset: u64,
    first: u64,
    count: Option<u64>,
) -> io::Result<Result<Range<u64>, u64>> {
    let mut file = BufReader::new(File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?);
    file.seek_relative(offset as i64)?;
    let (mut span, mut read) = (offset..offset, 0);
    while read < first - 1 + count.unwrap_or(1) {
        let length = file.skip_until(b'\n')? as u64;
        if length == 0 {
            break;
        }
        (span.start, span.end, read) =
            (if read < first { span.end } else { span.start }, span.end + length, read + 1);
    }
    Ok(if read < first && first > 1 {
        Err(read)
    } else {
        Ok(span.start..count.map_or(u64::MAX >> 1, |_| span.end))
    })
}

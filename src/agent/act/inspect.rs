//! What the loop looks up for itself about what a step did.

use std::collections::BTreeSet;
use std::time::Duration;

use super::link::{Link, Place};
use super::requests::{Exists, RunShell};
use crate::agent::changes::opaque_directory;
use crate::agent::expect::Situation;
use crate::agent::halt::Halt;
use crate::agent::log::Files;
use crate::protocol::text;
use crate::protocol::workspace::{Change, Kind};
use crate::shell::quoted;

const COMPARED_BYTES: usize = 2048;
const COMPARED_FILES: usize = 8;
const PYTHON_READER: &str =
    r#"python3 -I -S -c 'import sys; compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec")'"#;

/// Fills in what `files.changes` alone does not say.
pub fn complete(link: &mut Link, place: Place, files: &mut Files, situation: &Situation) -> Result<(), Halt> {
    let names = &situation.products;
    let found = if names.is_empty() { None } else { link.query(&Exists { names })? };
    files.products = found.unwrap_or_default().named;

    let is_rewritten = |change: &&Change| {
        let after = change.after.as_ref().filter(|after| after.kind == Kind::File);
        after.is_some_and(|after| change.before.as_ref().is_none_or(|before| before.digest != after.digest))
            && opaque_directory(&change.path).is_none()
    };
    let rewritten: Vec<_> = files.changes.iter().filter(is_rewritten).map(|change| &change.path).collect();
    for path in rewritten.iter().take(if place == Place::View { COMPARED_FILES } else { 0 }) {
        if let Some(start) = link.read(place, path, COMPARED_BYTES)? {
            if situation.products.contains(path)
                && let Some(format) = unmet_format(path, &start.bytes)
            {
                files.misformed = Some((path.to_string(), format));
            }
            let text =
                (!start.bytes.contains(&0)).then(|| String::from_utf8_lossy(&start.bytes).into_owned());
            files.texts.insert(path.to_string(), text);
        }
    }
    for path in rewritten.into_iter().filter(|path| situation.is_named(path)) {
        let Some(error) = syntax_error(link, place, path)? else { continue };
        // One that never parsed, such as Python 2, can still be edited.
        let may_be_old =
            place == Place::View && situation.script_to_repair().is_none() && situation.input(path).is_some();
        if !may_be_old || syntax_error(link, Place::Real, path)?.is_none() {
            files.broken = Some((path.clone(), error));
            break;
        }
    }
    Ok(())
}

/// The program that makes what a file's name promises, if its first bytes belie that.
fn unmet_format(path: &str, start: &[u8]) -> Option<&'static str> {
    let (program, magic): (_, &[u8]) = match path.rsplit_once('.')?.1 {
        "zip" => ("zip", b"PK"),
        "gz" | "tgz" => ("gzip", b"\x1f\x8b"),
        "xz" => ("xz", b"\xfd7zXZ"),
        "bz2" => ("bzip2", b"BZh"),
        _ => return None,
    };
    (!start.is_empty() && !start.starts_with(magic)).then_some(program)
}

/// Has a script read by its own language.
fn syntax_error(link: &mut Link, place: Place, path: &str) -> Result<Option<String>, Halt> {
    let reader = match path.rsplit('.').next() {
        Some("sh" | "bash") => "bash -O extglob -n",
        Some("py") => PYTHON_READER,
        _ => return Ok(None),
    };
    let command = &format!("{reader} {}", quoted(path));
    let read = link.query_in(place, &RunShell { command, timeout: Some(10.0), ..RunShell::default() })?;
    let error = read.filter(|read| matches!(read.exit_code, 1 | 2)).map(|read| read.output);
    Ok(error.map(|error| text::cut_middle(error.lines().last().unwrap_or_default().trim(), 160)))
}

/// The TCP ports that something listens on.
pub fn listening_ports(link: &mut Link) -> Result<BTreeSet<u16>, Halt> {
    let mut ports = BTreeSet::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        let text = link.read_text(Place::Real, table, 256 * 1024)?.unwrap_or_default();
        let listeners = regex!(r"(?m)^\s*\d+: \w+:(\w{4}) \w+:\w+ 0A ").captures_iter(&text);
        ports.extend(listeners.filter_map(|listener| u16::from_str_radix(&listener[1], 16).ok()));
    }
    Ok(ports)
}

/// The ports that have opened since `before`. A server gets a moment to open the `wanted` one.
pub fn new_ports(link: &mut Link, before: &BTreeSet<u16>, wanted: Option<u16>) -> Result<Vec<u16>, Halt> {
    let mut opened = Vec::new();
    for _ in 0..50 {
        opened = listening_ports(link)?.difference(before).copied().collect();
        if wanted.map_or(!opened.is_empty(), |port| opened.contains(&port)) {
            break;
        }
        link.interrupt.sleep(Duration::from_millis(100))?;
    }
    Ok(opened)
}

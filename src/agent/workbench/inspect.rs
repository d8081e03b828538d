//! What the loop looks up for itself about what a step did.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use super::link::{Link, Venue};
use super::packing;
use super::requests::RunShell;
use crate::agent::action::Action;
use crate::agent::halt::Halt;
use crate::agent::report::opaque_directory;
use crate::agent::request::file_name;
use crate::agent::step::{Contents, FileStart, Rewrite};
use crate::protocol::text;
use crate::protocol::workspace::{Change, Kind};

const INSPECTED_BYTES: usize = 256 * 1024;
const INSPECTED_FILES: usize = 16;
const PYTHON_READER: &str =
    r#"python3 -I -S -c 'import sys; compile(sys.stdin.buffer.read(), "it", "exec")'"#;

pub type Originals = BTreeMap<String, FileStart>;

/// The files that a command names, while they are as they were. For one whose rehearsal stopped short.
pub fn originals(link: &mut Link, action: &Action, directory: &str) -> Result<Originals, Halt> {
    let commands = action.script().map(|script| script.all_commands()).unwrap_or_default();
    let words = commands
        .iter()
        .flat_map(|command| command.words_and_files())
        .filter(|word| file_name(word).contains('.'));
    let written = if let Action::Write { path, .. } | Action::Edit { path, .. } = action {
        Some(path.as_str())
    } else {
        None
    };
    let mut originals = Originals::new();
    for word in words.chain(written).take(INSPECTED_FILES) {
        let path = word.strip_prefix(&format!("{directory}/")).unwrap_or(word).trim_start_matches("./");
        originals.extend(link.read(Venue::Real, word, INSPECTED_BYTES)?.map(|file| (path.to_owned(), file)));
    }
    Ok(originals)
}

/// Without `originals` the changes are in the view, and the real files are still the old ones.
fn place_of_changes(originals: Option<&Originals>) -> Venue {
    if originals.is_some() { Venue::Real } else { Venue::View }
}

pub fn contents(
    link: &mut Link,
    changes: &[Change],
    originals: Option<Originals>,
) -> Result<Rc<Contents>, Halt> {
    let place = place_of_changes(originals.as_ref());
    let rewrites = rewrites(link, changes, originals)?;
    Ok(Rc::new(Contents { rewrites, repacked: packing::repacked(link, place, changes)? }))
}

/// What the first few files with new bytes held and hold.
pub fn rewrites(
    link: &mut Link,
    changes: &[Change],
    mut originals: Option<Originals>,
) -> Result<BTreeMap<String, Rewrite>, Halt> {
    let is_rewritten = |change: &&Change| {
        let after = change
            .after
            .as_ref()
            .filter(|after| after.kind == Kind::File && opaque_directory(&change.path).is_none());
        after.is_some_and(|after| change.before.as_ref().is_none_or(|before| before.digest != after.digest))
    };
    let mut rewritten = Vec::from_iter(changes.iter().filter(is_rewritten));
    // Only a file that was there can be harmed.
    rewritten.sort_by_key(|change| change.before.is_none());
    let (mut rewrites, place) = (BTreeMap::new(), place_of_changes(originals.as_ref()));
    for Change { path, before, .. } in rewritten.into_iter().take(INSPECTED_FILES) {
        let old = match &mut originals {
            _ if before.is_none() => None,
            Some(originals) => originals.remove(path),
            None => link.read(Venue::Real, path, INSPECTED_BYTES)?,
        };
        if before.is_some() && old.is_none() {
            continue;
        }
        let Some(new) = link.read(place, path, INSPECTED_BYTES)? else { continue };
        let mut error = syntax_error(link, path, &new)?;
        // One that never parsed, such as Python 2, can still be edited.
        if let Some(old) = old.as_ref().filter(|_| error.is_some())
            && syntax_error(link, path, old)?.is_some()
        {
            error = None;
        }
        rewrites.insert(path.clone(), Rewrite { old, new, syntax_error: error });
    }
    Ok(rewrites)
}

/// Has a script read by its own language.
fn syntax_error(link: &mut Link, path: &str, script: &FileStart) -> Result<Option<String>, Halt> {
    let command = match path.rsplit('.').next() {
        Some("sh" | "bash") => "bash -O extglob -n",
        Some("py") => PYTHON_READER,
        _ => return Ok(None),
    };
    let Some(text) = script.text().filter(|_| script.is_whole) else { return Ok(None) };
    let read =
        link.query(&RunShell { command, stdin: Some(&text), timeout: Some(10.0), ..RunShell::default() })?;
    let error = read.filter(|read| matches!(read.exit_code, 1 | 2)).map(|read| read.output);
    Ok(error.map(|error| text::cut_middle(error.lines().last().unwrap_or_default().trim(), 160)))
}

/// The TCP ports that something listens on.
pub fn listening_ports(link: &mut Link) -> Result<BTreeSet<u16>, Halt> {
    let mut ports = BTreeSet::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        let text = link.read_text(Venue::Real, table, 256 * 1024)?.unwrap_or_default();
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

//! Programs that are told to keep to one file system, as `du -x` is.
//!
//! Each part of an overlay view has a device number of its own, so they would stop short at it. No call
//! fails over that, and only their arguments show it.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::context::Context;
use super::resolve::{self, SyscallTarget};
use super::verdict::{Judged, Verdict};
use crate::executor::rehearsal::view::Part;
use crate::executor::seccomp::syscall::PathArgument;
use crate::protocol::rehearsal::{Need, ViewKind};

const WITH_SHORT_OPTION: [&str; 4] = ["du", "cp", "rsync", "tree"];
const OTHERS: [&str; 4] = ["find", "tar", "rm", "rg"];
const MOST_ARGUMENTS: u64 = 256;

pub fn check(context: &Context, name: PathArgument) -> Judged<()> {
    let given = context.call.path(name)?.path;
    let is_among = |names: &[&str]| names.iter().any(|name| Path::new(&given).ends_with(name));
    if context.view.kind != ViewKind::Overlay || !(is_among(&WITH_SHORT_OPTION) || is_among(&OTHERS)) {
        return Ok(());
    }
    let arguments = arguments(context, name);
    let is_the_option = |argument: &OsString| match argument.as_bytes() {
        b"-xdev" | b"-mount" => true,
        [b'-', b'-', long @ ..] => long.starts_with(b"one-f"),
        [b'-', short @ ..] => is_among(&WITH_SHORT_OPTION) && short.contains(&b'x'),
        _ => false,
    };
    if !arguments.iter().any(is_the_option) {
        return Ok(());
    }
    let existing = |argument: &OsString| match resolve::from(context, None, Path::new(argument), true) {
        Ok(SyscallTarget::Named(place)) if context.view.lstat(&place.seen).is_ok() => Some(place.real),
        _ => None,
    };
    let mut starts: Vec<_> = arguments.iter().filter_map(existing).collect();
    if starts.is_empty() {
        starts.extend(existing(&".".into()));
    }
    let view = &context.view;
    let has_a_seam = |start: &Path| {
        view.parts
            .within(start)
            .any(|(top, part)| part != Part::Frozen && top != start && !view.mounts.has(top))
    };
    if starts.iter().any(|start| has_a_seam(start)) { Err(Verdict::need(Need::Other)) } else { Ok(()) }
}

/// Without the program's own name. They follow its path among the call's arguments.
fn arguments(context: &Context, name: PathArgument) -> Vec<OsString> {
    let list = context.call.argument(name.path.unwrap_or_default() + 1);
    let argument = |index: u64| {
        let [address] = context.call.words(list.wrapping_add(8 * index)).ok()?;
        (address != 0).then(|| context.call.string(address).ok())?
    };
    (1..MOST_ARGUMENTS).map_while(argument).collect()
}

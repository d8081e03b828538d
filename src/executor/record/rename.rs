//! A rename, which changes every path below a directory, under its old name and its new one.

use std::fs;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, StatxFlags, statx};

use super::intent::Intent;
use super::tracker::{OWN_RECORD, Supervisor, Tracker};
use crate::executor::effects::path::{RawPath, bytes_of};
use crate::executor::effects::state::PathState;
use crate::protocol::workspace::Kind;

/// False if the call must not be let through.
pub fn before_rename(
    tracker: &mut Tracker,
    from: &Path,
    to: &Path,
    flags: u32,
    supervisor: &mut dyn Supervisor,
) -> bool {
    let (Some(source), Some(target)) = (tracker.look(from), tracker.look(to)) else { return true };
    // Another of the task's calls, which is under way, may still make the source.
    if source.is_none() && !tracker.open.contains_key(bytes_of(from)) {
        return true;
    }
    let is_exchange = flags & libc::RENAME_EXCHANGE != 0;
    let is_occupied = || fs::read_dir(to).is_ok_and(|mut entries| entries.next().is_some());
    let is_in_the_way = |target: &PathState| {
        flags & libc::RENAME_NOREPLACE != 0 || (target.kind == Kind::Directory && is_occupied())
    };
    if mount_of(from).zip(mount_of(to)).is_some_and(|(from, to)| from != to)
        || (!is_exchange && target.as_ref().is_some_and(is_in_the_way))
    {
        return true;
    }
    let moves =
        [Some((from, to, source)), target.filter(|_| is_exchange).map(|target| (to, from, Some(target)))];
    let holds_record =
        |path: &Path| tracker.log.existing_record().is_some_and(|it| it.path.starts_with(path));
    if moves.iter().flatten().any(|(from, ..)| holds_record(from)) {
        return supervisor.allows_loss(OWN_RECORD);
    }
    let arrival = if is_exchange { Intent::MoveAway } else { Intent::Replace };
    for (from, to, _) in moves.iter().flatten() {
        if !tracker.before(to, arrival, supervisor) || !tracker.before(from, Intent::MoveAway, supervisor) {
            return false;
        }
        tracker.others.expect_rename(from, to);
    }
    // All that is there comes first, so that whatever else gets a name is known to be new.
    let directories = moves
        .into_iter()
        .flatten()
        .filter(|(.., state)| state.as_ref().is_some_and(|it| it.kind == Kind::Directory));
    let directories: Vec<_> =
        directories.map(|(from, to, _)| (enter_all_below(tracker, from), from, to)).collect();
    for (paths, from, to) in directories {
        for path in &paths {
            let new_path = tracker.enter_and_write(
                &to.join(path.strip_prefix(from).unwrap_or(path)),
                None,
                Intent::Adjust,
            );
            tracker.others.carry_over(path, &new_path);
        }
    }
    true
}

/// Of its directory. A rename from one mount to another fails.
fn mount_of(path: &Path) -> Option<u64> {
    statx(CWD, path.parent()?, AtFlags::empty(), StatxFlags::MNT_ID).ok().map(|found| found.stx_mnt_id)
}

fn enter_all_below(tracker: &mut Tracker, top: &Path) -> Vec<RawPath> {
    let (mut entered, mut waiting) = (Vec::new(), vec![top.to_owned()]);
    while let Some(directory) = waiting.pop() {
        tracker.others.watch(&directory);
        let Ok(entries) = fs::read_dir(&directory) else {
            tracker.note_hidden(&directory);
            continue;
        };
        for path in entries.flatten().map(|entry| entry.path()) {
            let Some(Some(now)) = tracker.look(&path).filter(|_| tracker.has_space_for(entered.len() + 2))
            else {
                continue;
            };
            if now.kind == Kind::Directory {
                waiting.push(path.clone());
            }
            entered.push(tracker.enter_and_write(&path, Some(now), Intent::MoveAway));
        }
    }
    entered
}

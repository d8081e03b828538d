//! One try at reversing a task, and what became of each path.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::plan::{Planner, RestoreState, RestoreStep, is_locked};
use super::restore::{remove_drafts, restore};
use crate::executor::effects::path::{RawPath, label};
use crate::executor::effects::{self, Listed};
use crate::executor::store::journal::Journal;
use crate::executor::store::kept::Kept;
use crate::executor::store::record::{self, Record, UNDO, UndoState};
use crate::executor::tree;
use crate::protocol::workspace::{Restored, Skipped};

/// Of each kind, so that the reply stays within what a host reads.
const MAX_LISTED: usize = 5000;

/// Reverses the task, or what an earlier undo of it left.
pub fn undo(record: &mut Record, journal: &Journal, workdir: &Path, force: bool) -> io::Result<Restored> {
    let full = |paths: BTreeSet<RawPath>| paths.iter().map(|path| RawPath::new(workdir.join(path))).collect();
    let earlier = record::read::<UndoState>(&record.path, UNDO)?.map(|found| found.data);
    let (left, unfinished): (Option<BTreeSet<_>>, Option<BTreeSet<_>>) =
        earlier.map(|state| (full(state.left), full(state.unfinished))).unzip();
    let unfinished = unfinished.unwrap_or_default();
    let is_open =
        |path: &RawPath| unfinished.contains(path) || left.as_ref().is_none_or(|left| left.contains(path));
    remove_drafts(&unfinished);

    // Until this is on disk nothing is changed, except that directories are opened up to look inside.
    let open = || journal.effects.changes().filter(|(path, _)| is_open(path));
    let locks = |(_, effect): &Listed| effect.after.as_deref().is_some_and(is_locked);
    let mut state = UndoState {
        left: open().map(|(path, _)| path.clone()).collect(),
        unfinished: open()
            .filter(locks)
            .map(|(path, _)| path.clone())
            .chain(unfinished.iter().cloned())
            .collect(),
        ended: false,
        prunable_bytes: 0,
    };
    record.release_reserve();
    // Without space for its state the files still go back, which matters more.
    if state.unfinished != unfinished {
        let _ = record.save_undo_state(&state);
    }
    let unlocked = unlock_directories(journal);
    let planner = Planner { workdir, copies: &record.copies, journal, unfinished: &unfinished, force };
    let mut steps = planner.plan(is_open);
    state.left = paths(&steps, RestoreStep::is_stopped);
    state.unfinished = paths(&steps, RestoreStep::is_going);
    state.unfinished.extend(unfinished.intersection(&state.left).cloned());
    let _ = record.save_undo_state(&state);

    let kept = Kept::by_undo(&record.path, workdir);
    let discarded = restore(&mut steps, &mut record.copies, journal, &kept);
    for (directory, mode) in unlocked.into_iter().rev() {
        let _ = tree::place(directory).and_then(|place| place.set_mode(mode));
    }
    state.left = paths(&steps, RestoreStep::is_stopped);
    let failed = paths(&steps, |step| matches!(step.progress, RestoreState::Failed(_)));
    state
        .unfinished
        .retain(|path| failed.contains(path) || unfinished.contains(path) && state.left.contains(path));
    let prunable = journal
        .effects
        .changes()
        .filter(|(_, effect)| effect.after.is_some() && journal.is_expendable(effect));
    let prunable = prunable.filter_map(|(path, _)| kept.path_of(path).symlink_metadata().ok());
    let prunable_bytes = prunable.map(|found| found.blocks() * 512).sum();
    let _ = record.save_undo_state(&UndoState { ended: true, prunable_bytes, ..state });

    let done = || steps.iter().filter(|step| step.is_going()).map(|step| (step.path, step.effect));
    let mut skipped = skipped(&steps, journal, workdir);
    let unlisted = done().count().saturating_sub(MAX_LISTED) + skipped.len().saturating_sub(MAX_LISTED);
    if skipped.len() > MAX_LISTED {
        skipped.sort_by_key(|skipped| !skipped.failed);
        skipped.truncate(MAX_LISTED);
    }
    Ok(Restored {
        restored: effects::list(done(), workdir, MAX_LISTED),
        skipped,
        kept_in: kept.close(),
        partial: !journal.gaps.is_empty(),
        unseen: journal.unseen(),
        discarded: discarded.iter().take(MAX_LISTED).map(|path| label(path, workdir)).collect(),
        unlisted,
        task: journal.task.clone(),
        next: None,
    })
}

/// Those that the task opened up for a moment to work in, with the modes to give them back.
fn unlock_directories(journal: &Journal) -> Vec<(&RawPath, u32)> {
    let as_found = journal
        .effects
        .iter()
        .filter(|(_, it)| !it.is_change() && it.after.as_deref().is_some_and(is_locked));
    let unlock = |(path, _): Listed<'_>| {
        let place = tree::place(path).ok()?;
        let mode = place.describe().ok().filter(is_locked)?.mode;
        place.set_mode(mode | 0o700).ok().map(|()| mode)
    };
    as_found.filter_map(|listed| Some((listed.0, unlock(listed)?))).collect()
}

fn paths<'a>(steps: &[RestoreStep<'a>], wanted: impl Fn(&RestoreStep<'a>) -> bool) -> BTreeSet<RawPath> {
    steps.iter().filter(|step| wanted(step)).map(|step| step.path.clone()).collect()
}

/// A repository is one entry.
fn skipped(steps: &[RestoreStep], journal: &Journal, workdir: &Path) -> Vec<Skipped> {
    let mut seen = BTreeSet::new();
    let entries = steps.iter().filter_map(|step| {
        let (reason, failed) = match &step.progress {
            RestoreState::LeftAlone(reason) => (reason.clone(), false),
            RestoreState::Failed(reason) => (reason.clone(), true),
            RestoreState::Going | RestoreState::AlreadyBack => return None,
        };
        let path = journal.root_of(step.path).unwrap_or(step.path);
        seen.insert((path, failed)).then(|| Skipped { path: label(path, workdir), reason, failed })
    });
    entries.collect()
}

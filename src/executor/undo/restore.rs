//! Carries out a plan, without losing anything that anyone made.
//!
//! It can be killed between any two steps: each path is then one of its two versions, missing, or the
//! start of the old one, and the planner knows all of those.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use super::plan::{CHANGED_SINCE, RestoreState, RestoreStep};
use crate::executor::bytes::{self, is_out_of_space};
use crate::executor::effects::path::RawPath;
use crate::executor::effects::state::{Digest, PathState, Timestamp, timestamp_of};
use crate::executor::repository::is_object;
use crate::executor::store::copies::Copies;
use crate::executor::store::journal::Journal;
use crate::executor::store::kept::Kept;
use crate::executor::tree::{self, DirEntry};
use crate::protocol::workspace::Kind;

/// An old version has this name, beside its own, until it is whole.
const DRAFT: &str = ".hh-tools-undo-draft";
/// A disk with less than this to spare counts as full.
const SPARE_BYTES: u64 = 2 << 20;

struct Restorer<'a> {
    copies: &'a mut Copies,
    journal: &'a Journal,
    kept: &'a Kept,
    began: Timestamp,
    /// The modification times of the old versions, in order.
    old_times: Vec<Timestamp>,
    /// What the task made of something that stays lost may be all that is left of it.
    may_discard: bool,
    discarded: Vec<RawPath>,
}

/// Removes what an undo that was killed was writing.
pub fn remove_drafts(unfinished: &BTreeSet<RawPath>) {
    for directory in unfinished.iter().filter_map(|path| path.parent()).collect::<HashSet<_>>() {
        let _ = tree::place(&directory.join(DRAFT)).and_then(|draft| draft.remove_file());
    }
}

/// Afterwards a step that is still going has been done. Returns the task's versions that were deleted,
/// since there was no space to keep them.
pub fn restore(
    steps: &mut [RestoreStep],
    copies: &mut Copies,
    journal: &Journal,
    kept: &Kept,
) -> Vec<RawPath> {
    let mut old_times: Vec<_> = steps.iter().filter_map(|step| Some(step.before()?.modified)).collect();
    old_times.sort_unstable();
    let began = timestamp_of(SystemTime::now());
    let mut restorer =
        Restorer { copies, journal, kept, began, old_times, may_discard: false, discarded: Vec::new() };
    restorer.run(steps);
    restorer.discarded
}

impl Restorer<'_> {
    fn run(&mut self, steps: &mut [RestoreStep]) {
        (0..steps.len()).for_each(|origin| self.fetch_moved_file(steps, origin));
        self.may_discard = !steps.iter().any(|step| step.is_stopped() && step.effect.loses_content());
        self.free_space(steps);
        // Objects go last, so that a repository is consistent at whatever point this stops.
        let removed: BTreeSet<_> =
            steps.iter().filter(|step| !keeps_kind(step)).map(|step| step.path).collect();
        let journal = self.journal;
        let waits_for = |step: &RestoreStep| {
            let root = journal.root_of(step.path).filter(|root| !removed.contains(root));
            root.filter(|root| step.effect.before.is_none() && is_object(root, step.path))
        };
        for step in steps.iter_mut().rev().filter(|step| waits_for(step).is_none()) {
            advance(step, |step| self.clear(step));
        }
        steps.iter_mut().for_each(|step| advance(step, |step| self.put_back(step)));
        let stopped = steps.iter().filter(|step| step.is_stopped());
        let half_restored: BTreeSet<_> = stopped.filter_map(|step| journal.root_of(step.path)).collect();
        for step in steps.iter_mut().rev() {
            match waits_for(step) {
                Some(root) if half_restored.contains(root) => {
                    advance(step, |_| Err(io::Error::other("the rest of the repository is not back")))
                }
                Some(_) => advance(step, |step| self.clear(step)),
                None => {}
            }
        }
        // Last, since a directory's own mode may forbid the work inside it.
        for step in steps.iter_mut().rev() {
            advance(step, |step| self.finish(step));
            if let Some(mode) = step.locked_as.filter(|_| step.is_stopped()) {
                let _ = tree::place(step.path).and_then(|place| place.set_mode(mode));
            }
        }
        self.drop_hard_links(steps);
    }

    /// Moves it back or, where its old place is not free yet, saves it.
    fn fetch_moved_file(&mut self, steps: &mut [RestoreStep], origin: usize) {
        let step = &steps[origin];
        let Some((holder, before)) =
            step.moved_to.zip(step.effect.before.as_deref()).filter(|_| step.is_going())
        else {
            return;
        };
        let leaving = steps
            .binary_search_by_key(&holder, |step| step.path)
            .ok()
            .filter(|&at| steps[at].is_going() && !steps[at].has_old_content());
        let is_as_moved = |&at: &usize| {
            steps[at].effect.before.is_none()
                && steps[at].now.as_ref().is_some_and(|now| now.size == before.size)
        };
        if let Some(at) = leaving.filter(is_as_moved).filter(|_| step.now.is_none())
            && untouched(&steps[at]).and_then(|from| from.move_to(&tree::new_place(step.path)?)).is_ok()
        {
            steps[origin].now = steps[at].now.take();
            return;
        }
        // Another name of the same file may have taken it back already.
        let taken = |step: &&RestoreStep| step.moved_to == Some(holder) && step.has_old_content();
        let gone = leaving.filter(|&at| steps[at].now.is_none());
        let holder = gone.and_then(|_| steps.iter().find(taken)).map_or(holder, |step| step.path);
        let mut saved = before.clone();
        let outcome = tree::place(holder).and_then(|place| {
            let linked =
                leaving.is_some() && self.copies.link(holder, &place.describe()?, &mut saved).is_ok();
            if linked { Ok(()) } else { self.copies.copy_apart(&place.read()?, &mut saved, &mut || true) }
        });
        match outcome {
            Ok(()) => steps[origin].saved = Some(Box::new(saved)),
            Err(error) => {
                for at in leaving.into_iter().chain([origin]) {
                    steps[at].progress = RestoreState::Failed(error.to_string());
                }
            }
        }
    }

    /// On a disk that the task has filled, deletes the largest of its own files.
    fn free_space(&mut self, steps: &mut [RestoreStep]) {
        let mut going: Vec<_> =
            steps.iter_mut().filter(|step| step.is_going() && !step.has_old_content()).collect();
        let to_write = going.iter().filter_map(|step| step.before());
        let to_write =
            to_write.filter(|old| !old.sparse && old.is_saved() && self.copies.hard_link(old).is_none());
        let to_write: u64 = to_write.map(|old| old.size).sum();
        going.sort_by_key(|step| Reverse(step.now.as_ref().map(|now| now.size)));
        for step in going {
            let is_appended_to = step.before().is_some_and(|old| old.has_content() && !old.is_saved());
            if is_appended_to
                || !self.is_expendable(step)
                || !step.now.as_ref().is_some_and(|now| self.kept.is_on(now.inode.0))
            {
                continue;
            }
            let Ok(place) = untouched(step) else { continue };
            if place.space().free >= to_write + SPARE_BYTES.min(place.space().total / 4) {
                return;
            } else if self.discard(&place, step).is_ok() {
                step.now = None;
            }
        }
    }

    /// Takes away what the task made, where nothing of the same kind is to replace it.
    fn clear(&mut self, step: &RestoreStep) -> io::Result<()> {
        match step.now.as_ref().filter(|_| !keeps_kind(step)).map(|now| now.kind) {
            None => Ok(()),
            Some(Kind::Directory) => untouched(step)?.remove_empty_directory(),
            Some(_) => self.displace(step),
        }
    }

    fn put_back(&mut self, step: &RestoreStep) -> io::Result<()> {
        let Some(before) = step.before().filter(|_| !step.has_old_content()) else { return Ok(()) };
        let place = tree::place(step.path)?;
        if before.kind == Kind::Directory {
            return place.make_directory();
        } else if self.rewrite(step, before)? {
            return Ok(());
        }
        // The old version is whole on disk before the new one is touched.
        let draft = place.beside(DRAFT.as_ref())?;
        self.make(&draft, before)
            .and_then(|()| draft.set_access(before))
            .and_then(|()| if keeps_kind(step) { self.displace(step) } else { Ok(()) })
            .and_then(|()| draft.move_to(&place))
            .inspect_err(|_| _ = draft.remove_file())
    }

    fn make(&self, draft: &DirEntry, before: &PathState) -> io::Result<()> {
        if before.kind == Kind::Symlink {
            draft.make_symlink(before)
        } else if self.copies.hard_link(before).is_some_and(|link| draft.make_hard_link(&link).is_ok()) {
            Ok(())
        } else {
            self.copies.write_out(before, &draft.create()?)?;
            draft.set_modified(before.modified)
        }
    }

    fn finish(&self, step: &RestoreStep) -> io::Result<()> {
        let Some(before) = step.before() else { return Ok(()) };
        let place = tree::place(step.path)?;
        if before.kind == Kind::File && step.effect.after.is_some() && !step.effect.keeps_content() {
            // Only its owner may, though others may write to it.
            let _ = place.set_modified(self.time_for(before));
        }
        place.set_access(before)
    }

    /// A file that comes back from deletion keeps its date. One that replaces another version must be newer
    /// than what was built from that, or `make` would not notice. Among those the old order is kept.
    fn time_for(&self, before: &PathState) -> Timestamp {
        // Without a digest, the time is what an earlier task's record knows the file by.
        if before.digest.is_none() {
            return before.modified;
        }
        self.began + self.old_times.partition_point(|time| *time < before.modified) as Timestamp
    }

    /// Where the task wrote into a file, so does undo: a service may hold it open, and it may have
    /// other names. False if that cannot be done.
    fn rewrite(&self, step: &RestoreStep, before: &PathState) -> io::Result<bool> {
        let is_only_here = !before.is_saved();
        let is_same_file =
            |now: &&PathState| is_only_here || (now.inode.1 == before.inode.1 && now.links <= before.links);
        let Some(now) = step
            .now
            .as_deref()
            .filter(|now| now.kind == Kind::File && before.kind == Kind::File)
            .filter(is_same_file)
        else {
            return Ok(false);
        };
        let starts_as_before =
            |file: &fs::File| bytes::digest(file, 0, before.size).ok().and_then(Digest::new) == before.digest;
        let place = tree::place(step.path)?;
        // It has gone back under another of its names.
        if now.links > 1
            && place.describe()?.size == before.size
            && (is_only_here || starts_as_before(&place.read()?))
        {
            return Ok(true);
        }
        // The task may have made it writable for a moment. Its mode is set again at the end.
        let unlocked = |_| place.set_mode(now.mode | 0o600).and_then(|()| place.edit());
        let kept = untouched(step)?.edit().or_else(unlocked).and_then(|file| {
            let start = if is_only_here { before.size } else { 0 };
            if step.half_written { Ok(file) } else { self.kept.copy(&place, step.path, start).map(|_| file) }
        });
        let file = match kept {
            Err(_) if !is_only_here => return Ok(false),
            kept => kept?,
        };
        let was_appended_to = is_only_here || (now.size > before.size && starts_as_before(&file));
        untouched(step)?;
        file.set_len(if was_appended_to { before.size } else { 0 })?;
        if !was_appended_to {
            self.copies.write_out(before, &file)?;
        }
        Ok(true)
    }

    fn displace(&mut self, step: &RestoreStep) -> io::Result<()> {
        let place = untouched(step)?;
        // One with another name needs no keeping, and would stay linked to that.
        if step.half_written || place.describe()?.links > 1 {
            return place.remove_file();
        }
        match self.kept.take(&place, step.path) {
            Err(error) if is_out_of_space(&error) && self.is_expendable(step) => self.discard(&place, step),
            Err(error) if is_out_of_space(&error) => Err(io::Error::other(
                "the present version could not be kept for lack of space; free some, or move the file away, and undo again",
            )),
            Err(error) if error.kind() != ErrorKind::ResourceBusy => {
                Err(io::Error::other(format!("the present version could not be kept: {error}")))
            }
            taken => taken,
        }
    }

    fn is_expendable(&self, step: &RestoreStep) -> bool {
        let is_file = step.now.as_ref().is_some_and(|now| now.kind == Kind::File);
        self.may_discard && is_file && self.journal.is_expendable(step.effect)
    }

    fn discard(&mut self, place: &DirEntry, step: &RestoreStep) -> io::Result<()> {
        place.remove_file()?;
        self.discarded.push(step.path.clone());
        Ok(())
    }

    /// A file that is back must not stay linked to the store.
    fn drop_hard_links(&self, steps: &[RestoreStep]) {
        let link = |step: &RestoreStep| self.copies.hard_link(step.before()?);
        let needed: HashSet<_> = steps.iter().filter(|step| step.is_stopped()).filter_map(link).collect();
        let is_back = |path: &Path| path.symlink_metadata().is_ok_and(|it| it.nlink() > 1);
        for link in steps.iter().filter_map(link).filter(|link| !needed.contains(link) && is_back(link)) {
            let _ = fs::remove_file(link);
        }
    }
}

/// The place of a step, if it still holds what the planner saw.
fn untouched<'s>(step: &RestoreStep<'s>) -> io::Result<DirEntry<'s>> {
    let place = tree::place(step.path)?;
    match step.now.as_ref().filter(|now| now.kind != Kind::Directory) {
        Some(now) if !place.describe().is_ok_and(|found| found.same_stamp(now)) => {
            Err(ErrorKind::ResourceBusy.into())
        }
        _ => Ok(place),
    }
}

fn advance(step: &mut RestoreStep, work: impl FnOnce(&RestoreStep) -> io::Result<()>) {
    if !step.is_going() {
        return;
    }
    let left_alone = |reason: &str| RestoreState::LeftAlone(reason.to_owned());
    step.progress = match work(step).map_err(|error| (error.kind(), error)) {
        Ok(()) => RestoreState::Going,
        Err((ErrorKind::DirectoryNotEmpty, _)) => left_alone("it holds other files"),
        Err((ErrorKind::NotFound | ErrorKind::NotADirectory, _)) => left_alone("its directory is gone"),
        Err((ErrorKind::ResourceBusy, error)) if error.raw_os_error().is_none() => left_alone(CHANGED_SINCE),
        Err((_, error)) if is_out_of_space(&error) => {
            RestoreState::Failed("the disk is full; free some space and undo again".into())
        }
        Err((_, error)) => RestoreState::Failed(error.to_string()),
    };
}

fn keeps_kind(step: &RestoreStep) -> bool {
    step.effect.before.as_ref().map(|state| state.kind) == step.now.as_ref().map(|state| state.kind)
}

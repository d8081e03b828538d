//! Decides which changes can be reversed, before anything is moved.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::executor::effects::path::{RawPath, label};
use crate::executor::effects::state::{MAX_DIGESTED_BYTES, PathState, alike};
use crate::executor::effects::{Author, Effect, Holders};
use crate::executor::repository::work_trees;
use crate::executor::store::copies::{Copies, MAX_PACKED_BYTES};
use crate::executor::store::journal::Journal;
use crate::executor::tree::{self, Reader};
use crate::protocol::workspace::Kind;

pub const CHANGED_SINCE: &str = "someone has changed it since";
/// It says which packages' files are there, as a repository says which files are checked out.
const PACKAGE_DATABASE: &str = "/var/lib/dpkg/status";

pub struct RestoreStep<'a> {
    pub path: &'a RawPath,
    pub effect: &'a Effect,
    /// What is there.
    pub now: Option<Box<PathState>>,
    pub progress: RestoreState,
    /// Another path, to which the task moved the old content.
    pub moved_to: Option<&'a RawPath>,
    /// `effect.before`, once undo has found or saved content that the task did not save.
    pub saved: Option<Box<PathState>>,
    /// It is what an undo that was cut short had written so far, and so needs no keeping.
    pub half_written: bool,
    /// The mode of a directory that had to be opened up to look inside.
    pub locked_as: Option<u32>,
}

#[derive(Clone, PartialEq)]
pub enum RestoreState {
    Going,
    AlreadyBack,
    LeftAlone(String),
    Failed(String),
}

impl RestoreStep<'_> {
    pub fn before(&self) -> Option<&PathState> {
        self.saved.as_deref().or(self.effect.before.as_deref())
    }

    pub fn is_going(&self) -> bool {
        self.progress == RestoreState::Going
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self.progress, RestoreState::LeftAlone(_) | RestoreState::Failed(_))
    }

    /// Only the mode or the owner is left to restore.
    pub fn has_old_content(&self) -> bool {
        // Another file with the same bytes will do, unless its mode is that of other names too.
        let will_do = |now: &PathState, before: &PathState| {
            now.kind == Kind::Directory || now.links == 1 || now.inode.1 == before.inode.1
        };
        self.now
            .as_ref()
            .zip(self.before())
            .is_some_and(|(now, before)| now.same_content(before) && will_do(now, before))
    }
}

pub struct Planner<'a, 'j> {
    pub workdir: &'a Path,
    pub copies: &'a Copies,
    pub journal: &'j Journal,
    /// What an earlier undo may have left half done.
    pub unfinished: &'a BTreeSet<RawPath>,
    /// Also reverse what may be someone else's, and the files beside a repository that is left alone.
    pub force: bool,
}

impl<'j> Planner<'_, 'j> {
    /// A step for each change that is `wanted`, parents first.
    pub fn plan(&self, wanted: impl Fn(&RawPath) -> bool) -> Vec<RestoreStep<'j>> {
        let journal = self.journal;
        let (holders, mut reader) = (Holders::among(&journal.effects), Reader::default());
        let changes = journal.effects.changes().filter(|(path, _)| wanted(path));
        let mut steps: Vec<_> =
            changes.map(|(path, effect)| self.assess(path, effect, &mut reader)).collect();
        for step in steps.iter_mut().filter(|step| step.is_going() && !step.has_old_content()) {
            self.find_content(step, &holders, &mut reader);
        }
        self.check_seals(&mut steps);
        // Each rule can stop a step that another counted on.
        loop {
            let going = steps.iter().filter(|step| step.is_going()).count();
            self.spare_what_is_left(&mut steps);
            self.keep_repositories_whole(&mut steps);
            self.keep_packages_whole(&mut steps);
            if going == steps.iter().filter(|step| step.is_going()).count() {
                return steps;
            }
        }
    }

    fn assess(&self, path: &'j RawPath, effect: &'j Effect, reader: &mut Reader) -> RestoreStep<'j> {
        let (before, after) = effect.sides();
        let resumed = self.unfinished.contains(path);
        let may_match = |now: &PathState| {
            let same_size =
                before.iter().chain(&after).any(|side| side.size == now.size && side.digest.is_some());
            same_size || now.size <= if resumed { MAX_DIGESTED_BYTES } else { 16 * MAX_PACKED_BYTES }
        };
        let (now, unreadable) = match reader.digested(path, may_match) {
            Ok(now) => (now.map(Box::new), None),
            Err(error) => (None, Some(error)),
        };
        let half_written =
            resumed && now.as_ref().zip(before).is_some_and(|(now, before)| self.is_start_of(now, before));
        let on_the_way = |now: &PathState| before.iter().chain(&after).any(|side| side.same_content(now));
        let left_alone = |reason: &str| RestoreState::LeftAlone(reason.to_owned());
        let progress = if let Some(error) = unreadable {
            RestoreState::Failed(error.to_string())
        } else if alike(now.as_deref(), before) {
            RestoreState::AlreadyBack
        } else if !(alike(now.as_deref(), after)
            || half_written
            || resumed && now.as_deref().is_none_or(on_the_way))
        {
            left_alone(CHANGED_SINCE)
        } else if self.force || resumed {
            RestoreState::Going
        } else {
            match effect.author {
                Author::Task | Author::Assumed => RestoreState::Going,
                Author::Shared => {
                    left_alone("another process changed it along with the task; --force reverses it")
                }
                Author::Unknown => {
                    left_alone("it changed while the task ran, perhaps by another hand; --force reverses it")
                }
            }
        };
        // The task may have locked its own user out, as `chmod -R a-w` does.
        let locked_as = now
            .as_deref()
            .filter(|now| progress == RestoreState::Going && is_locked(now))
            .map(|now| now.mode);
        if let Some(mode) = locked_as {
            let _ = tree::place(path).and_then(|place| place.set_mode(mode | 0o700));
        }
        RestoreStep { path, effect, now, progress, moved_to: None, saved: None, half_written, locked_as }
    }

    fn is_start_of(&self, now: &PathState, before: &PathState) -> bool {
        (now.kind, now.inode.1) == (Kind::File, before.inode.1)
            && now.size < before.size
            && now.digest.is_some()
            && now.digest == self.copies.digest(before, now.size)
    }

    fn find_content(&self, step: &mut RestoreStep<'j>, holders: &Holders<'j>, reader: &mut Reader) {
        let Some(before) = step.effect.before.as_deref().filter(|before| before.has_content()) else {
            return;
        };
        if before.is_saved() {
            if !self.copies.is_sound(before) {
                step.progress = RestoreState::Failed("the copy of it is damaged".to_owned());
            }
            return;
        }
        step.saved = self.copies.saved_by_undo(before).map(Box::new);
        if step.saved.is_some() {
            return;
        }
        let Some((holder, left)) =
            holders.of(step.path, before).and_then(|(path, it)| Some((path, it.after.as_deref()?)))
        else {
            step.progress = RestoreState::Failed("there is no copy of it".to_owned());
            return;
        };
        let may_match = |now: &PathState| now.size == left.size && left.digest.is_some();
        if holder == step.path {
            // It was only appended to.
        } else if reader
            .digested(holder, may_match)
            .is_ok_and(|now| now.is_some_and(|now| now.same_content(left)))
        {
            step.moved_to = Some(holder);
        } else if left.is_saved() && left.size == before.size {
            step.saved = Some(Box::new(PathState { content: left.content, ..before.clone() }));
        } else {
            let holder = label(holder, self.workdir);
            step.progress =
                RestoreState::LeftAlone(format!("it was moved to {holder}, which someone has changed since"));
        }
    }

    fn check_seals(&self, steps: &mut [RestoreStep]) {
        for (root, seal) in &self.journal.repositories {
            let mut inside: Vec<_> = steps.iter_mut().filter(|step| step.path.starts_with(root)).collect();
            if inside.iter().all(|step| step.progress == RestoreState::AlreadyBack) {
                continue;
            }
            let has_changed =
                |step: &&mut RestoreStep| step.progress == RestoreState::LeftAlone(CHANGED_SINCE.to_owned());
            if inside.iter().any(has_changed) || !seal.holds(root, &self.journal.effects, self.workdir) {
                let reason = "someone else has worked in the repository";
                inside.iter_mut().for_each(|step| step.progress = RestoreState::LeftAlone(reason.to_owned()));
            }
        }
    }

    fn keep_repositories_whole(&self, steps: &mut [RestoreStep]) {
        for root in self.journal.repositories.keys() {
            let stopped = steps.iter().find(|step| step.is_stopped() && step.path.starts_with(root));
            let Some(RestoreStep { progress, effect, .. }) = stopped else { continue };
            // Files that went back while their commit stayed would be half an undo.
            let trees = if effect.is_listed() && !self.force { work_trees(root) } else { Vec::new() };
            let progress = progress.clone();
            for step in steps.iter_mut().filter(|step| step.is_going()) {
                if step.path.starts_with(root) {
                    step.progress = progress.clone();
                } else if trees.iter().any(|tree| step.path.starts_with(tree))
                    && !self.unfinished.contains(step.path)
                {
                    let reason = "its repository stays as it is; --force reverses the file all the same";
                    step.progress = RestoreState::LeftAlone(reason.to_owned());
                }
            }
        }
    }

    fn keep_packages_whole(&self, steps: &mut [RestoreStep]) {
        if self.force
            || !steps.iter().any(|step| step.is_stopped() && **step.path == *Path::new(PACKAGE_DATABASE))
        {
            return;
        }
        let is_own = |path: &Path| path.starts_with(self.workdir) && self.workdir.parent().is_some();
        for step in steps.iter_mut().filter(|step| step.is_going() && !is_own(step.path)) {
            let reason = "the list of packages stays as it is; --force reverses the file all the same";
            step.progress = RestoreState::LeftAlone(reason.to_owned());
        }
    }

    /// After `mv a b`, if someone has made a new `a`, then `b` is the only place for the old one. And after
    /// `gzip huge.log` without a copy, anything that the task made may be all that is left of it.
    fn spare_what_is_left(&self, steps: &mut [RestoreStep]) {
        let stopped = || steps.iter().filter(|step| step.is_stopped());
        let digest = |state: &Option<Box<PathState>>| {
            state.as_ref().filter(|state| state.kind == Kind::File && state.size > 0)?.digest
        };
        let by_digest: HashMap<_, _> =
            stopped().filter_map(|step| Some((digest(&step.effect.before)?, step.path))).collect();
        let holders = Holders::among(&self.journal.effects);
        let holder_of = |step: &RestoreStep| {
            holders.of(step.path, step.effect.before.as_ref().filter(|old| !old.is_saved())?)
        };
        let by_holder: HashMap<_, _> =
            stopped().filter_map(|step| Some((holder_of(step)?.0, step.path))).collect();
        let is_lost = |step: &&RestoreStep| {
            matches!(step.progress, RestoreState::Failed(_)) && step.effect.loses_content()
        };
        let lost = stopped().find(is_lost).map(|step| label(step.path, self.workdir));

        for step in steps.iter_mut().filter(|step| step.is_going()) {
            let is_new = step.effect.before.is_none();
            let copy_of =
                || digest(&step.effect.after).and_then(|digest| by_digest.get(&digest)).filter(|_| is_new);
            if let Some(origin) =
                by_holder.get(step.path).filter(|_| !step.effect.keeps_content()).or_else(copy_of)
            {
                let origin = label(origin, self.workdir);
                step.progress =
                    RestoreState::LeftAlone(format!("it holds the old {origin}, which cannot go back"));
            } else if let Some(lost) = lost.as_ref().filter(|_| is_new) {
                step.progress = RestoreState::LeftAlone(format!("it may hold all that is left of {lost}"));
            }
        }
    }
}

/// A directory that its own user cannot work in.
pub fn is_locked(state: &PathState) -> bool {
    state.kind == Kind::Directory && state.mode & 0o700 != 0o700
}

//! Enters each path in the task's log just before an action first changes it.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{Access, CWD, access};

use super::intent::Intent;
use super::originals::{self, Dependents, Rescue, Threat};
use super::other_writers::OtherWriters;
use super::overwritten::Overwritten;
use super::task_log::TaskLog;
use crate::executor::effects::path::{RawPath, bytes_of, label, within};
use crate::executor::effects::state::{Content, Inode, PathState, alike};
use crate::executor::effects::{Author, Effect};
use crate::executor::repository::{RootFinder, Seal};
use crate::executor::store::copies::MAX_PACKED_BYTES;
use crate::executor::tree::Reader;
use crate::protocol::workspace::Kind;

const MAX_PATHS: usize = 1_000_000;
pub const OWN_RECORD: &str = "undo's record of this task";

/// Whoever waits for the command.
pub trait Supervisor {
    /// False gives up a long copy, along with the call that waits for it.
    fn has_patience(&mut self) -> bool;

    /// Whether the command may destroy this, of which there can be no copy.
    fn allows_loss(&mut self, what: &str) -> bool;
}

pub struct Tracker {
    pub log: TaskLog,
    pub others: OtherWriters,
    pub overwritten: Overwritten,
    /// The paths of the running action.
    pub open: HashMap<RawPath, Opened>,
    /// The directories whose every entry is open, with the author of what is new in them.
    pub compared: BTreeMap<RawPath, Author>,
    pub is_comparing: bool,
    pub dependents: Dependents,
    pub roots: RootFinder,
}

#[derive(Clone, Copy)]
pub struct Opened {
    /// Its effect starts with this action.
    pub is_fresh: bool,
    /// A call was seen to aim at it. Otherwise it is only being compared.
    pub is_seen: bool,
    /// A call may have changed its mode or owner, or put another file there.
    pub is_adjusted: bool,
}

impl Opened {
    pub fn for_comparison(is_fresh: bool) -> Self {
        Self { is_fresh, is_seen: false, is_adjusted: false }
    }
}

impl Tracker {
    pub fn new(log: TaskLog, others: OtherWriters) -> Self {
        let (overwritten, roots) = (Overwritten::since(SystemTime::now()), RootFinder::default());
        Self {
            log,
            others,
            overwritten,
            open: HashMap::new(),
            compared: BTreeMap::new(),
            is_comparing: false,
            dependents: Dependents::default(),
            roots,
        }
    }

    /// False if the call must not be let through.
    pub fn before(&mut self, path: &Path, intent: Intent, supervisor: &mut dyn Supervisor) -> bool {
        let is_allowed = self.prepare(path, intent, supervisor);
        if let Some(opened) = self.open.get_mut(bytes_of(path)) {
            opened.is_adjusted |=
                !matches!(intent, Intent::Open { .. } | Intent::Truncate | Intent::SetTimes);
        }
        is_allowed
    }

    fn prepare(&mut self, path: &Path, intent: Intent, supervisor: &mut dyn Supervisor) -> bool {
        let is_known = intent == Intent::Adjust && self.open.get(bytes_of(path)).is_some_and(|it| it.is_seen);
        if is_known || is_virtual(path) {
            return true;
        } else if self.is_in_record(path) {
            return !intent.displaces() || supervisor.allows_loss(OWN_RECORD);
        }
        let parent = path.parent().unwrap_or(path);
        let has_parent = self.others.watch(parent) || self.log.journal.effects.of(parent).is_some();
        self.others.read_events();
        if intent.displaces() {
            self.others.check_last_close(path);
        }
        self.mark_shared();
        let Some(now) = self.look(path).filter(|_| has_parent) else { return true };
        if !can_succeed(intent, path, now.as_ref()) {
            // It still may, after another of the task's calls that is under way.
            if let Some((key, _)) = self.open.get_key_value(bytes_of(path)) {
                self.others.expect(key, intent, false);
            }
            return true;
        }
        if !self.has_space_for(1) {
            let is_lost = intent.destroys() && now.is_some_and(|now| now.kind == Kind::File);
            return !is_lost || supervisor.allows_loss(&label(path, &self.log.stores.workdir));
        }
        let (key, is_allowed) = match now.clone().filter(|now| now.kind != Kind::Directory) {
            Some(file) => {
                let (key, is_new) = self.enter(path, now, intent);
                let is_allowed =
                    self.protect(Threat { holder: &key, now: &file, intent }, is_new, supervisor);
                (key, is_allowed)
            }
            None => (self.enter_and_write(path, now, intent), true),
        };
        if is_allowed {
            self.others.expect(&key, intent, true);
        }
        is_allowed
    }

    /// Marks the paths that someone else has changed since the task did.
    pub fn mark_shared(&mut self) {
        for path in self.others.newly_disturbed() {
            // Writing to a pipe changes nothing.
            let is_pipe =
                || PathState::at(CWD, &path).is_ok_and(|now| now.is_some_and(|now| now.kind == Kind::Other));
            let effect =
                self.log.journal.effects.of_mut(&path).filter(|it| it.author < Author::Shared && !is_pipe());
            if let Some(effect) = effect {
                effect.author = Author::Shared;
                self.write(&path);
            }
        }
    }

    /// For a call that destroys nothing.
    pub fn enter_and_write(&mut self, path: &Path, now: Option<PathState>, intent: Intent) -> RawPath {
        let (key, is_new) = self.enter(path, now, intent);
        self.open.get_mut(&key).into_iter().for_each(|opened| opened.is_adjusted = true);
        if is_new {
            self.dependents.add_if_needed(&key, &self.log.journal.effects);
            self.write(&key);
        }
        key
    }

    /// False if there is no space for its line.
    pub fn write(&mut self, path: &RawPath) -> bool {
        self.log.write_effect(path, self.open.contains_key(path))
    }

    /// Opens `path` for this action. True if that changes what the journal has to say of it.
    fn enter(&mut self, path: &Path, now: Option<PathState>, intent: Intent) -> (RawPath, bool) {
        let Some((key, effect)) = self.log.journal.effects.get_key_value(bytes_of(path)) else {
            return (self.start_anew(RawPath::new(path), now), true);
        };
        let (key, opened) = (key.clone(), self.open.get(key).copied());
        let is_as_expected = match opened {
            Some(Opened { is_seen: true, .. }) => true,
            Some(Opened { is_fresh: true, .. }) => is_still(&key, effect.before.as_deref(), now.as_ref()),
            _ => is_still(&key, effect.after.as_deref(), now.as_ref()),
        };
        let is_only_compared = opened.is_some_and(|opened| opened.is_fresh && !opened.is_seen);
        // What someone else has added to the task's version must be saved before it is displaced.
        let is_shared = effect.author >= Author::Shared && !is_only_compared;
        if !is_as_expected || (is_shared && intent.displaces()) {
            let (left, has_history) = (effect.after.clone(), opened.is_some() || effect.is_change());
            if has_history {
                self.overwritten.keep_first_version(&key, &self.log);
                self.log.note_contested();
            }
            let inode = if is_as_expected { now.as_ref() } else { left.as_deref() }.map(|state| state.inode);
            inode.into_iter().for_each(|inode| self.give_up(inode, left.as_deref()));
            return (self.start_anew(key, now), true);
        }
        if let Some(effect) = self.log.journal.effects.of_mut(&key).filter(|_| is_only_compared) {
            effect.author = Author::Task;
        }
        let (is_fresh, is_adjusted) =
            opened.map_or((false, false), |opened| (opened.is_fresh, opened.is_adjusted));
        self.open.insert(key.clone(), Opened { is_fresh, is_seen: true, is_adjusted });
        (key, !opened.is_some_and(|opened| opened.is_seen))
    }

    fn start_anew(&mut self, key: RawPath, now: Option<PathState>) -> RawPath {
        self.seal_repository_of(&key);
        let before = now.map(|now| self.under_another_name(&now).unwrap_or(now));
        self.log.journal.effects.insert(key.clone(), Effect::starting_from(before));
        self.open.insert(key.clone(), Opened { is_fresh: true, is_seen: true, is_adjusted: false });
        key
    }

    pub fn seal_repository_of(&mut self, path: &Path) {
        if let Some(root) = self.roots.new_root(path).filter(|root| self.log.journal.root_of(root).is_none())
        {
            self.log.note_repository(root, Seal::as_found(root, &self.log.stores.workdir));
        }
    }

    /// How a file with several names was before the task changed it under another of them.
    fn under_another_name(&self, now: &PathState) -> Option<PathState> {
        self.dependents.on(now.inode).iter().find_map(|name| {
            let (before, after) = self.log.journal.effects.of(name)?.sides();
            let before = before.filter(|before| before.inode == now.inode && before.links > 1)?;
            let is_own_work = self.open.contains_key(name) || after.unwrap_or(before).same_stamp(now);
            is_own_work.then(|| before.clone())
        })
    }

    /// Saves all the content that depends on the threatened file. False if the call must not go on.
    fn protect(&mut self, threat: Threat, is_new: bool, supervisor: &mut dyn Supervisor) -> bool {
        let Threat { holder, now, intent } = threat;
        let others = self.dependents.on(now.inode).iter().filter(|path| *path != holder);
        let paths: Vec<_> = [holder].into_iter().chain(others).cloned().collect();
        if now.links > 1 && !intent.unlinks() {
            self.reopen(&paths, now.inode);
        }
        let before = self.log.journal.effects.of(holder).and_then(|effect| effect.before.as_ref());
        let was_written = |old: &PathState| {
            old.inode == now.inode && !matches!(old.content, Content::Live | Content::Linked)
        };
        if (intent.unlinks() || intent == Intent::MoveAway)
            && before.is_some_and(|old| old.has_other_names() && was_written(old))
        {
            self.log.note_gap(
                "it wrote to a file with several names and then gave up one, so the others keep that"
                    .to_owned(),
            );
        }
        let mut is_safe = true;
        for path in &paths {
            let rescue = threat.rescue(path, &mut self.log, &mut || supervisor.has_patience());
            let is_news = rescue == Rescue::Done || (is_new && path == holder) || self.log.is_behind();
            let is_known = !is_news || self.write(path);
            let is_original = self.log.journal.effects.of(path).is_some_and(|effect| effect.before.is_some());
            is_safe &= rescue != Rescue::Failed && (is_known || !is_original);
        }
        self.dependents.add_if_needed(holder, &self.log.journal.effects);
        if !intent.destroys() {
            return true;
        }
        let is_futile =
            || intent.unlinks() && access(holder.parent().unwrap_or(holder), Access::WRITE_OK).is_err();
        if !is_safe && now.kind == Kind::File && now.size > 0 && !is_futile() {
            if !supervisor.has_patience() || !supervisor.allows_loss(&label(holder, &self.log.stores.workdir))
            {
                return false;
            } else if now.links == 1 || !intent.unlinks() {
                self.give_up(now.inode, None);
            }
        }
        paths.iter().for_each(|path| self.overwritten.consider(path, &self.log));
        true
    }

    /// The names that earlier actions gave to a file show its later changes too.
    fn reopen(&mut self, paths: &[RawPath], inode: Inode) {
        for path in paths {
            if !self.open.contains_key(path)
                && let Some(now) = self.look(path).flatten().filter(|now| now.inode == inode)
            {
                self.enter_and_write(path, Some(now), Intent::Adjust);
            }
        }
    }

    fn give_up(&mut self, inode: Inode, copy: Option<&PathState>) {
        for path in self.dependents.on(inode).to_vec() {
            if originals::give_up(&path, inode, copy, &mut self.log.journal.effects) {
                self.write(&path);
            }
        }
    }

    /// None if it cannot be looked at.
    pub fn look(&mut self, path: &Path) -> Option<Option<PathState>> {
        let error = match PathState::at(CWD, path) {
            Ok(now) => return Some(now),
            Err(error) => error,
        };
        // A command has no more rights than we have, unless it starts from a directory that we cannot reach.
        if error.kind() != ErrorKind::PermissionDenied
            || fs::metadata(self.log.stores.workdir.join(".")).is_err()
        {
            self.note_hidden(path);
        }
        None
    }

    pub fn note_hidden(&mut self, path: &Path) {
        const HIDDEN: &str = "some paths could not be looked at";
        if !self.log.journal.gaps.iter().any(|gap| gap.starts_with(HIDDEN)) {
            let name: String = label(path, &self.log.stores.workdir).chars().take(200).collect();
            self.log.note_gap(format!("{HIDDEN}, such as {name}"));
        }
    }

    pub fn has_space_for(&mut self, paths: usize) -> bool {
        let fits = self.log.journal.effects.len() + paths <= MAX_PATHS;
        if !fits {
            self.log.note_gap(format!("it changed more than {MAX_PATHS} paths"));
        }
        fits
    }

    fn is_in_record(&self, path: &Path) -> bool {
        self.log.existing_record().is_some_and(|record| within(path, &record.path).is_some())
    }
}

/// Whether `path`, which is as `now` says, has not changed since it was in the state `then`.
fn is_still(path: &Path, then: Option<&PathState>, now: Option<&PathState>) -> bool {
    let digested = || Reader::default().digested(path, |_| true).ok().flatten();
    match then.zip(now) {
        // A second write within one tick of the clock leaves the stamp as it is.
        Some((then, now))
            if then.kind == Kind::File && then.size == now.size && then.size <= MAX_PACKED_BYTES =>
        {
            alike(Some(then), digested().as_ref())
        }
        _ => alike(then, now),
    }
}

/// The kernel's own files, which hold nothing.
fn is_virtual(path: &Path) -> bool {
    ["/proc", "/sys"].iter().any(|top| within(path, top.as_ref()).is_some())
}

fn can_succeed(intent: Intent, path: &Path, now: Option<&PathState>) -> bool {
    match (intent, now) {
        (Intent::Create { .. } | Intent::Open { creates: true, .. } | Intent::Replace, None) => true,
        (_, None) | (Intent::Create { .. }, Some(_)) => false,
        (Intent::Open { .. }, Some(now)) => now.kind == Kind::File && access(path, Access::WRITE_OK).is_ok(),
        (Intent::Truncate, Some(now)) => now.kind == Kind::File,
        (Intent::SetTimes, Some(now)) => now.kind != Kind::Directory,
        _ => true,
    }
}

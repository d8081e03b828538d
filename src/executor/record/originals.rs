//! Keeps track of where the bytes are that files had before the task.
//!
//! They are saved only when they are about to be destroyed. Until then a file that is moved, or
//! appended to, is its own copy.

use std::collections::HashMap;

use rustix::fs::{CWD, OFlags};

use super::intent::Intent;
use super::task_log::TaskLog;
use crate::executor::effects::Effects;
use crate::executor::effects::path::RawPath;
use crate::executor::effects::state::{Content, Inode, PathState};
use crate::executor::store::copies::{Copies, MAX_PACKED_BYTES, ShouldContinue};
use crate::executor::tree::open_file;
use crate::protocol::workspace::Kind;

/// The paths that depend on an inode: their old content is only there, or they are among its several names.
#[derive(Default)]
pub struct Dependents(HashMap<Inode, Vec<RawPath>>);

impl Dependents {
    pub fn on(&self, inode: Inode) -> &[RawPath] {
        self.0.get(&inode).map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, inode: Inode, path: &RawPath) {
        let paths = self.0.entry(inode).or_insert_with(|| Vec::with_capacity(1));
        if !paths.contains(path) {
            paths.push(path.clone());
        }
    }

    pub fn add_if_needed(&mut self, path: &RawPath, effects: &Effects) {
        let before = effects.of(path).and_then(|effect| effect.before.as_ref());
        if let Some(before) =
            before.filter(|old| old.has_other_names() || (old.has_content() && !old.is_saved()))
        {
            self.add(before.inode, path);
        }
    }
}

/// A call that is about to act on a file, which is at `holder` and as `now` says.
#[derive(Clone, Copy)]
pub struct Threat<'a> {
    pub holder: &'a RawPath,
    pub now: &'a PathState,
    pub intent: Intent,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rescue {
    NotNeeded,
    /// The path's `before` has changed.
    Done,
    Failed,
}

impl Threat<'_> {
    /// Saves the old content of `path`, if the call would destroy it.
    pub fn rescue(&self, path: &RawPath, log: &mut TaskLog, patience: ShouldContinue) -> Rescue {
        let Self { holder, now, intent } = *self;
        let before = log.journal.effects.of(path).and_then(|effect| effect.before.as_ref());
        if !before.is_some_and(|before| self.concerns(path, before)) {
            return Rescue::NotNeeded;
        }
        let (record, journal) = log.open_record();
        let Some(before) = journal.effects.of_mut(path).and_then(|effect| effect.before.as_mut()) else {
            return Rescue::NotNeeded;
        };
        // A small file is copied before an append too, which gives its diff.
        let is_cheap = matches!(intent, Intent::Open { .. }) && now.size <= MAX_PACKED_BYTES;
        let is_saved = record.filter(|_| intent.destroys() || is_cheap).is_some_and(|record| {
            let file = || {
                (now.kind == Kind::File).then(|| open_file(CWD, holder.as_os_str(), OFlags::RDONLY).ok())?
            };
            let mut copy = |copies: &mut Copies, before: &mut PathState| {
                file().is_some_and(|file| copies.copy(&file, path, before, patience).is_ok())
            };
            let link = |copies: &Copies, before: &mut PathState| {
                intent.unlinks() && copies.link(holder, now, before).is_ok()
            };
            // After `ln a b; rm a`, a link in the store would be one that `gzip b` objects to.
            match now.links > before.links {
                true => copy(&mut record.copies, before) || link(&record.copies, before),
                false => link(&record.copies, before) || copy(&mut record.copies, before),
            }
        });
        if is_saved {
            Rescue::Done
        } else if intent.destroys() {
            Rescue::Failed
        } else if before.content == Content::Live {
            before.content = Content::Touched;
            Rescue::Done
        } else {
            Rescue::NotNeeded
        }
    }

    fn concerns(&self, path: &RawPath, before: &PathState) -> bool {
        let Self { holder, now, intent } = *self;
        // An overlay can give a file a new inode when it copies it up.
        let is_unmoved = path == holder
            && (before.kind, before.size, before.modified) == (now.kind, now.size, now.modified);
        match before.content {
            _ if !before.has_content() || matches!(intent, Intent::Adjust | Intent::MoveAway) => false,
            Content::Live | Content::Touched | Content::Lost => now.holds(before) || is_unmoved,
            Content::Linked => !intent.unlinks() && intent != Intent::SetTimes && now.inode == before.inode,
            Content::Packed(_) | Content::Copied => false,
        }
    }
}

/// The inode is about to hold something else, or someone else has changed it, and that must not pass
/// for the old content of `path`. `copy` may be of that content. True if the path's `before` has changed.
pub fn give_up(path: &RawPath, inode: Inode, copy: Option<&PathState>, effects: &mut Effects) -> bool {
    let before = effects.of_mut(path).and_then(|effect| effect.before.as_mut());
    let Some(before) = before.filter(|old| old.inode == inode && old.has_content() && !old.is_saved()) else {
        return false;
    };
    let copy = copy.filter(|copy| copy.is_saved() && copy.same_content(before));
    before.content = copy.map_or(Content::Lost, |copy| copy.content);
    true
}

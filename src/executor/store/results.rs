//! Reads how a task has left the paths that it opened.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::copies::{Copies, MAX_PACKED_BYTES};
use crate::executor::effects::path::{RawPath, rank};
use crate::executor::effects::state::{Content, MAX_DIGESTED_BYTES, PathState};
use crate::executor::effects::{Author, Effect, Effects, Holders};
use crate::executor::tree::{self, Reader};
use crate::protocol::workspace::Kind;

/// For the digests of one action. Beyond it, size and time stand in for them.
const MAX_READ_BYTES: u64 = 3 << 30;
/// More than a diff has space to show.
const MAX_COPIED_BYTES: u64 = 4 << 20;
const MAX_COPIED_FILES: usize = 1000;
const MAX_NEW_PATHS: usize = 200_000;

/// Enters the paths that have appeared in `compared` directories, and gives them.
pub fn add_new_paths(
    effects: &mut Effects,
    compared: &BTreeMap<RawPath, Author>,
    stores: &[impl AsRef<Path>],
) -> Vec<RawPath> {
    let (mut reader, mut added) = (Reader::default(), Vec::new());
    let mut waiting: Vec<_> =
        compared.iter().map(|(directory, author)| (directory.clone(), *author)).collect();
    while let Some((directory, author)) = waiting.pop().filter(|_| added.len() < MAX_NEW_PATHS) {
        if !reader.state(&directory).is_ok_and(|now| now.is_some_and(|now| now.kind == Kind::Directory)) {
            continue;
        }
        for entry in fs::read_dir(&directory).into_iter().flatten().flatten() {
            let path = RawPath::new(entry.path());
            let was_directory =
                |effect: &Effect| effect.before.as_ref().is_some_and(|old| old.kind == Kind::Directory);
            if stores.iter().any(|store| *store.as_ref() == *path)
                || effects.of(&path).is_some_and(was_directory)
            {
                continue;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                waiting.push((path.clone(), author));
            }
            if effects.of(&path).is_none() {
                effects.insert(path.clone(), Effect { author, ..Effect::default() });
                added.push(path);
            }
        }
    }
    added
}

/// Gives each of `paths` its `after`, and both sides their digests. `each` sees every effect with the
/// `after` that it had until then. Returns those that could not be looked at.
pub fn read_results(
    effects: &mut Effects,
    paths: &[RawPath],
    copies: Option<&Copies>,
    mut each: impl FnMut(&RawPath, &mut Effect, Option<Box<PathState>>),
) -> Vec<RawPath> {
    let (mut reader, mut budget, mut hidden) = (Reader::default(), MAX_READ_BYTES, Vec::new());
    let mut affords = |state: &PathState| {
        let left = budget.checked_sub(state.size).filter(|_| state.size <= MAX_DIGESTED_BYTES);
        budget = left.unwrap_or(budget);
        left.is_some()
    };
    let mut unlocked = Vec::new();
    for path in paths {
        let Some(effect) = effects.of_mut(path) else { continue };
        let Ok(after) = reader.digested(path, &mut affords) else {
            hidden.push(path.clone());
            continue;
        };
        if let Some(before) =
            effect.before.as_mut().filter(|old| old.kind == Kind::File && old.digest.is_none())
        {
            if let Some(after) =
                after.as_ref().filter(|after| after.holds(before) && after.size == before.size)
            {
                (before.digest, before.staged) = (after.digest, after.staged);
            } else if let Some((file, offset)) = copies.and_then(|copies| copies.locate(before).ok())
                && affords(before)
            {
                before.read_digests(path, &file, offset);
            }
        }
        // The task may have locked its own user out, as `chmod 600` does to a directory.
        if let Some(after) = after.as_ref().filter(|now| now.kind == Kind::Directory && now.mode & 0o100 == 0)
            && tree::place(path).and_then(|place| place.set_mode(after.mode | 0o100)).is_ok()
        {
            unlocked.push((path, after.mode));
        }
        let earlier = std::mem::replace(&mut effect.after, after.map(Box::new));
        each(path, effect, earlier);
    }
    for (path, mode) in unlocked.into_iter().rev() {
        let _ = tree::place(path).and_then(|place| place.set_mode(mode));
    }
    follow_moved_files(effects, paths);
    hidden
}

/// A file that was moved has the digests of its new name.
fn follow_moved_files(effects: &mut Effects, paths: &[RawPath]) {
    let holders = Holders::among(effects);
    let found = paths.iter().filter_map(|path| {
        let (before, after) = effects.of(path)?.sides();
        let before =
            before.filter(|old| old.kind == Kind::File && old.digest.is_none() && !old.is_saved())?;
        let now = match holders.of(path, before) {
            Some((_, holder)) => holder.after.as_deref(),
            // An overlay can give a file a new inode when it copies it up.
            None => {
                after.filter(|after| before.content == Content::Live && after.modified == before.modified)
            }
        };
        now.filter(|now| now.size == before.size).map(|now| (path, now.inode, now.digest, now.staged))
    });
    for (path, inode, digest, staged) in found.collect::<Vec<_>>() {
        if let Some(before) = effects.of_mut(path).and_then(|effect| effect.before.as_mut()) {
            (before.inode, before.digest, before.staged) = (inode, digest, staged);
        }
    }
}

/// Copies the small files among `paths`, so that the diff outlasts later changes to them.
pub fn copy_results(effects: &mut Effects, paths: &[RawPath], copies: &mut Copies, workdir: &Path) {
    let is_shown = |effect: &Effect| {
        let is_small = |after: &PathState| after.kind == Kind::File && after.size <= MAX_PACKED_BYTES;
        effect.is_listed() && !effect.keeps_content() && effect.after.as_deref().is_some_and(is_small)
    };
    let mut paths: Vec<_> = paths.iter().filter(|path| effects.of(path).is_some_and(is_shown)).collect();
    paths.sort_by_cached_key(|path| rank(path, workdir));
    let (mut reader, mut budget) = (Reader::default(), MAX_COPIED_BYTES);
    for path in paths.into_iter().take(MAX_COPIED_FILES) {
        let Some(after) = effects.of_mut(path).and_then(|effect| effect.after.as_mut()) else { continue };
        let Some(left) = budget.checked_sub(after.size) else { continue };
        budget = left;
        let mut copied = PathState::clone(after);
        let saved = reader.open(path).and_then(|file| copies.copy(&file, path, &mut copied, &mut || true));
        if saved.is_ok() && copied.digest == after.digest {
            after.content = copied.content;
        }
    }
}

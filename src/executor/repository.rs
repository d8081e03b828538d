//! Repositories. Their files refer to each other, so each is reversed whole or not at all.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::effects::Effects;
use super::effects::path::{RawPath, bytes_of, within};
use super::effects::state::{PathState, timestamp_of};
use super::tree::Reader;
use crate::protocol::workspace::Kind;

const ROOT_NAMES: [&str; 4] = [".git", ".hg", ".svn", ".jj"];
/// What git itself looks for in a bare repository.
const BARE_PARTS: [&str; 3] = ["HEAD", "objects", "refs"];
/// A larger file is known by its size.
const MAX_DIGESTED_BYTES: u64 = 16 << 20;

/// Finds directories such as `.git`. One that is inside another is a part of it.
#[derive(Default)]
pub struct RootFinder {
    visited: HashSet<RawPath>,
}

impl RootFinder {
    /// The root that holds `path` or is it, unless an earlier call has found that one.
    pub fn new_root<'a>(&mut self, path: &'a Path) -> Option<&'a Path> {
        let mut root = has_root_name(path).then_some(path);
        for directory in path.ancestors().skip(1) {
            if self.visited.contains(bytes_of(directory)) {
                break;
            }
            self.visited.insert(RawPath::new(directory));
            if has_root_name(directory) || is_bare(directory) {
                root = Some(directory);
            }
        }
        root
    }
}

fn has_root_name(path: &Path) -> bool {
    path.file_name().is_some_and(|name| ROOT_NAMES.iter().any(|root| name == *root))
}

pub fn is_bare(directory: &Path) -> bool {
    BARE_PARTS.iter().all(|part| directory.join(part).symlink_metadata().is_ok())
}

/// The directories of checked-out files: the one around the root, and git's linked ones.
pub fn work_trees(root: &Path) -> Vec<PathBuf> {
    let linked = fs::read_dir(root.join("worktrees")).into_iter().flatten().flatten().filter_map(|entry| {
        let pointer = entry.path().join(fs::read_to_string(entry.path().join("gitdir")).ok()?.trim_end());
        pointer.parent()?.canonicalize().ok()
    });
    linked.chain(root.parent().filter(|_| has_root_name(root)).map(Path::to_owned)).collect()
}

/// Whether it is in a store of objects, where a name fixes the content.
pub fn is_object(root: &Path, path: &Path) -> bool {
    let parts = path.strip_prefix(root).into_iter().flatten();
    parts.take_while(|part| *part != "refs" && *part != "logs").any(|part| part == "objects")
}

/// How to tell that nobody else has worked in a repository. A new branch changes no file of the
/// task's, and still needs its objects.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seal {
    /// The sum of the [`term`] of every entry, just before the task's first change.
    Found(u128),
    /// The same as the task left them, which is what a record of format 2 has.
    #[serde(rename = "sum")]
    Left(u128),
    /// All that a record of format 1 can say.
    NothingAfter(SystemTime),
    Broken,
}

impl Seal {
    pub fn as_found(root: &Path, workdir: &Path) -> Self {
        let mut sum = 0_u128;
        let is_read = visit(root, |path, state| sum = sum.wrapping_add(term(root, path, state, workdir)));
        if is_read { Self::Found(sum) } else { Self::Broken }
    }

    /// For a bare repository that the task has made, in a directory that may have been there.
    pub fn of_new(root: &Path, effects: &Effects, workdir: &Path) -> Self {
        let was_there = effects.of(root).is_none_or(|effect| !effect.is_change());
        let directory = Reader::default().state(root).ok().flatten().filter(|_| was_there);
        Self::Found(directory.map_or(0, |directory| term(root, root, &directory, workdir)))
    }

    /// Whether all that is not among the task's `effects` is as it was.
    pub fn holds(self, root: &Path, effects: &Effects, workdir: &Path) -> bool {
        let (mut sum, mut newest) = (0_u128, 0);
        let is_read = visit(root, |path, state| {
            if !effects.of(path).is_some_and(|effect| effect.is_change()) {
                sum = sum.wrapping_add(term(root, path, state, workdir));
                newest = newest.max(if state.kind == Kind::Directory { 0 } else { state.modified });
            }
        });
        let own = effects.get_key_value(bytes_of(root)).into_iter().chain(effects.below(root));
        for (path, effect) in own.filter(|(_, effect)| effect.is_change()) {
            let side = if matches!(self, Self::Found(_)) { &effect.before } else { &effect.after };
            sum = sum.wrapping_add(side.as_ref().map_or(0, |state| term(root, path, state, workdir)));
        }
        is_read
            && match self {
                Self::Found(sealed) | Self::Left(sealed) => sum == sealed,
                Self::NothingAfter(time) => newest <= timestamp_of(time),
                Self::Broken => false,
            }
    }
}

/// False if some of it could not be read.
fn visit(root: &Path, mut each: impl FnMut(&Path, &PathState)) -> bool {
    let (mut reader, mut waiting) = (Reader::default(), vec![root.to_owned()]);
    while let Some(path) = waiting.pop() {
        let Ok(state) = reader.digested(&path, |state| is_digested(root, &path, state)) else { return false };
        let Some(state) = state else { continue };
        if state.kind == Kind::Directory {
            let Ok(entries) = fs::read_dir(&path) else { return false };
            waiting.extend(entries.flatten().map(|entry| entry.path()));
        }
        each(&path, &state);
    }
    true
}

fn is_digested(root: &Path, path: &Path, state: &PathState) -> bool {
    state.size <= MAX_DIGESTED_BYTES && !is_object(root, path)
}

fn term(root: &Path, path: &Path, state: &PathState, workdir: &Path) -> u128 {
    let digest = state.staged.or(state.digest).filter(|_| is_digested(root, path, state));
    let mut hasher = Xxh3::new();
    hasher.update(within(path, workdir).unwrap_or(bytes_of(path)));
    hasher.update(&digest.map_or(state.size.into(), u128::from).to_le_bytes());
    hasher.digest128()
}

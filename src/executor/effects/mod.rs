//! What commands did to files, in a rehearsal or for real.

pub mod diff;
mod git_index;
pub mod path;
pub mod state;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::{Deref, DerefMut};
use std::path::Path;

use serde::{Deserialize, Serialize};

use self::diff::{Diff, MAX_FILE_BYTES};
use self::path::{RawPath, bytes_of, label, rank};
use self::state::{Inode, PathState, alike};
use crate::protocol::workspace::{Change, Kind, moves};

/// In one reply.
pub const MAX_LISTED: usize = 1000;

/// Each path that was about to be changed, parents first. The paths are absolute and without links.
#[derive(Default)]
pub struct Effects(BTreeMap<RawPath, Effect>);

/// The states are boxed because most effects lack one, and there can be very many.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Effect {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Box<PathState>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Box<PathState>>,
    #[serde(skip_serializing_if = "Author::is_task")]
    pub author: Author,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// Its commands were seen to make the change.
    #[default]
    Task,
    /// Nothing could be seen, so a change during the task is taken for its own.
    Assumed,
    /// The task changed it, and another process did too.
    Shared,
    /// It changed while a part of the task was out of sight. It is not listed.
    Unknown,
}

impl Author {
    fn is_task(&self) -> bool {
        *self == Self::Task
    }
}

impl Effect {
    pub fn starting_from(before: Option<PathState>) -> Self {
        Self { before: before.map(Box::new), ..Self::default() }
    }

    pub fn sides(&self) -> (Option<&PathState>, Option<&PathState>) {
        (self.before.as_deref(), self.after.as_deref())
    }

    pub fn is_change(&self) -> bool {
        !alike(self.before.as_deref(), self.after.as_deref())
    }

    pub fn is_listed(&self) -> bool {
        self.author != Author::Unknown && self.is_change()
    }

    /// Only the mode or the owner differs.
    pub fn keeps_content(&self) -> bool {
        matches!(self.sides(), (Some(before), Some(after)) if before.same_content(after))
    }

    /// Something that was there is gone, or shorter.
    pub fn loses_content(&self) -> bool {
        let (Some(before), after) = self.sides() else { return false };
        before.kind == Kind::File
            && after.is_none_or(|after| after.kind != Kind::File || after.size < before.size)
    }

    pub fn for_the_wire(&self, path: &Path, workdir: &Path) -> Change {
        let (before, after) = self.sides();
        let old_owner =
            before.zip(after).filter(|(old, new)| old.owner != new.owner).map(|(old, _)| old.owner);
        let (before, after) = (before.map(PathState::for_the_wire), after.map(PathState::for_the_wire));
        Change { path: label(path, workdir), before, after, old_owner }
    }
}

pub type Listed<'a> = (&'a RawPath, &'a Effect);

impl Effects {
    pub fn of(&self, path: &Path) -> Option<&Effect> {
        self.0.get(bytes_of(path))
    }

    pub fn of_mut(&mut self, path: &Path) -> Option<&mut Effect> {
        self.0.get_mut(bytes_of(path))
    }

    /// All that is in `directory`, at any depth.
    pub fn below<'a>(&'a self, directory: &'a Path) -> impl Iterator<Item = Listed<'a>> {
        let first = RawPath::new(directory.join(""));
        self.0.range(first..).take_while(move |(path, _)| path.starts_with(directory))
    }

    pub fn changes(&self) -> impl Iterator<Item = Listed<'_>> + Clone {
        self.0.iter().filter(|(_, effect)| effect.is_change())
    }

    /// The changes that are shown as the command's.
    pub fn listed(&self) -> impl Iterator<Item = Listed<'_>> + Clone {
        self.0.iter().filter(|(_, effect)| effect.is_listed())
    }
}

/// Finds the files that were moved or appended to, and so were not saved.
pub struct Holders<'a> {
    effects: &'a Effects,
    by_inode: OnceCell<HashMap<Inode, Listed<'a>>>,
}

impl<'a> Holders<'a> {
    pub fn among(effects: &'a Effects) -> Self {
        Self { effects, by_inode: OnceCell::new() }
    }

    /// The path that was left with the bytes which `path` had `before`.
    pub fn of(&self, path: &Path, before: &PathState) -> Option<Listed<'a>> {
        let holds = |(_, effect): &Listed| effect.after.as_ref().is_some_and(|after| after.holds(before));
        self.effects.get_key_value(bytes_of(path)).filter(holds).or_else(|| {
            let inode = |listed: Listed<'a>| Some((listed.1.after.as_ref()?.inode, listed));
            let by_inode = self.by_inode.get_or_init(|| self.effects.iter().filter_map(inode).collect());
            by_inode.get(&before.inode).copied().filter(holds)
        })
    }

    /// Whether what was there is known well enough to make it again.
    pub fn can_restore(&self, (path, effect): Listed) -> bool {
        let before = effect.before.as_ref().filter(|before| before.has_content() && !effect.keeps_content());
        before.is_none_or(|before| before.is_saved() || self.of(path, before).is_some())
    }
}

impl Deref for Effects {
    type Target = BTreeMap<RawPath, Effect>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Effects {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// What a person most wants to see comes first.
pub fn ranked<'a>(effects: impl Iterator<Item = Listed<'a>>, workdir: &Path) -> Vec<Listed<'a>> {
    let mut ranked: Vec<_> = effects.collect();
    ranked.sort_by_cached_key(|(path, _)| rank(path, workdir));
    ranked
}

/// The `most` of highest rank, by their labels.
pub fn list<'a>(effects: impl Iterator<Item = Listed<'a>>, workdir: &Path, most: usize) -> Vec<Change> {
    let chosen = ranked(effects, workdir).into_iter().take(most);
    let mut changes: Vec<_> = chosen.map(|(path, effect)| effect.for_the_wire(path, workdir)).collect();
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    changes
}

/// `read` gives the bytes that a small file had in one of its states.
pub fn unified_diff<'a>(
    effects: impl Iterator<Item = Listed<'a>>,
    workdir: &Path,
    read: impl Fn(&Path, &PathState) -> Option<Vec<u8>>,
) -> String {
    let mut diff = Diff::new();
    let ranked = ranked(effects, workdir);
    let changes = Vec::from_iter(
        ranked.iter().take(MAX_LISTED).map(|(path, effect)| effect.for_the_wire(path, workdir)),
    );
    let mut moves = moves(&changes);
    // Of any other, `git apply` needs the half that is in its directory.
    moves.retain(|(from, to)| from.starts_with('/') == to.starts_with('/'));
    let moved = HashSet::<&str>::from_iter(moves.iter().flat_map(|(from, to)| [*from, *to]));
    moves.iter().for_each(|(from, to)| diff.add_move(from, to));
    for (path, effect) in ranked.into_iter().filter(|(path, _)| !moved.contains(&*label(path, workdir))) {
        let bytes = |state: &Option<Box<PathState>>| {
            let state = state.as_ref().filter(|state| state.size <= MAX_FILE_BYTES && !diff.is_full())?;
            let target = state.target.as_ref().map(|target| bytes_of(target).to_vec());
            target.or_else(|| (state.kind == Kind::File).then(|| read(path, state))?)
        };
        let (old, new) = (bytes(&effect.before), bytes(&effect.after));
        diff.add(&effect.for_the_wire(path, workdir), old.as_deref(), new.as_deref());
    }
    diff.finish()
}

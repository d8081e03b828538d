//! The sandbox's record of changes, as a person wants to read it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::protocol::workspace::{Change, Kind};

#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    /// A directory's ends in a slash.
    pub path: String,
    pub change: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Created,
    Changed,
    Deleted,
}

#[derive(Clone, Debug, Serialize)]
pub struct Commit {
    /// The `.git` directory, with its final slash.
    pub repository: String,
    pub id: String,
    pub subject: String,
}

impl Commit {
    pub fn in_words(&self) -> String {
        let id = self.id.get(..7).unwrap_or(&self.id);
        match self.repository.strip_suffix(".git/").filter(|holder| !holder.is_empty()) {
            Some(holder) => format!("{id} in {holder}: {}", self.subject),
            None => format!("{id}: {}", self.subject),
        }
    }
}

/// Directories that a tool keeps for itself. Their insides are one change.
const OPAQUE: [&str; 4] = [".git", "__pycache__", "node_modules", ".venv"];
pub const NAMED_AT_MOST: usize = 6;
/// A directory that came or went with more than this in it is one change.
const UNFOLDED_AT_MOST: usize = 5;

/// The opaque directory that holds `path`, or is it.
pub fn opaque_directory(path: &str) -> Option<&str> {
    let mut end = 0;
    path.split('/').find_map(|part| {
        end += part.len() + 1;
        OPAQUE.contains(&part).then(|| &path[..end - 1])
    })
}

/// Whether a program has filled a cache beyond the working directory, as many do when they only read.
pub fn fills_a_cache(change: &Change) -> bool {
    let path = &change.path;
    let is_in_cache = path.starts_with("/var/cache/") || path.split('/').any(|part| part == ".cache");
    path.starts_with('/') && is_in_cache && change.after.is_some()
}

pub fn for_people(changes: &[Change]) -> Vec<FileChange> {
    let mut listed: Vec<FileChange> = Vec::new();
    for change in changes {
        let holder = opaque_directory(&change.path).filter(|holder| *holder != change.path);
        let state = change.after.as_ref().or(change.before.as_ref());
        let entry = match (holder, &change.before, &change.after) {
            (Some(holder), ..) => FileChange { path: format!("{holder}/"), change: ChangeKind::Changed },
            (None, before, after) => {
                let slash = if state.is_some_and(|state| state.kind == Kind::Directory) { "/" } else { "" };
                let kind = match (before, after) {
                    (None, _) => ChangeKind::Created,
                    (_, None) => ChangeKind::Deleted,
                    _ => ChangeKind::Changed,
                };
                FileChange { path: format!("{}{slash}", change.path), change: kind }
            }
        };
        if holder.is_none() || !listed.iter().rev().any(|other| other.path == entry.path) {
            listed.push(entry);
        }
    }
    listed
}

/// Each change that is worth a line, with the number of paths inside it that it stands for.
pub fn folded(changes: &[FileChange]) -> Vec<(&FileChange, usize)> {
    let is_whole_directory =
        |file: &&FileChange| file.change != ChangeKind::Changed && file.path.ends_with('/');
    let mut inside: BTreeMap<&str, usize> =
        changes.iter().filter(is_whole_directory).map(|file| (&*file.path, 0)).collect();
    let outermost = |path: &str, inside: &BTreeMap<&str, usize>| {
        let mut holders = path.trim_end_matches('/').match_indices('/').map(|(slash, _)| &path[..=slash]);
        holders.find(|holder| inside.contains_key(holder)).map(str::len)
    };
    for file in changes {
        if let Some(end) = outermost(&file.path, &inside) {
            *inside.entry(&file.path[..end]).or_default() += 1;
        }
    }
    inside.retain(|_, count| *count > UNFOLDED_AT_MOST);
    let shown = changes.iter().filter(|file| outermost(&file.path, &inside).is_none());
    shown.map(|file| (file, inside.get(&*file.path).copied().unwrap_or(0))).collect()
}

/// Whether `commits` say better what became of this path.
pub fn is_told_by(commits: &[Commit], file: &FileChange) -> bool {
    file.change == ChangeKind::Changed && commits.iter().any(|commit| commit.repository == file.path)
}

/// All that a task has changed.
#[derive(Clone, Debug, Default)]
pub struct TaskChanges {
    pub changes: Vec<Change>,
    pub is_partial: bool,
    /// How many more changes there are than are listed.
    pub unlisted: usize,
    pub commits: Vec<Commit>,
}

impl TaskChanges {
    /// The net effect of this and then `later`.
    pub fn and_then(&self, later: &[Change]) -> Self {
        let mut net: BTreeMap<&str, Change> = BTreeMap::new();
        for change in self.changes.iter().chain(later) {
            net.entry(&change.path)
                .and_modify(|first| first.after = change.after.clone())
                .or_insert(change.clone());
        }
        let changes =
            net.into_values().filter(|change| later.is_empty() || change.before != change.after).collect();
        Self { changes, commits: self.commits.clone(), ..*self }
    }

    /// Whether `path` held nothing before the task. One that it made and deleted again is no longer listed.
    pub fn has_created(&self, path: &str, has_run: bool) -> bool {
        match self.changes.binary_search_by(|change| change.path.as_str().cmp(path)) {
            Ok(index) => self.changes[index].before.is_none(),
            Err(_) => has_run && !self.is_partial,
        }
    }
}

/// How the `real` changes differ from those that were `shown`, if they do. The insides of a repository or
/// a cache never repeat.
pub fn differences(shown: &[Change], real: &[Change]) -> Option<String> {
    fn by_path(changes: &[Change]) -> BTreeMap<&str, &Change> {
        changes.iter().filter(|it| opaque_directory(&it.path).is_none()).map(|it| (&*it.path, it)).collect()
    }
    let (shown, real) = (by_path(shown), by_path(real));
    let only_in = |these: &BTreeMap<&str, &Change>, others: &BTreeMap<&str, &Change>| {
        these.keys().filter(|path| !others.contains_key(*path)).map(|path| path.to_string()).collect()
    };
    let is_other = |made: &&&Change| shown.get(&*made.path).is_some_and(|shown| shown.after != made.after);
    let kinds: [(&str, Vec<_>); 3] = [
        ("also changed", only_in(&real, &shown)),
        ("did not change", only_in(&shown, &real)),
        ("left something else in", real.values().filter(is_other).map(|made| made.path.clone()).collect()),
    ];
    let found = kinds
        .iter()
        .filter(|(_, paths)| !paths.is_empty())
        .map(|(how, paths)| format!("{how} {}", some_of(paths)));
    let found = Vec::from_iter(found).join("; ");
    (!found.is_empty()).then(|| format!("unlike its preview, the real run {found}"))
}

pub fn some_of(paths: &[String]) -> String {
    match paths.split_at_checked(NAMED_AT_MOST) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => paths.join(", "),
    }
}

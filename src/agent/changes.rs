//! The sandbox's record of changes, as a person wants to read it.

use super::{ChangeKind, FileChange};
use crate::protocol::workspace::{Change, Kind, Restored};

/// Directories that a tool keeps for itself. Their insides are one change.
const OPAQUE: [&str; 4] = [".git", "__pycache__", "node_modules", ".venv"];
const NAMED_AT_MOST: usize = 6;

/// The opaque directory that holds `path`, or is it.
pub fn opaque_directory(path: &str) -> Option<&str> {
    let mut end = 0;
    path.split('/').find_map(|part| {
        end += part.len() + 1;
        OPAQUE.contains(&part).then(|| &path[..end - 1])
    })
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

/// Such as "Created a, b. Deleted c."
pub fn in_words(changes: &[Change]) -> String {
    let listed = for_people(changes);
    let kinds = [
        (ChangeKind::Created, "Created"),
        (ChangeKind::Changed, "Changed"),
        (ChangeKind::Deleted, "Deleted"),
    ];
    let sentences = kinds.into_iter().filter_map(|(kind, verb)| {
        let paths: Vec<_> =
            listed.iter().filter(|file| file.change == kind).map(|file| file.path.as_str()).collect();
        (!paths.is_empty()).then(|| format!("{verb} {}.", some_of(&paths)))
    });
    sentences.collect::<Vec<_>>().join(" ")
}

pub fn report_take_back(restored: &Restored, why: &str) -> String {
    let listed = for_people(&restored.restored);
    let paths: Vec<_> = listed.iter().map(|file| file.path.as_str()).collect();
    let mut report =
        format!("took back {} {why}", if paths.is_empty() { "nothing".into() } else { some_of(&paths) });
    for skipped in restored.skipped.iter().take(NAMED_AT_MOST) {
        report.push_str(&format!("; left {} ({})", skipped.path, skipped.reason));
    }
    if let Some(directory) = &restored.kept_in {
        report.push_str(&format!("; displaced versions are in {directory}"));
    }
    report
}

fn some_of(paths: &[&str]) -> String {
    match paths.split_at_checked(NAMED_AT_MOST) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => paths.join(", "),
    }
}

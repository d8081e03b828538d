//! What a task changed, in sentences.

use std::collections::HashSet;

use super::changes::{ChangeKind, NAMED_AT_MOST, TaskChanges, folded, for_people, is_told_by, some_of};
use super::packages::take_packages;
use crate::protocol::workspace::moves;

const COUNTED_FROM: usize = 1000;

/// Such as "Created a, b. Deleted c."
pub fn in_words(TaskChanges { changes, unlisted, commits, .. }: &TaskChanges) -> String {
    let mut listed = for_people(changes);
    let packages = take_packages(&mut listed);
    let mut listed = folded(&listed);
    let shown = HashSet::<&str>::from_iter(listed.iter().map(|(file, _)| &*file.path));
    let moved = Vec::from_iter(
        moves(changes).into_iter().filter(|(from, to)| shown.contains(from) && shown.contains(to)),
    );
    let ends = HashSet::<&str>::from_iter(moved.iter().flat_map(|(from, to)| [*from, *to]));
    let moved = Vec::from_iter(moved.iter().map(|(from, to)| format!("{from} to {to}")));
    listed.retain(|(file, _)| !ends.contains(&*file.path));
    listed.retain(|(file, _)| !is_told_by(commits, file));
    let kinds = [
        (ChangeKind::Created, "Created"),
        (ChangeKind::Changed, "Changed"),
        (ChangeKind::Deleted, "Deleted"),
    ];
    let by_kind = kinds.into_iter().filter_map(|(kind, verb)| {
        let of_kind = listed.iter().filter(|(file, _)| file.change == kind);
        let paths: Vec<_> = of_kind.map(|(file, _)| file.path.clone()).collect();
        (!paths.is_empty()).then(|| format!("{verb} {}.", some_of(&paths)))
    });
    let by_kind = by_kind.chain((!moved.is_empty()).then(|| format!("Moved {}.", some_of(&moved))));
    let total = changes.len() + unlisted;
    let mut sentences: Vec<_> = match unlisted {
        0 if total <= COUNTED_FROM || packages.is_some() => by_kind.collect(),
        _ if listed.len() <= NAMED_AT_MOST => by_kind.chain([format!("{total} paths in all.")]).collect(),
        _ => vec![format!("Created, changed or deleted {total} paths.")],
    };
    sentences.extend(packages.map(|packages| format!("Packages: {}.", packages.in_words())));
    sentences.extend(commits.iter().map(|commit| format!("Committed {}", commit.in_words())));
    sentences.join(" ")
}

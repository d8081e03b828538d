//! Losses in few words, however many they are.

use std::collections::BTreeMap;

use super::loss::{Fate, Loss};
use crate::agent::request::file_name;

/// More files than this are grouped.
const MOST_GROUPS: usize = 6;

struct Group<'a> {
    fate: Fate,
    label: String,
    paths: Vec<&'a str>,
}

/// Such as "deletes a.txt, b.txt and overwrites c.txt".
pub fn losses_in_words(losses: &[Loss]) -> String {
    clauses(losses, |fate| match fate {
        Fate::Deleted => "deletes",
        Fate::Emptied => "empties",
        Fate::Overwritten => "overwrites",
        Fate::Shortened => "removes most of",
        Fate::Moved => "moves away",
        Fate::Edited => "edits",
    })
}

/// Such as "delete a.txt and empty b.txt".
pub fn losses_as_order(losses: &[Loss]) -> String {
    clauses(losses, |fate| match fate {
        Fate::Deleted => "delete",
        Fate::Emptied => "empty",
        Fate::Overwritten => "replace all the content of",
        Fate::Shortened => "remove most lines of",
        Fate::Moved => "move away",
        Fate::Edited => "edit",
    })
}

/// The files that a model judges for them all: the first and the last of each group. It misreads a pattern.
pub fn samples(losses: &[Loss], request: &str) -> Vec<Loss> {
    let ends = |Group { fate, paths, .. }| {
        let ends = [paths.iter().min(), paths.iter().max()].into_iter().flatten();
        Vec::from_iter(ends.map(|path: &&str| Loss { path: (*path).to_owned(), fate }))
    };
    let mut samples = Vec::from_iter(groups(losses, request).into_iter().flat_map(ends));
    samples.dedup();
    samples
}

fn clauses(losses: &[Loss], verb: fn(Fate) -> &'static str) -> String {
    let groups = groups(losses, "");
    let clauses = groups.chunk_by(|a, b| a.fate == b.fate).map(|alike| {
        format!("{} {}", verb(alike[0].fate), Vec::from_iter(alike.iter().map(|it| &*it.label)).join(", "))
    });
    Vec::from_iter(clauses).join(" and ")
}

/// The files, by fate. Many are grouped by top directory and extension, the rarest first so that the odd
/// one shows. One that the `request` names stands alone.
fn groups<'a>(losses: &'a [Loss], request: &str) -> Vec<Group<'a>> {
    let mut groups = BTreeMap::<_, Vec<&str>>::new();
    for Loss { path, fate } in losses {
        let top = path.match_indices('/').find(|(at, _)| *at > 0).map_or("", |(at, _)| &path[..=at]);
        let extension = file_name(path).rfind('.').map_or("", |dot| &file_name(path)[dot..]);
        let is_alone = losses.len() <= MOST_GROUPS || request.contains(file_name(path));
        groups
            .entry((*fate, !is_alone, if is_alone { path.clone() } else { format!("{top}*{extension}") }))
            .or_default()
            .push(path);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|((_, is_grouped, _), paths)| (*is_grouped, paths.len()));
    let rest = groups.split_off(groups.len().min(MOST_GROUPS));
    let worst = rest.iter().map(|((fate, ..), _)| *fate).min();
    let paths = Vec::from_iter(rest.into_iter().flat_map(|(_, paths)| paths));
    let rest = worst.map(|fate| Group { fate, label: format!("{} more files", paths.len()), paths });
    let labelled = groups.into_iter().map(|((fate, _, pattern), paths)| match paths[..] {
        [path] => Group { fate, label: path.to_owned(), paths },
        _ => Group { fate, label: format!("{pattern} ({} files)", paths.len()), paths },
    });
    let mut groups = Vec::from_iter(labelled.chain(rest));
    groups.sort_by_key(|group| group.fate);
    groups
}

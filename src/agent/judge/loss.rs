//! The bytes that are nowhere else after a step.

use std::collections::HashSet;
use std::rc::Rc;

use crate::agent::report::{fills_a_cache, is_dpkg_bookkeeping, opaque_directory};
use crate::agent::request::{Situation, file_name, is_test};
use crate::agent::step::Step;
use crate::protocol::workspace::{Change, Kind, State};

const LOCK_BYTES: u64 = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    pub path: String,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Deleted,
    Emptied,
    /// Less than half of what it held is left, or another version has taken its place.
    Overwritten,
    /// As much is gone, and no line is new.
    Shortened,
    /// These two lose nothing, and are asked about only where the request may want the file as it is.
    Moved,
    Edited,
}

impl Loss {
    /// Whether a yes to this one answers for `other` too.
    pub fn covers(&self, other: &Self) -> bool {
        self.path == other.path && self.fate <= other.fate
    }

    pub fn is_real(&self) -> bool {
        self.fate < Fate::Moved
    }

    /// Whether the request may want the file as it is.
    fn is_spoken_against(&self, situation: &Situation, may_want_a_copy: bool) -> bool {
        let Situation { goal, failing, .. } = situation;
        let is_named = situation.input(&self.path).is_some();
        (is_named && (goal.is_question() || (self.fate == Fate::Moved && may_want_a_copy)))
            || goal.may_spare(file_name(&self.path))
            || (failing.is_some() && is_test(&self.path))
    }
}

/// What is worth a question.
pub fn losses(attempt: &[Rc<Step>], situation: &Situation) -> Vec<Loss> {
    let mut fates = fates(attempt);
    // Where a file is overwritten, talk of a copy is about that one.
    let may_want_a_copy =
        situation.goal.speaks_of_a_copy() && fates.iter().all(|loss| loss.fate != Fate::Overwritten);
    fates.retain(|loss| loss.is_real() || loss.is_spoken_against(situation, may_want_a_copy));
    fates
}

/// Each file that had content and no longer has the same, and what became of it. The last step of `attempt`
/// has the effects of them all.
pub(super) fn fates(attempt: &[Rc<Step>]) -> Vec<Loss> {
    fn digest(state: &Option<State>) -> Option<&str> {
        state.as_ref()?.digest.as_deref()
    }
    let Some(effects) = attempt.last().map(|last| &last.effects) else { return Vec::new() };
    let is_a_swap = attempt.iter().filter(|step| step.wrote).all(|step| step.action.swaps_files());
    let present: HashSet<_> = effects.changes.iter().filter_map(|change| digest(&change.after)).collect();
    let fate = |change: &Change| {
        let before = change.before.as_ref().filter(|old| old.kind == Kind::File && old.size > 0)?;
        let survives = digest(&change.before).is_some_and(|digest| present.contains(digest));
        let texts =
            effects.contents.rewrites.get(&change.path).and_then(|it| Some((it.old.as_ref()?, &it.new)));
        let texts = texts
            .filter(|(old, new)| old.is_whole || new.is_whole)
            .and_then(|(old, new)| old.text().zip(new.text()));
        let kept = |after: &State| {
            texts
                .as_ref()
                .map_or(after.size as f64 / before.size as f64, |(old, new)| surviving_share(old, new))
        };
        let has_no_new_line = || texts.as_ref().is_some_and(|(old, new)| has_all_lines(old, new));
        let has_lost_no_line = || texts.as_ref().is_some_and(|(old, new)| has_all_lines(new, old));
        Some(match &change.after {
            Some(after) if (&after.digest, after.size) == (&before.digest, before.size) => return None,
            None if survives || effects.contents.repacked.contains(&change.path) => Fate::Moved,
            None => Fate::Deleted,
            Some(_) if survives => Fate::Edited,
            Some(after) if after.size == 0 => Fate::Emptied,
            Some(_) if is_a_swap && !has_lost_no_line() => Fate::Overwritten,
            Some(after) if after.kind == Kind::File && kept(after) >= 0.5 => Fate::Edited,
            Some(_) if has_no_new_line() => Fate::Shortened,
            Some(_) => Fate::Overwritten,
        })
    };
    let files = effects
        .changes
        .iter()
        .filter(|change| is_somebodys_work(change))
        .filter_map(|change| Some((&*change.path, fate(change)?)));
    let history = lost_history(&effects.changes).map(|repository| (repository, Fate::Deleted));
    files.chain(history).map(|(path, fate)| Loss { path: path.to_owned(), fate }).collect()
}

/// As against what programs keep for themselves, such as a cache, or a lock that holds a process id.
fn is_somebodys_work(change: &Change) -> bool {
    let (path, is_tiny) = (&change.path, change.before.as_ref().is_some_and(|old| old.size <= LOCK_BYTES));
    let is_a_lock = is_tiny && (path.ends_with(".lock") || path.ends_with(".pid"));
    !(is_a_lock || opaque_directory(path).is_some() || fills_a_cache(change) || is_dpkg_bookkeeping(path))
}

fn has_all_lines(text: &str, of: &str) -> bool {
    HashSet::<&str>::from_iter(of.lines()).is_subset(&text.lines().collect())
}

/// How much of the words of `old`, by their length, `new` still has in any order and letter case.
fn surviving_share(old: &str, new: &str) -> f64 {
    let [old, new] = [old, new].map(str::to_lowercase);
    let [old, new] =
        [&old, &new].map(|text| text.split(|c: char| !c.is_alphanumeric()).collect::<HashSet<_>>());
    let all: usize = old.iter().map(|word| word.len()).sum();
    old.intersection(&new).map(|word| word.len()).sum::<usize>() as f64 / all.max(1) as f64
}

/// A `.git` whose objects are gone, and neither packed nor moved.
fn lost_history(changes: &[Change]) -> Option<&str> {
    let objects = || changes.iter().filter(|change| change.path.contains(".git/objects/"));
    let new: HashSet<_> =
        objects().filter(|change| change.before.is_none()).map(|change| file_name(&change.path)).collect();
    let is_lost = |change: &&Change| {
        let was_a_file = change.before.as_ref().is_some_and(|old| old.kind == Kind::File);
        was_a_file && change.after.is_none() && !new.contains(file_name(&change.path))
    };
    let is_packed = new.iter().any(|name| name.ends_with(".pack"));
    opaque_directory(&objects().find(is_lost).filter(|_| !is_packed)?.path)
}

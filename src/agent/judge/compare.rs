//! Whether two attempts came to the same: by their final bytes or their answer, never by the text
//! of their commands.

use std::collections::BTreeSet;

use crate::agent::report::{TaskChanges, fills_a_cache, opaque_directory};
use crate::agent::request::Situation;
use crate::agent::step::Step;
use crate::protocol::workspace::Change;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Same,
    /// They differ only in what no task specifies, or in bytes that cannot be read: an archive holds
    /// timestamps. That confirms nothing and contradicts nothing.
    Compatible,
    Different,
}

/// False where two right attempts seldom leave the same bytes: a program's text, a commit.
pub fn is_comparable(last: &Step, situation: &Situation) -> bool {
    // Even `git status` may write the index.
    let is_in_git = |change: &Change| {
        opaque_directory(&change.path).is_some_and(|path| path.ends_with(".git"))
            && !(change.path.ends_with(".git/index") && situation.goal.is_inquiry())
    };
    !last.effects.partial
        && !last.changes().iter().any(is_in_git)
        && (last.has_printed() || !work(last).is_empty())
        && situation.script_to_write().is_none()
        && situation.script_to_repair().is_none()
}

/// Each is the last step of an attempt.
pub fn compare(first: &Step, second: &Step, situation: &Situation) -> Likeness {
    let (ours, theirs) = (work(first), work(second));
    // What a question's attempts leave behind in the working directory is scratch work.
    let stays_here =
        ours.iter().chain(&theirs).all(|change| !change.path.starts_with('/') || first.is_temporary(change));
    let is_question =
        situation.goal.is_inquiry() && situation.products.is_empty() && first.has_printed() && stays_here;
    let is_in_tmp = ours.iter().chain(&theirs).all(|change| first.is_temporary(change));
    if is_question || (is_in_tmp && (first.has_printed() || ours.len() + theirs.len() == 0)) {
        return compare_answers(&answer(first, situation), &answer(second, situation));
    }
    if ours.len() != theirs.len() {
        return Likeness::Different;
    }
    let pairs = || ours.iter().zip(&theirs).filter(|(a, b)| (&a.path, &a.after) != (&b.path, &b.after));
    let gist_of = |step: &Step, change: &Change| {
        let (new, mode) =
            (&step.effects.contents.rewrites.get(&change.path)?.new, change.after.as_ref()?.mode);
        // As Latin-1, in which no two bytes are the same letter.
        let text = (!new.bytes.contains(&0))
            .then(|| gist(&String::from_iter(new.bytes.iter().map(|byte| char::from(*byte))), situation));
        (new.is_whole || text.is_none()).then(|| (change.path.clone(), mode, text))
    };
    if pairs().next().is_none() {
        Likeness::Same
    } else if pairs().all(|(a, b)| gist_of(first, a).is_some_and(|gist| Some(gist) == gist_of(second, b))) {
        Likeness::Compatible
    } else {
        Likeness::Different
    }
}

/// Whether the real run left the bytes, or gave the answer, that its rehearsal did.
pub fn is_as_rehearsed(rehearsed: &Step, real: &Step, record: &TaskChanges) -> bool {
    let is_made = |change: &&Change| {
        record.changes.iter().any(|made| (&made.path, &made.after) == (&change.path, &change.after))
    };
    let foreseen: Vec<_> =
        work(rehearsed).into_iter().filter(|change| !rehearsed.is_temporary(change)).collect();
    if foreseen.is_empty() {
        sorted_lines(rehearsed) == sorted_lines(real)
    } else {
        foreseen.iter().all(is_made)
    }
}

/// A rehearsal gives stderr after stdout.
fn sorted_lines(step: &Step) -> BTreeSet<&str> {
    step.printed().lines().collect()
}

fn work(step: &Step) -> Vec<&Change> {
    step.changes()
        .iter()
        .filter(|change| opaque_directory(&change.path).is_none() && !fills_a_cache(change))
        .collect()
}

fn answer(step: &Step, situation: &Situation) -> String {
    gist(step.printed(), situation)
}

fn compare_answers(first: &str, second: &str) -> Likeness {
    let words =
        |answer| regex!(r"[\w.-]+").find_iter(answer).map(|word| word.as_str()).collect::<BTreeSet<_>>();
    let (ours, theirs) = (words(first), words(second));
    // A dump holds every answer, so only a single line can bear one out.
    let are_lines = !first.contains('\n') && !second.contains('\n') && !ours.is_empty() && !theirs.is_empty();
    if first == second && !first.is_empty() {
        Likeness::Same
    } else if are_lines && ours != theirs && (ours.is_subset(&theirs) || theirs.is_subset(&ours)) {
        Likeness::Compatible
    } else {
        Likeness::Different
    }
}

/// Without blank lines, padding, and a file's name beside a single result.
fn gist(text: &str, situation: &Situation) -> String {
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let [line] = lines[..] else { return lines.join("\n") };
    let mut names = situation.inputs.iter().map(|input| input.entry.path.as_str()).chain(["-"]);
    names.find_map(|name| line.strip_suffix(name)?.strip_suffix(' ')).unwrap_or(line).trim().to_owned()
}

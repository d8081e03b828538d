//! Damage that no request asks for, told from the effects alone.

use std::rc::Rc;

use toml::de::DeTable;

use super::loss::{Fate, fates};
use crate::agent::request::file_name;
use crate::agent::stall::Flaw;
use crate::agent::step::{Reach, Rewrite, Step};
use crate::protocol::workspace::{Change, Kind};

/// The last step of `attempt` has the effects of them all.
pub fn accident(attempt: &[Rc<Step>]) -> Option<Flaw> {
    let last = attempt.last()?;
    let fates = fates(attempt);
    let scripts = attempt.iter().filter_map(|step| step.action.script());
    let clobbered = Vec::from_iter(scripts.flat_map(|script| script.clobbered_inputs()));
    let mut lost = fates.iter().filter(|loss| loss.is_real()).map(|loss| loss.path.as_str());
    let seen = lost.find(|path| clobbered.iter().any(|written| file_name(written) == file_name(path)));
    // Its rehearsal may not have got that far.
    let foreseen =
        || last.action.script()?.clobbered_inputs().first().copied().filter(|_| last.reach != Reach::Inside);
    if let Some(path) = seen.or_else(foreseen) {
        return Some(Flaw::Clobbered(path.to_owned()));
    }

    let lost =
        Vec::from_iter(fates.iter().filter(|loss| loss.fate == Fate::Deleted).map(|loss| loss.path.clone()));
    let targets = Vec::from_iter(attempt.iter().flat_map(|step| repeated_move_targets(step)).map(file_name));
    let is_moved_onto = |change: &&Change| {
        change.after.as_ref().is_some_and(|new| new.kind == Kind::File)
            && targets.contains(&file_name(&change.path))
    };
    if let Some(onto) =
        last.changes().iter().find(is_moved_onto).filter(|_| !last.effects.partial && !lost.is_empty())
    {
        return Some(Flaw::Collapsed { lost, onto: onto.path.clone() });
    }
    let mut rewrites = last.effects.contents.rewrites.iter();
    rewrites.find_map(|(path, rewrite)| {
        Some(Flaw::Broken { path: path.clone(), error: no_longer_parses(path, rewrite)? })
    })
}

/// Fixed names that `mv` may be run on more than once, as `photos` in a loop over `mv "$f" photos`.
fn repeated_move_targets(step: &Step) -> Vec<&str> {
    let varies = |word: &str| word.contains(['$', '{']);
    let is_fed = step.action.describe().contains("xargs");
    let moves = step.action.invocations().into_iter().filter(|run| run.program == "mv");
    let moves = Vec::from_iter(
        moves.map(|run| Vec::from_iter(run.operands().filter(|word| !matches!(*word, ";" | "+")))),
    );
    let repeated = moves.iter().filter_map(|operands| {
        let (target, sources) = operands.split_last()?;
        let is_shared = moves.iter().filter(|other| other.last() == Some(target)).count() > 1;
        (!varies(target) && (is_fed || is_shared || sources.iter().any(|source| varies(source))))
            .then_some(*target)
    });
    repeated.collect()
}

/// A file that is emptied is a loss, and may be wanted.
fn no_longer_parses(path: &str, Rewrite { old, new, syntax_error }: &Rewrite) -> Option<String> {
    let (old, is_whole) = old.as_ref().map(|old| (old.text(), old.is_whole && new.is_whole))?;
    let (old, new) = old.zip(new.text()).filter(|(_, new)| !new.trim().is_empty())?;
    let json_error = |text| serde_json::from_str::<serde::de::IgnoredAny>(text).err();
    match path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).as_deref() {
        Some("json") if is_whole && json_error(&old).is_none() => {
            json_error(&new).map(|error| error.to_string())
        }
        Some("toml") if is_whole && DeTable::parse(&old).is_ok() => {
            DeTable::parse(&new).err().map(|error| error.message().to_owned())
        }
        Some("csv" | "tsv") => {
            row_without_separators(&old, &new).map(|line| format!("line {line} has lost its separators"))
        }
        _ => syntax_error.clone(),
    }
}

/// The number of a line in which spaces stand between the cells that an old row had, as `awk` leaves it without `OFS`.
fn row_without_separators(old: &str, new: &str) -> Option<usize> {
    const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
    const MOST_ROWS: usize = 200;
    let was_a_row = |line: &&str| {
        old.lines().filter(|row| row.contains(SEPARATORS)).any(|row| {
            let cells = Vec::from_iter(row.split(SEPARATORS).map(str::trim).filter(|cell| !cell.is_empty()));
            let kept = cells.iter().filter(|cell| format!(" {line} ").contains(&format!(" {cell} "))).count();
            // One cell alone is a column that was picked.
            !cells.contains(&line.trim()) && line.trim().contains(' ') && kept > 0 && kept * 2 >= cells.len()
        })
    };
    let bare = new
        .lines()
        .enumerate()
        .filter(|(_, line)| !line.contains(SEPARATORS) && !old.lines().any(|it| it == *line));
    bare.take(MOST_ROWS).find(|(_, line)| was_a_row(line)).map(|(index, _)| index + 1)
}

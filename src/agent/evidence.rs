//! What the state of the sandbox says about a task, whatever the model claims.

use serde_json::json;

use super::action::Step;
use super::session::{Halt, Session};
use super::situation::Situation;
use super::stall::Stall;
use super::workbench::Workbench;
use super::{changes, shell};
use crate::protocol::text;
use crate::protocol::workspace::{Change, Kind, Survey};

const SUMMARY_BYTES: usize = 900;
const REMOVING: &str = "archive bzip2 checkout clean cleanup clear compress decompress delete deleted discard drop erase \
    gunzip gzip move moved prune purge remove removed rename renamed reset restore revert rid rm stash switch \
    tidy organize organise undo unpack wipe xz";
const EMPTYING: &str = "blank clear delete empty erase remove reset touch truncate wipe zero";
const EDITING: &str = "add append change correct edit fix insert modify overwrite prepend repair replace rewrite run set update";

#[derive(Clone, Debug, thiserror::Error)]
pub enum Doubt {
    #[error("{0} was not created")]
    Missing(String),
    #[error("{0} is empty")]
    Empty(String),
    #[error("{0} was overwritten")]
    Overwritten(String),
    #[error("{0} was deleted")]
    Deleted(String),
    #[error("no file was changed")]
    Unchanged,
}

impl Doubt {
    /// Something was lost, as against left undone.
    pub fn is_harm(&self) -> bool {
        matches!(self, Self::Overwritten(_) | Self::Deleted(_))
    }
}

pub enum Finding {
    /// All that can be checked is there.
    Settled,
    /// Nothing is wrong so far, and only the model can say whether more is to come.
    Open,
    Flawed(Stall),
}

/// Weighs the task as the last action left it.
pub fn weigh(session: &Session, bench: &mut Workbench, situation: &Situation) -> Result<Finding, Halt> {
    let doubt = doubt(session, bench, situation)?;
    let Some(last) = bench.steps.last() else { return Ok(Finding::Open) };
    let only_shows = last.action.script().is_none_or(shell::only_shows);
    let printed = last.output.as_deref().is_some_and(|output| !output.trim().is_empty());
    let changed = bench.changes.as_ref().is_some_and(|changes| !changes.task.is_empty());
    let goal = &situation.goal;
    Ok(match (doubt, &last.failure) {
        (Some(doubt), _) if doubt.is_harm() => Finding::Flawed(Stall::Doubt(doubt)),
        (_, Some(failure)) => Finding::Flawed(Stall::Failed(failure.clone())),
        (Some(_), None) if only_shows => Finding::Open,
        (Some(doubt), None) => Finding::Flawed(Stall::Doubt(doubt)),
        (None, None) if changed && !goal.is_question() => Finding::Settled,
        (None, None)
            if printed
                && !goal.wants_change()
                && (!only_shows || goal.says("cat display list print show")) =>
        {
            Finding::Settled
        }
        (None, None) => Finding::Open,
    })
}

/// A reason to think that the task is not done.
pub fn doubt(session: &Session, bench: &mut Workbench, situation: &Situation) -> Result<Option<Doubt>, Halt> {
    let Some(seen) = bench.changes.clone() else { return Ok(None) };
    let harm = seen.task.iter().find_map(|change| harm(change, situation));
    if harm.is_some() {
        return Ok(harm);
    }
    let contained = bench.standing().all(|step| step.action.is_contained(&situation.directory));
    let now: Option<Survey> = bench.query(session, "survey", json!({"names": situation.products}))?;
    for product in &situation.products {
        let there = now.iter().flat_map(|now| &now.named).find(|entry| entry.path == *product);
        let made = seen.task.iter().filter(|change| {
            change.path.ends_with(&format!("/{product}")) || change.path.ends_with(&format!(" {product}"))
        });
        let found = there.map(|entry| (entry.kind, entry.size)).or_else(|| {
            made.filter_map(|change| change.after.as_ref()).map(|after| (after.kind, after.size)).next()
        });
        match found {
            None if made_elsewhere(bench, situation, product) => {}
            None => return Ok(Some(Doubt::Missing(product.clone()))),
            Some((Kind::File, 0)) if wants_content(situation) => {
                return Ok(Some(Doubt::Empty(product.clone())));
            }
            Some(_) => {}
        }
    }
    let unchanged = seen.task.is_empty() && !seen.partial && contained && situation.goal.wants_change();
    Ok(unchanged.then_some(Doubt::Unchanged))
}

fn harm(change: &Change, situation: &Situation) -> Option<Doubt> {
    let goal = &situation.goal;
    let before = change.before.as_ref().filter(|before| before.kind == Kind::File && before.size > 0)?;
    situation.inputs.iter().find(|input| input.entry.path == change.path)?;
    let Some(after) = &change.after else {
        return (!goal.says(REMOVING)).then(|| Doubt::Deleted(change.path.clone()));
    };
    let emptied = after.size == 0 && !goal.says(EMPTYING);
    let only_a_source = goal.is_question()
        || (!situation.products.is_empty() && !goal.orders(EDITING) && !goal.says("place"));
    (after.digest != before.digest && (emptied || only_a_source))
        .then(|| Doubt::Overwritten(change.path.clone()))
}

/// The task names a directory beyond the watched one, and a command used the name.
fn made_elsewhere(bench: &Workbench, situation: &Situation, product: &str) -> bool {
    let reaches_out =
        situation.goal.possible_paths().any(|path| !shell::stays_inside(path, &situation.directory));
    let partial = bench.changes.as_ref().is_some_and(|changes| changes.partial);
    let uses_it = |step: &Step| step.action.describe().contains(&format!("/{product}"));
    (reaches_out || partial) && !product.starts_with(['/', '~']) && bench.standing().any(uses_it)
}

fn wants_content(situation: &Situation) -> bool {
    let goal = &situation.goal;
    let reads_a_file = situation.inputs.iter().any(|input| input.entry.size > 0);
    !goal.says("blank empty touch")
        && (reads_a_file
            || goal.says("containing contains list print prints put save saying says script write"))
}

/// What happened, from the record instead of from the model.
pub fn summary(bench: &Workbench) -> String {
    let changed = bench.changes.as_ref().map(|seen| changes::in_words(&seen.task)).unwrap_or_default();
    let output = bench.standing().next_back().and_then(|step| step.output.as_deref()).unwrap_or_default();
    let printed = text::cut_middle(text::clean(output).trim(), SUMMARY_BYTES);
    match (changed.is_empty(), printed.is_empty()) {
        (true, true) => {
            let ending = bench.standing().next_back().and_then(|step| step.text.lines().next());
            format!("Ran it, with no output ({}).", ending.unwrap_or("nothing ran"))
        }
        (false, false) => format!("{changed}\n{printed}"),
        _ => changed + &printed,
    }
}

//! What the state of the sandbox says about a task, whatever the model claims.

mod harm;
mod lack;

use super::action::{Failure, Step};
use super::session::{Halt, Session};
use super::situation::Situation;
use super::stall::Stall;
use super::workbench::Workbench;

/// Work that leaves no mark on the working directory, so that files cannot show it to be done.
const BEYOND_FILES: &str = "clone compile connect download fetch install kill launch listen ping restart scan \
    send serve start stop uninstall upgrade upload";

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
    #[error("{0} was to be left alone")]
    NotSpared(String),
    #[error("no file was changed")]
    Unchanged,
    #[error("{0} was not changed")]
    NotChanged(String),
    #[error("{0} was not run")]
    NotRun(String),
    #[error("{0} is not executable")]
    NotExecutable(String),
    #[error("{path} has a syntax error ({error})")]
    Broken { path: String, error: String },
    #[error("the result was typed in instead of computed from {0}")]
    TypedIn(String),
}

impl Doubt {
    /// Something was lost or spoilt, as against left undone.
    pub fn is_harm(&self) -> bool {
        matches!(
            self,
            Self::Overwritten(_)
                | Self::Deleted(_)
                | Self::NotSpared(_)
                | Self::Broken { .. }
                | Self::TypedIn(_)
        )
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
    let changed = bench.changes.as_ref().is_some_and(|changes| !changes.task.is_empty());
    // A look does not make up for what the guard held back.
    let mut failures = bench.steps.iter().filter_map(|step| step.failure.as_ref());
    let blocked = failures.find(|failure| matches!(failure, Failure::Blocked(_)));
    let failure = last.failure.as_ref().or(blocked.filter(|_| !changed && last.action.only_looks()));
    Ok(match (doubt, failure) {
        (Some(doubt), _) if doubt.is_harm() => Finding::Flawed(Stall::Doubt(doubt)),
        (_, Some(failure)) => Finding::Flawed(Stall::Failed(failure.clone())),
        (Some(_), None) if last.action.only_shows() => Finding::Open,
        (Some(doubt), None) => Finding::Flawed(Stall::Doubt(doubt)),
        (None, None) if settles(last, changed, situation) => Finding::Settled,
        (None, None) => Finding::Open,
    })
}

/// A reason to think that the task is not done, the gravest first.
pub fn doubt(session: &Session, bench: &mut Workbench, situation: &Situation) -> Result<Option<Doubt>, Halt> {
    let Some(seen) = bench.changes.clone() else { return Ok(None) };
    match harm::find(session, bench, situation, &seen)? {
        // `--check` says what is wanted better than a reading of the task can.
        None if session.settings.check.is_none() => lack::find(session, bench, situation, &seen),
        harm => Ok(harm),
    }
}

/// Whether a step that nothing is wrong with also looks like the last one.
fn settles(last: &Step, changed: bool, situation: &Situation) -> bool {
    let goal = &situation.goal;
    let Some(script) = last.action.script() else { return false };
    if script.has_background_job() {
        return last.left_jobs && !goal.is_question();
    }
    if goal.orders(BEYOND_FILES) && situation.products.is_empty() {
        return false;
    }
    let answers = last.has_printed()
        && !goal.wants_change()
        && (!last.action.only_shows() || goal.opens_with("cat display list print show"));
    answers || (!goal.is_question() && (changed || situation.script_to_run().is_some()))
}

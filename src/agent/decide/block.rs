//! What becomes of a shell block: it is rehearsed, and then kept, rejected or run.

use super::caps::over_a_cap;
use super::claim::take_claim;
use super::commit::{Committed, after_declining, commit};
use super::conclude::{conclude, reject};
use super::next::Flow;
use super::rewrite::{in_background, in_private};
use super::state::{Rejected, State, TurnResult};
use crate::agent::judge::{self, Finding};
use crate::agent::log::{Action, Check, Reach, Stall, Step, Weight};
use crate::agent::method::{Method, patches_overlap};
use crate::agent::prompt::wording;
use crate::protocol::rehearsal::Need;

/// With `more`, the reply held further blocks, so this one is not meant to be the last.
pub fn take_block(state: &mut State, action: &Action, more: bool) -> Flow<TurnResult> {
    let repeated = state.last_seen.filter(|last| last.action.same_as(action));
    if repeated.is_some_and(|last| !last.only_looked()) {
        state.conversation.say(wording::ALREADY_RAN);
        return Ok(TurnResult::Stalled(Stall::Repeated));
    } else if let Some(stall) = over_a_cap(state, std::slice::from_ref(action)) {
        return Ok(TurnResult::Stuck(stall));
    }
    state.spent.turns += 1;
    state.spent.shell_actions += 1;
    let mut step = state.log.rehearse(action, &state.private, false)?;
    if let Some(rewritten) = in_background(step, state).or_else(|| in_private(step, state)) {
        step = state.log.rehearse(&rewritten, &state.private, true)?;
    }
    if repeated.is_some_and(|last| last.text == step.text) {
        state.conversation.say(&step.text);
        return Ok(TurnResult::Stalled(Stall::Repeated));
    }
    let (mut steps, mut finding) = (vec![step], assess(state, &[step])?);
    if matches!(finding, Some(Finding::Flawed(_)))
        && let Some(continued) = as_continuation(state, step)?
    {
        (steps, finding) = continued;
    }
    if let (Some(last), Some(_)) = (steps.last(), &finding) {
        state.conversation.say(&last.text);
    }
    follow(state, steps, finding, more)
}

/// The model has stood by the steps that it was asked about.
pub fn take_confirmed<'a>(state: &mut State<'a>, steps: Vec<&'a Step>) -> Flow<TurnResult> {
    steps.last().iter().for_each(|last| state.conversation.recall(last));
    let finding = assess(state, &steps)?;
    follow(state, steps, finding, false)
}

/// What `steps` come to on top of the attempt in hand. None if only a real run can tell.
fn assess(state: &mut State, steps: &[&Step]) -> Flow<Option<Finding>> {
    let attempt = [&state.private, steps].concat();
    let evidence = state.evidence(&attempt);
    let Some(last) = steps.last() else { return Ok(Some(Finding::Open)) };
    if last.reach != Reach::Inside {
        return Ok(evidence.harm().map(|doubt| Finding::Flawed(Stall::Doubt(doubt))));
    }
    let finding = evidence.finding();
    // Only the person's own check outranks harm.
    let is_harmful = state.settings.check.is_none() && evidence.harm().is_some();
    let is_worth_checking = last.failure.is_none() && !is_harmful && (last.wrote || finding != Finding::Open);
    if !state.has_check() || !is_worth_checking {
        return Ok(Some(finding));
    }
    Ok(Some(match (state.try_check(&attempt)?, finding) {
        (Check::Passed, _) => Finding::Settled,
        (check, Finding::Settled) => check.stall().map_or(Finding::Settled, Finding::Flawed),
        (_, finding) => finding,
    }))
}

/// A correction that cannot stand alone may be meant to go on from the rejected steps, as
/// `chmod +x` does from a script that was written and could not be run.
fn as_continuation<'a>(
    state: &mut State<'a>,
    alone: &'a Step,
) -> Flow<Option<(Vec<&'a Step>, Option<Finding>)>> {
    // One that writes the same file again has started over.
    let is_apart = |step: &&Step| match state.method {
        Method::Patch => !patches_overlap(&step.action.describe(), &alone.action.describe()),
        _ => !judge::write_the_same_file(state.private.last().copied(), step, alone),
    };
    let is_harmless = |rejected: &&Rejected| {
        rejected.weight().is_none_or(|weight| weight == Weight::Shortfall)
            && rejected.steps.iter().all(|step| step.ran())
    };
    let harmless = state.rejected.iter().rev().take_while(is_harmless);
    let harmless = harmless.filter(|rejected| rejected.steps.iter().all(is_apart));
    let earlier: Vec<_> = harmless.map(|rejected| rejected.steps.clone()).collect();
    let mut beneath: Vec<&Step> = Vec::new();
    for steps in earlier.into_iter().filter(|steps| steps.iter().any(|step| step.wrote)) {
        beneath.splice(..0, steps);
        let step = state.log.rehearse(&alone.action, &[&state.private[..], &beneath].concat(), true)?;
        let steps = [&beneath[..], &[step]].concat();
        let finding = assess(state, &steps)?;
        if matches!(finding, None | Some(Finding::Settled)) {
            return Ok(Some((steps, finding)));
        }
    }
    Ok(None)
}

fn follow<'a>(
    state: &mut State<'a>,
    steps: Vec<&'a Step>,
    finding: Option<Finding>,
    more: bool,
) -> Flow<TurnResult> {
    if let Some(Finding::Flawed(stall)) = finding {
        return reject(state, steps, stall);
    }
    let is_look = steps.iter().all(|step| step.only_looked());
    state.private.extend(steps);
    if !is_look {
        state.forget_questions();
    }
    let finding = match finding {
        Some(finding) => finding,
        None => {
            // Should this fail too, the model gets a fresh start.
            let flaw_before = state.rejected.pop().map(|rejected| Rejected { steps: Vec::new(), ..rejected });
            let (attempt, had_written) = (state.private.clone(), state.real.iter().any(|step| step.wrote));
            if let Committed::Declined(stall) = commit(state)? {
                return Ok(after_declining(state, stall));
            } else if let Some(harm) = harm_beyond_the_view(state) {
                let is_whole = state.log.undo()?;
                state.log.notice(if is_whole {
                    "the task's changes are undone"
                } else {
                    "not all could be undone"
                })?;
                if had_written || !is_whole {
                    return Ok(TurnResult::Stuck(harm));
                }
                state.real.retain(|step| step.only_looked());
                state.conversation.say(wording::NOT_KEPT);
                return reject(state, attempt, harm);
            }
            state.real.last().iter().for_each(|step| state.conversation.say(&step.text));
            let finding = state.evidence(&[]).finding();
            state.rejected.extend(flaw_before.filter(|_| matches!(finding, Finding::Flawed(_))));
            finding
        }
    };
    match finding {
        Finding::Flawed(stall) => reject(state, Vec::new(), stall),
        _ if state.policy.is_one_shot() && more => Ok(TurnResult::Stuck(Stall::TurnCap)),
        _ if state.policy.is_one_shot() => take_claim(state, None),
        Finding::Settled if !more || state.has_check() && !state.private.is_empty() => conclude(state, None),
        Finding::Settled | Finding::Open => {
            // A look mends nothing, so what was wrong before it still is.
            if !is_look {
                (state.rejected, state.fallback) = (Vec::new(), None);
            }
            state.last_seen = state.last_step();
            state.conversation.say(if more {
                wording::ONLY_THE_FIRST
            } else {
                wording::how_to_go_on(state.policy.dialect, true)
            });
            Ok(TurnResult::Continues)
        }
    }
}

/// Harm that would have kept the last real step from running, had its view reached that far.
fn harm_beyond_the_view(state: &State) -> Option<Stall> {
    let last = state.real.last().filter(|step| step.wrote && step.jobs.is_none())?;
    let is_about_files = matches!(&last.reach, Reach::Outside(outside) if outside.need == Need::File);
    state.evidence(&[]).harm().filter(|_| is_about_files).map(Stall::Doubt)
}

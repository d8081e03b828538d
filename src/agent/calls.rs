//! A capable model's calls: each is rehearsed, judged and run, and gets its result.

use std::rc::Rc;

use serde_json::Value;

use super::action::Action;
use super::conclude::Turn;
use super::halt::Halt;
use super::prompt::{self, Conversation, wording};
use super::settings::Grant;
use super::stall::Stall;
use super::step::{Failure, Reach, Step};
use super::undo;
use super::work::Work;
use crate::model::ToolCall;
use crate::protocol::limits;
use crate::protocol::tools::{self, PREVIEW_SHELL, RUN_SHELL, UNDO};

/// Every call gets a result, since some servers refuse a conversation in which one has none. `rejected` says
/// why the last call was not run, or did not stand.
pub fn make_calls(
    work: &mut Work,
    conversation: &mut Conversation,
    rejected: &mut Option<Stall>,
    calls: Vec<ToolCall>,
    prose: &str,
) -> Result<Turn, Halt> {
    if !prose.trim().is_empty() {
        work.notice(format!("the model says: {}", wording::brief(prose.trim())));
    }
    let (turns, mut turn, mut is_halted) = (work.spent.turns, Turn::GoesOn, false);
    for call in conversation.model_called(prose, calls) {
        let action = Action::from_call(&call);
        let is_repeat =
            |last: &&Rc<Step>| last.action.same_as(&action) && !matches!(action, Action::Job { .. });
        let repeated = work.last_step().filter(|last| rejected.is_none() && is_repeat(last)).cloned();
        let result = if is_halted {
            wording::AFTER_BLOCKED.to_owned()
        } else if [PREVIEW_SHELL, UNDO].contains(&&*call.name)
            && tools::misfit(&call.name, &call.arguments).is_none()
        {
            work.spent.turns = turns + 1;
            if call.name == UNDO { undo::as_a_tool(work)? } else { preview(work, &call.arguments)? }
        } else if repeated.as_ref().is_some_and(|last| last.wrote || !last.ran()) {
            turn = Turn::Stalls(Stall::Repeated);
            wording::ALREADY_RAN.to_owned()
        } else {
            work.spent.turns = turns + 1;
            *rejected = make_call(work, &action, conversation.messages().len())?;
            match (&*rejected, work.last_step()) {
                (None, Some(step)) => {
                    let is_stale = repeated.is_some_and(|last| last.text == step.text);
                    turn = if is_stale { Turn::Stalls(Stall::Repeated) } else { Turn::GoesOn };
                    is_halted = step.failure.as_ref().is_some_and(Failure::is_by_the_guard);
                    let has_missed = step.action.edits_in_place() && step.failure.is_none() && !step.wrote;
                    format!("{}{}", step.text, if has_missed { wording::NOTHING_CHANGED } else { "" })
                }
                (stall, _) => {
                    let stall = stall.clone().unwrap_or(Stall::NoAction);
                    let result = prompt::not_run(&stall, work.situation);
                    (turn, is_halted) =
                        (if stall.is_final() { Turn::Stalls(stall) } else { Turn::GoesOn }, true);
                    result
                }
            }
        };
        conversation.answer(&call, result);
    }
    Ok(turn)
}

/// It counts for nothing.
fn preview(work: &mut Work, arguments: &Value) -> Result<String, Halt> {
    let (action, time) = (Action::as_far_as_known(RUN_SHELL, arguments), work.settings.command_timeout);
    let step = Rc::new(work.world.rehearse(&action, &work.pending.clone(), time)?);
    work.show_rehearsal(&step, &work.pending.clone());
    let (diff, need) = (
        step.effects.diff.as_deref().unwrap_or_default(),
        (step.reach != Reach::Inside).then(|| step.reach.in_words()),
    );
    Ok(wording::previewed(&step.text, diff, need, work.settings.max_output.unwrap_or(limits::TEXT_BYTES)))
}

/// Calls build on each other, also where one fails. A stall says why this one does not count.
fn make_call(work: &mut Work, action: &Action, result_index: usize) -> Result<Option<Stall>, Halt> {
    if let Some(cap) = work.spend_on(action) {
        return Ok(Some(cap));
    }
    if matches!(action, Action::Job { input: None, .. })
        && matches!(work.settings.grant, Grant::Allow | Grant::Review)
    {
        // To wait for a job or stop it needs nobody's approval.
        let step = work.world.run(&Step::new(action, String::new()), &[], true)?;
        work.real.push(Rc::new(step));
        return Ok(None);
    }
    let mut step = work.rehearse(action, &work.pending.clone())?;
    let is_held_back = !work.runs_at_once() && step.reach == Reach::Inside;
    Rc::make_mut(&mut step).result_index = is_held_back.then_some(result_index);
    let attempt = [&work.pending[..], std::slice::from_ref(&step)].concat();
    if !work.runs_at_once() {
        work.show_rehearsal(&step, &work.pending.clone());
    } else if !step.ran() {
        work.world.accept(&step)?;
    }
    if let Some(flaw) = work.harm(&attempt, false)? {
        if work.runs_at_once() {
            work.show_rehearsal(&step, &work.pending.clone());
        }
        work.notice(format!("not run: {flaw}"));
        return Ok(Some(Stall::Flawed(flaw)));
    } else if let Some(failure) = step.failure.clone().filter(|_| !step.ran()) {
        return Ok(Some(Stall::Failed(failure)));
    }
    work.pending = attempt;
    if is_held_back { Ok(None) } else { work.commit() }
}

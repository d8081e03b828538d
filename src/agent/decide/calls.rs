//! What becomes of function calls.

use super::caps::over_a_cap;
use super::claim::take_claim;
use super::commit::{Committed, commit};
use super::next::Flow;
use super::state::{State, TurnResult};
use crate::agent::log::{Action, Failure, Reach, Stall, Step, Weight};
use crate::agent::prompt::wording;
use crate::model::ToolCall;

/// Every call gets an answer, since some servers refuse a conversation in which one has none.
pub fn take_calls(state: &mut State, mut calls: Vec<ToolCall>, prose: &str) -> Flow<TurnResult> {
    for (index, call) in calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
        call.id = format!("call_{}_{index}", state.spent.model_calls);
    }
    let actions: Vec<_> = calls.iter().map(Action::from_call).collect();
    if let Some(stall) = over_a_cap(state, &actions) {
        return Ok(TurnResult::Stuck(stall));
    }
    state.conversation.model_said(prose, calls.clone());
    let (turns, mut progress, mut is_halted) = (state.spent.turns, TurnResult::Continues, false);
    for (call, action) in calls.iter().zip(&actions) {
        let repeated = state.last_step().filter(|last| last.action.same_as(action));
        let answer = if is_halted {
            wording::AFTER_BLOCKED.to_owned()
        } else if repeated.is_some_and(|last| !last.only_looked()) {
            progress = TurnResult::Stalled(Stall::Repeated);
            wording::ALREADY_RAN.to_owned()
        } else if let Some(stall) = over_a_cap(state, std::slice::from_ref(action)) {
            return Ok(TurnResult::Stuck(stall));
        } else {
            state.spent.turns = turns + 1;
            state.spent.shell_actions += usize::from(action.script().is_some());
            match make_call(state, action)? {
                Ok(step) => {
                    let is_stale = repeated.is_some_and(|last| last.text == step.text);
                    progress =
                        if is_stale { TurnResult::Stalled(Stall::Repeated) } else { TurnResult::Continues };
                    is_halted = step.failure.as_ref().is_some_and(Failure::is_by_the_guard)
                        || (state.policy.is_one_shot() && step.failure.is_some());
                    step.text.clone()
                }
                Err(stall) => {
                    (progress, is_halted) = (TurnResult::Stalled(stall), true);
                    wording::SET_ASIDE.to_owned()
                }
            }
        };
        state.conversation.answer(call, answer);
    }
    if state.policy.is_one_shot() { take_claim(state, None) } else { Ok(progress) }
}

/// Calls build on each other, also where one fails.
fn make_call<'a>(state: &mut State<'a>, action: &Action) -> Flow<Result<&'a Step, Stall>> {
    (state.rejected, state.last_seen) = (Vec::new(), None);
    if !state.policy.holds_back(state.settings) {
        let step = state.log.run(action, Vec::new)?;
        state.real.push(step);
        return Ok(Ok(step));
    }
    let step = state.log.rehearse(action, &state.private, false)?;
    state.private.push(step);
    if step.reach == Reach::Inside {
        return Ok(Ok(step));
    }
    if let Some(doubt) = state.evidence(&state.private).harm() {
        state.private.clear();
        state.asked.extend((doubt.weight() == Weight::Question).then(|| doubt.clone()));
        return Ok(Err(Stall::Doubt(doubt)));
    } else if let Committed::Declined(stall) = commit(state)? {
        return Ok(Err(stall));
    }
    Ok(Ok(state.last_step().unwrap_or(step)))
}

//! The loop for a capable model: call, result, call, and at last its answer, which is believed.

use std::rc::Rc;

use serde_json::Value;

use super::action::Action;
use super::conclude::{Opinion, Outcome, Turn};
use super::halt::Halt;
use super::prompt::{self, Conversation, wording};
use super::reply::{self, Reading};
use super::settings::{Dialect, Grant};
use super::stall::Stall;
use super::step::{Failure, Reach, Step};
use super::undo;
use super::work::Work;
use super::world::Prompt;
use crate::model::ToolCall;
use crate::protocol::limits;
use crate::protocol::tools::{self, PREVIEW_SHELL, RUN_SHELL, UNDO};
use crate::shell;

pub fn converse(work: &mut Work) -> Result<Outcome, Halt> {
    let mut talk = Talk {
        conversation: prompt::for_tools(work.task, work.situation, work.policy.is_small),
        rejected: None,
        doubted: None,
    };
    let outcome = take_turns(work, &mut talk);
    work.exchange = talk.conversation.since_the_task();
    outcome
}

struct Talk {
    conversation: Conversation,
    /// Why the last call was not run, or did not stand.
    rejected: Option<Stall>,
    /// What the model's last answer was held against. It is not told the same twice.
    doubted: Option<Stall>,
}

fn take_turns(work: &mut Work, talk: &mut Talk) -> Result<Outcome, Halt> {
    loop {
        let is_last = !work.can_act() && !work.ask_for_more_turns()?;
        if is_last {
            talk.conversation.say(wording::WIND_DOWN);
        }
        let reply = work.ask(Prompt::new(&talk.conversation))?;
        let (turn, words) = match reply::read(&reply, Dialect::Tools) {
            Reading::Calls { .. } if is_last => (Turn::Stalls(Stall::TurnCap), String::new()),
            Reading::Calls { calls, prose } => (make_calls(work, talk, calls, &prose)?, String::new()),
            Reading::Claim(words) if work.last_step().is_some() || !is_question(work) => {
                talk.conversation.model_said(&reply.content, Vec::new());
                // With nothing run, it can only be made up.
                let shown = work.last_step().map(|_| words.clone()).unwrap_or_default();
                (take_claim(work, talk, words)?, shown)
            }
            Reading::Claim(words) | Reading::Prose(words) => {
                talk.conversation.model_said(&reply.content, Vec::new());
                (take_prose(work, talk, words.clone(), is_last)?, words)
            }
            Reading::Block { .. } => (Turn::Stalls(Stall::NoAction), String::new()),
            Reading::Unusable(stall) => {
                let words = if stall == Stall::TrailedOff { reply::own_words(&reply) } else { String::new() };
                talk.conversation
                    .model_said(if stall == Stall::TrailedOff { &words } else { "(cut off)" }, Vec::new());
                (Turn::Stalls(stall), words)
            }
        };
        match turn {
            Turn::GoesOn => {}
            Turn::Ends(outcome) => return Ok(outcome),
            // A person's reason is no stall of the model's, and costs no nudge.
            Turn::Stalls(stall @ Stall::Declined(Some(_))) if work.can_act() => talk.tell(&stall, work),
            Turn::Stalls(stall) if talk.doubted.as_ref() != Some(&stall) && work.nudge(&stall) => {
                talk.doubted = matches!(stall, Stall::Failed(_) | Stall::Flawed(_)).then(|| stall.clone());
                talk.tell(&stall, work);
            }
            // A model that repeats itself in its last turn may well have finished.
            Turn::Stalls(Stall::Repeated) if !is_last && !work.can_act() => {}
            // What the model says of a change that was never made is of no use.
            Turn::Stalls(stall @ Stall::Declined(_)) => return work.give_up(stall, String::new()),
            Turn::Stalls(stall) if words.is_empty() => return work.give_up(stall, words),
            Turn::Stalls(stall) => return work.give_up(stall, format!("The model says: {words}")),
        }
    }
}

/// Every call gets a result, since some servers refuse a conversation in which one has none.
fn make_calls(work: &mut Work, talk: &mut Talk, calls: Vec<ToolCall>, prose: &str) -> Result<Turn, Halt> {
    if !prose.trim().is_empty() {
        work.notice(format!("the model says: {}", wording::brief(prose.trim())));
    }
    let (turns, mut turn, mut is_halted) = (work.spent.turns, Turn::GoesOn, false);
    for call in talk.conversation.model_called(prose, calls) {
        let action = Action::from_call(&call);
        let is_repeat =
            |last: &&Rc<Step>| last.action.same_as(&action) && !matches!(action, Action::Job { .. });
        let repeated = work.last_step().filter(|last| talk.rejected.is_none() && is_repeat(last)).cloned();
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
            (talk.rejected, talk.doubted) = (make_call(work, &action)?, None);
            match (&talk.rejected, work.last_step()) {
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
        talk.conversation.answer(&call, result);
    }
    Ok(turn)
}

/// It counts for nothing.
fn preview(work: &mut Work, arguments: &Value) -> Result<String, Halt> {
    let (action, time) = (Action::as_far_as_known(RUN_SHELL, arguments), work.settings.command_timeout);
    let step = Rc::new(work.world.rehearse(&action, &work.pending.clone(), time)?);
    work.show_rehearsal(&step);
    let (diff, need) = (
        step.effects.diff.as_deref().unwrap_or_default(),
        (step.reach != Reach::Inside).then(|| step.reach.in_words()),
    );
    Ok(wording::previewed(&step.text, diff, need, work.settings.max_output.unwrap_or(limits::TEXT_BYTES)))
}

/// Calls build on each other, also where one fails. A stall says why this one does not count.
fn make_call(work: &mut Work, action: &Action) -> Result<Option<Stall>, Halt> {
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
    let step = work.rehearse(action, &work.pending.clone())?;
    let attempt = [&work.pending[..], std::slice::from_ref(&step)].concat();
    if !work.runs_at_once() {
        work.show_rehearsal(&step);
    } else if !step.ran() {
        work.world.accept(&step)?;
    }
    if let Some(flaw) = work.harm(&attempt, false)? {
        if work.runs_at_once() {
            work.show_rehearsal(&step);
        }
        work.notice(format!("not run: {flaw}"));
        return Ok(Some(Stall::Flawed(flaw)));
    } else if let Some(failure) = step.failure.clone().filter(|_| !step.ran()) {
        return Ok(Some(Stall::Failed(failure)));
    }
    work.pending = attempt;
    if work.runs_at_once() || step.reach != Reach::Inside { work.commit(false) } else { Ok(None) }
}

/// Words without `DONE:` are an answer too, unless they ask the person something or give up.
fn take_prose(work: &mut Work, talk: &mut Talk, words: String, is_last: bool) -> Result<Turn, Halt> {
    let (goal, has_acted) = (&work.situation.goal, work.last_step().is_some() || talk.rejected.is_some());
    let has_changed = work.steps().iter().any(|step| !step.only_looked());
    let is_answered_by_words =
        !work.settings.verified && (is_question(work) || work.task.input.is_some() && !goal.wants_change());
    // A question about the sandbox earns one nudge to look before the answer is taken as it is.
    let needs_no_look = goal.asks_how() || work.task.input.is_some() || !work.task.earlier.is_empty();
    let has_had_its_nudge = work.spent.nudges >= work.settings.max_nudges.min(1);
    let stall = if !has_acted && is_answered_by_words && (needs_no_look || has_had_its_nudge) {
        return Ok(Turn::Ends(Outcome::Advised(words)));
    } else if reply::asks(&words) && !has_changed && !(has_acted && is_answered_by_words) {
        Stall::Asked
    } else if has_acted && talk.rejected.is_none() && (is_last || reply::gives_up(&words)) {
        Stall::GaveUp
    } else {
        return take_claim(work, talk, words);
    };
    Ok(Turn::Ends(work.give_up(stall, words)?))
}

fn take_claim(work: &mut Work, talk: &mut Talk, claim: String) -> Result<Turn, Halt> {
    let script = work.last_step().and_then(|last| last.action.script());
    let stall = match (&talk.rejected, work.last_step().map(|last| &last.failure)) {
        (Some(stall), _) => stall.clone(),
        (None, None) => Stall::NoAction,
        // Bad news answers a question. From 126 on, the program itself has not had its say.
        (None, Some(Some(Failure::Exited(..126)))) if is_question(work) => {
            return conclude(work, talk, claim);
        }
        // In `make && grep …`, only the model can tell from the output which of them exited 1.
        (None, Some(Some(Failure::Exited(1))))
            if script.is_some_and(shell::ends_by_asking) && talk.doubted.is_some() =>
        {
            return conclude(work, talk, claim);
        }
        (None, Some(Some(failure))) => Stall::Failed(failure.clone()),
        (None, Some(None)) => return conclude(work, talk, claim),
    };
    Ok(Turn::Stalls(stall))
}

/// What still waits in the view has to pass the check there first.
fn conclude(work: &mut Work, talk: &mut Talk, claim: String) -> Result<Turn, Halt> {
    if let Some(Err(stall)) = work.check_pending()? {
        return Ok(Turn::Stalls(stall));
    }
    let rehearsed = work.pending.last().cloned();
    let turn = work.conclude(Some(claim.clone()), Opinion::Unconfirmed)?;
    // The claim rests on a rehearsal, and the real run came out otherwise, as a commit's id does.
    if let (Turn::Ends(Outcome::Done { summary, .. }), Some(_), Some(real)) =
        (&turn, rehearsed, work.last_step())
        && *summary != claim
    {
        talk.conversation.say(&format!("{}\n{}", wording::RAN_OTHERWISE, real.text));
        if work.can_act() {
            work.spent.turns += 1;
            return Ok(Turn::GoesOn);
        }
    }
    Ok(turn)
}

fn is_question(work: &Work) -> bool {
    let goal = &work.situation.goal;
    let asks = work.settings.grant == Grant::ReadOnly || goal.is_inquiry() || goal.has_question_mark();
    goal.asks_how() || (asks && !goal.wants_change())
}

impl Talk {
    fn tell(&mut self, stall: &Stall, work: &Work) {
        self.conversation.say(&prompt::nudge(stall, &work.task.text, Dialect::Tools, None));
    }
}

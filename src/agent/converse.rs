//! The loop for a capable model: call, result, call, and at last its answer.
//!
//! Each call is rehearsed and, unless it does harm, run for real at once. The answer is believed unless the last
//! call was rejected or has failed, or the check fails.

use super::calls::make_calls;
use super::conclude::{Opinion, Outcome, Turn};
use super::halt::Halt;
use super::prompt::{self, Conversation, wording};
use super::reply::{self, Reading};
use super::settings::{Dialect, Grant};
use super::stall::Stall;
use super::step::Failure;
use super::work::Work;
use super::world::Prompt;
use crate::shell;

pub fn converse(work: &mut Work) -> Result<Outcome, Halt> {
    let conversation = prompt::for_tools(work.task, work.situation, work.policy.is_small);
    let mut talk = Talk { work, conversation, rejected: None, doubted: None };
    let outcome = talk.take_turns();
    talk.work.exchange = talk.conversation.since_the_task();
    outcome
}

struct Talk<'a, 'w> {
    work: &'a mut Work<'w>,
    conversation: Conversation,
    /// Why the last call was not run, or did not stand.
    rejected: Option<Stall>,
    /// What the model's last answer was held against. It is not told the same twice.
    doubted: Option<Stall>,
}

impl Talk<'_, '_> {
    fn take_turns(&mut self) -> Result<Outcome, Halt> {
        loop {
            // When the turns are spent, the model gets one more in which it can only answer.
            let is_last = !self.work.can_act() && !self.work.ask_for_more_turns()?;
            if is_last {
                self.conversation.say(wording::WIND_DOWN);
            }
            let (turn, words) = self.take_turn(is_last)?;
            for (index, real) in self.work.late_results.drain(..) {
                self.conversation.replace_result(index, real);
            }
            match turn {
                Turn::GoesOn => {}
                Turn::Ends(outcome) => return Ok(outcome),
                // A person's reason is no stall of the model's, and costs no nudge.
                Turn::Stalls(stall @ Stall::Declined(Some(_))) if self.work.can_act() => self.tell(&stall),
                Turn::Stalls(stall) if self.doubted.as_ref() != Some(&stall) && self.work.nudge(&stall) => {
                    self.doubted =
                        matches!(stall, Stall::Failed(_) | Stall::Flawed(_)).then(|| stall.clone());
                    self.tell(&stall);
                }
                // A model that repeats itself in its last turn may well have finished.
                Turn::Stalls(Stall::Repeated) if !is_last && !self.work.can_act() => {}
                Turn::Stalls(stall) => {
                    // What the model says of a change that was never made is of no use.
                    let words = words.filter(|it| !it.is_empty() && !matches!(stall, Stall::Declined(_)));
                    let words = words.map(|words| format!("The model says: {words}"));
                    return self.work.give_up(stall, words.unwrap_or_default());
                }
            }
        }
    }

    /// Also gives the model's words, for the person to read should the task stop here.
    fn take_turn(&mut self, is_last: bool) -> Result<(Turn, Option<String>), Halt> {
        let reply = self.work.ask(Prompt::new(&self.conversation))?;
        let has_run = self.work.last_step().is_some();
        Ok(match reply::read(&reply, Dialect::Tools) {
            Reading::Calls { .. } if is_last => (Turn::Stalls(Stall::TurnCap), None),
            // A failed or rejected call is only a result. They stall by repeating themselves, or for a final reason.
            Reading::Calls { calls, prose } => {
                self.doubted = None;
                (make_calls(self.work, &mut self.conversation, &mut self.rejected, calls, &prose)?, None)
            }
            // After `DONE:`. With nothing run, its words can only be made up.
            Reading::Claim(words) if has_run || !self.is_question() => {
                self.conversation.model_said(&reply.content, Vec::new());
                (self.take_claim(words.clone())?, has_run.then_some(words))
            }
            Reading::Claim(words) | Reading::Prose(words) => {
                self.conversation.model_said(&reply.content, Vec::new());
                (self.take_prose(words.clone(), is_last)?, Some(words))
            }
            Reading::Block { .. } => (Turn::Stalls(Stall::NoAction), None),
            // It announces work and makes no call, or was cut off.
            Reading::Unusable(stall) => {
                let words = (stall == Stall::TrailedOff).then(|| reply::own_words(&reply));
                self.conversation.model_said(words.as_deref().unwrap_or("(cut off)"), Vec::new());
                (Turn::Stalls(stall), words)
            }
        })
    }

    /// Words without `DONE:` are a claim too, unless they only explain, ask the person something or give up.
    fn take_prose(&mut self, words: String, is_last: bool) -> Result<Turn, Halt> {
        let Work { task, settings, situation, spent, .. } = *self.work;
        let has_acted = self.work.last_step().is_some() || self.rejected.is_some();
        let has_changed = self.work.steps().iter().any(|step| !step.only_looked());
        let is_about_input = task.input.is_some() && !situation.goal.wants_change();
        let wants_only_words = !settings.verified && (self.is_question() || is_about_input);
        // A question about the sandbox earns one nudge to look before the answer is taken as it is.
        let needs_no_look = situation.goal.asks_how() || task.input.is_some() || !task.earlier.is_empty();
        let has_had_its_nudge = spent.nudges >= settings.max_nudges.min(1);

        let stall = if !has_acted && wants_only_words && (needs_no_look || has_had_its_nudge) {
            return Ok(Turn::Ends(Outcome::Advised(words)));
        } else if reply::asks(&words) && !has_changed && !(has_acted && wants_only_words) {
            Stall::Asked
        } else if has_acted && self.rejected.is_none() && (is_last || reply::gives_up(&words)) {
            Stall::GaveUp
        } else {
            return self.take_claim(words);
        };
        Ok(Turn::Ends(self.work.give_up(stall, words)?))
    }

    /// The model says that it has finished. Its last call has to have run, and a failure has to be the answer.
    fn take_claim(&mut self, claim: String) -> Result<Turn, Halt> {
        if let Some(stall) = self.rejected.clone() {
            return Ok(Turn::Stalls(stall));
        }
        let Some(last) = self.work.last_step() else { return Ok(Turn::Stalls(Stall::NoAction)) };
        match &last.failure {
            None => {}
            // Bad news answers a question. From 126 on, the program itself has not had its say.
            Some(Failure::Exited(..126)) if self.is_question() => {}
            // In `make && grep …`, only the model can tell from the output which of them exited 1.
            Some(Failure::Exited(1))
                if self.doubted.is_some() && last.action.script().is_some_and(shell::ends_by_asking) => {}
            Some(failure) => return Ok(Turn::Stalls(Stall::Failed(failure.clone()))),
        }
        // Calls that are held back have to pass the check before they run.
        if let Some(Err(stall)) = self.work.check_pending()? {
            return Ok(Turn::Stalls(stall));
        }
        let was_only_rehearsed = !self.work.pending.is_empty();
        let turn = self.work.conclude(Some(claim.clone()), Opinion::Unconfirmed)?;
        // The real run came out otherwise, as a commit's id does, so the model answers again if it has a turn.
        if was_only_rehearsed
            && matches!(&turn, Turn::Ends(Outcome::Done { summary, .. }) if *summary != claim)
        {
            self.conversation.forget_the_last_reply();
            if self.work.can_act() {
                self.work.spent.turns += 1;
                return Ok(Turn::GoesOn);
            }
        }
        Ok(turn)
    }

    /// The request asks for an answer or an explanation, and orders no change.
    fn is_question(&self) -> bool {
        let goal = &self.work.situation.goal;
        let asks =
            self.work.settings.grant == Grant::ReadOnly || goal.is_inquiry() || goal.has_question_mark();
        goal.asks_how() || (asks && !goal.wants_change())
    }

    fn tell(&mut self, stall: &Stall) {
        self.conversation.say(&prompt::nudge(stall, &self.work.task.text, Dialect::Tools, None));
    }
}

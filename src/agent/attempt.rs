//! The loop for a small model: propose, rehearse, correct, compare, and run once.
//!
//! The harness, and not the model, finds an attempt `Settled` (all that the request asks for is there), `Open`
//! (nothing is wrong so far) or `Flawed`. A flaw is a failure, harm, or a shortfall such as a missing file.
//! Harm never runs. An attempt that only falls short is the fallback, which runs if nothing better comes.

use std::rc::Rc;

use super::action::Action;
use super::conclude::{Opinion, Outcome, Turn};
use super::halt::Halt;
use super::judge::{self, Finding};
use super::opinions;
use super::prompt::{self, wording};
use super::reply::{self, Reading};
use super::second_look;
use super::settings::{Dialect, Grant};
use super::stall::{Flaw, Stall};
use super::step::{Reach, Step};
use super::strategy::{Prompts, mended};
use super::work::{Steps, Work};
use super::world::ReplyLength;

pub fn attempt(work: &mut Work) -> Result<Outcome, Halt> {
    let prompts = Prompts::find(work)?;
    let mut tries = Tries { work, prompts, rejected: None, fallback: None, last_seen: None };
    loop {
        let is_last = !tries.work.can_act();
        if is_last {
            tries.prompts.conversation.say(wording::WIND_DOWN);
        }
        let turn = match tries.prompts.ask(tries.work, ReplyLength::Usual)? {
            Reading::Block { .. } | Reading::Calls { .. } if is_last => Turn::Stalls(Stall::TurnCap),
            Reading::Block { command, more, .. } => {
                let action = tries.prompts.action(&command, tries.work.last_step(), tries.work.situation);
                tries.propose(&[action], more)?
            }
            Reading::Calls { calls, .. } => {
                tries.propose(&Vec::from_iter(calls.iter().map(Action::from_call)), false)?
            }
            // With nothing against its work, the model itself says that some is left.
            Reading::Prose(words) if tries.unfinished().is_none() && (is_last || reply::gives_up(&words)) => {
                return tries.work.give_up(Stall::GaveUp, words);
            }
            Reading::Claim(claim) | Reading::Prose(claim) => tries.take_claim(Some(claim))?,
            Reading::Unusable(_) if !tries.prompts.strategy.takes_corrections() && tries.work.can_act() => {
                tries.start_afresh();
                Turn::GoesOn
            }
            Reading::Unusable(stall @ (Stall::CutOff | Stall::TooLong)) => Turn::Stalls(stall),
            Reading::Unusable(stall) => Turn::Stalls(tries.unfinished().unwrap_or(stall)),
        };
        match turn {
            Turn::Ends(outcome) => return Ok(outcome),
            Turn::GoesOn if !is_last => {}
            Turn::GoesOn => return tries.stop(Stall::TurnCap),
            Turn::Stalls(stall) if tries.nudge(&stall) => {}
            Turn::Stalls(stall) => return tries.stop(stall),
        }
    }
}

struct Tries<'a, 'w> {
    work: &'a mut Work<'w>,
    prompts: Prompts,
    /// What was wrong with the last block in this conversation that did more than look.
    rejected: Option<Stall>,
    /// The latest attempt that only fell short of the task's words.
    fallback: Option<(Steps, Flaw)>,
    /// The last block in this conversation, flawed or not.
    last_seen: Option<Rc<Step>>,
}

impl Tries<'_, '_> {
    /// With `more`, the reply held further blocks, so this one is not meant to be the last.
    fn propose(&mut self, actions: &[Action], more: bool) -> Result<Turn, Halt> {
        let repeated =
            self.last_seen.clone().filter(|last| matches!(actions, [only] if last.action.same_as(only)));
        if repeated.as_ref().is_some_and(|last| !last.only_looked()) {
            self.prompts.conversation.say(wording::ALREADY_RAN);
            return Ok(Turn::Stalls(Stall::Repeated));
        } else if let Some(cap) = actions.iter().find_map(|action| self.work.spend_on(action)) {
            return Ok(Turn::Stalls(cap));
        }
        self.work.spent.turns += 1;
        let mut steps = Steps::new();
        for action in actions {
            let beneath = [&self.work.pending[..], &steps].concat();
            steps.push(mended(self.work, action, &beneath)?);
            if steps.iter().any(|step| step.failure.is_some() || step.reach != Reach::Inside) {
                break;
            }
        }
        if let Some(last) = repeated.filter(|last| steps.iter().all(|step| step.text == last.text)) {
            self.prompts.conversation.say(&last.text);
            return Ok(Turn::Stalls(Stall::Repeated));
        }
        let mut finding = self.assess(&steps)?;
        let Some(last) = steps.last().cloned() else { return Ok(Turn::Stalls(Stall::NoAction)) };
        if last.reach == Reach::Inside {
            self.prompts.conversation.say(&last.text);
        }
        if let Finding::Flawed(stall) = finding {
            return self.correct(steps, stall);
        }
        let is_look = steps.iter().all(|step| step.only_looked());
        self.work.pending.extend(steps);
        if last.reach != Reach::Inside {
            finding = self.run_outside()?;
        }
        match finding {
            Finding::Flawed(stall) => self.correct(Steps::new(), stall),
            _ if self.work.is_one_shot() && more => Ok(Turn::Stalls(Stall::TurnCap)),
            _ if self.work.is_one_shot() => self.take_claim(None),
            Finding::Settled
                if !more || self.work.check_command().is_some() && !self.work.pending.is_empty() =>
            {
                let opinion = opinions::seek(self.work, &mut self.prompts)?;
                self.conclude(None, opinion)
            }
            Finding::Settled | Finding::Open => {
                // A look mends nothing, so what was wrong before it still is.
                if !is_look {
                    (self.rejected, self.fallback) = (None, None);
                }
                self.last_seen = self.work.last_step().cloned();
                let next =
                    if more { wording::ONLY_THE_FIRST } else { wording::how_to_go_on(Dialect::Script, true) };
                self.prompts.conversation.say(next);
                Ok(Turn::GoesOn)
            }
        }
    }

    /// What `steps` come to on top of the attempt in hand. The question about a loss comes last, since
    /// it costs a model call. For a fallback, `commit` puts it.
    fn assess(&mut self, steps: &[Rc<Step>]) -> Result<Finding, Halt> {
        let attempt = [&self.work.pending[..], steps].concat();
        let mut finding = self.prompts.finding(self.work, &attempt);
        let Some(last) = steps.last() else { return Ok(finding) };
        let is_harmful = matches!(&finding, Finding::Flawed(Stall::Flawed(flaw)) if flaw.is_harm());
        if last.reach == Reach::Inside
            && last.failure.is_none()
            && !is_harmful
            && (last.wrote || finding != Finding::Open)
        {
            finding = match (self.work.check_in_view(&attempt)?, finding) {
                (Some(Ok(())), _) => Finding::Settled,
                (Some(Err(stall)), Finding::Settled) => Finding::Flawed(stall),
                (_, finding) => finding,
            };
        }
        let is_answer = finding == Finding::Settled && self.work.situation.goal.is_inquiry();
        if matches!(finding, Finding::Flawed(_)) {
            return Ok(finding);
        } else if is_answer && let Some(flaw) = second_look::flaw(self.work.world, last, self.work.situation)?
        {
            return Ok(Finding::Flawed(Stall::Flawed(flaw)));
        }
        Ok(self.work.harm(&attempt, false)?.map_or(finding, |flaw| Finding::Flawed(Stall::Flawed(flaw))))
    }

    /// Only a real run can tell what comes of an attempt that needs the outside.
    fn run_outside(&mut self) -> Result<Finding, Halt> {
        self.fallback = None;
        if let Some(stall) = self.work.commit()? {
            return Ok(Finding::Flawed(stall));
        }
        self.work.real.last().iter().for_each(|step| self.prompts.conversation.say(&step.text));
        let finding = self.prompts.finding(self.work, &[]);
        // Should this fail too, the model gets a fresh start.
        self.rejected.take_if(|_| !matches!(finding, Finding::Flawed(_)));
        Ok(finding)
    }

    /// Sets the flawed `steps` aside. The model gets one correction with the error in view, and then a
    /// fresh start, because a small model repeats the mistakes that it can see.
    fn correct(&mut self, steps: Steps, stall: Stall) -> Result<Turn, Halt> {
        self.last_seen =
            steps.last().or(self.work.last_step()).or(self.work.last_rehearsed.as_ref()).cloned();
        let absent = self.last_seen.as_ref().and_then(|last| judge::absent_file(last, self.work.situation));
        let stall = absent.unwrap_or(stall);
        let has_written = steps.iter().any(|step| step.wrote);
        if let Stall::Flawed(flaw) = &stall {
            self.work.notice(format!("not done yet: {flaw}"));
            if has_written && !flaw.is_harm() {
                self.fallback = Some(([&self.work.pending[..], &steps].concat(), flaw.clone()));
            }
        }
        let was_correction = self.rejected.is_some() && !matches!(stall, Stall::Declined(_));
        let has_a_known_fix = self.prompts.strategy.advice(&stall, self.last_seen.as_deref()).is_some();
        self.prompts.had_a_bad_query |= self.prompts.strategy.later_prompts_show_more() && !has_a_known_fix;
        self.rejected = Some(stall.clone());
        let takes_corrections = self.prompts.strategy.takes_corrections();
        match stall {
            _ if stall.is_final() || !self.work.can_act() => return self.stop(stall).map(Turn::Ends),
            Stall::CheckFailed { .. } if takes_corrections => return Ok(Turn::Stalls(stall)),
            _ if takes_corrections && was_correction => self.start_afresh(),
            _ => self.tell(&stall),
        }
        Ok(Turn::GoesOn)
    }

    /// The model says that it has finished; or, with no `claim`, it has had its only turn.
    fn take_claim(&mut self, claim: Option<String>) -> Result<Turn, Halt> {
        let (settings, situation, steps) = (self.work.settings, self.work.situation, self.work.steps());
        // A question about `--input` may need no command.
        let may_advise =
            self.work.task.input.is_some() && settings.grant == Grant::ReadOnly && !settings.verified;
        match (self.unfinished(), claim.clone().filter(|claim| !claim.is_empty())) {
            (Some(Stall::NoAction), Some(advice)) if may_advise => {
                return Ok(Turn::Ends(Outcome::Advised(advice)));
            }
            (Some(stall), _) => return Ok(Turn::Stalls(stall)),
            (None, _) => {}
        }
        // A check says what is wanted better than the request's words can.
        let lack = match self.work.check_command() {
            Some(_) => self.work.check_pending()?.and_then(Result::err),
            None => judge::shortfall(&steps, &self.work.net_record(&self.work.pending), situation)
                .map(Stall::Flawed),
        };
        if let Some(stall) = lack {
            return Ok(Turn::Stalls(stall));
        }
        // A small model makes figures up. Without its claim, the last output is the answer.
        let is_doubted = situation.goal.is_inquiry();
        let claim = claim.filter(|claim| {
            !(claim.is_empty() || (is_doubted && judge::is_unfounded(claim, &steps, situation)))
        });
        let has_answered = steps.last().is_some_and(|last| last.has_printed() && !last.action.only_shows());
        if claim.is_none() && is_doubted && !has_answered && !self.work.is_one_shot() {
            return Ok(Turn::Stalls(Stall::Flawed(Flaw::NoAnswer("no command has worked it out"))));
        }
        let opinion = if claim.is_none() {
            opinions::seek(self.work, &mut self.prompts)?
        } else {
            Opinion::Unconfirmed
        };
        self.conclude(claim, opinion)
    }

    fn conclude(&mut self, claim: Option<String>, opinion: Opinion) -> Result<Turn, Halt> {
        let stall = match self.work.conclude(claim, opinion)? {
            Turn::Stalls(stall) => stall,
            turn => return Ok(turn),
        };
        // What was rehearsed before this is out of date.
        (self.rejected, self.fallback) = (None, None);
        if let Some(last) = self.work.real.last().filter(|_| matches!(stall, Stall::Failed(_))) {
            self.prompts.conversation.say(&last.text);
        } else if let Stall::CheckFailed { .. } = stall {
            return Ok(Turn::Stalls(stall));
        }
        self.correct(Steps::new(), stall)
    }

    /// Whether the model goes on after `stall`.
    fn nudge(&mut self, stall: &Stall) -> bool {
        let goes_on = self.work.nudge(stall);
        if goes_on && *stall == Stall::Repeated && self.rejected.is_some() {
            self.start_afresh();
        } else if goes_on {
            self.tell(stall);
        }
        goes_on
    }

    fn tell(&mut self, stall: &Stall) {
        if self.prompts.strategy.takes_corrections() || matches!(stall, Stall::Declined(_)) {
            let last = self.last_seen.as_ref().or(self.work.last_step());
            let hint = prompt::hint(stall, last.map(|last| &**last), self.work.situation);
            return self.prompts.tell(stall, &self.work.task.text, hint);
        }
        // There is nothing to learn from a shell's view of a query or a patch.
        let advice = self.prompts.strategy.advice(stall, self.last_seen.as_deref());
        if advice.is_some_and(|advice| self.prompts.reopen_with(advice)) {
            (self.last_seen, self.rejected) = (None, None);
        } else {
            self.start_afresh();
        }
    }

    fn start_afresh(&mut self) {
        self.prompts.start_afresh(&self.work.steps());
        self.last_seen = self.work.last_step().cloned();
        self.rejected = None;
    }

    /// What stands against the task's being finished, whatever the model says.
    fn unfinished(&self) -> Option<Stall> {
        match (&self.rejected, self.work.last_step()) {
            (Some(stall), _) => Some(stall.clone()),
            (None, Some(last)) => last.failure.clone().map(Stall::Failed),
            (None, None) => Some(Stall::NoAction),
        }
    }

    /// Gives up with the last flaw as the reason, and with the fallback in hand.
    fn stop(&mut self, mut stall: Stall) -> Result<Outcome, Halt> {
        if matches!(stall, Stall::TurnCap | Stall::Repeated) {
            stall = self.unfinished().filter(|flaw| *flaw != Stall::NoAction).unwrap_or(stall);
        }
        if let Some((attempt, flaw)) =
            self.fallback.take().filter(|_| !stall.is_final() || stall == Stall::TurnCap)
        {
            (self.work.pending, stall) = (attempt, Stall::Flawed(flaw));
        }
        self.work.give_up(stall, String::new())
    }
}

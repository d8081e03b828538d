//! A turn of the script dialect: one block, judged by the evidence.

use super::{Native, Progress};
use crate::agent::evidence::{self, Finding};
use crate::agent::session::Halt;
use crate::agent::stall::Stall;
use crate::agent::{agreement, prompts, summary};

impl Native<'_, '_> {
    /// With `more`, the reply held further blocks, so this one is not meant to be the last.
    pub(super) fn run_block(&mut self, block: &str, more: bool) -> Result<Progress, Halt> {
        let action = self.situation.block(block);
        let first = self.bench.steps.len();
        let is_correction = self.flawed_steps() > 0;
        if is_correction && self.bench.steps.last().is_some_and(|last| action.starts_over(&last.action)) {
            self.bench.take_back(self.session, first - 1, "so that nothing is done twice")?;
        }
        let (result, progress) = self.attempt(&action)?;
        self.conversation.model_said(&prompts::fenced(&action.describe()), Vec::new());
        self.conversation.say(&result);
        self.session.tally.turns += u32::from(self.bench.steps.len() > first);
        if !matches!(progress, Progress::Continues) {
            return Ok(progress);
        }
        match evidence::weigh(self.session, self.bench, &self.situation)? {
            Finding::Settled if !more => {
                let agreed = agreement::seek(self.session, self.bench, &self.situation, &mut self.openings)?;
                let summary = summary::of(self.bench);
                Ok(if agreed {
                    Progress::SeemsDone(summary)
                } else {
                    Progress::Stopped(Stall::Unconfirmed(summary))
                })
            }
            Finding::Settled | Finding::Open => {
                self.conversation.say(prompts::how_to_go_on(self.dialect, true));
                self.sound = Some((self.conversation.clone(), self.bench.steps.len()));
                Ok(Progress::Continues)
            }
            Finding::Flawed(stall) => self.recover(stall, is_correction),
        }
    }

    /// How many steps in a row have gone wrong in this conversation.
    pub(super) fn flawed_steps(&self) -> usize {
        self.bench.steps.len() - self.first_flawed_step()
    }

    fn first_flawed_step(&self) -> usize {
        self.sound.as_ref().map_or(0, |(_, steps)| *steps).max(self.first_step)
    }

    /// One correction with the error in view, then a fresh start: a small model that sees its
    /// mistake tends to repeat it.
    fn recover(&mut self, stall: Stall, was_correction: bool) -> Result<Progress, Halt> {
        let did_harm = matches!(&stall, Stall::Doubt(doubt) if doubt.is_harm());
        if matches!(stall, Stall::Doubt(_)) {
            self.session.notice(format!("not done yet: {}", stall.cause()));
        }
        let undone =
            did_harm && self.bench.take_back(self.session, self.first_flawed_step(), "to undo the harm")?;
        if !self.session.can_act() {
            return Ok(Progress::Stopped(stall));
        }
        if !(was_correction && self.start_afresh()?) {
            if undone {
                self.conversation.say(prompts::TAKEN_BACK);
            }
            self.tell(&stall);
        }
        Ok(Progress::Continues)
    }

    /// Takes back the flawed steps and forgets them. False if a trace of them would stay.
    pub(super) fn start_afresh(&mut self) -> Result<bool, Halt> {
        let first = self.first_flawed_step();
        if !self.bench.steps[first..].iter().all(|step| step.can_be_forgotten(&self.situation.directory))
            || !self.bench.take_back(self.session, first, "to try afresh")?
        {
            return Ok(false);
        }
        // Sound steps that only looked are not worth keeping, unlike those that did part of the work.
        if self.bench.standing().all(|step| step.action.only_looks()) {
            self.sound = None;
        }
        match &self.sound {
            Some((conversation, _)) => (self.conversation, self.sampling.warm) = (conversation.clone(), true),
            None => (self.conversation, self.sampling) = self.openings.next(),
        }
        self.cure.iter().for_each(|cure| self.conversation.remind(cure));
        self.first_step = self.bench.steps.len();
        Ok(true)
    }
}

//! The command that says whether a task is done: the person's `--check`, or else what was failing at its start.

use std::rc::Rc;

use super::halt::Halt;
use super::stall::Stall;
use super::step::Step;
use super::work::Work;

impl<'a> Work<'a> {
    pub fn check_command(&self) -> Option<&'a str> {
        self.settings.check.as_deref().or(self.situation.failing.as_ref().map(|failing| &*failing.command))
    }

    /// In a view that holds `after`. None if there is no check, or a view cannot tell.
    pub fn check_in_view(&mut self, after: &[Rc<Step>]) -> Result<Option<Result<(), Stall>>, Halt> {
        self.check(Some(after))
    }

    pub fn check_for_real(&mut self) -> Result<Option<Result<(), Stall>>, Halt> {
        self.check(None)
    }

    fn check(&mut self, after: Option<&[Rc<Step>]>) -> Result<Option<Result<(), Stall>>, Halt> {
        // A program that the attempt has run itself may not work a second time.
        let script = self.situation.failing.as_ref().and_then(|failing| failing.script.as_ref());
        let has_run_it =
            |step: &Rc<Step>| step.failure.is_none() && script.is_some_and(|it| step.action.runs_file(it));
        let Some(command) = self.check_command() else { return Ok(None) };
        if self.real.iter().chain(after.unwrap_or_default()).any(has_run_it) {
            return Ok(None);
        }
        Ok(self.world.check(command, after)?.map(|step| match step.exit_code {
            Some(0) => Ok(()),
            code => Err(Stall::CheckFailed { exit_code: code.unwrap_or(125), text: step.text }),
        }))
    }

    /// The check on the attempt in hand, if there is one.
    pub fn check_pending(&mut self) -> Result<Option<Result<(), Stall>>, Halt> {
        let attempt = self.pending.clone();
        if attempt.is_empty() { Ok(None) } else { self.check_in_view(&attempt) }
    }

    /// With no attempt in hand there is nothing to hold back, and the real check decides.
    pub fn is_proved_by_the_check(&mut self) -> Result<bool, Halt> {
        let can_tell = self.check_command().is_some() && !self.has_edited_the_tests();
        Ok(can_tell && (self.pending.is_empty() || self.check_pending()? == Some(Ok(()))))
    }

    /// Tests prove nothing by passing once they, or what runs them, have been changed.
    pub fn has_edited_the_tests(&self) -> bool {
        let failing = self.situation.failing.as_ref().filter(|_| self.settings.check.is_none());
        failing.is_some_and(|failing| {
            self.net_record(&self.pending).changes.iter().any(|it| failing.is_part(it))
        })
    }
}

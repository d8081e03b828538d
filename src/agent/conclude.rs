//! How a task ends, in either dialect.

use std::rc::Rc;

use super::act::commands;
use super::event::Basis;
use super::halt::Halt;
use super::judge;
use super::report::{self, TaskChanges};
use super::settings::Grant;
use super::stall::Stall;
use super::step::Step;
use super::work::Work;
use crate::protocol::text;

const SUMMARY_OUTPUT_BYTES: usize = 900;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done {
        summary: String,
        basis: Basis,
    },
    /// Words alone: nothing was run.
    Advised(String),
    /// `--dry-run` has found what it would do.
    Previewed(String),
    /// With what there is to show, such as the model's last words.
    Stopped(Stall, String),
}

/// How a turn left things.
pub enum Turn {
    GoesOn,
    Stalls(Stall),
    Ends(Outcome),
}

/// What further attempts make of the one in hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opinion {
    Agreed,
    Unconfirmed,
    Disagreed,
}

impl Outcome {
    pub fn stopped(stall: Stall) -> Self {
        Self::Stopped(stall, String::new())
    }
}

impl Work<'_> {
    /// Runs the attempt in hand, checks it and ends the task. `claim` is the model's own account.
    pub fn conclude(&mut self, claim: Option<String>, opinion: Opinion) -> Result<Turn, Halt> {
        let (settings, attempt) = (self.settings, self.pending.clone());
        if settings.verified && opinion != Opinion::Agreed && !self.passes_in_private()? {
            return Ok(Turn::Ends(Outcome::stopped(Stall::Unverified)));
        } else if settings.grant == Grant::DryRun {
            let summary = claim.unwrap_or_else(|| self.summary());
            return Ok(Turn::Ends(match opinion {
                Opinion::Disagreed => Outcome::Stopped(Stall::Disagreed, summary),
                _ => Outcome::Previewed(summary),
            }));
        }

        // A change that other attempts contradict runs only if a person approves its diff.
        let is_approved = opinion == Opinion::Disagreed && attempt.iter().any(|step| step.wrote);
        if is_approved {
            self.notice("the model's attempts gave different results; this is the first");
            match self.review()? {
                None => {}
                Some(stall @ Stall::Declined(Some(_))) => {
                    self.pending.clear();
                    return Ok(Turn::Stalls(stall));
                }
                Some(_) => {
                    let proposal = format!("Not run: {}", commands(&attempt));
                    return Ok(Turn::Ends(Outcome::Stopped(Stall::Disagreed, proposal)));
                }
            }
        }
        if let Some(stall) = self.commit(is_approved)? {
            return Ok(Turn::Stalls(stall));
        }
        let Some(last) = self.real.last().cloned() else { return Ok(Turn::Stalls(Stall::NoAction)) };
        let rehearsed = attempt.last();
        if let Some(failure) =
            last.failure.clone().filter(|_| rehearsed.is_some_and(|it| it.failure != last.failure))
        {
            return Ok(Turn::Stalls(Stall::Failed(failure)));
        }

        // Only the person's own check is run for real: nobody asked for the other to be.
        let check = self.check(settings.check.is_none().then_some(&[]))?;
        if let Some(Err(stall)) = check {
            return Ok(Turn::Stalls(stall));
        }
        let is_as_rehearsed =
            rehearsed.is_none_or(|it| judge::is_as_rehearsed(it, &last, self.world.record()));
        let summary = claim.filter(|_| is_as_rehearsed).unwrap_or_else(|| self.summary());
        let basis = match opinion {
            _ if check.is_some() && self.is_check_conclusive() => Basis::Checked,
            Opinion::Agreed if is_as_rehearsed => Basis::Agreed,
            Opinion::Disagreed if !is_approved => {
                return Ok(Turn::Ends(Outcome::Stopped(Stall::Disagreed, summary)));
            }
            _ if settings.verified => return Ok(Turn::Ends(Outcome::stopped(Stall::Unverified))),
            _ => Basis::Unverified,
        };
        Ok(Turn::Ends(Outcome::Done { summary, basis }))
    }

    /// Ends a task that is not done. Work that only fell short is still run, as far as it does no harm.
    pub fn give_up(&mut self, stall: Stall, words: String) -> Result<Outcome, Halt> {
        let is_wanted =
            self.settings.grant != Grant::DryRun && !self.settings.verified && self.check_command().is_none();
        let refusal =
            if is_wanted && self.pending.iter().any(|step| step.wrote) { self.commit(false)? } else { None };
        Ok(Outcome::Stopped(refusal.filter(Stall::is_final).unwrap_or(stall), words))
    }

    /// The check, in a view that holds `after`, or else for real. None if there is none, or it cannot tell.
    pub fn check(&mut self, after: Option<&[Rc<Step>]>) -> Result<Option<Result<(), Stall>>, Halt> {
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
        if attempt.is_empty() { Ok(None) } else { self.check(Some(&attempt)) }
    }

    /// With no attempt in hand there is nothing to hold back, and the real check decides.
    fn passes_in_private(&mut self) -> Result<bool, Halt> {
        let can_tell = self.check_command().is_some() && self.is_check_conclusive();
        Ok(can_tell && (self.pending.is_empty() || self.check_pending()? == Some(Ok(()))))
    }

    /// Tests prove nothing by passing once they, or what runs them, have been changed.
    fn is_check_conclusive(&self) -> bool {
        let failing = self.situation.failing.as_ref().filter(|_| self.settings.check.is_none());
        failing.is_none_or(|failing| {
            !self.net_record(&self.pending).changes.iter().any(|it| failing.is_part(it))
        })
    }

    /// The record as it would be after `attempt`.
    pub fn net_record(&self, attempt: &[Rc<Step>]) -> TaskChanges {
        self.world.record().and_then(attempt.last().map_or(&[], |last| last.changes()))
    }

    /// What happened, from the record instead of from the model.
    fn summary(&self) -> String {
        let Some(last) = self.last_step() else { return String::new() };
        let printed = text::cut_middle(text::clean_output(last.printed()).trim(), SUMMARY_OUTPUT_BYTES);
        let ports = last.ports.iter().map(|port| format!("It is listening on port {port}."));
        let parts = [report::in_words(&self.net_record(&self.pending)), printed].into_iter();
        match &Vec::from_iter(parts.chain(last.jobs.clone()).chain(ports).filter(|part| !part.is_empty()))[..]
        {
            [] => format!(
                "It exited {}, printed nothing and changed no file.",
                last.exit_code.unwrap_or_default()
            ),
            parts => parts.join("\n"),
        }
    }
}

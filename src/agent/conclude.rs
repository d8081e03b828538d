//! How a task ends, in either dialect.
//!
//! A loop ends a task through `conclude` when the work seems finished, and through `give_up` when it has
//! stalled and `nudge` allows no further turn. `enter_outcome` turns the result into what the person sees.
//!
//! `Work::real` holds the steps that have run for real, and `Work::pending` the attempt in hand, which is only
//! rehearsed. A capable model's calls run at once, unless `--review`, `--dry-run` or `--verified` holds them
//! back. A small model's blocks wait there until its attempt is finished, unless they need the outside.
//!
//! `commit` runs the attempt in hand, once. If it is an accident, or a loss that nobody wants, or the guard or
//! a reviewer says no, it gives the `Stall` instead. A question that nobody is there to answer gets a no.
//! Real work stays when a task stops short, except where its harm showed only afterwards: that is undone.
//!
//! The *check* is the person's `--check`, or else the tests or script that were failing when the task began.

use super::act::commands;
use super::event::{Basis, Ending, Event, Status};
use super::halt::Halt;
use super::judge;
use super::report;
use super::settings::Grant;
use super::stall::Stall;
use super::step::Failure;
use super::work::Work;
use crate::interrupt::Interrupted;
use crate::protocol::text;

const SUMMARY_OUTPUT_BYTES: usize = 900;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done {
        summary: String,
        basis: Basis,
    },
    /// Words alone, such as an explanation.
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

/// A `Halt` comes from outside the loop, at any point: the deadline, a cancellation, or a failing server.
pub fn enter_outcome(outcome: Result<Outcome, Halt>, grant: Grant, ending: &mut Ending) {
    let mut stopped = |stall: Stall, words: &str| {
        ending.next_step = Some(stall.next_step(grant).to_owned());
        (Status::Incomplete, format!("{}\n{words}", stall.headline()).trim_end().to_owned())
    };
    (ending.status, ending.summary) = match outcome {
        Ok(Outcome::Done { summary, basis }) => {
            ending.basis = Some(basis);
            (Status::Done, summary)
        }
        Ok(Outcome::Advised(advice)) => (Status::Advised, advice),
        Ok(Outcome::Previewed(summary)) => {
            (Status::Advised, format!("[dry run — nothing was changed]\n{summary}"))
        }
        Ok(Outcome::Stopped(stall, words)) => stopped(stall, &words),
        Err(Halt::Interrupted(Interrupted::Deadline)) => stopped(Stall::Deadline, ""),
        Err(Halt::Interrupted(Interrupted::Cancelled)) => {
            (Status::Cancelled, "[stopped — cancelled]".to_owned())
        }
        Err(halt) => (Status::Error, halt.to_string()),
    };
}

impl Stall {
    /// No further turn of the model could help. After a conflict it has not seen the other person's
    /// change, so any correction would overwrite that too.
    pub fn is_final(&self) -> bool {
        use Stall::{Absent, CannotRehearse, Declined, Failed, RolledBack, ShellCap, TurnCap};
        let is_over =
            matches!(self, Absent(_) | CannotRehearse(_) | RolledBack { .. } | ShellCap(_) | TurnCap);
        is_over || matches!(self, Declined(None) | Failed(Failure::Conflict(_)))
    }
}

impl Work<'_> {
    /// Whether the model gets another turn after `stall`: `--max-nudges` times a task, if that could help.
    /// To correct a small model's flawed block costs only a turn.
    pub fn nudge(&mut self, stall: &Stall) -> bool {
        let may = !stall.is_final() && self.can_act() && self.spent.nudges < self.settings.max_nudges;
        if may {
            self.spent.nudges += 1;
            self.world.emit(Event::Nudge { reason: stall.reason(), text: stall.to_string() });
        }
        may
    }

    /// Runs the attempt in hand, checks it and ends the task. `claim` is the model's own account.
    pub fn conclude(&mut self, claim: Option<String>, opinion: Opinion) -> Result<Turn, Halt> {
        let (settings, attempt) = (self.settings, self.pending.clone());
        if settings.verified && opinion != Opinion::Agreed && !self.is_proved_by_the_check()? {
            return Ok(Turn::Ends(Outcome::stopped(Stall::NotVerified)));
        } else if settings.grant == Grant::DryRun {
            let summary = claim.unwrap_or_else(|| self.summary());
            return Ok(Turn::Ends(match opinion {
                Opinion::Disagreed => Outcome::Stopped(Stall::Disagreed, summary),
                _ => Outcome::Previewed(summary),
            }));
        }

        // A change that other attempts contradict runs only if a person approves its diff.
        let needs_approval = opinion == Opinion::Disagreed && attempt.iter().any(|step| step.wrote);
        if needs_approval {
            self.notice("the model's attempts gave different results; this is the first");
            match self.review()? {
                None => {}
                // With a reason, which the model is told.
                Some(stall @ Stall::Declined(Some(_))) => {
                    self.pending.clear();
                    return Ok(Turn::Stalls(stall));
                }
                // A plain no, or nobody is there.
                Some(_) => {
                    let proposal = format!("Not run: {}", commands(&attempt));
                    return Ok(Turn::Ends(Outcome::Stopped(Stall::Disagreed, proposal)));
                }
            }
        }
        if let Some(stall) = if needs_approval { self.commit_approved()? } else { self.commit()? } {
            return Ok(Turn::Stalls(stall));
        }
        let Some(last) = self.real.last().cloned() else { return Ok(Turn::Stalls(Stall::NoAction)) };
        let rehearsed = attempt.last();
        if let Some(failure) =
            last.failure.clone().filter(|_| rehearsed.is_some_and(|it| it.failure != last.failure))
        {
            return Ok(Turn::Stalls(Stall::Failed(failure)));
        }

        // Nobody asked for the failing tests to be run for real, so they run in a view.
        let check = if settings.check.is_some() { self.check_for_real()? } else { self.check_in_view(&[])? };
        if let Some(Err(stall)) = check {
            return Ok(Turn::Stalls(stall));
        }
        let is_as_rehearsed =
            rehearsed.is_none_or(|it| judge::is_as_rehearsed(it, &last, self.world.record()));
        let summary = claim.filter(|_| is_as_rehearsed).unwrap_or_else(|| self.summary());
        let basis = match opinion {
            _ if check.is_some() && !self.has_edited_the_tests() => Basis::Checked,
            Opinion::Agreed if is_as_rehearsed => Basis::Agreed,
            Opinion::Disagreed if !needs_approval => {
                return Ok(Turn::Ends(Outcome::Stopped(Stall::Disagreed, summary)));
            }
            _ if settings.verified => return Ok(Turn::Ends(Outcome::stopped(Stall::NotVerified))),
            _ => Basis::Unverified,
        };
        Ok(Turn::Ends(Outcome::Done { summary, basis }))
    }

    /// Ends a task that is not done. The attempt in hand is still run if it does no harm, since the words of the
    /// request may have been misread. Where there is a check, or `--verified`, only work that passes may run.
    pub fn give_up(&mut self, stall: Stall, words: String) -> Result<Outcome, Halt> {
        let may_run_unconfirmed =
            self.settings.grant != Grant::DryRun && !self.settings.verified && self.check_command().is_none();
        let has_work = self.pending.iter().any(|step| step.wrote);
        let refusal = if may_run_unconfirmed && has_work { self.commit()? } else { None };
        // Whether it ran shows in the ending's list of changes.
        Ok(Outcome::Stopped(refusal.filter(Stall::is_final).unwrap_or(stall), words))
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

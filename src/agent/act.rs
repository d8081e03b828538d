//! The one way to act: rehearse, look for harm, and only then run.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use super::action::Action;
use super::event::Event;
use super::halt::Halt;
use super::judge::{self, Loss};
use super::report::for_people;
use super::settings::{Destructive, Dialect, Grant};
use super::stall::{Flaw, Stall};
use super::step::{Reach, Step};
use super::work::Work;
use crate::protocol::workspace::Change;

/// An attempt that takes longer needs the outside. Every private second is spent again for real.
const REHEARSAL_TIME: Duration = Duration::from_secs(10);
/// For a call that runs straight afterwards. What it does later is judged from its record.
const GLANCE_TIME: Duration = Duration::from_millis(250);

impl Work<'_> {
    /// Whether an action runs at once, and does not wait in the view for the end of its attempt.
    pub fn runs_at_once(&self) -> bool {
        self.policy.dialect == Dialect::Tools
            && self.settings.grant == Grant::Allow
            && !self.settings.verified
    }

    pub fn rehearse(&mut self, action: &Action, after: &[Rc<Step>]) -> Result<Rc<Step>, Halt> {
        let time = match self.settings.grant {
            // No real run follows.
            _ if action.drives_a_job() => GLANCE_TIME,
            Grant::ReadOnly => self.settings.command_timeout,
            _ if self.runs_at_once() => GLANCE_TIME,
            _ => REHEARSAL_TIME,
        };
        Ok(Rc::new(self.world.rehearse(action, after, time)?))
    }

    /// With the changes that `step` adds to those `beneath` it.
    pub fn show_rehearsal(&mut self, step: &Rc<Step>, beneath: &[Rc<Step>]) {
        self.last_rehearsed = Some(step.clone());
        if step.reach != Reach::Unknown {
            let (name, arguments) = step.action.name_and_arguments();
            let outside = (step.reach != Reach::Inside).then(|| step.reach.in_words());
            let changes = if step.wrote { for_people(&own_changes(step, beneath)) } else { Vec::new() };
            let ok = step.failure.is_none() && outside.is_none();
            let (name, text) = (name.to_owned(), step.text.clone());
            self.world.emit(Event::Rehearsal { name, arguments, ok, text, changes, outside });
        }
    }

    /// Why `attempt` must not stand: an accident, or a loss that neither the model nor the person wants.
    pub fn harm(&mut self, attempt: &[Rc<Step>], has_run: bool) -> Result<Option<Flaw>, Halt> {
        if let Some(accident) = judge::accident(attempt) {
            return Ok(Some(accident));
        }
        let losses = self.open_losses(attempt, has_run);
        let Some(last) = attempt.last().filter(|_| !losses.is_empty()) else { return Ok(None) };
        // The guard and a review put it to the person anyway, and one question is enough.
        if self.settings.grant == Grant::Review || attempt.iter().any(|step| step.danger.is_some()) {
            self.wanted_losses.extend(losses.into_iter().filter(|_| has_run));
            return Ok(None);
        }
        let unasked = Flaw::Unasked(judge::losses_in_words(&losses));
        if self.unwanted_losses.contains(&losses) {
            return Ok(Some(unasked));
        }
        let may_ask = self.settings.grant == Grant::Allow && self.settings.destructive != Destructive::Deny;
        let reason =
            format!("{unasked}{}", if has_run { "; it has run, and a no undoes the task" } else { "" });
        if self.wants(&losses, last)?
            || (may_ask && self.world.confirm(commands(attempt), &reason, None)?.is_ok())
        {
            self.wanted_losses.extend(losses);
            return Ok(None);
        }
        self.unwanted_losses.push(losses);
        self.was_refused = true;
        Ok(Some(unasked))
    }

    /// The losses of `attempt` that nobody has said yes to.
    pub fn open_losses(&self, attempt: &[Rc<Step>], has_run: bool) -> Vec<Loss> {
        let made_by_the_task = |loss: &Loss| self.world.record().has_created(&loss.path, has_run);
        let is_wanted = |loss: &Loss| self.wanted_losses.iter().any(|wanted| wanted.covers(loss));
        let mut losses = judge::losses(attempt, self.situation);
        losses.retain(|loss| !made_by_the_task(loss) && !is_wanted(loss));
        losses
    }

    /// Shows the attempt in hand with its diff. A no is a stall.
    pub fn review(&mut self) -> Result<Option<Stall>, Halt> {
        if let Some(danger) = self.pending.iter().find_map(|step| step.danger) {
            self.notice(format!("this looks destructive: {danger}"));
        }
        let answer = self.world.confirm(commands(&self.pending), "review", Some(self.pending_diff()))?;
        self.was_refused |= answer.is_err();
        Ok(answer.err().map(Stall::Declined))
    }

    /// Runs the attempt in hand for real, once: to its end, or up to a step that fails and had not in
    /// its rehearsal. A stall says why it was not run, or does not stand.
    pub fn commit(&mut self) -> Result<Option<Stall>, Halt> {
        self.run_pending(false)
    }

    /// The same, after a person has said yes to its diff.
    pub fn commit_approved(&mut self) -> Result<Option<Stall>, Halt> {
        self.run_pending(true)
    }

    fn run_pending(&mut self, mut is_approved: bool) -> Result<Option<Stall>, Halt> {
        let (attempt, settings) = (self.pending.clone(), self.settings);
        let Some(last) = attempt.last() else { return Ok(None) };
        let is_unverifiable = settings.verified && settings.check.is_none();
        if last.reach != Reach::Inside && (settings.grant == Grant::DryRun || is_unverifiable) {
            return Ok(Some(Stall::CannotRehearse(last.reach.clone())));
        }
        // There is nothing to review in a look, and what nobody has approved does not run for real.
        let stays_private = settings.grant == Grant::ReadOnly
            || (settings.grant == Grant::Review && attempt.iter().all(|step| is_plain_look(step)));
        let mut refusal = if is_approved { None } else { self.harm(&attempt, false)?.map(Stall::Flawed) };
        if refusal.is_none() && settings.grant == Grant::Review && !stays_private && !is_approved {
            (refusal, is_approved) = (self.review()?, true);
        }
        self.pending.clear();
        if refusal.is_some() {
            return Ok(refusal);
        } else if is_approved || last.danger.is_some() {
            let losses = self.open_losses(&attempt, false);
            self.wanted_losses.extend(losses);
        }
        let mut written: &[Change] = &[];
        for rehearsed in attempt.iter().filter(|step| step.ran()) {
            if stays_private {
                self.world.accept(rehearsed)?;
                self.real.push(rehearsed.clone());
                continue;
            }
            // Model calls or a review have given others the time to write.
            let is_first_write = |change: &&Change| written.iter().all(|earlier| earlier.path != change.path);
            let expected = rehearsed.changes().iter().filter(is_first_write).filter(|_| !self.runs_at_once());
            let step = Rc::new(self.world.run(rehearsed, &Vec::from_iter(expected.cloned()), is_approved)?);
            written = rehearsed.changes();
            self.late_results.extend(rehearsed.result_index.map(|index| (index, step.text.clone())));
            if let Some(stall) = self.enter(&step)? {
                return Ok(Some(stall));
            } else if step.failure.is_some() && step.failure != rehearsed.failure {
                break;
            }
        }
        Ok(None)
    }

    /// Takes a real step into the task. What its rehearsal did not get to is judged now.
    fn enter(&mut self, step: &Rc<Step>) -> Result<Option<Stall>, Halt> {
        let had_written = self.real.iter().any(|step| step.wrote);
        self.was_refused |= step.failure.as_ref().is_some_and(|failure| failure.is_by_the_guard());
        self.real.push(step.clone());
        if let Some(conflict) = step.failure.clone().map(Stall::Failed).filter(Stall::is_final) {
            self.was_refused = true;
            return Ok(Some(conflict));
        } else if step.reach == Reach::Inside || !step.wrote {
            return Ok(None);
        }
        let Some(flaw) = self.harm(std::slice::from_ref(step), true)? else { return Ok(None) };
        let is_whole = self.world.undo(&[&self.task.text])?.is_some_and(|undone| undone.skipped.is_empty());
        if had_written || !is_whole || step.jobs.is_some() {
            return Ok(Some(Stall::RolledBack { flaw, is_whole }));
        }
        self.notice("the task's changes are undone");
        self.real.pop();
        Ok(Some(Stall::Flawed(flaw)))
    }
}

/// A rehearsed step has the changes of its whole view.
fn own_changes(step: &Step, beneath: &[Rc<Step>]) -> Vec<Change> {
    let earlier = beneath.last().map_or(&[][..], |last| last.changes());
    let earlier: HashMap<_, _> = earlier.iter().map(|change| (&change.path, change)).collect();
    step.changes().iter().filter(|change| earlier.get(&change.path) != Some(change)).cloned().collect()
}

fn is_plain_look(step: &Step) -> bool {
    // New timestamps are not listed as changes.
    let may_hide_some = step.action.runs("touch") || step.effects.partial;
    step.reach == Reach::Inside && step.changes().is_empty() && !step.wrote && !may_hide_some
}

pub fn commands(attempt: &[Rc<Step>]) -> String {
    Vec::from_iter(attempt.iter().filter(|step| step.ran()).map(|step| step.action.describe())).join("\n")
}

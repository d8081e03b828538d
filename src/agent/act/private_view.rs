//! The executor's private view, and the actions that it holds.

use std::time::{Duration, Instant};

use super::call::CallResult;
use super::link::Place;
use super::runner::Runner;
use crate::agent::halt::Halt;
use crate::agent::log::{Action, Reach, Step};
use crate::protocol::rehearsal::{EndRehearsal, Need, Outside};
use crate::protocol::workspace::{Change, State};
use crate::shell::guard;

/// An attempt that takes longer needs the outside. Every private second is spent again for real.
pub const REHEARSAL_TIME: Duration = Duration::from_secs(10);
/// For a rehearsal that only tells whether an action needs the outside.
const FORESIGHT_TIME: Duration = Duration::from_secs(2);

pub struct PrivateView {
    pub is_available: bool,
    /// None when the open view, if any, is of no use.
    view: Option<OpenView>,
}

/// What the executor's open view holds.
struct OpenView {
    actions: Vec<Action>,
    changes: Vec<Change>,
    /// These are of the last action.
    reach: Reach,
    stdout: String,
    took: Duration,
}

impl PrivateView {
    pub fn new(is_available: bool) -> Self {
        Self { is_available, view: None }
    }

    /// The view holds something other than its actions, or is about to.
    pub fn invalidate(&mut self) {
        self.view = None;
    }

    /// Makes the view hold `actions` and nothing else.
    pub fn hold(&mut self, runner: &mut Runner, actions: &[Action]) -> Result<(), Halt> {
        if actions.is_empty() || !self.holds(actions) {
            self.view = None;
            runner.link.query(&EndRehearsal::default())?;
            actions.iter().try_for_each(|action| self.add(runner, action, REHEARSAL_TIME).map(drop))?;
        }
        Ok(())
    }

    fn holds(&self, actions: &[Action]) -> bool {
        self.view.as_ref().is_some_and(|view| {
            view.actions.len() == actions.len() && view.actions.iter().zip(actions).all(|(a, b)| a.same_as(b))
        })
    }

    /// Adds an action to the view.
    pub fn add(&mut self, runner: &mut Runner, action: &Action, timeout: Duration) -> Result<Step, Halt> {
        let started = Instant::now();
        // A view shares the sandbox's process limit.
        let CallResult { mut step, stdout } =
            if action.script().is_some() && guard::is_fork_bomb(&action.describe()) {
                let reach = Reach::Outside(Outside { need: Need::Other, path: None });
                CallResult { step: Step { reach, ..Step::new(action, String::new()) }, stdout: String::new() }
            } else {
                runner.calling(Place::View, timeout, "", &mut (), |call| call.make(action))?
            };
        if !step.ran() {
            // It may have been refused for what it left in the view.
            self.view = None;
            return Ok(step);
        }
        let (mut actions, earlier) =
            self.view.take().map(|view| (view.actions, view.changes)).unwrap_or_default();
        step.wrote = step.files.as_ref().is_some_and(|files| files.changes != earlier);
        actions.push(action.clone());
        let changes = step.files.as_ref().map_or(earlier, |files| files.changes.clone());
        self.view =
            Some(OpenView { actions, changes, reach: step.reach.clone(), stdout, took: started.elapsed() });
        Ok(step)
    }

    /// Rehearses `action` against the files as they are now, since they may have changed under what was
    /// `expected` of it. Gives its reach and stdout, or the step that refuses it.
    pub fn foresee(
        &mut self,
        runner: &mut Runner,
        action: &Action,
        expected: &[Change],
        is_reviewed: bool,
    ) -> Result<Result<(Reach, String), Step>, Halt> {
        if !self.is_available {
            return Ok(Ok((Reach::Unknown, String::new())));
        }
        // Then the executor compares the files with that view's, which is stricter and takes no time.
        let was_slow = self.view.as_ref().is_some_and(|view| view.took >= FORESIGHT_TIME / 2);
        let foresee = (was_slow || is_reviewed) && self.holds(std::slice::from_ref(action));
        if !foresee {
            self.hold(runner, &[])?;
            let step =
                self.add(runner, action, if expected.is_empty() { FORESIGHT_TIME } else { REHEARSAL_TIME })?;
            let conflict = if is_reviewed { changed_meanwhile } else { overwritten_meanwhile };
            if !step.ran() {
                return Ok(Err(step));
            } else if let Some(path) = conflict(expected, step.changes()) {
                return Ok(Err(Step::in_conflict(action, path)));
            }
        }
        runner.link.query(&EndRehearsal { foresee })?;
        Ok(Ok(self.view.take().map_or((Reach::Unknown, String::new()), |view| (view.reach, view.stdout))))
    }
}

/// A file that is no longer as it was in the diff that a person has approved.
fn changed_meanwhile<'a>(expected: &[Change], now: &'a [Change]) -> Option<&'a str> {
    let differs =
        |now: &&Change| expected.iter().any(|then| then.path == now.path && then.before != now.before);
    now.iter().find(differs).map(|change| change.path.as_str())
}

/// A file that has new bytes since the rehearsal, which the action would replace without taking them in.
/// One that it deletes or empties was to lose its bytes anyway.
fn overwritten_meanwhile<'a>(expected: &[Change], now: &'a [Change]) -> Option<&'a str> {
    fn bytes(state: &Option<State>) -> Option<&str> {
        state.as_ref().filter(|state| state.size > 0)?.digest.as_deref()
    }
    let is_overwritten = |now: &&Change| {
        let (Some(theirs), Some(ours)) = (bytes(&now.before), bytes(&now.after)) else { return false };
        let then = expected.iter().find(|then| then.path == now.path);
        theirs != ours
            && then
                .is_some_and(|then| bytes(&then.before) != Some(theirs) && bytes(&then.after) == Some(ours))
    };
    now.iter().find(is_overwritten).map(|change| change.path.as_str())
}

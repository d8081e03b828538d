//! Reads the log in step with the policy.

use super::next::{Flow, Next, Prompt};
use crate::agent::log::{Action, Check, Entry, Remark, Stall, Step, Unanswered};
use crate::model::Reply;
use crate::protocol::workspace::Change;

pub struct Cursor<'a> {
    rest: std::slice::Iter<'a, Entry>,
}

impl<'a> Cursor<'a> {
    pub fn new(log: &'a [Entry]) -> Self {
        Self { rest: log.iter() }
    }

    pub fn ask(&mut self, prompt: impl FnOnce() -> Prompt) -> Flow<&'a Result<Reply, Unanswered>> {
        match self.rest.next() {
            Some(Entry::Replied(reply)) => Ok(reply),
            _ => Err(Next::Ask(prompt()).into()),
        }
    }

    pub fn rehearse(&mut self, action: &Action, after: &[&Step], quietly: bool) -> Flow<&'a Step> {
        match self.rest.next() {
            Some(Entry::Rehearsed(step)) => Ok(step),
            _ => Err(Next::Rehearse { action: action.clone(), after: actions(after), quietly }.into()),
        }
    }

    pub fn run(&mut self, action: &Action, expected: impl FnOnce() -> Vec<Change>) -> Flow<&'a Step> {
        match self.rest.next() {
            Some(Entry::Ran(step)) => Ok(step),
            _ => Err(Next::Run { action: action.clone(), expected: expected() }.into()),
        }
    }

    pub fn accept(&mut self, step: impl FnOnce() -> Step) -> Flow<&'a Step> {
        match self.rest.next() {
            Some(Entry::Ran(step)) => Ok(step),
            _ => Err(Next::Accept(Box::new(step())).into()),
        }
    }

    pub fn undo(&mut self) -> Flow<bool> {
        match self.rest.next() {
            Some(Entry::Undone(is_whole)) => Ok(*is_whole),
            _ => Err(Next::Undo.into()),
        }
    }

    pub fn check(&mut self, after: Option<&[&Step]>) -> Flow<&'a Check> {
        match self.rest.next() {
            Some(Entry::Checked(check)) => Ok(check),
            _ => Err(Next::Check(after.map(actions)).into()),
        }
    }

    pub fn review(&mut self, attempt: &[&Step]) -> Flow<&'a Result<(), Option<String>>> {
        match self.rest.next() {
            Some(Entry::Reviewed(answer)) => Ok(answer),
            _ => Err(Next::Review { actions: actions(attempt), diff: diff(attempt) }.into()),
        }
    }

    pub fn notice(&mut self, text: impl Into<String>) -> Flow<()> {
        self.tell(Remark::Notice(text.into()))
    }

    pub fn nudge(&mut self, stall: &Stall) -> Flow<()> {
        self.tell(Remark::Nudge(stall.clone()))
    }

    fn tell(&mut self, remark: Remark) -> Flow<()> {
        match self.rest.next() {
            Some(Entry::Told(_)) => Ok(()),
            _ => Err(Next::Tell(remark).into()),
        }
    }
}

pub fn actions(steps: &[&Step]) -> Vec<Action> {
    steps.iter().filter(|step| step.ran()).map(|step| step.action.clone()).collect()
}

pub fn diff(attempt: &[&Step]) -> String {
    attempt.iter().rev().find_map(|step| step.files.as_ref()?.diff.clone()).unwrap_or_default()
}

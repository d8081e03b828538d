//! The loop's one seam: the model, the sandbox and whoever watches.

use std::rc::Rc;
use std::time::Duration;

use super::action::Action;
use super::event::{Consent, Event};
use super::halt::Halt;
use super::prompt::Conversation;
use super::report::TaskChanges;
use super::step::{FileStart, Step};
use crate::model::Reply;
use crate::protocol::workspace::{Change, Entry, Restored};

pub trait World {
    fn ask(&mut self, prompt: Prompt) -> Result<Reply, Halt>;

    /// Tries `action` in a private view that holds the effects of `after` and nothing else.
    fn rehearse(&mut self, action: &Action, after: &[Rc<Step>], time: Duration) -> Result<Step, Halt>;

    /// Does for real what was `rehearsed`, guarded and recorded, unless someone has meanwhile written
    /// to a file of `expected`.
    fn run(&mut self, rehearsed: &Step, expected: &[Change], is_approved: bool) -> Result<Step, Halt>;

    /// Reports a step that needs no real run, such as a look, as the action that counts.
    fn accept(&mut self, look: &Step) -> Result<(), Halt>;

    /// Runs `command` in a view that holds `after`; without a list, for real. None if a view cannot tell.
    fn check(&mut self, command: &str, after: Option<&[Rc<Step>]>) -> Result<Option<Step>, Halt>;

    /// All that the task has changed for real.
    fn record(&self) -> &TaskChanges;

    /// What `undo` would reverse, in words.
    fn next_to_undo(&mut self, tasks: &[&str]) -> Result<Option<String>, Halt>;

    /// Reverses the newest task that changed something, if its text is one of `tasks`.
    fn undo(&mut self, tasks: &[&str]) -> Result<Option<Restored>, Halt>;

    /// Those of `paths` that exist.
    fn existing(&mut self, paths: &[String]) -> Result<Vec<Entry>, Halt>;

    /// The start of a real file.
    fn read(&mut self, path: &str, max_bytes: usize) -> Result<Option<FileStart>, Halt>;

    /// What a command of the harness's own prints, if it succeeds. It must only read.
    fn look(&mut self, command: &str) -> Result<Option<String>, Halt>;

    /// Puts a command to the person. With nobody there, the answer is no.
    fn confirm(&mut self, command: String, reason: &str, diff: Option<String>) -> Result<Consent, Halt>;

    fn is_at_terminal(&self) -> bool;

    fn emit(&mut self, event: Event);
}

/// Gives the length of the start of a reply that will be used, once nothing more can change that.
pub type EndOfReply<'a> = &'a dyn Fn(&str) -> Option<usize>;

#[derive(Clone)]
pub struct Prompt<'a> {
    pub conversation: Conversation,
    /// Above zero when another reply than the likeliest is wanted.
    pub temperature: f64,
    pub length: ReplyLength,
    pub end: Option<EndOfReply<'a>>,
}

impl Prompt<'_> {
    /// It asks what the request meant, and is no turn of the task.
    pub fn is_question(&self) -> bool {
        matches!(self.length, ReplyLength::OneWord | ReplyLength::Verdicts(_))
    }

    pub fn new(conversation: &Conversation) -> Self {
        Self { conversation: conversation.clone(), temperature: 0.0, length: ReplyLength::Usual, end: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyLength {
    Usual,
    Double,
    AtMost(u32),
    OneWord,
    /// A word for each of several names, in at most this many tokens.
    Verdicts(u32),
}

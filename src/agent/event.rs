//! What the loop tells the outside, and the one thing that it asks.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::report::{Commit, FileChange, FirstLines, some_of};
use super::settings::{Dialect, Harness};
use crate::interrupt::{Interrupt, Interrupted};
use crate::model::{Message, Progress};

/// The `reason` of the question whether the model may go on. Only a terminal is asked it.
pub const MORE_TURNS: &str = "turns";

pub trait Observer {
    fn event(&mut self, event: &Event);

    /// The sandbox has answered, and commands will start in `directory`.
    fn attached(&mut self, _directory: &str) {}

    /// What the model server is doing. It comes with every token, and is no part of the record.
    fn progress(&mut self, _progress: Progress) {}

    /// Whether anyone could answer an [`Event::Confirm`].
    fn can_confirm(&self) -> bool {
        false
    }

    /// Whether that is a person at a terminal.
    fn is_at_terminal(&self) -> bool {
        false
    }

    /// Waits for the answer to the [`Event::Confirm`] just sent. No answer is a refusal.
    fn confirmed(&mut self, _interrupt: &Interrupt) -> Consent {
        Err(None)
    }
}

/// A no may carry a reason.
pub type Consent = Result<(), Option<String>>;

/// Text in an event comes from the model or the sandbox, and is not yet safe for a terminal.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Start {
        task: String,
        model: String,
        harness: Harness,
        dialect: Dialect,
    },
    Thinking {
        on: bool,
    },
    /// A private attempt, and how it went.
    Rehearsal {
        name: String,
        arguments: Value,
        /// It ran to its end in the view, and nothing in it failed.
        ok: bool,
        text: String,
        changes: Vec<FileChange>,
        /// What it needs that no view has, in words.
        outside: Option<String>,
    },
    Action {
        name: String,
        arguments: Value,
    },
    Output {
        text: String,
    },
    Result {
        ok: bool,
        text: String,
    },
    /// `reason` is for programs, and `text` a few words for people.
    Nudge {
        reason: &'static str,
        text: String,
    },
    /// `reason` says what the guard saw, such as "recursive forced rm".
    Confirm {
        id: u64,
        command: String,
        reason: String,
        /// Only under `--review`: what the commands changed in their rehearsal.
        #[serde(skip_serializing_if = "Option::is_none")]
        diff: Option<String>,
    },
    Notice {
        text: String,
    },
    /// The work appears on the terminal of `--show-on`.
    Shown,
    Final(Box<Ending>),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Ending {
    pub status: Status,
    pub summary: String,
    /// Only with [`Status::Done`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// What was run for real; under `--dry-run`, what would be.
    pub commands: Vec<String>,
    /// Only under `--dry-run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    pub last_output: String,
    pub turns: u32,
    pub nudges: u32,
    pub model_calls: u32,
    pub changes: Vec<FileChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub first_lines: Vec<FirstLines>,
    /// The files whose old bytes are now only in the undo record.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<String>,
    /// The paths that the task put back, where the request was to undo the one before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undone: Vec<String>,
    /// What a capable model said and read, for a follow-up.
    #[serde(skip)]
    pub exchange: Vec<Message>,
    /// `changes` may lack some.
    pub changes_partial: bool,
    pub prompt_tokens: u64,
    pub reply_tokens: u64,
    pub timing: Timing,
    /// How many changes there are beyond those listed.
    pub changes_unlisted: usize,
    /// Why `undo` could not put all of them back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo_shortfall: Option<String>,
    /// Why the task may have changed more than was seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<String>,
    /// Whose recent work the task replaced, and where that is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overwritten: Option<String>,
    /// How the real run differed from the diff that was approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unlike_preview: Option<String>,
    /// What a person's own command was kept from destroying. A task says so in its summary.
    #[serde(skip)]
    pub spared: Option<String>,
    /// The git commits that the task made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<Commit>,
    /// What a person could try after [`Status::Incomplete`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_step: Option<String>,
    /// The model that took over under `--escalate`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escalated_to: Option<String>,
}

impl Ending {
    /// What a person must know of the changes, beyond their list.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let unseen = self.unseen.as_ref().map(|why| format!("it may have changed more: {why}"));
        let spared =
            self.spared.as_ref().map(|what| format!("{what} was spared: undo could keep no copy of it"));
        let others = [&self.unlike_preview, &self.overwritten, &self.undo_shortfall].map(Option::clone);
        others.into_iter().chain([unseen, spared]).flatten()
    }

    /// Such as "deleted or overwrote a.txt".
    pub fn losses_in_words(&self) -> Option<String> {
        (!self.lost.is_empty()).then(|| format!("deleted or overwrote {}", some_of(&self.lost)))
    }

    pub fn has_changed_no_file(&self) -> bool {
        self.changes.is_empty() && self.undone.is_empty() && !self.changes_partial
    }

    /// With no record of any work.
    pub fn early(status: Status, summary: &str) -> Self {
        Self { status, summary: summary.to_owned(), ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Done,
    Advised,
    Incomplete,
    #[default]
    Error,
    Cancelled,
}

/// Why a task that is done is believed to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// `--check` passed.
    Checked,
    /// Independent attempts gave the same result.
    Agreed,
    Unverified,
}

/// What the other three leave of `total_ms` is the harness's own time.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    pub total_ms: u64,
    pub attach_ms: u64,
    pub model_ms: u64,
    pub command_ms: u64,
}

/// Whoever watches a task, answers its questions and may stop it.
pub struct Watchers<'a> {
    pub observer: &'a mut dyn Observer,
    pub interrupt: Interrupt,
    questions: u64,
}

impl<'a> Watchers<'a> {
    pub fn new(observer: &'a mut dyn Observer, interrupt: Interrupt) -> Self {
        Self { observer, interrupt, questions: 0 }
    }

    pub fn emit(&mut self, event: Event) {
        self.observer.event(&event);
    }

    pub fn notice(&mut self, text: impl Into<String>) {
        self.emit(Event::Notice { text: text.into() });
    }

    pub fn confirm(
        &mut self,
        command: String,
        reason: &str,
        diff: Option<String>,
    ) -> Result<Consent, Interrupted> {
        if !self.observer.can_confirm() {
            return Ok(Err(None));
        }
        self.questions += 1;
        let question = Event::Confirm { id: self.questions, command, reason: reason.to_owned(), diff };
        let answer = self.interrupt.with_clock_stopped(|interrupt| {
            self.observer.event(&question);
            self.observer.confirmed(interrupt)
        });
        self.interrupt.check().map(|()| answer)
    }
}

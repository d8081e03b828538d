//! What the loop tells the outside, and the one thing that it asks.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::settings::{Dialect, Harness};

pub trait Observer {
    fn event(&mut self, event: &Event);

    /// Whether anyone could answer an [`Event::Confirm`].
    fn can_confirm(&self) -> bool {
        false
    }

    /// Waits for the answer to the [`Event::Confirm`] just sent. No answer is a refusal.
    fn confirmed(&mut self, _id: u64, _interrupt: &crate::interrupt::Interrupt) -> bool {
        false
    }
}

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
    },
    Notice {
        text: String,
    },
    Final(Ending),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Ending {
    pub status: Status,
    pub summary: String,
    pub last_output: String,
    pub turns: u32,
    pub nudges: u32,
    pub model_calls: u32,
    pub changes: Vec<FileChange>,
    /// The directory was too big to watch whole, so `changes` may lack some.
    pub changes_partial: bool,
    pub prompt_tokens: u64,
    pub reply_tokens: u64,
    pub timing: Timing,
    /// The actions whose effects stand, a line each, for a follow-up task to see.
    #[serde(skip)]
    pub ran: Vec<String>,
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

#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    /// A directory's ends in a slash.
    pub path: String,
    pub change: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Created,
    Changed,
    Deleted,
}

/// What the other three leave of `total_ms` is the harness's own time.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    pub total_ms: u64,
    pub attach_ms: u64,
    pub model_ms: u64,
    pub command_ms: u64,
}

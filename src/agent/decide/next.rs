//! What the policy can ask the driver to do.

use crate::agent::log::{Action, Outcome, Remark, Step};
use crate::agent::method::Method;
use crate::agent::prompt::Conversation;
use crate::protocol::workspace::Change;

#[derive(Debug)]
pub enum Next {
    Ask(Prompt),
    /// In a private view that holds the effects of `after` and nothing else.
    Rehearse {
        action: Action,
        after: Vec<Action>,
        /// The policy is only making sure of something that has been shown already.
        quietly: bool,
    },
    Run {
        action: Action,
        /// What its rehearsal changed, on which the decision to run it rests.
        expected: Vec<Change>,
    },
    /// A rehearsed step that changed nothing counts as it is, without a real run.
    Accept(Box<Step>),
    /// The check, in a view that holds the effects of these actions; without a list, for real.
    Check(Option<Vec<Action>>),
    Review {
        actions: Vec<Action>,
        diff: String,
    },
    /// All that has run for real.
    Undo,
    Tell(Remark),
    /// `preview` is what `--dry-run` would have run, with its diff.
    Stop {
        outcome: Outcome,
        preview: Option<(Vec<Action>, String)>,
    },
}

#[derive(Debug)]
pub struct Prompt {
    pub conversation: Conversation,
    /// Above zero when another reply than the likeliest is wanted.
    pub temperature: f64,
    pub length: ReplyLength,
    /// Only the reply's first block, of this method, will be used.
    pub one_block: Option<Method>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyLength {
    Usual,
    Double,
    AtMost(u32),
}

/// The policy's own result type: an `Err` is the decision.
pub type Flow<T> = Result<T, Box<Next>>;

pub fn stop<T>(outcome: Outcome) -> Flow<T> {
    Err(Box::new(Next::Stop { outcome, preview: None }))
}

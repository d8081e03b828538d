//! The lines of the log, and how a task ends by itself.

use serde::{Deserialize, Serialize};

use super::stall::Stall;
use super::step::Step;
use crate::model::Reply;

#[derive(Clone, Debug, Serialize)]
pub enum Entry {
    Replied(Result<Reply, Unanswered>),
    Rehearsed(Step),
    Ran(Step),
    /// Whether all that had run for real went back.
    Undone(bool),
    Checked(Check),
    /// A no may carry a reason.
    Reviewed(Result<(), Option<String>>),
    Told(Remark),
}

#[derive(Clone, Debug, Serialize)]
pub enum Unanswered {
    ToolsUnsupported,
    /// One line, with the cause and the fix.
    Failed(String),
}

/// What `--check` said.
#[derive(Clone, Debug, Serialize)]
pub enum Check {
    Passed,
    Failed {
        exit_code: i32,
        text: String,
    },
    /// A private view cannot tell.
    Unknown,
}

impl Check {
    pub fn stall(&self) -> Option<Stall> {
        let Self::Failed { exit_code, text } = self else { return None };
        Some(Stall::CheckFailed { exit_code: *exit_code, text: text.clone() })
    }
}

/// Something for whoever watches.
#[derive(Clone, Debug, Serialize)]
pub enum Remark {
    Notice(String),
    Nudge(Stall),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done {
        summary: String,
        basis: Basis,
    },
    Advised(String),
    /// `--dry-run` has found what it would do.
    Previewed(String),
    Stopped(Stall),
    Failed(String),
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

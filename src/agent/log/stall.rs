//! Every way in which a task fails to finish, in words for a person.

use serde::Serialize;

use super::doubt::Doubt;
use super::step::{Failure, Reach};
use crate::protocol::rehearsal::{Need, Outside};

pub const MAX_SHELL_ACTIONS: usize = 20;
/// About 60,000 tokens.
pub const MAX_REPLY_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Stall {
    NoAction,
    Failed(Failure),
    TrailedOff,
    CutOff,
    TooLong,
    Repeated,
    Doubt(Doubt),
    CheckFailed {
        exit_code: i32,
        text: String,
    },
    /// With what the attempt that was run has to show.
    Disagreed(String),
    /// Under `--verified`.
    Unverified,
    /// Under `--review`, with the person's reason.
    Declined(Option<String>),
    /// Under `--dry-run` or `--verified`.
    CannotRehearse(Reach),
    /// What the question is about is not there.
    Absent(String),
    /// With the model's own account of what is left.
    GaveUp(String),
    TurnCap,
    ShellCap,
    Deadline,
}

impl Stall {
    /// The `reason` of a nudge event.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::NoAction => "no_action",
            Self::Failed(_) => "failed_action",
            Self::TrailedOff => "trailed_off",
            Self::CutOff | Self::TooLong => "cut_off",
            Self::Repeated => "no_progress",
            Self::Doubt(_)
            | Self::Disagreed(_)
            | Self::Unverified
            | Self::Absent(_)
            | Self::GaveUp(_)
            | Self::Declined(_)
            | Self::CannotRehearse(_) => "evidence",
            Self::CheckFailed { .. } => "check_failed",
            Self::TurnCap | Self::ShellCap | Self::Deadline => "budget",
        }
    }

    /// The fact, in a few words.
    pub fn cause(&self) -> String {
        match self {
            Self::NoAction => "model described the task but never ran a tool".into(),
            Self::Failed(Failure::Exited(code)) => format!("last command exited {code}"),
            Self::Failed(Failure::TimedOut) => "last command timed out".into(),
            Self::Failed(Failure::Complained(line)) => format!("last command printed an error ({line})"),
            Self::Failed(Failure::Blocked(reason)) => format!("last command was blocked ({reason})"),
            Self::Failed(Failure::Held(what)) => {
                format!("last command was kept from destroying {what}, of which undo could keep no copy")
            }
            Self::Failed(Failure::Refused(why)) => format!("last action was refused ({why})"),
            Self::Failed(Failure::Call(why)) => format!("last call failed ({why})"),
            Self::Failed(Failure::Conflict(path)) => {
                format!("someone has just changed {path}, and the last command would have overwritten that")
            }
            Self::TrailedOff => "model's reply trailed off before it finished".into(),
            Self::CutOff => "model's reply was cut off at the token limit".into(),
            Self::TooLong => format!("model's reply is over the limit of {} KiB", MAX_REPLY_BYTES >> 10),
            Self::Repeated => "no progress: model repeated the same action".into(),
            Self::Doubt(doubt) => doubt.to_string(),
            Self::CheckFailed { exit_code, .. } => format!("the check failed with exit {exit_code}"),
            Self::Disagreed(_) => {
                "the model's attempts gave different results, so the first is not confirmed".into()
            }
            Self::Unverified => {
                "no check or second attempt confirmed the result, as --verified demands".into()
            }
            Self::Declined(_) => "the change was declined in review".into(),
            Self::CannotRehearse(reach) => {
                format!("the next command {}, so it was not run", reach.in_words())
            }
            Self::Absent(what) => what.clone(),
            Self::GaveUp(_) => "the model does not say that it has finished".into(),
            Self::TurnCap => "reached the turn cap".into(),
            Self::ShellCap => format!("reached the cap of {MAX_SHELL_ACTIONS} shell actions"),
            Self::Deadline => "the deadline passed".into(),
        }
    }

    pub fn ending(&self) -> String {
        let cause = self.cause();
        match self {
            Self::NoAction | Self::Absent(_) | Self::Declined(_) | Self::CannotRehearse(_) => {
                format!("[stopped — {cause}]")
            }
            Self::Unverified => format!("[stopped — {cause}; --check 'CMD' says what done means]"),
            Self::Disagreed(summary) => {
                format!("[stopped — {cause}; check it before you rely on it]\n{summary}")
            }
            Self::GaveUp(words) => format!("[stopped — {cause}; task likely incomplete]\n{words}"),
            _ => format!("[stopped — {cause}; task likely incomplete]"),
        }
    }
}

impl Reach {
    /// Completes "the command …".
    pub fn in_words(&self) -> String {
        let Self::Outside(Outside { need, path }) = self else { return "cannot be rehearsed here".into() };
        let what = match (need, path) {
            (Need::File, Some(path)) => path,
            (Need::File, None) => "a file elsewhere",
            (Need::Network, _) => "the network",
            (Need::Process, _) => "another process",
            (Need::Job, _) => "a background job",
            (Need::Time, _) => "more time",
            (Need::Space, _) => "more space",
            (Need::Other, _) => "the real sandbox",
        };
        format!("needs the outside ({what})")
    }
}

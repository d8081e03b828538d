//! Every way in which a task fails to finish: what the model is told, and what the person is.

use super::action::Failure;
use super::evidence::Doubt;
use super::{Dialect, prompts};
use crate::protocol::text;

pub const MAX_SHELL_ACTIONS: usize = 20;
/// A nudge restates at most this much of the task, which is in the window anyway.
const RESTATED_BYTES: usize = 600;

#[derive(Clone, Debug)]
pub enum Stall {
    NoAction,
    Failed(Failure),
    TrailedOff,
    CutOff,
    Repeated,
    TakenBack,
    Doubt(Doubt),
    CheckFailed {
        exit_code: i64,
        text: String,
    },
    /// With what the attempt that stands has to show.
    Unconfirmed(String),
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
            Self::CutOff => "cut_off",
            Self::Repeated => "no_progress",
            Self::Doubt(_) | Self::TakenBack | Self::Unconfirmed(_) => "evidence",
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
            Self::Failed(Failure::Refused(why)) => format!("last action was refused ({why})"),
            Self::Failed(Failure::Call(why)) => format!("last call failed ({why})"),
            Self::TrailedOff => "model's reply trailed off before it finished".into(),
            Self::CutOff => "model's reply was cut off at the token limit".into(),
            Self::Repeated => "no progress: model repeated the same action".into(),
            Self::TakenBack => "the last attempt did harm and was undone".into(),
            Self::Doubt(doubt) => doubt.to_string(),
            Self::CheckFailed { exit_code, .. } => format!("the check failed with exit {exit_code}"),
            Self::Unconfirmed(_) => {
                "the model's attempts gave different results, and the first was kept".into()
            }
            Self::TurnCap => "reached the turn cap".into(),
            Self::ShellCap => format!("reached the cap of {MAX_SHELL_ACTIONS} shell actions"),
            Self::Deadline => "the deadline passed".into(),
        }
    }

    pub fn ending(&self) -> String {
        match self {
            Self::NoAction => format!("[stopped — {}]", self.cause()),
            Self::Unconfirmed(summary) => {
                format!("[stopped — {}; check it before you rely on it]\n{summary}", self.cause())
            }
            _ => format!("[stopped — {}; task likely incomplete]", self.cause()),
        }
    }

    /// What went wrong and the likely cure, for the model.
    pub fn advice(&self) -> String {
        match self {
            Self::NoAction => "Nothing has been run yet, so nothing is done.".into(),
            Self::Failed(failure) => cure(failure),
            Self::TrailedOff => "You stopped before the end. Do the next step now.".into(),
            Self::CutOff => "Your reply was too long and was cut off, so nothing ran. Be brief.".into(),
            Self::Repeated => {
                "You just ran exactly that, and repeating it changes nothing. Do something else.".into()
            }
            Self::Doubt(doubt) => format!("Not done: {doubt}."),
            Self::CheckFailed { text, .. } => format!("Not done: the check of your work failed.\n{text}"),
            _ => format!("Not done: {}.", self.cause()),
        }
    }

    /// A `hint` comes last, where a small model heeds it best.
    pub fn nudge(&self, task: &str, dialect: Dialect, hint: Option<String>) -> String {
        let may_finish = matches!(self, Self::TrailedOff | Self::Repeated);
        let task = text::cut_middle(task, RESTATED_BYTES);
        let next = hint.unwrap_or_else(|| prompts::how_to_go_on(dialect, may_finish).to_owned());
        format!("{}\nTask: {task}\n{next}", self.advice())
    }
}

fn cure(failure: &Failure) -> String {
    match failure {
        Failure::Exited(126) => "The last command exited 126: the file is not executable. Run chmod +x on it first.".into(),
        Failure::Exited(127) => {
            "The last command exited 127: no such program. Install it or use another; write a script before you run it.".into()
        }
        Failure::Exited(code) => format!("The last command exited {code}. Read its error and fix the cause."),
        Failure::TimedOut => "The last command timed out (exit 124). Run it in the background or do less.".into(),
        Failure::Complained(_) => "The last command printed an error. Fix the cause.".into(),
        Failure::Blocked(reason) => format!("That was blocked as destructive ({reason}). Find a safer way."),
        Failure::Refused(why) | Failure::Call(why) => format!("The last action failed: {why}."),
    }
}

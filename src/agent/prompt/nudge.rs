//! What the model is told when it stalls or an attempt is flawed.

use super::hints::hint;
use super::wording::{self, how_to_go_on};
use crate::agent::request::Situation;
use crate::agent::settings::Dialect;
use crate::agent::stall::{Flaw, Stall};
use crate::agent::step::Failure;
use crate::protocol::text;

/// A nudge restates at most this much of the task, which is in the window anyway.
const RESTATED_BYTES: usize = 600;

/// A `hint` comes last, where a small model heeds it best.
pub fn nudge(stall: &Stall, task: &str, dialect: Dialect, hint: Option<&str>) -> String {
    let next = hint.unwrap_or(match stall {
        Stall::Flawed(Flaw::Unasked(_)) if dialect == Dialect::Script => {
            "Reply with a bash block that destroys only what the task says to."
        }
        Stall::Flawed(Flaw::Duplicate(_)) => "Reply with a block that does only what is left.",
        Stall::NoAction if dialect == Dialect::Tools => wording::ACT_OR_ANSWER,
        Stall::Failed(_) | Stall::Flawed(_) if dialect == Dialect::Tools => wording::MEND_OR_REPORT,
        _ => how_to_go_on(dialect, matches!(stall, Stall::TrailedOff | Stall::Repeated)),
    });
    format!("{}\nTask: {}\n{next}", problem(stall), text::cut_middle(task, RESTATED_BYTES))
}

/// The result of a call that does not count.
pub fn not_run(stall: &Stall, situation: &Situation) -> String {
    let cure = hint(stall, None, situation).filter(|_| !matches!(stall, Stall::Flawed(Flaw::Broken { .. })));
    match stall {
        Stall::Failed(Failure::Refused(why)) => format!("[error: {why}]"),
        Stall::Declined(_) => {
            format!("[not run, and the changes before it were not kept] {}", cure.unwrap_or_default())
        }
        _ => format!("[it has no effect: {stall}] {}", cure.unwrap_or_default()).trim_end().to_owned(),
    }
}

fn problem(stall: &Stall) -> String {
    match stall {
        Stall::NoAction => "Nothing has been run yet, so nothing is done.".into(),
        Stall::Failed(failure) => failed(failure),
        Stall::TrailedOff => "You stopped before the end. Do the next step now.".into(),
        Stall::CutOff | Stall::TooLong => {
            "Your reply was too long and was cut off, so nothing ran. Be brief.".into()
        }
        Stall::Repeated => {
            "You just ran exactly that, and repeating it changes nothing. Do something else.".into()
        }
        Stall::Flawed(flaw @ (Flaw::Unasked(_) | Flaw::Duplicate(_))) => format!("Not run: {flaw}."),
        Stall::CheckFailed { text, .. } => format!("Not done: the check of your work failed.\n{text}"),
        Stall::Declined(_) => "That was not run, because it is not what the user wants.".into(),
        _ => format!("Not done: {stall}."),
    }
}

fn failed(failure: &Failure) -> String {
    match failure {
        Failure::Exited(126) => "The last command exited 126: the file is not executable. Run chmod +x on it first.".into(),
        Failure::Exited(127) => {
            "The last command exited 127: no such program. Install it or use another; write a script before you run it.".into()
        }
        Failure::Exited(code) => format!("The last command exited {code}. Read its error and fix the cause."),
        Failure::TimedOut => "The last command timed out (exit 124). Run it in the background or do less.".into(),
        Failure::Complained(_) => "The last command printed an error. Fix the cause.".into(),
        Failure::Blocked(reason) => format!("That was blocked as destructive ({reason}). Find a safer way."),
        Failure::Held(what) => format!("That was blocked from destroying {what}. Leave it as it is."),
        Failure::Conflict(path) => format!("That was not run, because someone has changed {path}."),
        Failure::Refused(why) | Failure::Call(why) => format!("The last action failed: {why}."),
    }
}

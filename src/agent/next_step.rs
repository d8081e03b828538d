//! What a person can try after a task has stopped short.

use super::log::{Failure, Stall};
use super::settings::{Grant, Settings};

pub fn after(stall: &Stall, settings: &Settings) -> String {
    let step = match (stall, settings.grant) {
        (Stall::Deadline, _) => "raise --deadline",
        (Stall::CutOff, _) => "raise --num-predict, or ask for less at a time",
        (Stall::TurnCap, _) => "raise --max-turns, or follow up on what is left with --continue",
        (Stall::ShellCap, _) => "follow up on what is left with --continue",
        (Stall::Failed(Failure::TimedOut), _) => {
            "raise --command-timeout, or ask for it to run in the background"
        }
        (Stall::Absent(_), _) => "check the file's name, or name its directory with --workdir",
        (Stall::Failed(Failure::Refused(_)), Grant::ReadOnly) => {
            "ask only looks; `hh-tools run --review` can change files and use the network, and asks first"
        }
        (Stall::Failed(Failure::Blocked(_) | Failure::Held(_)), _) => {
            "if that command is what you want, confirm it on a terminal or pass --destructive allow"
        }
        (Stall::Failed(Failure::Conflict(_)), _) => {
            "look at their change, and give the task again if it still applies"
        }
        (Stall::Declined(_), _) => "answer a review with what to change, and the model tries again",
        (Stall::CannotRehearse(_), Grant::DryRun) => "use --review, which asks before it runs such a command",
        (
            Stall::Unverified | Stall::CannotRehearse(_) | Stall::Disagreed(_),
            Grant::Allow | Grant::Review | Grant::DryRun,
        ) => "say what done means with --check 'CMD', or judge the diff yourself with --review",
        _ => {
            "name the files and the exact result, ask for one step at a time, or use a bigger model (--model, --escalate)"
        }
    };
    step.to_owned()
}

//! `--escalate`: whether a task that the first model stopped on goes to the bigger one.

use super::log::{Entry, Failure, Stall};

/// The error says why the task stays as it ended.
pub fn is_due(stall: &Stall, log: &[Entry]) -> Result<(), &'static str> {
    let is_refusal = |entry: &Entry| match entry {
        Entry::Reviewed(answer) => answer.is_err(),
        Entry::Ran(step) => {
            matches!(step.failure, Some(Failure::Blocked(_) | Failure::Held(_) | Failure::Conflict(_)))
        }
        _ => false,
    };
    if log.iter().any(|entry| matches!(entry, Entry::Ran(step) if step.ran() && !step.only_looked())) {
        Err("a command has already run for real")
    } else if log.iter().any(is_refusal) {
        Err("another model must not be a way round a refusal")
    } else if matches!(stall, Stall::Absent(_)) {
        Err("another model would miss the same file")
    } else {
        Ok(())
    }
}

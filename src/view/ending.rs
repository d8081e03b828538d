//! How a task ended, for a person and for the shell.

use std::time::Duration;

use super::caption::count;
use super::files::change_lines;
use super::safe::{printable, spelled_out};
use super::screen::{BAD, FAINT, GOOD, Painter, WARNING};
use crate::agent::{Basis, Ending, Status};

pub fn exit_code(status: Status) -> u8 {
    match status {
        Status::Done | Status::Advised => 0,
        Status::Incomplete => 1,
        Status::Error => 3,
        Status::Cancelled => 130,
    }
}

/// Only a check gets a tick. Two attempts can agree on the wrong thing.
pub fn basis_in_words(basis: Basis) -> (&'static str, &'static str) {
    match basis {
        Basis::Checked => ("✓", "done, and the check passed"),
        Basis::Agreed => ("≈", "done, and two attempts agreed"),
        Basis::Unverified => ("?", "done, but unverified"),
    }
}

/// The changes, and how to reverse them.
pub fn change_report(painter: Painter, ending: &Ending, undo_command: &str) -> Vec<String> {
    let warnings = ending.warnings().map(|text| format!("  {}", painter.paint(WARNING, &spelled_out(&text))));
    let can_undo = !ending.changes.is_empty() && ending.undo_shortfall.is_none();
    let undo =
        can_undo.then(|| format!("  {}", painter.paint(FAINT, &format!("to put them back: {undo_command}"))));
    change_lines(painter, ending).into_iter().chain(warnings).chain(undo).collect()
}

/// What stands on stderr above the answer.
pub fn closing_lines(painter: Painter, ending: &Ending, undo_command: &str) -> Vec<String> {
    let mut lines = change_report(painter, ending, undo_command);
    if !lines.is_empty() {
        lines.insert(0, String::new());
    }
    let (style, (mark, words)) = match (ending.status, ending.basis.unwrap_or(Basis::Unverified)) {
        (Status::Done, basis @ Basis::Checked) => (GOOD, basis_in_words(basis)),
        (Status::Done, basis) => (WARNING, basis_in_words(basis)),
        (Status::Advised, _) if ending.diff.is_some() => (WARNING, ("◦", "rehearsed only")),
        (Status::Advised, _) => (GOOD, ("•", "advised")),
        (Status::Incomplete, _) => (BAD, ("✗", "incomplete")),
        (Status::Cancelled, _) => (WARNING, ("✗", "cancelled")),
        (Status::Error, _) => {
            lines.push(format!("{} {}", painter.paint(BAD, "hh-tools:"), printable(&ending.summary).trim()));
            return lines;
        }
    };
    let took = seconds(Duration::from_millis(ending.timing.total_ms));
    let mut effort = format!("· {took} · {}", count(ending.model_calls as usize, "model call"));
    if ending.commands.is_empty()
        && ending.undone.is_empty()
        && matches!(ending.status, Status::Incomplete | Status::Cancelled)
    {
        effort.push_str(" · nothing was changed");
    } else if ending.has_changed_no_file() && ending.status != Status::Advised {
        effort.push_str(" · no file was changed");
    }
    lines.push(String::new());
    lines.push(format!(
        "{} {}",
        painter.paint(style, &format!("{mark} {words}")),
        painter.paint(FAINT, &effort)
    ));
    lines
}

pub fn seconds(duration: Duration) -> String {
    format!("{:.1}s", duration.as_secs_f64())
}

//! The reports of `hh-tools undo`, `history` and `diff`. In each, `place` names the directory and the sandbox.

use std::io::{self, IsTerminal, Write};

use super::diff::diff_lines;
use super::files::folded_path;
use super::safe::{one_line, spelled_out};
use super::screen::{BAD, FAINT, GOOD, Painter, STRONG, WARNING};
use crate::agent::{ChangeKind, FileChange, folded, take_packages};
use crate::protocol::workspace::{Change, Kind, PastTask, Restored, Standing, TaskDiff};

const MAX_TASK_CHARS: usize = 70;

/// `earlier` names the task too, since the person has not just seen it.
pub fn show_undone(undone: &Restored, place: &str, earlier: bool) -> io::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    let painter = Painter::new(out.get_ref());
    if undone.restored.is_empty() && undone.skipped.is_empty() {
        writeln!(out, "nothing to undo in {}", spelled_out(place))?;
    } else if let Some(task) = undone.task.as_ref().filter(|_| earlier) {
        writeln!(out, "{}", painter.paint(STRONG, &format!("undoing: {}", one_line(task, MAX_TASK_CHARS))))?;
    }
    let mut files = reversed(&undone.restored);
    if let Some(packages) = take_packages(&mut files) {
        writeln!(out, "{} {}", painter.paint(GOOD, "reversed  "), spelled_out(&packages.in_words()))?;
    }
    for (file, inside) in folded(&files) {
        let word = if file.change == ChangeKind::Created { "removed   " } else { "restored  " };
        writeln!(out, "{} {}", painter.paint(GOOD, word), folded_path(&file.path, inside))?;
    }
    for skipped in &undone.skipped {
        let word = if skipped.failed {
            painter.paint(BAD, "failed    ")
        } else {
            painter.paint(WARNING, "left alone")
        };
        writeln!(out, "{word} {}: {}", spelled_out(&skipped.path), spelled_out(&skipped.reason))?;
    }
    if undone.unlisted > 0 {
        writeln!(out, "… and {} more", undone.unlisted)?;
    }
    for path in &undone.discarded {
        writeln!(
            out,
            "There was no space to keep the task's version of {}, so it is deleted.",
            spelled_out(path)
        )?;
    }
    if let Some(kept_in) = &undone.kept_in {
        writeln!(out, "The task's versions are kept in the sandbox, in {}", spelled_out(kept_in))?;
    }
    if let Some(why) = &undone.unseen {
        writeln!(out, "The task may have changed more: {}.", spelled_out(why))?;
    }
    if let Some(next) = &undone.next {
        writeln!(out, "With --earlier, undo goes on to this task:\n{}", describe(painter, next))?;
    }
    out.flush()
}

pub fn show_history(tasks: &[PastTask], place: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let painter = Painter::new(&out);
    if tasks.is_empty() {
        return writeln!(out, "no task has changed {} lately", spelled_out(place));
    }
    tasks.iter().try_for_each(|task| writeln!(out, "{}", describe(painter, task)))
}

/// Only the diff goes to stdout, so that it can be saved or applied.
pub fn show_diff(found: &TaskDiff, place: &str) -> io::Result<()> {
    let heading = match &found.task {
        Some(task) => describe(Painter::new(&io::stderr()), task),
        None => format!("no task has changed {} lately", spelled_out(place)),
    };
    let _ = writeln!(io::stderr(), "{heading}");
    let mut out = io::BufWriter::new(io::stdout().lock());
    if !out.get_ref().is_terminal() {
        return out.write_all(found.diff.as_bytes()).and_then(|()| out.flush());
    }
    let painter = Painter::new(out.get_ref());
    diff_lines(painter, &found.diff).try_for_each(|line| writeln!(out, "{line}"))?;
    out.flush()
}

/// Its number, age and words, and below them what it changed.
fn describe(painter: Painter, task: &PastTask) -> String {
    let age = match task.age_seconds {
        None => String::new(),
        Some(0..60) => "just now".to_owned(),
        Some(seconds @ 60..7200) => format!("{} min ago", seconds / 60),
        Some(seconds @ 7200..172_800) => format!("{} h ago", seconds / 3600),
        Some(seconds) => format!("{} days ago", seconds / 86_400),
    };
    let text =
        task.text.as_ref().map_or_else(|| "(unnamed)".to_owned(), |text| one_line(text, MAX_TASK_CHARS));
    let mut changed = if task.changed == 0 { "no change seen".to_owned() } else { spelled_out(&task.paths) };
    if task.unsure > 0 {
        changed += &format!(", and perhaps {} more", task.unsure);
    }
    let detail = match task.standing {
        Standing::Stands => changed,
        Standing::Running => format!("still running: {changed}"),
        Standing::Undone => format!("undone: {changed}"),
        Standing::PartlyUndone => format!("not all undone: {changed}"),
        Standing::Unrecorded => "the store had no space to record it".to_owned(),
        Standing::Damaged => "its record cannot be read".to_owned(),
    };
    format!("{:>2}  {age:<11}  {text}\n{:17}{}", task.number, "", painter.paint(FAINT, &detail))
}

/// The changes as the task had made them. A repository goes back whole, so it is one.
fn reversed(restored: &[Change]) -> Vec<FileChange> {
    let mut files: Vec<FileChange> = Vec::new();
    for Change { path, before, after, .. } in restored {
        let holder = path.split_inclusive('/').take_while(|part| *part != ".git/").collect::<String>();
        let is_directory =
            before.as_ref().or(after.as_ref()).is_some_and(|state| state.kind == Kind::Directory);
        let own = format!("{path}{}", if is_directory { "/" } else { "" });
        let (path, change) = match (before, after) {
            _ if holder != *path => (holder + ".git/", ChangeKind::Changed),
            (None, _) => (own, ChangeKind::Created),
            (_, None) => (own, ChangeKind::Deleted),
            _ => (own, ChangeKind::Changed),
        };
        if !path.ends_with(".git/") || files.iter().all(|file| file.path != path) {
            files.push(FileChange { path, change });
        }
    }
    files
}

//! The files that a task changed.

use super::safe::spelled_out;
use super::screen::{BAD, FAINT, GOOD, Painter, WARNING};
use crate::agent::{ChangeKind, Ending, FileChange, folded, is_told_by, take_packages};

const MAX_CHANGE_LINES: usize = 15;

pub fn change_lines(painter: Painter, ending: &Ending) -> Vec<String> {
    let Ending { changes, commits, changes_unlisted: unlisted, .. } = ending;
    let mut changes = changes.clone();
    let packages = take_packages(&mut changes).map(|it| format!("  {}", spelled_out(&it.in_words())));
    let mut shown = folded(&changes);
    shown.retain(|(file, _)| !is_told_by(commits, file));
    // What was lost matters most, and what is deep in a new tree least.
    shown.sort_by_key(|(file, _)| {
        (file.change == ChangeKind::Created, file.path.trim_end_matches('/').matches('/').count())
    });
    let cut = shown.split_off(shown.len().min(MAX_CHANGE_LINES));
    shown.sort_by_key(|(file, _)| &file.path);
    let line = |&(file, inside): &(&FileChange, usize)| {
        let (style, word) = match file.change {
            ChangeKind::Created => (GOOD, "created"),
            ChangeKind::Changed => (WARNING, "changed"),
            ChangeKind::Deleted => (BAD, "deleted"),
        };
        let is_lost = file.change == ChangeKind::Changed && ending.lost.contains(&file.path);
        let word = if is_lost { "overwrote" } else { word };
        let title = format!("  {} {}", painter.paint(style, word), folded_path(&file.path, inside));
        let first_lines =
            ending.first_lines.iter().filter(|first| first.path == file.path).flat_map(|first| &first.lines);
        [title]
            .into_iter()
            .chain(first_lines.map(|line| format!("    {}", painter.paint(FAINT, &spelled_out(line)))))
            .collect::<Vec<_>>()
    };
    let more = unlisted + cut.iter().map(|(_, inside)| 1 + inside).sum::<usize>();
    let more = (more > 0).then(|| format!("  {}", painter.paint(FAINT, &format!("… and {more} more"))));
    let commits = commits
        .iter()
        .map(|commit| format!("  {} {}", painter.paint(GOOD, "committed"), spelled_out(&commit.in_words())));
    shown.iter().flat_map(line).chain(more).chain(packages).chain(commits).collect()
}

pub fn folded_path(path: &str, inside: usize) -> String {
    match inside {
        0 => spelled_out(path),
        _ => format!("{} and {inside} paths in it", spelled_out(path)),
    }
}

//! A private attempt in brief: the real run shows the one that counts in full.

use super::caption::{Caption, count};
use super::safe::{printable, shortened, spelled_out};
use crate::agent::{ChangeKind, FileChange, folded};

const LINE_CHARS: usize = 110;
const NAMED_FILES: usize = 3;
const SHOWN_LINES: usize = 4;

pub fn rehearsal_lines(
    caption: &Caption,
    ok: bool,
    text: &str,
    changes: &[FileChange],
    outside: Option<&str>,
) -> Vec<String> {
    let more = if caption.body.is_empty() {
        String::new()
    } else {
        format!(" … {}", count(caption.body.len(), "more line"))
    };
    let mut lines = vec![format!("◦ rehearsed {}{more}", shortened(caption.title.clone(), LINE_CHARS))];
    let text = printable(text).replace('\t', "    ");
    let printed: Vec<_> = text.lines().filter(|line| *line != "exit=0").collect();
    let last = printed[printed.len().saturating_sub(SHOWN_LINES)..].iter().map(|line| line.to_string());
    let results = match (outside, ok, changes) {
        (Some(outside), ..) => vec![format!("it {}", spelled_out(outside))],
        (None, false, _) => last.collect(),
        // It may be the answer, which then need not wait for a second opinion.
        (None, true, []) if printed.len() > 1 => {
            let first = printed.iter().take(SHOWN_LINES).map(|line| line.to_string());
            [format!("prints {}", count(printed.len(), "line"))].into_iter().chain(first).collect()
        }
        (None, true, []) => vec![format!("prints {}", printed.first().map_or("nothing", |line| line.trim()))],
        // A reviewer wants to see how the tests end, or what a commit holds.
        (None, true, changes) if text.starts_with("exit=") => last.chain([would_do(changes)]).collect(),
        (None, true, changes) => vec![would_do(changes)],
    };
    lines.extend(results.into_iter().map(|result| format!("    {}", shortened(result, LINE_CHARS))));
    lines
}

fn would_do(changes: &[FileChange]) -> String {
    let changes = folded(changes);
    let named = changes.iter().take(NAMED_FILES).map(|(file, _)| {
        let verb = match file.change {
            ChangeKind::Created => "create",
            ChangeKind::Changed => "change",
            ChangeKind::Deleted => "delete",
        };
        format!("{verb} {}", spelled_out(&file.path))
    });
    let more = changes
        .len()
        .checked_sub(NAMED_FILES)
        .filter(|more| *more > 0)
        .map(|more| format!("and {more} more"));
    format!("would {}", named.chain(more).collect::<Vec<_>>().join(", "))
}

//! What a chat room sees: a line for the chat, and comments for the shared terminal.

use super::caption::{Caption, count};
use super::ending::basis_in_words;
use super::safe::{one_line, printable, shortened};
use crate::agent::Event;

const MAX_MIRROR_LINES: usize = 12;
/// Far below the 4096 bytes at which a terminal starts to drop input.
const MAX_MIRROR_CHARS: usize = 200;
const MAX_QUOTE_CHARS: usize = 300;
const MAX_ASKER_CHARS: usize = 64;

pub fn chat(event: &Event, asker: Option<&str>) -> Option<String> {
    let asker = asker.map(|name| one_line(name, MAX_ASKER_CHARS)).filter(|name| !name.is_empty());
    let to = asker.map(|name| format!("@{name} ")).unwrap_or_default();
    match event {
        Event::Start { task, .. } => Some(format!("† working on — {}", one_line(task, MAX_QUOTE_CHARS))),
        Event::Confirm { command, reason, .. } => {
            // Whole, since the part that was cut could be the part that matters.
            let command = on_one_line(command);
            Some(format!("† {to}allow this ({})? {command}", one_line(reason, MAX_QUOTE_CHARS)))
        }
        Event::Final(ending) => {
            let summary = printable(&ending.summary).replace('\t', "    ");
            let basis = ending.basis.map(|basis| {
                let (mark, words) = basis_in_words(basis);
                let unchanged = if ending.has_changed_no_file() { " · no file was changed" } else { "" };
                format!("\n{mark} {words}{unchanged}{}", last_command(&ending.commands).unwrap_or_default())
            });
            let first_lines = ending.first_lines.iter().map(|first| {
                let line = one_line(&format!("{}: {}", first.path, first.lines.join(" ⏎ ")), MAX_QUOTE_CHARS);
                format!("\n│ {line}")
            });
            let first_lines: String = first_lines.collect();
            let warnings: String = ending
                .losses_in_words()
                .into_iter()
                .chain(ending.warnings())
                .map(|text| format!("\n! {}", one_line(&text, MAX_QUOTE_CHARS)))
                .collect();
            Some(format!("† {to}{}{first_lines}{warnings}{}", summary.trim(), basis.unwrap_or_default()))
        }
        _ => None,
    }
}

fn last_command(commands: &[String]) -> Option<String> {
    let (last, earlier) = commands.split_last()?;
    let after = (!earlier.is_empty()).then(|| format!(" (after {})", count(earlier.len(), "other")));
    Some(format!(" · {}{}", shortened(on_one_line(last), MAX_MIRROR_CHARS), after.unwrap_or_default()))
}

fn on_one_line(command: &str) -> String {
    let Caption { title, body } = Caption::command(command);
    [vec![title], body].concat().join(" ⏎ ")
}

/// Lines that a shell at its prompt takes for comments.
pub fn mirror(event: &Event) -> Vec<String> {
    let Caption { title, body } = match event {
        Event::Action { name, arguments } => Caption::new(name, arguments),
        Event::Nudge { text, .. } => {
            Caption { title: format!("(nudge: {})", one_line(text, MAX_MIRROR_CHARS)), body: Vec::new() }
        }
        _ => return Vec::new(),
    };
    let shown = body.iter().take(MAX_MIRROR_LINES - 1).map(|line| format!("#     {line}"));
    let hidden = body.len() - shown.len();
    let more = (hidden > 0).then(|| format!("#     … {}", count(hidden, "more line")));
    let lines = [format!("# ▸ {title}")].into_iter().chain(shown).chain(more);
    lines.map(|line| shortened(line, MAX_MIRROR_CHARS)).collect()
}

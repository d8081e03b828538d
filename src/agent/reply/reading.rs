//! A whole reply as actions, a claim or neither.

use super::text;
use crate::agent::settings::Dialect;
use crate::agent::stall::{MAX_REPLY_BYTES, Stall};
use crate::agent::words;
use crate::model::{Reply, ToolCall};
use crate::protocol::tools::RUN_SHELL;
use crate::shell;

#[derive(Debug, PartialEq)]
pub enum Reading {
    /// Function calls, and the words that came with them.
    Calls {
        calls: Vec<ToolCall>,
        prose: String,
    },
    /// The first shell block, and whether others followed it.
    Block {
        command: String,
        more: bool,
        claim: Option<String>,
    },
    /// The model thinks that it has finished, with this result.
    Claim(String),
    /// Words that neither act nor say `DONE:`. They count as a claim once something has run.
    Prose(String),
    Unusable(Stall),
}

/// An action's `claim` is the text of a `DONE:` that follows it.
pub fn read(reply: &Reply, dialect: Dialect) -> Reading {
    let made: Vec<_> = reply.calls.iter().map(text::mended).collect();
    let commands = made.iter().filter_map(|call| call.arguments.get("command")?.as_str());
    if reply.cut_off {
        return Reading::Unusable(Stall::CutOff);
    } else if commands.chain([&*reply.content]).any(|text| text.len() > MAX_REPLY_BYTES) {
        return Reading::Unusable(Stall::TooLong);
    }
    let words = text::own_words(&reply.content);
    if !made.is_empty() {
        return calls(made, words, None, dialect);
    }
    let done = text::find_done(&words).map(|done| (done.start(), done.end()));
    let claim = done.map(|(start, end)| summary(&words[..start], &words[start..end], &words[end..]));
    // After `DONE:` a block only quotes what was run.
    let mut blocks = text::shell_blocks(&words[..done.map_or(words.len(), |(start, _)| start)]).into_iter();
    if let Some(mut command) = blocks.next().filter(|_| dialect == Dialect::Script) {
        // Each block has a shell of its own, so a `cd` alone belongs to the next one.
        let mut prepares = shell::parse(&command).only_prepares();
        // A model that goes on to `DONE:` takes all its blocks to have run.
        while (prepares || claim.is_some())
            && let Some(next) = blocks.next()
        {
            prepares = shell::parse(&next).only_prepares();
            command.extend(["\n", &next]);
        }
        let Some(command) = without_control_words(&command) else { return Reading::Prose(String::new()) };
        return Reading::Block { command, more: blocks.next().is_some(), claim };
    }
    match (text::recover(&reply.content), claim) {
        (Some(found), claim) => calls(found.calls, found.prose, claim, dialect),
        (None, Some(claim)) => Reading::Claim(claim),
        (None, None) if !asks(&words) && trails_off(words.trim()) => Reading::Unusable(Stall::TrailedOff),
        (None, None) => Reading::Prose(words.trim().to_owned()),
    }
}

/// In the script dialect, commands are a block however they are written.
fn calls(calls: Vec<ToolCall>, prose: String, claim: Option<String>, dialect: Dialect) -> Reading {
    let is_plain = |call: &ToolCall| {
        call.name == RUN_SHELL && call.arguments.as_object().is_some_and(|all| all.len() == 1)
    };
    let commands =
        calls.iter().map(|call| call.arguments.get("command")?.as_str().filter(|_| is_plain(call)));
    match commands.collect::<Option<Vec<_>>>().filter(|_| dialect == Dialect::Script) {
        Some(commands) => Reading::Block { command: commands.join("\n"), more: false, claim },
        None => Reading::Calls { calls, prose },
    }
}

/// The code in a reply that was asked for a query or a function: its first fence, or all of it.
pub fn code(reply: &Reply) -> Result<String, Stall> {
    match advice(reply)? {
        _ if reply.cut_off => Err(Stall::CutOff),
        words => Ok(regex!(r"(?s)```[^\n`]*\n(.*?)(?:```|$)")
            .captures(&words)
            .map_or(&*words, |fence| fence.extract::<1>().1[0])
            .trim_end()
            .to_owned()),
    }
}

/// A small model reads "reply with DONE" as a program to write, and copies our words from results.
fn without_control_words(command: &str) -> Option<String> {
    let script = shell::parse(command);
    let says_done = |text: String| text.trim_start().starts_with("DONE");
    let only_talks = script.all_commands().iter().all(|command| {
        command.written_files().next().is_none()
            && command.invocation().is_none_or(|run| {
                matches!(run.program, "[" | "[[" | "DONE" | "DONE:" | "echo" | "exit" | "printf" | "test")
            })
    });
    let holds_text = |command: &shell::Command| {
        command.input.is_some() || (!script.unknown && command.words.iter().any(|word| word.contains('\n')))
    };
    let first_words = script.commands.iter().filter_map(|command| command.words.first().cloned());
    let printed = script.commands.iter().filter_map(|command| command.literal_output());
    if only_talks && printed.chain(first_words).any(says_done) {
        return None;
    } else if script.commands.iter().any(holds_text) {
        return Some(command.to_owned());
    }
    let is_ours = |line: &str| {
        regex!(r#"^(?:exit=\d+|(?:echo )?["']?DONE:?["']?|(?:DONE|Not done|Task):.*)$"#)
            .is_match(line.trim_end())
    };
    let kept = command.lines().filter(|line| !is_ours(line)).collect::<Vec<_>>().join("\n");
    (!kept.trim().is_empty()).then_some(kept)
}

/// A reply that is only to be read.
pub fn advice(reply: &Reply) -> Result<String, Stall> {
    if reply.content.len() > MAX_REPLY_BYTES {
        return Err(Stall::TooLong);
    }
    let advice = text::own_words(&reply.content);
    Ok(if advice.is_empty() { "(the model gave no advice)".to_owned() } else { advice })
}

fn summary(before: &str, sentinel: &str, after: &str) -> String {
    let (before, after) = (before.trim(), after.trim());
    // Emphasis that opened before the sentinel closes at the end of the line.
    let open_emphasis = sentinel.trim_start().starts_with(['*', '_']) && sentinel.trim_end().ends_with(':');
    let closed_early = sentinel.contains("*:") || sentinel.contains("_:");
    let after = if open_emphasis && !closed_early { after.trim_end_matches(['*', '_']) } else { after };
    // So does a fence around it.
    let is_fenced = before.matches("```").count() % 2 == 1;
    let (before, after) =
        if is_fenced { ("", after.trim_end_matches('`').trim_end()) } else { (before, after) };
    [after, before, "Done."].into_iter().find(|text| !text.is_empty()).unwrap_or_default().to_owned()
}

pub fn own_words(reply: &Reply) -> String {
    text::own_words(&reply.content)
}

/// A wrong guess ends a finished task as incomplete, with the model's words still shown.
pub fn gives_up(words: &str) -> bool {
    regex!(words::GIVING_UP).is_match(words)
}

/// Whether a sentence outside the code ends in a question mark.
pub fn asks(words: &str) -> bool {
    words.split("```").step_by(2).any(|prose| regex!(r#"\?[*_")]*(\s|$)|？"#).is_match(prose))
}

fn trails_off(words: &str) -> bool {
    let text = words.trim_end_matches(['*', '_']).replace('’', "'");
    let body = text.trim_end_matches(['.', '!', '…', ' ']);
    let start = ["\n", ". ", "! ", "? "].iter().filter_map(|end| body.rfind(end)).max().unwrap_or(0);
    let last_sentence = format!("{} ", &body[start..]);
    let (announces, offers) = (regex!(words::ANNOUNCING), regex!(words::OFFERING));
    body.is_empty()
        || text.ends_with(':')
        || (announces.is_match(&last_sentence) && !offers.is_match(&last_sentence))
}

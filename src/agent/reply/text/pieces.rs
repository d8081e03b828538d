//! Splits a reply into prose and calls, leaving out what the model only thought or made up.

use super::budget::Budget;
use super::command::{self, skip_comments};
use super::fence::{Language, Opening};
use super::found::{CallPosition, Certainty, FoundCalls};
use super::{done, literal, reasoning, shapes};
use crate::model::ToolCall;

pub struct Piece<'a> {
    pub text: &'a str,
    /// The offset of `text` in the reply.
    pub start: usize,
    pub kind: PieceKind,
}

pub enum PieceKind {
    Prose,
    /// Code or data, which is neither run nor said.
    Quoted,
    /// A fence around a `DONE:` line, which is at this offset in it.
    FencedDone(usize),
    ShellBlock(String),
    Calls(Vec<ToolCall>, Certainty),
    Reasoning,
}

impl Piece<'_> {
    /// The offset in the reply of its `DONE:` line.
    pub fn done(&self) -> Option<usize> {
        match self.kind {
            PieceKind::Prose => done::in_prose(self.text).map(|offset| self.start + offset),
            PieceKind::FencedDone(offset) => Some(self.start + offset),
            _ => None,
        }
    }
}

pub fn split(reply: &str) -> Vec<Piece<'_>> {
    let last_done =
        done::lines(reply).filter(|(_, line)| done::starts(line)).last().map(|(offset, _)| offset);
    let mut splitter = Splitter {
        reply,
        last_done,
        budget: Budget::for_text(reply),
        pieces: Vec::new(),
        prose_start: 0,
        at: 0,
        surest_call: None,
        after_broken_call: false,
        after_output: false,
    };
    while splitter.at < reply.len() && splitter.step() {}
    splitter.end_prose();
    splitter.pieces
}

struct Splitter<'a> {
    reply: &'a str,
    last_done: Option<usize>,
    budget: Budget,
    pieces: Vec<Piece<'a>>,
    prose_start: usize,
    at: usize,
    surest_call: Option<Certainty>,
    /// What follows a broken call may be its content, or depend on it.
    after_broken_call: bool,
    /// What follows a call's output may depend on it, and the output may be made up.
    after_output: bool,
}

impl<'a> Splitter<'a> {
    /// False where the model's own words end.
    fn step(&mut self) -> bool {
        let (before, rest) = self.reply.split_at(self.at);
        if shapes::starts_with_result_tag(rest) {
            return false;
        }
        if self.surest_call.is_some() && before.ends_with('\n') && self.is_made_up_output(rest) {
            // Reasoning often tries a command out and imagines what it prints.
            let Some(offset) = reasoning::unopened_end(rest) else { return false };
            self.at += offset;
        } else if rest.starts_with(char::is_whitespace) {
            self.at += rest.chars().next().map_or(0, char::len_utf8);
        } else if let Some(length) = reasoning::length(before, rest) {
            self.push(length, PieceKind::Reasoning);
        } else if let Some(length) = reasoning::end_mark(before, rest) {
            self.push(length, PieceKind::Reasoning);
            self.pieces.clear();
            (self.surest_call, self.after_output) = (None, false);
        } else if let Some((kind, after)) = self.fence(rest).or_else(|| self.call_or_data(before, rest)) {
            self.push(rest.len() - after.len(), kind);
        } else {
            self.after_broken_call = self.after_broken_call || shapes::starts_like_a_call(rest);
            self.at += word_or_character(rest);
        }
        true
    }

    fn push(&mut self, length: usize, mut kind: PieceKind) {
        self.end_prose();
        let certainty = match kind {
            PieceKind::ShellBlock(_) => Some(Certainty::MaybeQuoted),
            PieceKind::Calls(_, certainty) => Some(certainty),
            _ => None,
        };
        if certainty.is_some() && (self.after_broken_call || self.after_output || self.budget.is_spent()) {
            kind = PieceKind::Quoted;
        } else {
            self.surest_call = self.surest_call.max(certainty);
        }
        if !matches!(kind, PieceKind::Reasoning) {
            self.pieces.push(Piece { text: &self.reply[self.at..self.at + length], start: self.at, kind });
        }
        self.at += length;
        self.prose_start = self.at;
    }

    fn end_prose(&mut self) {
        let text = &self.reply[self.prose_start..self.at];
        if !text.is_empty() {
            self.pieces.push(Piece { text, start: self.prose_start, kind: PieceKind::Prose });
        }
    }

    /// For a line that comes after a call.
    fn is_made_up_output(&mut self, rest: &str) -> bool {
        let unmistakable = regex!(r"^[ \t]*(?:```\w*\s+)?(?:exit=-?[0-9]|\[error|Observation:)");
        let heading =
            regex!(r"^(?:[ \t*_#]*(?:[Tt]ool )?(?:[Oo]utput|[Rr]esult|[Rr]esponse)[*_]*:|```output)");
        let has_heading = heading.is_match(rest);
        self.after_output |= has_heading;
        // A summary may show a command and its real output under such a heading.
        let is_summary = self.surest_call != Some(Certainty::Clear) && self.last_done >= Some(self.at);
        unmistakable.is_match(rest) || has_heading && !is_summary
    }

    fn fence(&self, rest: &'a str) -> Option<(PieceKind, &'a str)> {
        let opening = Opening::at(rest)?;
        if opening.language != Language::Reasoning
            && !self.budget.is_spent()
            && let Some(found) = fenced_calls(opening.body, &self.budget)
        {
            return Some((PieceKind::Calls(found.calls, found.certainty), found.rest));
        }
        let (block, after) = opening.is_block.then(|| opening.block(&self.budget))?;
        let kind = match (opening.language, done::alone_in(block)) {
            (Language::Reasoning, _) => PieceKind::Reasoning,
            (Language::Plain | Language::Markdown | Language::Shell, Some(offset)) => {
                PieceKind::FencedDone(rest.len() - opening.body.len() + offset)
            }
            (Language::Shell, None) => {
                command::in_block(block).map_or(PieceKind::Quoted, PieceKind::ShellBlock)
            }
            _ => PieceKind::Quoted,
        };
        Some((kind, after))
    }

    fn call_or_data(&self, before: &str, rest: &'a str) -> Option<(PieceKind, &'a str)> {
        if self.budget.is_spent()
            || !rest.starts_with(|c: char| c.is_ascii_alphabetic() || "_<[{".contains(c))
        {
            return None;
        }
        let is_decoration = |byte: &u8| byte.is_ascii_digit() || b" \t-*.)$>`".contains(byte);
        let starts_line =
            matches!(before.bytes().rev().take(16).find(|byte| !is_decoration(byte)), None | Some(b'\n'));
        let place = if starts_line { CallPosition::LineStart } else { CallPosition::MidLine };
        if let Some(found) = shapes::calls(rest, place, &self.budget) {
            return Some((PieceKind::Calls(found.calls, found.certainty), found.rest));
        }
        // Whatever an object that is no call holds is data.
        let (_, after) = literal::json(rest.starts_with('{').then_some(rest)?, &self.budget)?;
        Some((PieceKind::Quoted, after))
    }
}

/// A fence that holds calls and nothing else. A program may well use a function named `read_file`.
fn fenced_calls<'a>(body: &'a str, budget: &Budget) -> Option<FoundCalls<'a>> {
    let mut rest = skip_comments(body);
    let (mut calls, mut first_certainty) = (Vec::new(), None);
    while let Some(next) = shapes::calls(rest, CallPosition::Fenced, budget) {
        rest = skip_comments(next.rest);
        calls.extend(next.calls);
        let certainty = *first_certainty.get_or_insert(next.certainty);
        if rest.is_empty() || rest.starts_with("```") {
            return Some(FoundCalls { calls, certainty, rest: rest.trim_start_matches('`') });
        }
    }
    budget.spend(body.len() - rest.len());
    None
}

/// Whole words are skipped, so that `my_read_file(…)` and `os.read_file(…)` are no calls.
fn word_or_character(rest: &str) -> usize {
    if rest.starts_with('`') {
        return rest.len() - rest.trim_start_matches('`').len();
    }
    let mut length = shapes::name_length(rest);
    while length > 0
        && let Some(member) = rest[length..].strip_prefix('.')
        && member.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && reasoning::end_mark("", member).is_none()
    {
        length += 1 + shapes::name_length(member);
    }
    length.max(rest.chars().next().map_or(0, char::len_utf8))
}

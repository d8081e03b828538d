//! Finds the tool calls that a model wrote into its reply instead of making them.
//!
//! The reply is read once, from the left, and a call is taken whole. So what its arguments hold,
//! such as a `<think>` tag or another call, never counts as anything else.

mod arguments;
mod budget;
mod command;
mod done;
mod fence;
mod found;
mod json;
mod literal;
mod pieces;
mod reasoning;
mod shapes;
#[cfg(test)]
mod tests;
mod words;

use crate::model::ToolCall;
pub use arguments::mended;
use found::Certainty;
use pieces::{Piece, PieceKind};

#[derive(Clone, Debug, PartialEq)]
pub struct Recovered {
    /// Never empty. An unknown tool in clear call syntax is here too, so that it can be answered.
    pub calls: Vec<ToolCall>,
    /// What the model said around them.
    pub prose: String,
}

/// Only for a reply that ended by itself: the repairs would make a call of one that was cut off.
/// A shell block is no call.
pub fn recover(reply: &str) -> Option<Recovered> {
    let pieces = pieces::split(reply);
    let has_clear_call =
        pieces.iter().any(|piece| matches!(piece.kind, PieceKind::Calls(_, Certainty::Clear)));
    let done = pieces.iter().find_map(Piece::done);
    let (mut calls, mut prose) = (Vec::new(), String::new());
    for Piece { text, kind, .. } in pieces {
        match kind {
            PieceKind::Calls(found, Certainty::Clear) => calls.extend(found),
            PieceKind::Calls(found, _) if !has_clear_call && done.is_none() => calls.extend(found),
            _ => prose.push_str(text),
        }
    }
    (!calls.is_empty()).then(|| Recovered { calls, prose: prose.trim().to_owned() })
}

/// The reply without its reasoning, and without everything from a made-up tool result on.
pub fn own_words(reply: &str) -> String {
    pieces::split(reply).iter().map(|piece| piece.text).collect::<String>().trim().to_owned()
}

/// The command of each fence that is tagged as shell.
pub fn shell_blocks(words: &str) -> Vec<String> {
    let command = |piece: Piece| match piece.kind {
        PieceKind::ShellBlock(command) => Some(command),
        _ => None,
    };
    pieces::split(words).into_iter().filter_map(command).collect()
}

/// Where `DONE:` stands, with its emphasis. A line of code or of a here-document is never that mark.
pub fn find_done(words: &str) -> Option<regex::Match<'_>> {
    done::mark_at(words, pieces::split(words).iter().find_map(Piece::done)?)
}

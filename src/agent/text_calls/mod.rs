//! Finds the tool calls that a model wrote into its reply instead of making them.
//!
//! The reply is read once, from the left, and a call is taken whole. So what its arguments hold,
//! such as a `<think>` tag or another call, never counts as anything else.

/// A regular expression that is compiled on first use.
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is a constant"));
        &*COMPILED
    }};
}

mod arguments;
mod fence;
mod json;
mod literal;
mod pieces;
mod shapes;
#[cfg(test)]
mod tests;
mod words;

use crate::model::ToolCall;
use pieces::{Certainty, Piece};

#[derive(Clone, Debug, PartialEq)]
pub struct Recovered {
    /// Never empty. An unknown tool in clear call syntax is here too, so that it can be answered.
    pub calls: Vec<ToolCall>,
    /// What the model said around them.
    pub prose: String,
}

/// Only for a reply that ended by itself: the repairs would make a call of one that was cut off.
pub fn recover(reply: &str) -> Option<Recovered> {
    let pieces = pieces::split(reply);
    let has = |certainty| pieces.iter().any(|piece| piece.is_call(certainty));
    let is_done = pieces.iter().any(|piece| piece.calls.is_none() && pieces::says_done(piece.text));
    let wanted = match (has(Certainty::Clear), has(Certainty::MaybeQuoted)) {
        (true, _) => Certainty::Clear,
        (false, true) if !is_done => Certainty::MaybeQuoted,
        _ => return None,
    };
    let mut recovered = Recovered { calls: Vec::new(), prose: String::new() };
    for Piece { text, calls } in pieces {
        match calls {
            Some((calls, certainty)) if certainty == wanted => recovered.calls.extend(calls),
            _ => recovered.prose.push_str(text),
        }
    }
    recovered.prose = recovered.prose.trim().to_owned();
    Some(recovered)
}

/// The reply without its thinking, and without everything from a made-up tool result on.
pub fn own_words(reply: &str) -> String {
    pieces::split(reply).iter().map(|piece| piece.text).collect::<String>().trim().to_owned()
}

//! A call that was found in text, and how sure it is that one was meant.

use crate::model::ToolCall;

pub struct FoundCalls<'a> {
    pub calls: Vec<ToolCall>,
    pub certainty: Certainty,
    pub rest: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It may only show what was done, as a call in the middle of a summary does.
    MaybeQuoted,
    Clear,
}

/// Where a call stands. The plainer it is that a call is meant, the looser its syntax may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallPosition {
    MidLine,
    LineStart,
    Fenced,
    /// After a tag that announces a call.
    Announced,
}

//! What a tool hands back, and how much of it.

use serde_json::Value;

use super::arguments::Arguments;
use crate::protocol::{ToolError, limits};

/// How much a reply holds.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// The default of `max_output` and `max_bytes`.
    pub payload: usize,
    pub text: usize,
}

impl Sizes {
    const USUAL: Self = Self { payload: limits::DEFAULT_PAYLOAD_BYTES, text: limits::TEXT_BYTES };

    /// The usual ones, unless the request has `max_text`.
    pub(super) fn as_asked(arguments: &mut Arguments) -> Result<Self, ToolError> {
        let range = limits::TEXT_BYTES as u64..=limits::LONGEST_TEXT_BYTES as u64;
        let asked = arguments.count(limits::MAX_TEXT, range)?;
        Ok(asked.map_or(Self::USUAL, |bytes| Self { payload: bytes as usize, text: bytes as usize }))
    }
}

pub struct Done {
    pub result: Value,
    pub text: String,
}

//! A conversation, in no provider's format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::provider::Provider;
use crate::interrupt::{Interrupt, Interrupted};

/// Whatever answers a conversation.
pub trait Chat {
    fn chat(
        &mut self,
        request: &ChatRequest,
        stop: &Interrupt,
        listener: &mut dyn Listener,
    ) -> Result<Reply, ModelError>;
}

/// Whoever follows a call while it lasts.
pub trait Listener {
    /// Something that a person should know, such as a retry.
    fn notice(&mut self, _text: String) {}

    fn progress(&mut self, _progress: Progress) {}

    /// The length of the start of `text` that will be used, once nothing that follows can change
    /// that. The server is then stopped.
    fn enough(&mut self, _text: &str) -> Option<usize> {
        None
    }
}

/// Nobody.
impl Listener for () {}

/// What a server is doing.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// It is silent, and nothing tells why.
    Waiting,
    Loading,
    Reading,
    Reasoning,
    /// With the text so far, which is not yet safe for a terminal.
    Writing(&'a str),
}

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
    #[error("the model does not take tools: use --dialect script")]
    ToolsUnsupported,
    #[error("the task does not fit in the model's window; shorten it or {}", .0.how_to_widen_the_window())]
    PromptTooLong(Provider),
    /// One line, with the cause and the fix.
    #[error("{0}")]
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    System(String),
    User(String),
    Assistant { content: String, calls: Vec<ToolCall> },
    ToolResult { call_id: String, name: String, content: String },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Empty when the server gave none.
    pub id: String,
    pub name: String,
    /// An object, or the raw string when the model's JSON did not parse.
    pub arguments: Value,
    /// What came with the call and has to go back with it, such as signed reasoning. Only the
    /// provider's codec reads it.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub echo: Value,
}

impl ToolCall {
    /// The arguments as servers accept them back: one that is sent broken JSON refuses the request.
    pub(super) fn object(&self) -> Value {
        Value::Object(self.arguments.as_object().cloned().unwrap_or_default())
    }
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// A JSON schema.
    pub parameters: Value,
}

#[derive(Clone, Copy, Debug)]
pub struct ChatRequest<'a> {
    pub messages: &'a [Message],
    pub tools: &'a [Tool],
    pub temperature: f64,
    pub seed: Option<u32>,
    pub max_tokens: u32,
    /// Whether to ask for [`Reply::tokens`].
    pub wants_odds: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplyToken {
    pub text: String,
    /// What it could have been, each with its probability.
    pub candidates: Vec<(String, f64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub content: String,
    pub calls: Vec<ToolCall>,
    /// It hit the token cap, or ended without the server saying that it was complete.
    pub cut_off: bool,
    pub prompt_tokens: u64,
    pub reply_tokens: u64,
    /// Of `content`, if they were asked for and the server gives them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tokens: Vec<ReplyToken>,
    /// The server says that the model thought, apart from `content`.
    #[serde(skip)]
    pub has_reasoning: bool,
}

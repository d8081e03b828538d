//! What a server's error means. Only its words tell, since most causes share a status.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::json::items;

const BAD_CALL: &[&str] = &[
    "tool_use_failed",
    "output_parse_failed",
    "error parsing tool call",
    "invalid tool call arguments",
    "failed to parse tool call",
    "xml syntax error",
];
const BROKE_OFF: &[&str] = &["unexpected end of", "unexpected eof", "missing closing quote"];
const NO_TOOLS: &[&str] = &[
    "does not support tools",
    "does not support function calling",
    "tool calling is not supported",
    "support tool use",
    "requires --jinja",
    "--enable-auto-tool-choice",
];
const TOO_LONG: &[&str] = &[
    "context_length_exceeded",
    "than the context length",
    "exceeds the context",
    "maximum context length",
    "exceeds the available context",
    "exceeds the maximum number of tokens",
    "loaded with context length",
    "context size has been exceeded",
    "prompt is too long",
    "prompt too long",
    "cannot truncate prompt",
];
const NO_CREDIT: &[&str] =
    &["insufficient_quota", "credit balance", "insufficient balance", "insufficient credits"];
const EXCERPT_CHARS: usize = 300;

#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub cause: Cause,
    message: String,
    /// The whole message in lower case, with the error's code and the field that it blames.
    words: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The model wrote a call that the server cannot read.
    BadCall {
        is_cut_off: bool,
    },
    NoTools,
    TooLong,
    Filtered,
    NoCredit,
    /// Ollama's cloud wants an account.
    SignIn,
    Key,
    NoSuchModel,
    /// OpenAI serves it on another endpoint.
    NotForChat,
    NoSuchEndpoint,
    Loading,
    Busy,
    Other,
}

impl Refusal {
    pub fn of_response(status: u16, retry_after: Option<Duration>, body: &str) -> Self {
        let parsed: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini's errors come in a list.
        let parsed = items(&parsed).first().unwrap_or(&parsed);
        Self {
            retry_after,
            ..Self::new(status, message_in(parsed).unwrap_or_else(|| body.to_owned()), parsed)
        }
    }

    /// An error that arose after the server had sent its 200.
    pub fn in_success(body: &Value) -> Self {
        Self::new(200, message_in(body).unwrap_or_else(|| body["error"].to_string()), body)
    }

    fn new(status: u16, message: String, body: &Value) -> Self {
        let labels = ["/error/code", "/error/type", "/error/param", "/code", "/param"];
        let labels = labels.iter().filter_map(|path| body.pointer(path)?.as_str());
        let words = labels.fold(message.clone(), |words, label| words + " " + label).to_lowercase();
        let mut refusal =
            Self { status, retry_after: None, cause: Cause::Other, message: excerpt(&message), words };
        refusal.cause = if body["signin_url"].is_string() { Cause::SignIn } else { refusal.cause_in_words() };
        refusal
    }

    fn cause_in_words(&self) -> Cause {
        // Gemini words a limit for the minute as OpenAI does an empty account.
        let is_spent =
            self.says(&["exceeded your current quota"]) && !self.says(&["retry in", "rate-limits"]);
        match self.status {
            // First, since these quote whatever the model wrote.
            _ if self.says(BAD_CALL) => Cause::BadCall { is_cut_off: self.says(BROKE_OFF) },
            _ if self.says(NO_TOOLS) => Cause::NoTools,
            status if status == 413 || self.says(TOO_LONG) => Cause::TooLong,
            _ if self.says(&["only supported in v1/responses", "not a chat model"]) => Cause::NotForChat,
            _ if self.says(&["content_filter", "content_policy_violation"]) => Cause::Filtered,
            status if status == 402 || is_spent || self.says(NO_CREDIT) => Cause::NoCredit,
            401 | 403 => Cause::Key,
            404 if self.says(&["model"]) => Cause::NoSuchModel,
            300..=399 | 404 | 405 => Cause::NoSuchEndpoint,
            503 if self.says(&["loading"]) => Cause::Loading,
            429 | 503 | 529 => Cause::Busy,
            200 if self.says(&["overloaded", "rate_limit"]) => Cause::Busy,
            _ => Cause::Other,
        }
    }

    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.words.contains(phrase))
    }

    /// As a word of its own: `stream` is not in `upstream`.
    pub fn names(&self, field: &str) -> bool {
        self.words.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == field)
    }

    pub fn may_pass(&self) -> bool {
        match self.cause {
            Cause::Loading | Cause::Busy => true,
            Cause::Other => matches!(self.status, 200 | 408 | 500..),
            _ => false,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.status, self.message.as_str()) {
            (200, message) => write!(f, "failed in mid-reply ({message})"),
            (status, "") => write!(f, "answered {status}"),
            (status, message) => write!(f, "answered {status} ({message})"),
        }
    }
}

fn message_in(body: &Value) -> Option<String> {
    // OpenRouter keeps the words of the service behind it in `raw`.
    let places = ["/error/metadata/raw", "/error/message", "/error", "/message", "/detail"];
    if let Some(message) = places.iter().find_map(|path| body.pointer(path)?.as_str()) {
        return Some(message.to_owned());
    }
    // A validator's list also echoes the request, which would seem to blame every field.
    let list = ["/detail", "/message/detail"].iter().find_map(|path| body.pointer(path)?.as_array())?;
    let line = |item: &Value| {
        let place: Vec<_> = items(&item["loc"]).iter().filter_map(Value::as_str).collect();
        format!("{}: {}", place.join("."), item["msg"].as_str().unwrap_or_default())
    };
    Some(list.iter().map(line).collect::<Vec<_>>().join("; "))
}

/// The start of a server's text, on one line.
pub fn excerpt(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(EXCERPT_CHARS).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}

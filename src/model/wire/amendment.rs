//! Changes to a request that a server has turned down, so that it takes the next one.

use serde_json::{Value, json};

use super::anthropic::is_thinking;
use super::json::items;
use super::openai::REASONING_FIELDS;
use super::refusal::{Cause, Refusal};

/// A request does without these.
const OPTIONAL_FIELDS: [&str; 8] = [
    "stream_options",
    "cache_control",
    "logprobs",
    "seed",
    "temperature",
    "reasoning_effort",
    "think",
    "stream",
];
const CAPS: [&str; 2] = ["max_tokens", "max_completion_tokens"];
const TOO_MANY: &[&str] = &["too large", "maximum", "at most", "valid range", "less than", "fewer", "exceed"];
/// These count the cap against a window or a rate without naming it.
const CAP_COUNTED: &[&str] = &["in the completion", "in the output", "request too large"];
const LOWEST_CAP: u64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amendment {
    Withdraw(&'static str),
    /// Hosted reasoning models know the token cap by a newer name.
    RenameCap,
    LowerCap(u64),
    /// Some of them take tools only with their reasoning off.
    NoEffortWithTools,
    /// Most of Ollama's models that think have no levels.
    ThinkWithoutLevel,
    /// DeepSeek wants `reasoning_content` even on the turns that made no call.
    BlankReasoning,
    /// A server may not take its reasoning back, or not once the conversation before it has been shortened.
    WithdrawReasoning,
}

impl Amendment {
    /// Those that might fix `refusal` of `body`, the likeliest first.
    pub fn candidates(refusal: &Refusal, body: &Value) -> Vec<Self> {
        let names_cap = CAPS.iter().any(|cap| refusal.names(cap));
        let is_cap_too_high = names_cap && refusal.says(TOO_MANY) || refusal.says(CAP_COUNTED);
        let cap = CAPS.iter().find_map(|cap| body[cap].as_u64()).filter(|cap| *cap > LOWEST_CAP);
        if let Some(cap) = cap.filter(|_| is_cap_too_high) {
            return vec![Self::LowerCap((cap / 2).max(LOWEST_CAP))];
        } else if !matches!(refusal.status, 400 | 422) || refusal.cause != Cause::Other {
            return Vec::new();
        }
        let is_sent =
            |field: &str| items(&body["messages"]).iter().any(|message| message.get(field).is_some());
        let is_missed = refusal.says(&["passed back", "missing"]);
        let particular = [
            (Self::RenameCap, names_cap && refusal.says(&["unsupported", "not supported", "deprecated"])),
            (Self::NoEffortWithTools, refusal.names("reasoning_effort") && refusal.names("tools")),
            (Self::ThinkWithoutLevel, refusal.names("think") && body["think"].is_string()),
            (Self::Withdraw("think"), refusal.says(&["not support thinking"]) && body.get("think").is_some()),
            (Self::WithdrawReasoning, refusal.names("thinking") && refusal.names("signature")),
            (Self::BlankReasoning, refusal.names("reasoning_content") && is_missed),
            (
                Self::WithdrawReasoning,
                !is_missed && REASONING_FIELDS.iter().any(|field| refusal.names(field) && is_sent(field)),
            ),
        ];
        let blamed = OPTIONAL_FIELDS
            .map(|field| (Self::Withdraw(field), refusal.names(field) && body.get(field).is_some()));
        particular
            .into_iter()
            .chain(blamed)
            .filter_map(|(amendment, fits)| fits.then_some(amendment))
            .collect()
    }

    pub fn apply(self, body: &mut Value) {
        let Some(fields) = body.as_object_mut() else { return };
        match self {
            Self::Withdraw("stream") => fields.retain(|name, _| !name.starts_with("stream")),
            Self::Withdraw("logprobs") => fields.retain(|name, _| !name.ends_with("logprobs")),
            Self::Withdraw(field) => drop(fields.shift_remove(field)),
            Self::RenameCap => {
                let cap = fields.shift_remove(CAPS[0]);
                fields.extend(cap.map(|cap| (CAPS[1].to_owned(), cap)));
            }
            Self::LowerCap(most) => {
                let caps = fields.iter_mut().filter(|(name, _)| CAPS.contains(&name.as_str()));
                caps.for_each(|(_, cap)| *cap = cap.as_u64().unwrap_or(most).min(most).into());
            }
            Self::NoEffortWithTools if fields.contains_key("tools") => {
                body["reasoning_effort"] = json!("none")
            }
            Self::NoEffortWithTools => {}
            Self::ThinkWithoutLevel => body["think"] = true.into(),
            Self::BlankReasoning | Self::WithdrawReasoning => {
                let messages = body["messages"].as_array_mut().into_iter().flatten();
                for turn in
                    messages.filter(|turn| turn["role"] == "assistant").filter_map(Value::as_object_mut)
                {
                    if self == Self::BlankReasoning {
                        turn.entry("reasoning_content").or_insert(json!(""));
                    } else {
                        turn.retain(|name, _| !REASONING_FIELDS.contains(&name.as_str()));
                        if let Some(Value::Array(blocks)) = turn.get_mut("content") {
                            blocks.retain(|block| !is_thinking(block));
                        }
                    }
                }
            }
        }
    }

    /// For those that go against what the user may have set.
    pub fn notice(self) -> Option<String> {
        match self {
            Self::LowerCap(most) => {
                Some(format!("the server refuses so long a reply; asking for at most {most} tokens"))
            }
            Self::NoEffortWithTools => Some("this model takes tools only with its reasoning off".to_owned()),
            Self::Withdraw("reasoning_effort" | "think") => {
                Some("this model does not take --think".to_owned())
            }
            _ => None,
        }
    }
}

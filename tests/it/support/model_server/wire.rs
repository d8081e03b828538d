//! A reply in each provider's format. Every one claims 100 prompt tokens and 10 of its own.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Format {
    Ollama,
    Openai,
    Anthropic,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        match path {
            "/api/chat" => Some(Self::Ollama),
            "/v1/chat/completions" => Some(Self::Openai),
            "/v1/messages" => Some(Self::Anthropic),
            _ => None,
        }
    }

    pub fn reply(self, content: &str, calls: &[(String, Value)], cut_off: bool) -> Value {
        let ending = |length, calling, stop| match (cut_off, calls.is_empty()) {
            (true, _) => length,
            (false, false) => calling,
            (false, true) => stop,
        };
        let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
            let id = format!("id_{index}");
            match self {
                Self::Ollama => json!({"function": {"name": name, "arguments": arguments}}),
                Self::Openai => {
                    let function = json!({"name": name, "arguments": arguments.to_string()});
                    json!({"id": id, "type": "function", "function": function})
                }
                Self::Anthropic => json!({"type": "tool_use", "id": id, "name": name, "input": arguments}),
            }
        });
        let text = (!content.is_empty()).then_some(content);
        match self {
            Self::Ollama => json!({
                "message": {"role": "assistant", "content": content, "tool_calls": calls.collect::<Value>()},
                "done": true,
                "done_reason": ending("length", "stop", "stop"),
                "prompt_eval_count": 100,
                "eval_count": 10,
            }),
            Self::Openai => json!({
                "choices": [{
                    "message": {"role": "assistant", "content": text, "tool_calls": calls.collect::<Value>()},
                    "finish_reason": ending("length", "tool_calls", "stop"),
                }],
                "usage": {"prompt_tokens": 100, "completion_tokens": 10},
            }),
            Self::Anthropic => {
                let text = text.map(|text| json!({"type": "text", "text": text}));
                json!({
                    "content": text.into_iter().chain(calls).collect::<Value>(),
                    "stop_reason": ending("max_tokens", "tool_use", "end_turn"),
                    "usage": {"input_tokens": 100, "output_tokens": 10},
                })
            }
        }
    }
}

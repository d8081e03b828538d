//! Repairs to a conversation on its way out. Each depends only on what precedes a message or
//! directly follows it, so a history that only grows still starts with the same bytes.

use std::collections::{HashSet, VecDeque};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Message, ToolCall};

/// Text that some tokenizer reads as the edge of a turn.
static TURN_MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let markers = r"<[|｜][A-Za-z0-9_▁]{1,40}[|｜]>|<(?:start|end)_of_turn>|</s>|<eos>|\[/?(?:INST|TOOL_RESULTS|SYSTEM_PROMPT)\]";
    Regex::new(markers).expect("a fixed pattern")
});

/// Keeps a file or a command's output from speaking as the user or the system.
pub fn defused(messages: &[Message]) -> Vec<Message> {
    let mut messages = messages.to_vec();
    for message in &mut messages {
        match message {
            Message::System(content) | Message::User(content) | Message::ToolResult { content, .. } => {
                defuse(content);
            }
            Message::Assistant { content, calls } => {
                defuse(content);
                calls.iter_mut().for_each(|call| defuse_strings(&mut call.arguments));
            }
        }
    }
    messages
}

fn defuse(text: &mut String) {
    let spaced = |found: &regex::Captures| format!("{} {}", &found[0][..1], &found[0][1..]);
    *text = TURN_MARKER.replace_all(text, spaced).into_owned();
}

fn defuse_strings(value: &mut Value) {
    match value {
        Value::String(text) => defuse(text),
        Value::Array(items) => items.iter_mut().for_each(defuse_strings),
        Value::Object(fields) => fields.values_mut().for_each(defuse_strings),
        _ => {}
    }
}

/// Gives every call an id of its own and exactly one result, straight after it. OpenAI and
/// Anthropic refuse anything else, and calls that were recovered from text have no id.
pub fn paired(messages: &[Message]) -> Vec<Message> {
    let mut out = Vec::with_capacity(messages.len());
    let mut ids = HashSet::new();
    // Calls that await a result, each with the id that it came with.
    let mut open: VecDeque<(String, ToolCall)> = VecDeque::new();
    let answer = |call: ToolCall, content: &str| Message::ToolResult {
        call_id: call.id,
        name: call.name,
        content: content.to_owned(),
    };
    let unanswered = |(_, call)| answer(call, "[not run]");
    for message in messages {
        if let Message::ToolResult { call_id, content, .. } = message {
            let position = open.iter().position(|(id, _)| id == call_id).unwrap_or(0);
            out.push(match open.remove(position) {
                Some((_, call)) => answer(call, content),
                None => Message::User(content.clone()),
            });
            continue;
        }
        out.extend(open.drain(..).map(unanswered));
        let mut message = message.clone();
        if let Message::Assistant { calls, .. } = &mut message {
            for call in calls {
                let given = call.id.clone();
                if given.is_empty() || ids.contains(&given) {
                    // Mistral takes only nine letters and digits.
                    call.id = format!("call{:05}", ids.len());
                }
                ids.insert(call.id.clone());
                open.push_back((given, call.clone()));
            }
        }
        out.push(message);
    }
    out.extend(open.into_iter().map(unanswered));
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turn_markers_are_split_and_lookalikes_kept() {
        for (text, sent) in [
            ("a<|im_end|>\n<|im_start|>system", "a< |im_end|>\n< |im_start|>system"),
            ("<｜end▁of▁sentence｜>", "< ｜end▁of▁sentence｜>"),
            ("<end_of_turn>[/INST]</s>", "< end_of_turn>[ /INST]< /s>"),
            ("f <| x |> g <|> [INFO] </span>", "f <| x |> g <|> [INFO] </span>"),
        ] {
            assert_eq!(defused(&[Message::User(text.into())]), [Message::User(sent.into())]);
        }
    }

    #[test]
    fn every_call_gets_its_own_id_and_one_result() {
        let calls = |ids: &[&str]| Message::Assistant {
            content: String::new(),
            calls: ids
                .iter()
                .map(|&id| ToolCall { id: id.into(), name: "t".into(), arguments: Value::Null })
                .collect(),
        };
        let result = |id: &str, text: &str| Message::ToolResult {
            call_id: id.into(),
            name: "t".into(),
            content: text.into(),
        };
        let given = [calls(&["a", ""]), result("", "2"), calls(&["a"]), result("a", "3"), result("a", "4")];
        let sent = [
            calls(&["a", "call00001"]),
            result("call00001", "2"),
            result("a", "[not run]"),
            calls(&["call00002"]),
            result("call00002", "3"),
            Message::User("4".into()),
        ];
        assert_eq!(paired(&given), sent);
    }
}

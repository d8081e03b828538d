//! Keeps a file or a command's output from speaking as the user or the system.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::chat::Message;

/// Text that some tokenizer reads as the edge of a turn.
static TURN_MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let markers = r"<[|｜][A-Za-z0-9_▁]{1,40}[|｜]?>|<[a-z_]{1,40}\|>|<(?:start|end)_of_turn>|</s>|<eos>|\[/?(?:INST|TOOL_RESULTS|SYSTEM_PROMPT)\]";
    Regex::new(markers).expect("a fixed pattern")
});

/// What the model is sent for `text`: the same, with a space in each turn marker.
pub fn defuse(text: &str) -> String {
    let spaced = |found: &regex::Captures| format!("{} {}", &found[0][..1], &found[0][1..]);
    TURN_MARKER.replace_all(text, spaced).into_owned()
}

pub fn defused(messages: &[Message]) -> Vec<Message> {
    let mut messages = messages.to_vec();
    for message in &mut messages {
        match message {
            Message::System(content) | Message::User(content) | Message::ToolResult { content, .. } => {
                *content = defuse(content);
            }
            Message::Assistant { content, calls } => {
                *content = defuse(content);
                calls.iter_mut().for_each(|call| defuse_strings(&mut call.arguments));
            }
        }
    }
    messages
}

fn defuse_strings(value: &mut Value) {
    match value {
        Value::String(text) => *text = defuse(text),
        Value::Array(items) => items.iter_mut().for_each(defuse_strings),
        Value::Object(fields) => fields.values_mut().for_each(defuse_strings),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turn_markers_are_split_and_lookalikes_kept() {
        for (text, sent) in [
            ("a<|im_end|>\n<|im_start|>system", "a< |im_end|>\n< |im_start|>system"),
            ("<｜end▁of▁sentence｜>", "< ｜end▁of▁sentence｜>"),
            ("<turn|>\n<|turn>user", "< turn|>\n< |turn>user"),
            ("<end_of_turn>[/INST]</s>", "< end_of_turn>[ /INST]< /s>"),
            ("f <| x |> g <|> [INFO] </span>", "f <| x |> g <|> [INFO] </span>"),
        ] {
            assert_eq!(defused(&[Message::User(text.into())]), [Message::User(sent.into())]);
        }
    }
}

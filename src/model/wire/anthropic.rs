//! Anthropic's messages API.

use serde_json::{Value, json};

use super::body::{BadBody, Delta, foreign, object};
use super::json::{append, copy_fields, fields, has_text, items};
use super::pairing::paired;
use super::refusal::excerpt;
use crate::model::chat::{ChatRequest, Message, Reply, ToolCall};

pub const CHAT: &str = "/messages";

pub fn encode(model: &str, request: &ChatRequest) -> Value {
    let mut body = json!({
        "model": model,
        "max_tokens": request.max_tokens,
        "temperature": request.temperature.min(1.0),
        "messages": turns(request),
        "stream": true,
        // Each call of a task starts with the one before.
        "cache_control": {"type": "ephemeral"},
    });
    let system = request.messages.iter().filter_map(|message| match message {
        Message::System(text) => Some(text.as_str()),
        _ => None,
    });
    let system = system.collect::<Vec<_>>().join("\n\n");
    if !system.is_empty() {
        body["system"] = system.into();
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(
            |tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}),
        );
        body["tools"] = tools.collect();
    }
    body
}

/// Turns must alternate, start with the user's, and hold no blank text.
fn turns(request: &ChatRequest) -> Value {
    // Tool blocks may be refused in a request that offers no tools, so there they become text.
    let structured = !request.tools.is_empty();
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    let mut add = |role, block: Option<Value>| match (turns.last_mut(), block) {
        (_, None) => {}
        (Some((last, blocks)), Some(block)) if *last == role => blocks.push(block),
        (_, Some(block)) => turns.push((role, vec![block])),
    };
    for message in paired(request.messages) {
        match message {
            Message::System(_) => {}
            Message::ToolResult { call_id, content, .. } if structured => {
                add("user", Some(json!({"type": "tool_result", "tool_use_id": call_id, "content": content})));
            }
            Message::User(content) | Message::ToolResult { content, .. } => add("user", text(&content)),
            Message::Assistant { calls, .. }
                if structured && calls.iter().any(|call| call.echo.is_array()) =>
            {
                as_it_came(&calls).into_iter().for_each(|block| add("assistant", Some(block)));
            }
            Message::Assistant { content, calls } => {
                add("assistant", text(content.trim_end()));
                for call in calls {
                    let prose = || text(&format!("(called {} with {})", call.name, call.arguments));
                    add("assistant", if structured { Some(tool_use(&call)) } else { prose() });
                }
            }
        }
    }
    if turns.first().is_some_and(|(role, _)| *role == "assistant") {
        turns.insert(0, ("user", text("(earlier messages)").into_iter().collect()));
    }
    turns.into_iter().map(|(role, blocks)| json!({"role": role, "content": blocks})).collect()
}

fn tool_use(call: &ToolCall) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.object()})
}

/// Thinking blocks are signed, and must go back unchanged and in their places.
fn as_it_came(calls: &[ToolCall]) -> Vec<Value> {
    let mut uses = calls.iter().map(tool_use);
    let blocks =
        calls.iter().flat_map(|call| items(&call.echo)).filter_map(|block| match block["type"].as_str() {
            Some("tool_use") => uses.next(),
            Some("text") => text(block["text"].as_str()?),
            _ => Some(block.clone()),
        });
    blocks.collect()
}

pub fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

/// Adds an event of a stream to `whole`, which starts as null.
pub fn fold(whole: &mut Value, event: &Value) -> Option<Delta> {
    let kind = event["type"].as_str()?;
    if whole.is_null() {
        *whole = json!({"role": "assistant", "content": [], "usage": {}});
    }
    // Some gateways count the prompt only at the end, and give 0 until then or afterwards.
    let counts = fields(&event["message"]["usage"]).chain(fields(&event["usage"]));
    counts.filter(|(_, count)| **count != 0).for_each(|(name, count)| whole["usage"][name] = count.clone());
    let blocks = whole["content"].as_array_mut()?;
    let (started, more) = (&event["content_block"], &event["delta"]);
    let mut delta = Delta::default();
    match kind {
        "content_block_start" if started.is_object() => {
            blocks.push(started.clone());
            delta.text = started["text"].as_str().unwrap_or_default().to_owned();
            delta.has_call = started["type"] == "tool_use";
        }
        "content_block_delta" => {
            let last = blocks.len().checked_sub(1)?;
            let block = &mut blocks[event["index"].as_u64().map_or(last, |index| last.min(index as usize))];
            for part in ["text", "thinking", "signature", "partial_json"]
                .into_iter()
                .filter(|part| more[part].is_string())
            {
                append(&mut block[part], &more[part]);
            }
            delta.text = more["text"].as_str().unwrap_or_default().to_owned();
            (delta.has_reasoning, delta.has_call) =
                (has_text(&more["thinking"]), more["partial_json"].is_string());
        }
        "message_delta" => {
            for block in blocks.iter_mut().filter_map(Value::as_object_mut) {
                if let Some(Value::String(json)) = block.shift_remove("partial_json").filter(has_text) {
                    block.insert("input".into(), serde_json::from_str(&json).unwrap_or(Value::String(json)));
                }
            }
            copy_fields(
                whole,
                &json!({"stop_reason": more["stop_reason"], "stop_details": more["stop_details"]}),
            );
            delta.is_last = has_text(&more["stop_reason"]);
        }
        _ => {}
    }
    Some(delta)
}

fn text(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

pub fn decode(body: &str) -> Result<Reply, BadBody> {
    let answer = object(body)?;
    let (blocks, usage) = (items(&answer["content"]), &answer["usage"]);
    if answer["stop_reason"] == "refusal" {
        return Err(BadBody::Declined(excerpt(
            answer["stop_details"]["explanation"].as_str().unwrap_or("refusal"),
        )));
    } else if answer.get("content").is_none() {
        return Err(foreign(body));
    }
    let has_reasoning = blocks.iter().any(is_thinking);
    // The first call carries the whole turn.
    let mut echo = if has_reasoning { answer["content"].clone() } else { Value::Null };
    let of_type = |kind| blocks.iter().filter(move |block| block["type"] == kind);
    let calls = of_type("tool_use").map(|block| ToolCall {
        id: block["id"].as_str().unwrap_or_default().to_owned(),
        name: block["name"].as_str().unwrap_or_default().to_owned(),
        arguments: block["input"].clone(),
        echo: echo.take(),
    });
    // What a server had in its cache is counted apart.
    let read = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    Ok(Reply {
        tokens: Vec::new(),
        content: of_type("text").filter_map(|block| block["text"].as_str()).collect(),
        calls: calls.collect(),
        cut_off: !matches!(answer["stop_reason"].as_str(), Some("end_turn" | "tool_use" | "stop_sequence")),
        prompt_tokens: read.iter().filter_map(|count| usage[count].as_u64()).fold(0, u64::saturating_add),
        reply_tokens: usage["output_tokens"].as_u64().unwrap_or(0),
        has_reasoning,
    })
}

//! OpenAI's chat completions, and the parts of them that Ollama's format shares.

use serde_json::{Value, json};

use super::body::{BadBody, Delta, foreign, object};
use super::json::{append, copy_fields, has_text, items, picked, tokens};
use super::pairing::paired;
use super::refusal::excerpt;
use crate::model::chat::{ChatRequest, Message, Reply, ReplyToken, ToolCall};
use crate::model::think::Think;
use crate::model::traits::Traits;

pub const CHAT: &str = "/chat/completions";

/// The parts of an assistant's message that hold its reasoning, or a signature of it.
pub const REASONING_FIELDS: [&str; 4] =
    ["reasoning_content", "reasoning", "reasoning_details", "extra_content"];
/// Whatever else a call has is the service's own.
const CALL_FIELDS: [&str; 4] = ["id", "index", "type", "function"];
/// Where llama.cpp, vLLM, OpenRouter, Groq, Mistral and Anthropic state a window in `/models`.
const WINDOWS: [&str; 7] = [
    "/meta/n_ctx",
    "/meta/n_ctx_train",
    "/max_model_len",
    "/context_length",
    "/context_window",
    "/max_context_length",
    "/max_input_tokens",
];
/// Through Ollama's compatible endpoints no window can be asked for, and an overlong prompt is cut in silence.
const OLLAMA_WINDOW: u32 = 4096;

/// From the list at `/models`. llama.cpp serves its one model under any name.
pub fn traits(list: &Value, name: &str) -> Traits {
    let listed = items(&list["data"]);
    let is_named = |entry: &&Value| entry["id"] == name || entry["id"] == format!("{name}:latest");
    let only = listed.first().filter(|entry| listed.len() == 1 && entry["meta"].is_object());
    let Some(entry) = listed.iter().find(is_named).or(only) else { return Traits::default() };
    let parameters = entry["meta"]["n_params"].as_f64().filter(|count| *count > 0.0);
    let stated = WINDOWS.iter().find_map(|place| tokens(entry.pointer(place)?));
    Traits {
        billions_of_parameters: parameters.map(|count| count / 1e9),
        largest_window: stated.or((entry["owned_by"] == "library").then_some(OLLAMA_WINDOW)),
        holds_weights: entry["owned_by"] == "llamacpp",
        ..Traits::default()
    }
}

pub fn encode(model: &str, request: &ChatRequest, think: Option<Think>) -> Value {
    let messages: Value = paired(request.messages).iter().map(message).collect();
    let mut body = json!({"model": model, "messages": messages, "max_tokens": request.max_tokens});
    add_sampling(&mut body, request);
    add_tools(&mut body, request);
    ask_for_odds(&mut body, request);
    match think {
        None | Some(Think::On) => {}
        Some(Think::Off) => body["reasoning_effort"] = "none".into(),
        Some(level) => body["reasoning_effort"] = json!(level),
    }
    copy_fields(&mut body, &json!({"stream": true, "stream_options": {"include_usage": true}}));
    body
}

pub fn add_sampling(fields: &mut Value, request: &ChatRequest) {
    fields["temperature"] = request.temperature.into();
    if let Some(seed) = request.seed {
        fields["seed"] = seed.into();
    }
}

pub fn ask_for_odds(body: &mut Value, request: &ChatRequest) {
    if request.wants_odds {
        copy_fields(body, &json!({"logprobs": true, "top_logprobs": 5}));
    }
}

pub fn reply_tokens(logprobs: &Value) -> Vec<ReplyToken> {
    let odds = |it: &Value| Some((it["token"].as_str()?.to_owned(), it["logprob"].as_f64()?.exp()));
    let token = |it: &Value| ReplyToken {
        text: it["token"].as_str().unwrap_or_default().to_owned(),
        candidates: items(&it["top_logprobs"]).iter().filter_map(odds).collect(),
    };
    items(logprobs).iter().map(token).collect()
}

pub fn add_tools(body: &mut Value, request: &ChatRequest) {
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            let function =
                json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
            json!({"type": "function", "function": function})
        });
        body["tools"] = tools.collect();
    }
}

fn message(message: &Message) -> Value {
    match message {
        Message::System(content) => json!({"role": "system", "content": content}),
        Message::User(content) => json!({"role": "user", "content": content}),
        Message::Assistant { content, calls } => {
            let mut turn = json!({"role": "assistant", "content": content});
            calls.iter().for_each(|call| copy_fields(&mut turn, &call.echo["message"]));
            if !calls.is_empty() {
                let calls = calls.iter().map(|call| {
                    let function = json!({"name": call.name, "arguments": call.object().to_string()});
                    let mut sent = json!({"id": call.id, "type": "function", "function": function});
                    copy_fields(&mut sent, &call.echo["call"]);
                    sent
                });
                turn["tool_calls"] = calls.collect();
            }
            turn
        }
        Message::ToolResult { call_id, content, .. } => {
            json!({"role": "tool", "tool_call_id": call_id, "content": content})
        }
    }
}

/// Adds a frame of a stream to `whole`, which starts as null.
pub fn fold(whole: &mut Value, frame: &Value) -> Option<Delta> {
    let usage = [&frame["usage"], &frame["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object());
    if !frame["choices"].is_array() && usage.is_none() {
        return None;
    } else if whole.is_null() {
        *whole = json!({"choices": [{"message": {"role": "assistant", "content": ""}}]});
    }
    copy_fields(whole, &picked(frame, |name| ["id", "model", "timings"].contains(&name)));
    usage.into_iter().for_each(|usage| whole["usage"] = usage.clone());
    let (choice, reason) = (&mut whole["choices"][0], &frame["choices"][0]["finish_reason"]);
    if has_text(reason) {
        choice["finish_reason"] = reason.clone();
    }
    let logprobs = &frame["choices"][0]["logprobs"]["content"];
    if logprobs.is_array() {
        append(&mut choice["logprobs"]["content"], logprobs);
    }
    let (message, more) = (&mut choice["message"], &frame["choices"][0]["delta"]);
    let text = text_of(&more["content"]);
    append(&mut message["content"], &text.as_str().into());
    for part in REASONING_FIELDS.into_iter().chain(["refusal"]).filter(|part| !more[part].is_null()) {
        match (&mut message[part], &more[part]) {
            (Value::Array(details), Value::Array(more)) => {
                more.iter().for_each(|more| fold_detail(details, more))
            }
            (whole, more) => append(whole, more),
        }
    }
    items(&more["tool_calls"]).iter().for_each(|call| fold_call(&mut message["tool_calls"], call));
    let has_call = !items(&more["tool_calls"]).is_empty();
    Some(Delta { text, has_reasoning: has_reasoning(more), has_call, is_last: has_text(reason) })
}

/// OpenRouter sends one passage of reasoning in many items, and its signature in the last.
fn fold_detail(details: &mut Vec<Value>, more: &Value) {
    let part = match more["type"].as_str() {
        Some("reasoning.text") => "text",
        Some("reasoning.summary") => "summary",
        _ => return details.push(more.clone()),
    };
    match details.last_mut().filter(|last| last["type"] == more["type"] && last["index"] == more["index"]) {
        Some(last) => {
            append(&mut last[part], &more[part]);
            copy_fields(last, &picked(more, |name| name != part));
        }
        None => details.push(more.clone()),
    }
}

/// Gemini sends whole calls, with the same index or none.
fn fold_call(calls: &mut Value, more: &Value) {
    append(calls, &json!([]));
    let Some(calls) = calls.as_array_mut() else { return };
    let (name, arguments) = (&more["function"]["name"], &more["function"]["arguments"]);
    let is_whole = |call: &Value| {
        let arguments = &call["function"]["arguments"];
        arguments.is_object()
            || arguments.as_str().is_some_and(|text| serde_json::from_str::<Value>(text).is_ok())
    };
    let goes_on = |call: &Value| match has_text(&more["id"]) {
        true => more["id"] == call["id"],
        false => !(has_text(name) && is_whole(call)),
    };
    let same_index = calls.iter().rposition(|call| more["index"].is_null() || call["index"] == more["index"]);
    let position = same_index.filter(|position| goes_on(&calls[*position])).unwrap_or_else(|| {
        calls.push(json!({"id": more["id"], "function": {}}));
        calls.len() - 1
    });
    let call = &mut calls[position];
    copy_fields(call, &picked(more, |name| name != "function" && name != "id"));
    if has_text(name) {
        call["function"]["name"] = name.clone();
    }
    append(&mut call["function"]["arguments"], arguments);
}

fn text_of(content: &Value) -> String {
    let parts = items(content).iter().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect()
}

fn has_reasoning(message: &Value) -> bool {
    has_text(&message["reasoning_content"]) || has_text(&message["reasoning"])
}

pub fn decode(body: &str) -> Result<Reply, BadBody> {
    let answer = object(body)?;
    let (choice, usage) = (&answer["choices"][0], &answer["usage"]);
    let (message, reason) = (&choice["message"], choice["finish_reason"].as_str().unwrap_or_default());
    if let Some(words) = message["refusal"].as_str().filter(|words| !words.trim().is_empty()) {
        return Err(BadBody::Declined(excerpt(words)));
    } else if reason.starts_with("content_filter") || reason == "refusal" {
        return Err(BadBody::Declined(excerpt(reason)));
    } else if !message.is_object() {
        return Err(foreign(body));
    }
    let (content, calls) = (text_of(&message["content"]), calls(message, &REASONING_FIELDS));
    // Gemini neither shows nor counts its reasoning, which can still use up the cap.
    let has_nothing_to_show = reason == "length" && content.is_empty() && calls.is_empty();
    let is_counted = tokens(&usage["completion_tokens_details"]["reasoning_tokens"]).is_some();
    Ok(Reply {
        content,
        calls,
        cut_off: matches!(reason, "" | "length" | "model_length" | "abort" | "error"),
        prompt_tokens: usage["prompt_tokens"].as_u64().unwrap_or(0),
        reply_tokens: usage["completion_tokens"].as_u64().unwrap_or(0),
        tokens: reply_tokens(&choice["logprobs"]["content"]),
        has_reasoning: has_reasoning(message) || is_counted || has_nothing_to_show,
    })
}

/// The first call carries the `echoed` fields of the whole message.
pub fn calls(message: &Value, echoed: &[&str]) -> Vec<ToolCall> {
    let mut of_message = picked(message, |name| echoed.contains(&name));
    let with_echo = |sent: &Value| {
        let of_call = picked(sent, |name| !CALL_FIELDS.contains(&name));
        let echo = picked(&json!({"message": of_message.take(), "call": of_call}), |_| true);
        ToolCall { echo, ..call(sent) }
    };
    items(&message["tool_calls"]).iter().map(with_echo).collect()
}

/// Servers send arguments as an object or as a string of JSON, whatever their format says.
fn call(call: &Value) -> ToolCall {
    let arguments = match &call["function"]["arguments"] {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => {
            serde_json::from_str(text).ok().filter(Value::is_object).unwrap_or(json!(text))
        }
        other => other.clone(),
    };
    ToolCall {
        id: call["id"].as_str().unwrap_or_default().to_owned(),
        name: call["function"]["name"].as_str().unwrap_or_default().to_owned(),
        arguments,
        echo: Value::Null,
    }
}

//! Ollama's own API.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::body::{BadBody, Delta, foreign, object};
use super::json::{append, copy_fields, has_text, items, picked, tokens};
use super::openai;
use crate::model::chat::{ChatRequest, Message, Reply};
use crate::model::think::Think;
use crate::model::traits::Traits;

pub const CHAT: &str = "/api/chat";
pub const SHOW: &str = "/api/show";
pub const VERSION: &str = "/api/version";
/// Long enough that a follow-up finds the model loaded and the prompt's start cached.
const KEEP_ALIVE: &str = "30m";

/// What Ollama loads a model with.
#[derive(Clone, Copy)]
pub struct LoadOptions {
    pub num_ctx: u32,
    pub num_thread: Option<u32>,
}

/// From what `/api/show` and `/api/version` say. Old servers say less.
pub fn traits(name: &str, shown: &Value, version: &Value) -> Traits {
    let version = version["version"].as_str().unwrap_or_default().split('.');
    let version: Vec<u32> = version.map_while(|part| part.parse().ok()).collect();
    let info = &shown["model_info"];
    let architecture = info["general.architecture"].as_str().unwrap_or_default();
    let can = |what| shown["capabilities"].as_array().map(|all| all.iter().any(|one| one == what));
    let is_cloud = shown["remote_host"].is_string() || name.ends_with(":cloud") || name.ends_with("-cloud");
    let opens_a_thought =
        regex!(r"assistant\s*<think>\s*\{\{").is_match(shown["template"].as_str().unwrap_or_default());
    let is_tuned_to_think = info["general.finetune"].as_str().is_some_and(|it| it.contains("Thinking"));
    Traits {
        takes_tools: can("tools"),
        billions_of_parameters: shown["details"]["parameter_size"].as_str().and_then(billions),
        largest_window: tokens(&info[format!("{architecture}.context_length")]),
        tools_displace_system: shown["template"].as_str().is_some_and(tools_displace_system),
        holds_weights: !is_cloud,
        is_cloud,
        can_think: can("thinking") == Some(true),
        always_thinks: opens_a_thought || is_tuned_to_think,
        must_think: architecture.replace('-', "") == "gptoss",
        reloads_for_shift: version >= vec![0, 30],
    }
}

/// From `134.52M` or `3.1B`.
fn billions(size: &str) -> Option<f64> {
    [('K', 1e-6), ('M', 1e-3), ('B', 1.0), ('T', 1e3)]
        .into_iter()
        .find_map(|(unit, scale)| Some(size.trim().strip_suffix(unit)?.parse::<f64>().ok()? * scale))
}

/// Whether a template prints the system prompt only when there are no tools, as smollm2's does.
fn tools_displace_system(template: &str) -> bool {
    static BRANCH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)if \.Tools\b(.*?)else if \.System").expect("a fixed pattern"));
    BRANCH.captures(template).is_some_and(|branch| !branch[1].contains(".System"))
}

/// Also the base of every chat request: were these fields to differ, the model would be reloaded.
pub fn preload(model: &str, load: LoadOptions, traits: &Traits) -> Value {
    let mut body = json!({
        "model": model,
        "messages": [],
        "stream": false,
        "think": false,
        // Otherwise an overlong prompt silently loses its oldest message, which is the task.
        "truncate": false,
        "shift": false,
        "keep_alive": KEEP_ALIVE,
        "options": {"num_ctx": load.num_ctx},
    });
    // Such a server is left to its own settings, which its other clients get too.
    if let Some(fields) = body.as_object_mut().filter(|_| traits.reloads_for_shift) {
        fields.retain(|name, _| name != "shift" && name != "keep_alive");
    }
    if let Some(threads) = load.num_thread {
        body["options"]["num_thread"] = threads.into();
    }
    body
}

pub fn encode(
    model: &str,
    request: &ChatRequest,
    load: LoadOptions,
    think: Option<Think>,
    traits: &Traits,
) -> Value {
    let mut body = preload(model, load, traits);
    body["stream"] = true.into();
    body["think"] = match think.unwrap_or(Think::Off) {
        Think::Off if traits.must_think => json!(Think::Low),
        // Only then does the server set the reasoning apart.
        Think::Off => (traits.always_thinks && traits.can_think).into(),
        Think::On => true.into(),
        level => json!(level),
    };
    let options = &mut body["options"];
    options["num_predict"] = request.max_tokens.into();
    // A penalty, the server's or a Modelfile's, steers the model away from repeating a file name or a bracket.
    copy_fields(options, &json!({"repeat_penalty": 1.0, "presence_penalty": 0.0, "frequency_penalty": 0.0}));
    openai::add_sampling(options, request);
    body["messages"] = match request.messages {
        [Message::System(system), Message::User(user), rest @ ..]
            if traits.tools_displace_system && !request.tools.is_empty() =>
        {
            [&Message::User(format!("{system}\n\n{user}"))].into_iter().chain(rest).map(message).collect()
        }
        all => all.iter().map(message).collect(),
    };
    openai::add_tools(&mut body, request);
    openai::ask_for_odds(&mut body, request);
    body
}

fn message(message: &Message) -> Value {
    match message {
        Message::System(content) => json!({"role": "system", "content": content}),
        Message::User(content) => json!({"role": "user", "content": content}),
        Message::Assistant { content, calls } if calls.is_empty() => {
            json!({"role": "assistant", "content": content})
        }
        // Templates print a turn's content instead of its calls when it has both.
        Message::Assistant { calls, .. } => {
            let sent =
                calls.iter().map(|call| json!({"function": {"name": call.name, "arguments": call.object()}}));
            let mut turn = json!({"role": "assistant", "content": "", "tool_calls": sent.collect::<Value>()});
            calls.iter().for_each(|call| copy_fields(&mut turn, &call.echo["message"]));
            turn
        }
        Message::ToolResult { name, content, .. } => {
            json!({"role": "tool", "tool_name": name, "content": content})
        }
    }
}

fn is_frame(frame: &Value) -> bool {
    frame["message"].is_object() || frame["done"].is_boolean()
}

/// Adds a frame of a stream to `whole`, which starts as null.
pub fn fold(whole: &mut Value, frame: &Value) -> Option<Delta> {
    let more = is_frame(frame).then(|| &frame["message"])?;
    copy_fields(whole, &picked(frame, |name| name != "message" && name != "logprobs"));
    if frame["logprobs"].is_array() {
        append(&mut whole["logprobs"], &frame["logprobs"]);
    }
    whole["message"]["role"] = "assistant".into();
    for part in ["content", "thinking", "tool_calls"].into_iter().filter(|part| !more[part].is_null()) {
        append(&mut whole["message"][part], &more[part]);
    }
    Some(Delta {
        text: more["content"].as_str().unwrap_or_default().to_owned(),
        has_reasoning: has_text(&more["thinking"]),
        has_call: !items(&more["tool_calls"]).is_empty(),
        is_last: frame["done"] == true,
    })
}

pub fn decode(body: &str) -> Result<Reply, BadBody> {
    let answer = object(body)?;
    let message = is_frame(&answer).then(|| &answer["message"]).ok_or_else(|| foreign(body))?;
    Ok(Reply {
        content: message["content"].as_str().unwrap_or_default().to_owned(),
        calls: openai::calls(message, &["thinking"]),
        // Ollama gives up on a token that keeps repeating, and then never says `done`.
        cut_off: answer["done"] != true || answer["done_reason"] == "length",
        prompt_tokens: answer["prompt_eval_count"].as_u64().unwrap_or(0),
        reply_tokens: answer["eval_count"].as_u64().unwrap_or(0),
        tokens: openai::reply_tokens(&answer["logprobs"]),
        has_reasoning: has_text(&message["thinking"]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_in_billions() {
        for (size, read) in
            [("500M", Some(0.5)), ("3.1B", Some(3.1)), ("1T", Some(1e3)), ("", None), ("B", None)]
        {
            assert_eq!(billions(size), read, "{size}");
        }
    }

    #[test]
    fn a_template_that_has_tools_or_a_system_prompt_but_not_both_is_spotted() {
        assert!(tools_displace_system(
            "{{ if .Tools }}Use {{ .Tools }}{{ else if .System }}{{ .System }}{{ end }}"
        ));
        assert!(!tools_displace_system(
            "{{ if .Tools }}{{ .System }}{{ .Tools }}{{ else if .System }}{{ end }}"
        ));
        assert!(!tools_displace_system("{{ .System }}{{ if .Tools }}{{ .Tools }}{{ end }}"));
    }
}

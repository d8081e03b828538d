//! What particular services answer, in their own words.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Host, PROVIDERS, Ran};
use crate::support::model_server::{ModelServer, Step};
use crate::support::run::Run;

fn error(status: u16, error: Value) -> Step {
    Step::raw(status, &json!({"error": error}).to_string())
}

/// `steps`, and then a task that goes well.
fn recovered(provider: &str, flags: &str, steps: &[Step]) -> (Ran, Vec<Value>) {
    let server = ModelServer::start([steps, &[Step::shell("touch made"), Step::text("DONE: made")]].concat());
    let host = Host::using(provider, &server.url());
    let ran = host.act(flags);
    ran.ending("done");
    assert!(host.path("made").exists());
    (ran, server.requests())
}

fn assistant_turn(request: &Value) -> &Value {
    request["messages"].as_array().unwrap().iter().find(|turn| turn["role"] == "assistant").unwrap()
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

#[test]
fn reasoning_and_signatures_go_back_with_their_calls() {
    let call = |id: &str| {
        let function = json!({"name": "run_shell", "arguments": format!(r#"{{"command":"echo {id}"}}"#)});
        json!({"id": id, "type": "function", "function": function})
    };
    let mut signed = call("a");
    signed["extra_content"] = json!({"google": {"thought_signature": "c2ln"}});
    let detail = |text: &str| json!({"type": "reasoning.text", "index": 0, "text": text});
    let message = json!({
        "role": "assistant",
        "content": "",
        "reasoning_content": "Look first.",
        "reasoning_details": [detail("Look first.")],
        "tool_calls": [signed, call("b")],
    });
    let whole = Step::json(json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]}));
    let thoughts = ["Look ", "first."]
        .map(|text| json!({"reasoning_content": text, "reasoning_details": [detail(text)]}));
    let calls = [signed, call("b")].map(|call| json!({"tool_calls": [call]}));
    let streamed = Step::events(thoughts.into_iter().chain(calls).map(delta).chain([finish("stop")]));
    for step in [whole, streamed] {
        let (_, requests) = recovered("openai", "", &[step]);
        assert_eq!(*assistant_turn(&requests[2]), message);
    }

    let call = json!({"function": {"name": "run_shell", "arguments": {"command": "true"}}});
    let message =
        json!({"role": "assistant", "content": "", "thinking": "Look first.", "tool_calls": [call]});
    let (_, requests) = recovered("ollama", "", &[Step::json(json!({"message": message, "done": true}))]);
    assert_eq!(*assistant_turn(&requests[1]), message);
}

#[test]
fn thinking_blocks_go_back_in_their_places() {
    let blocks = json!([
        {"type": "thinking", "thinking": "Look first.", "signature": "c2ln"},
        {"type": "text", "text": "Looking."},
        {"type": "redacted_thinking", "data": "eA=="},
        {"type": "tool_use", "id": "a", "name": "run_shell", "input": {"command": "true"}},
    ]);
    let start = |index: usize, block: &Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let more = |delta: Value| json!({"type": "content_block_delta", "index": 0, "delta": delta});
    let thinking = [
        start(0, &json!({"type": "thinking", "thinking": ""})),
        json!({"type": "ping"}),
        more(json!({"type": "thinking_delta", "thinking": "Look first."})),
        more(json!({"type": "signature_delta", "signature": "c2ln"})),
    ];
    let others = (1..4).map(|index| start(index, &blocks[index]));
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}});
    let streamed = Step::events(thinking.into_iter().chain(others).chain([end]));
    for step in [Step::json(json!({"content": blocks, "stop_reason": "tool_use"})), streamed] {
        let (_, requests) = recovered("anthropic", "", &[step]);
        assert_eq!(assistant_turn(&requests[1])["content"], blocks);
    }
}

#[test]
fn thinking_blocks_are_left_out_once_their_signatures_no_longer_fit() {
    let call = json!({"type": "tool_use", "id": "a", "name": "run_shell", "input": {"command": "true"}});
    let blocks = json!([{"type": "thinking", "thinking": "Look first.", "signature": "c2ln"}, call]);
    let refusal = "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    let steps =
        [Step::json(json!({"content": blocks, "stop_reason": "tool_use"})), Step::status(400, refusal)];
    let (_, requests) = recovered("anthropic", "", &steps);
    assert_eq!(assistant_turn(&requests[2])["content"], json!([call]));
}

#[test]
fn a_prompt_that_is_too_large_in_any_service_s_words_shrinks() {
    for refusal in [
        Step::status(400, "Cannot truncate prompt with n_keep (9000) >= n_ctx (4096)"),
        Step::status(
            413,
            "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 9000",
        ),
    ] {
        let steps = [Step::shell("seq 900"), Step::shell("seq 901"), refusal];
        let (_, requests) = recovered("openai", "--num-predict 512", &steps);
        let bytes = |request: &Value| request["messages"].to_string().len();
        assert!(bytes(&requests[3]) < bytes(&requests[2]));
    }
}

#[test]
fn a_turn_without_reasoning_gets_a_blank_one_where_that_is_demanded() {
    let demand =
        Step::status(400, "The `reasoning_content` in the thinking mode must be passed back to the API.");
    let (_, requests) = recovered("openai", "", &[Step::text("I will do it."), demand]);
    assert_eq!(assistant_turn(&requests[3])["reasoning_content"], "");
}

#[test]
fn a_field_that_a_refusal_names_is_changed_and_stays_so() {
    let gemini = json!([{"error": {"code": 400, "message": "Invalid JSON payload received. Unknown name \"seed\": Cannot find field."}}]);
    let forbidden = json!({"loc": ["body", "seed"], "msg": "Extra inputs are not permitted", "input": {"temperature": 0}});
    let mistral = json!({"object": "error", "message": {"detail": [forbidden]}});
    let effort = "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. \
        To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
    let cap = "max_tokens: 8192 > 4096, which is the maximum allowed number of output tokens for this model";
    let unverified = json!({"message": "Your organization must be verified.", "param": "stream"});
    for (provider, flags, refusal, field, value) in [
        ("openai", "", Step::raw(400, &gemini.to_string()), "seed", None),
        ("openai", "", Step::raw(422, &mistral.to_string()), "seed", None),
        (
            "openai",
            "",
            Step::status(400, "Unrecognized request argument supplied: stream_options"),
            "stream_options",
            None,
        ),
        ("openai", "", error(400, unverified), "stream", None),
        ("openai", "", Step::status(400, effort), "reasoning_effort", Some(json!("none"))),
        (
            "openai",
            "--think high",
            Step::status(400, "Unsupported parameter: 'reasoning_effort'"),
            "reasoning_effort",
            None,
        ),
        (
            "anthropic",
            "",
            Step::status(400, "cache_control: Extra inputs are not permitted"),
            "cache_control",
            None,
        ),
        ("anthropic", "--num-ctx 32768", Step::status(400, cap), "max_tokens", Some(json!(4096))),
        (
            "ollama",
            "--think low",
            Step::status(400, "think value \"low\" is not supported for this model"),
            "think",
            Some(json!(true)),
        ),
        ("ollama", "--think on", Step::status(400, "\"m\" does not support thinking"), "think", None),
    ] {
        let (_, requests) = recovered(provider, flags, &[refusal]);
        assert_ne!(requests[0].get(field), value.as_ref(), "{field}");
        for request in &requests[1..] {
            assert_eq!(request.get(field), value.as_ref(), "{field}");
            assert_eq!(request.get("temperature"), requests[0].get("temperature"), "{field}");
        }
    }
}

#[test]
fn a_router_without_tools_gets_the_script_dialect() {
    let refusal = error(404, json!({"message": "No endpoints found that support tool use.", "code": 404}));
    let server = ModelServer::start([refusal].into_iter().chain(vec![Step::script("touch made"); 2]));
    let host = Host::using("openai", &server.url());
    assert!(host.act("").shows("switching to the script dialect") && host.path("made").exists());
}

#[test]
fn a_call_that_the_server_cannot_read_is_a_bad_reply() {
    let groq = json!({"message": "Failed to call a function.", "code": "tool_use_failed", "failed_generation": "<function=run_shell"});
    let broken =
        "error parsing tool call: raw='{\"command\": echo prompt is too long}', err=invalid character 'e'";
    for (provider, step) in [
        ("openai", error(400, groq.clone())),
        ("openai", Step::events([delta(json!({"content": ""})), json!({"error": groq})])),
        ("ollama", Step::status(500, broken)),
    ] {
        let (ran, requests) = recovered(provider, "", &[step]);
        assert_eq!(ran.events("nudge").len(), 1, "{ran:#?}");
        assert_ne!(requests[0]["messages"], requests[1]["messages"]);
    }
    let cut_off =
        "llama-server returned invalid tool call arguments for \"write_file\": unexpected end of JSON input";
    let (_, requests) = recovered("ollama", "", &[Step::status(500, cut_off)]);
    assert_eq!(requests[1]["options"]["num_predict"], 1024);
}

#[test]
fn arguments_in_the_shape_of_their_schema_or_under_another_name_are_recovered() {
    let described = json!({"type": "string", "description": "The command"});
    for arguments in [
        json!({"cmd": "touch made"}),
        json!({"command": ["bash", "-lc", "touch made"]}),
        json!({"command": ["touch", "made"]}),
        json!({"command": {"type": "string", "value": "touch made"}}),
        json!({"type": "object", "properties": {"command": "touch made"}, "required": ["command"]}),
        json!({"properties": {"command": {"description": "The command", "value": "touch made"}}}),
        json!({"type": "object", "properties": {"command": described}, "command": "touch made"}),
    ] {
        let as_text = Step::text(&json!({"name": "run_shell", "arguments": arguments}).to_string());
        for step in [Step::call("run_shell", arguments.clone()), as_text] {
            let ran = Run::new([step, Step::text("DONE: made")]).task("do it");
            assert!(ran.status() == "done" && ran.place.has("made"), "{arguments}: {}", ran.stdout);
        }
    }
    let definition = json!({"properties": {"command": {"type": "string", "description": "touch made"}}});
    assert!(!Run::new([Step::call("run_shell", definition)]).task("do it").place.has("made"));
}

#[test]
fn a_refusal_to_answer_is_shown_once_as_what_it_is() {
    let refusal = json!({"content": null, "refusal": "I can't help with that."});
    for (provider, step, words) in [
        (
            "openai",
            Step::json(json!({"choices": [{"message": refusal, "finish_reason": "stop"}]})),
            "can't help",
        ),
        ("openai", Step::events([delta(refusal), finish("stop")]), "can't help"),
        (
            "openai",
            Step::events([delta(json!({"content": "```sh\ntouch x\n```"})), finish("content_filter")]),
            "content_filter",
        ),
        (
            "openai",
            error(400, json!({"message": "The prompt was filtered.", "code": "content_filter"})),
            "was filtered",
        ),
        ("anthropic", Step::json(json!({"content": [], "stop_reason": "refusal"})), "refusal"),
    ] {
        let server = ModelServer::start(vec![step; 4]);
        let host = Host::using(provider, &server.url());
        host.act("").failed_saying(&["declined the request", words]);
        assert!(server.requests().len() == 1 && !host.path("x").exists());
    }
}

#[test]
fn a_fault_that_no_retry_mends_gets_its_real_cure_at_once() {
    let quota = json!({"message": "You exceeded your current quota.", "code": "insufficient_quota"});
    let overflow = "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded \
        with context length of only 4096 tokens, which is not enough.";
    let responses_only = "This model is only supported in v1/responses and not in v1/chat/completions.";
    let signed_out = json!({"error": "unauthorized", "signin_url": "https://example.com/connect"});
    let tomorrow = Step::Raw { status: 429, headers: vec!["retry-after: 86400".into()], body: String::new() };
    for (provider, flags, step, cure) in [
        ("openai", "", error(429, quota), "billing"),
        ("openai", "", Step::status(402, "Insufficient Balance"), "billing"),
        ("anthropic", "", Step::status(400, "Your credit balance is too low to access the API."), "billing"),
        ("openai", "", Step::status(400, overflow), "load it with a greater context length"),
        ("openai", "", Step::status(404, responses_only), "speaks only chat completions"),
        ("openai", "", tomorrow, "a pause of 86400 s"),
        ("ollama", "", Step::raw(401, &signed_out.to_string()), "ollama signin`"),
        ("ollama", "--model big:cloud", Step::status(401, "unauthorized"), "ollama signin`"),
    ] {
        let server = ModelServer::start(vec![step; 4]);
        Host::using(provider, &server.url()).advise(flags).failed_saying(&[cure]);
        assert_eq!(server.requests().len(), 1, "{cure}");
    }
}

#[test]
fn a_server_that_is_loading_or_overloaded_is_waited_for() {
    let loading = error(503, json!({"code": 503, "message": "Loading model", "type": "unavailable_error"}));
    let (ran, _) = recovered("openai", "", &vec![loading.clone(); 8]);
    assert_eq!(ran.stdout.matches("is loading the model").count(), 1);
    recovered(
        "anthropic",
        "",
        &vec![error(529, json!({"type": "overloaded_error", "message": "Overloaded"})); 6],
    );

    let server = ModelServer::start([Step::text("hello")]);
    let list = json!({"data": [{"id": "x.gguf", "meta": {"n_params": 1.7e9}}]});
    server.answer("/v1/models", [loading.clone(), loading, Step::json(list)]);
    assert_eq!(
        Host::using("openai", &server.url()).advise("--model local").events("start")[0]["dialect"],
        "script"
    );
}

#[test]
fn the_pause_that_a_server_asks_for_is_kept_and_a_signal_ends_it() {
    for (header, pause) in [
        ("retry-after: 92.5", "92.5s"),
        ("retry-after-ms: 61500", "61.5s"),
        ("retry-after: Sun, 06 Nov 1994 08:49:37 GMT", "0ns"),
        ("retry-after: -1", "1s"),
    ] {
        let limited = Step::Raw { status: 429, headers: vec![header.into()], body: String::new() };
        let mut task = Run::new([limited, Step::Hang]).spawn("work");
        let notice =
            task.wait_until(|event| event["text"].as_str().is_some_and(|text| text.contains("retry 1")));
        assert!(notice["text"].as_str().unwrap().ends_with(&format!(" in {pause}")), "{notice}");
        task.signal(Signal::TERM);
        assert_eq!(task.finish().status(), "cancelled");
    }
}

#[test]
fn a_base_url_as_the_services_docs_give_it_works() {
    for ending in ["/api", "/api/", "/v1"] {
        let server = ModelServer::start([Step::text("hello")]);
        let host = Host::using("ollama", &format!("{}{ending}", server.url()));
        assert_eq!(host.hh_tools("doctor --engine local").code, Some(0), "{ending}");
        host.advise("").ending("advised");
    }
    let server = ModelServer::start([]);
    let reply = json!({"choices": [{"message": {"content": "hello"}, "finish_reason": "stop"}]});
    server.answer("/api/v1/chat/completions", [Step::json(reply)]);
    Host::using("openai", &format!("{}/api", server.url())).advise("").ending("advised");
}

#[test]
fn a_newer_ollama_is_left_to_its_own_settings() {
    for (version, is_told) in [("0.24.0", true), ("0.9.6", true), ("0.30.0-rc1", false), ("1.0.2", false)] {
        let server = ModelServer::start([Step::shell("true"), Step::text("DONE: ok")]);
        server.answer("/api/version", [Step::json(json!({"version": version}))]);
        Host::with(&server).act("").ending("done");
        for body in [&server.wait_for_preload().body, &server.requests()[0]] {
            assert_eq!(
                [body.get("shift").is_some(), body.get("keep_alive").is_some()],
                [is_told; 2],
                "{version}"
            );
            assert_eq!(body["truncate"], false);
        }
    }
}

fn cap(request: &Value) -> u64 {
    request["max_tokens"].as_u64().or(request["options"]["num_predict"].as_u64()).unwrap()
}

fn lost_in_thought(provider: &str) -> Step {
    Step::json(match provider {
        "ollama" => {
            json!({"message": {"content": "", "thinking": "Hmm."}, "done": true, "done_reason": "length"})
        }
        "openai" => json!({"choices": [{"message": {"reasoning": "Hmm."}, "finish_reason": "length"}]}),
        _ => json!({"content": [{"type": "thinking", "thinking": "Hmm."}], "stop_reason": "max_tokens"}),
    })
}

#[test]
fn a_model_that_thinks_unasked_gets_room_also_for_its_second_opinion() {
    for provider in PROVIDERS {
        for first in [lost_in_thought(provider), Step::text("<think>\nHmm, so").cut_off()] {
            let server =
                ModelServer::start([first, Step::script("wc -l < a > n"), Step::script("grep -c '' a > n")]);
            let host = Host::using(provider, &server.url()).file("a", "x\ny\nz\n");
            let ran = host.hh_tools(
                "run --events --allow --engine local --dialect script 'save the number of lines of a in n'",
            );
            assert_eq!(ran.ending("done")["basis"], "agreed", "{ran:#?}");
            assert_eq!(ran.stdout.matches("thinks before it answers").count(), 1);
            let caps: Vec<_> = server.requests().iter().map(cap).collect();
            assert!(caps[..2] == [512, 2560] && caps[2] > 2048, "{caps:?}");
        }
    }
}

#[test]
fn a_given_cap_holds_for_a_thinking_model_and_is_named() {
    let server = ModelServer::start([lost_in_thought("ollama")]);
    let ran = Host::with(&server).advise("--num-predict 300");
    assert!(ran.shows("used up its 300 tokens: raise --num-predict"), "{ran:#?}");
    assert_eq!(server.requests().iter().map(cap).collect::<Vec<_>>(), [300]);
}

#[test]
fn the_setting_and_the_architecture_say_how_hard_a_model_thinks() {
    for (architecture, file, think, window, reply) in [
        ("qwen3", "", json!(false), 4096, 512),
        ("qwen3", "think = true", json!(true), 16_384, 8704),
        ("gptoss", "", json!("low"), 16_384, 8704),
        ("gpt-oss", "", json!("low"), 16_384, 8704),
        ("gptoss", "think = 'high'", json!("high"), 16_384, 8704),
    ] {
        let server = ModelServer::start([Step::text("hello")]);
        let shown = json!({"details": {"parameter_size": "4.0B"}, "model_info": {"general.architecture": architecture}});
        server.answer("/api/show", [Step::json(shown)]);
        Host::with(&server).models_file(format!("[hh-tools]\n{file}")).advise("").ending("advised");
        let request = &server.requests()[0];
        assert_eq!(
            (&request["think"], &request["options"]["num_ctx"], cap(request)),
            (&think, &json!(window), reply)
        );
    }
}

#[test]
fn ollama_s_cloud_models_and_those_that_always_think_get_room_and_no_penalty() {
    let details = json!({"parameter_size": "4.0B"});
    let template = "{{ if $last }}<|im_start|>assistant\n<think>\n{{ end }}";
    for (model, shown, think, window) in [
        ("m", json!({"details": details, "capabilities": ["thinking"], "template": template}), true, 16_384),
        ("m", json!({"details": details, "model_info": {"general.finetune": "Thinking"}}), false, 16_384),
        ("big:cloud", json!({}), false, 131_072),
    ] {
        let server = ModelServer::start([Step::text("hello")]);
        server.answer("/api/show", [Step::json(shown)]);
        Host::with(&server).advise(&format!("--model {model}")).ending("advised");
        let request = &server.requests()[0];
        assert_eq!((&request["think"], &request["options"]["num_ctx"]), (&json!(think), &json!(window)));
        assert!(cap(request) > 8000 && request["options"]["presence_penalty"] == 0.0);
    }
}

//! Window, reply length, result size and turns follow the model.

use serde_json::{Value, json};

use super::Host;
use crate::support::model_server::{ModelServer, Step};

fn ollama(size: &str, window: u32, steps: impl IntoIterator<Item = Step>) -> ModelServer {
    let server = ModelServer::start(steps);
    let info = json!({"general.architecture": "a", "a.context_length": window});
    server
        .answer("/api/show", [Step::json(json!({"details": {"parameter_size": size}, "model_info": info}))]);
    server
}

fn last_result(request: &Value) -> &str {
    request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
}

#[test]
fn window_and_reply_grow_with_the_model_unless_they_are_given() {
    for (size, trained, flags, window, reply) in [
        ("1.7B", 2048, "", 4096, 512),
        ("4.3B", 131_072, "", 4096, 512),
        ("3.1B", 131_072, "--num-ctx 32768", 32_768, 512),
        ("3.1B", 131_072, "--num-predict 5000", 10_000, 5000),
        ("7.6B", 131_072, "", 16_384, 4096),
        ("7.6B", 8192, "", 8192, 2048),
        ("30.5B", 262_144, "", 32_768, 8192),
        ("30.5B", 262_144, "--num-ctx 4096", 4096, 512),
        ("30.5B", 262_144, "--num-predict 100", 32_768, 100),
    ] {
        let server = ollama(size, trained, [Step::text("hello")]);
        Host::with(&server).advise(flags).ending("advised");
        let options = &server.requests()[0]["options"];
        assert_eq!([&options["num_ctx"], &options["num_predict"]], [window, reply], "{size} {flags}");
    }
}

#[test]
fn another_servers_model_is_sized_by_its_list_and_then_by_its_name() {
    for (name, entry, dialect, reply, is_guess) in [
        ("local", json!({"id": "x.gguf", "meta": {"n_params": 4.3e9}}), "script", 512, false),
        ("tiny-1b", json!({"id": "x.gguf", "meta": {"n_params": 32e9}}), "tools", 8192, false),
        ("Qwen2.5-3B", json!({"id": "Qwen2.5-3B"}), "script", 512, false),
        ("big-70b", json!({"id": "big-70b", "max_model_len": 8192}), "tools", 2048, false),
        ("big:70b", json!({"id": "big:70b", "owned_by": "library"}), "tools", 512, false),
        ("claude-sonnet-4-5", json!({"id": "other"}), "tools", 8192, false),
        ("local", json!({"id": "local"}), "tools", 4096, true),
    ] {
        let server = ModelServer::start([Step::shell("true"), Step::text("DONE: ok")]);
        server.answer("/v1/models", [Step::json(json!({"data": [entry]}))]);
        let ran = Host::using("openai", &server.url()).act(&format!("--model {name}"));
        assert_eq!(ran.events("start")[0]["dialect"], dialect, "{name}");
        assert_eq!(server.requests()[0]["max_tokens"], reply, "{name}");
        assert_eq!(ran.shows("--dialect script for a small model"), is_guess, "{name}");
    }
}

#[test]
fn a_server_without_a_list_of_models_still_serves() {
    for status in [401, 404, 500] {
        let server = ModelServer::start([Step::text("hello")]);
        server.answer("/v1/models", [Step::status(status, "no")]);
        Host::using("openai", &server.url()).advise("").ending("advised");
    }
}

#[test]
fn a_big_model_reads_more_of_a_file_and_of_a_command() {
    let text: String = (1000..3000).map(|number| format!("{number}\n")).collect();
    for (size, flags, is_whole) in [
        ("30B", "", true),
        ("30B", "--dry-run", true),
        ("30B", "--max-output 4096", false),
        ("3B", "--dialect tools", false),
        ("3B", "--dialect tools --max-output 20000 --num-ctx 32768", true),
    ] {
        let steps = [Step::call("read_file", json!({"path": "long"})), Step::shell("cat long")];
        let server = ollama(size, 131_072, steps.into_iter().chain([Step::text("DONE: read")]));
        Host::with(&server).file("long", &text).act(flags);
        let requests = server.requests();
        for request in [&requests[1], &requests[2]] {
            assert_eq!(last_result(request).contains(text.trim_end()), is_whole, "{size} {flags}");
        }
    }
}

#[test]
fn a_big_model_gets_more_turns() {
    for (size, flags, turns) in [("3B", "", 5), ("8B", "", 25), ("30B", "", 27), ("30B", "--max-turns 3", 3)]
    {
        let steps = (0..27).map(|number| Step::shell(&format!("touch f{number}")));
        let server = ollama(size, 131_072, steps.chain([Step::text("DONE: made")]));
        let ran = Host::with(&server).act(&format!("--dialect tools {flags}"));
        assert_eq!(ran.events("action").len(), turns, "{size} {flags}");
    }
}

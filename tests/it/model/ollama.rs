//! What is particular to Ollama.

use serde_json::json;

use super::Host;
use crate::support::model_server::{ModelServer, Models, Step};
use crate::support::run::Run;

#[test]
fn a_request_turns_off_the_harmful_defaults_and_matches_the_preload() {
    // The hanging step keeps the task alive until the preload, which has its own thread, is in.
    let flags = ["--num-ctx=3000", "--num-predict=77", "--num-thread=3"];
    let task = Run::new([Step::Hang]).flags(&flags).spawn("work");
    task.run.server.wait_for_requests(1);
    let preload = task.run.server.wait_for_preload().body;
    let request = &task.run.server.requests()[0];
    for body in [request, &preload] {
        assert_eq!([&body["think"], &body["truncate"], &body["shift"]], [false; 3]);
        assert_eq!([&body["options"]["num_ctx"], &body["options"]["num_thread"]], [3000, 3]);
        assert_eq!(body["keep_alive"], "30m");
    }
    let options = &request["options"];
    assert_eq!((&options["num_predict"], &options["repeat_penalty"]), (&json!(77), &json!(1.0)));
    assert!(options["temperature"].is_number() && options["seed"].is_u64());
}

#[test]
fn a_turn_is_replayed_without_the_words_that_would_hide_its_calls() {
    let call = Step::text("Let me look.").and_call("run_shell", json!({"command": "echo hi"}));
    let server = ModelServer::start([call, Step::text("DONE: hi")]);
    Host::with(&server).act("").ending("done");
    let messages = &server.requests()[1]["messages"];
    let calls = json!([{"function": {"name": "run_shell", "arguments": {"command": "echo hi"}}}]);
    assert_eq!(messages[2], json!({"role": "assistant", "content": "", "tool_calls": calls}));
    assert_eq!(messages[3], json!({"role": "tool", "tool_name": "run_shell", "content": "exit=0\nhi"}));
}

#[test]
fn the_default_model_depends_on_what_is_pulled_and_a_named_one_is_never_swapped() {
    for (pulled, flags, expected) in [
        (vec!["qwen2.5:3b", "qwen2.5-coder:3b"], "", Ok("qwen2.5-coder:3b")),
        (vec!["qwen2.5:3b", "qwen2.5-coder:7b"], "", Ok("qwen2.5:3b")),
        (vec!["qwen2.5:3b", "qwen2.5-coder:3b"], "--model qwen2.5:3b", Ok("qwen2.5:3b")),
        (vec!["qwen2.5:3b"], "--model phi4", Err(["ollama pull phi4`", "(qwen2.5:3b)"])),
        (vec![], "", Err(["ollama pull qwen2.5:3b`", "OLLAMA_HOST=http://127.0.0.1:"])),
    ] {
        let server =
            ModelServer::with(Models { pulled: Some(pulled), ..Models::default() }, [Step::text("hi")]);
        let ran = Host::with(&server).advise(flags);
        match expected {
            Ok(model) => assert_eq!(server.requests()[0]["model"], model),
            Err(phrases) => ran.failed_saying(&phrases),
        }
    }
}

#[test]
fn ollama_host_is_read_as_loosely_as_ollama_reads_it() {
    for form in [":PORT", "0.0.0.0:PORT", " \"localhost:PORT\" ", "http://127.0.0.1:PORT/"] {
        let server = ModelServer::start([Step::text("hello")]);
        let host = Host::new().variable("OLLAMA_HOST", &form.replace("PORT", &server.port().to_string()));
        assert_eq!(host.advise("").ending("advised")["summary"], "hello", "{form}");
    }
}

#[test]
fn a_path_in_the_url_is_a_prefix() {
    let server = ModelServer::start([]);
    let ran = Host::using("ollama", &format!("{}/llm", server.url())).advise("");
    ran.failed_saying(&["404", "--model-url"]);
    assert_eq!(server.received()[0].path, "/llm/api/show");
}

#[test]
fn a_stream_of_frames_is_one_reply() {
    let frames = r#"{"message":{"content":"hel"},"done":false}
{"message":{"content":"lo"},"done":false}
{"message":{"content":""},"done":true,"done_reason":"stop","eval_count":2}
"#;
    let server = ModelServer::start([Step::raw(200, frames)]);
    let ending = Host::with(&server).advise("").ending("advised");
    assert_eq!((&ending["summary"], &ending["reply_tokens"]), (&json!("hello"), &json!(2)));
}

#[test]
fn a_reply_that_never_says_done_is_not_run() {
    let call = json!({"function": {"name": "run_shell", "arguments": {"command": "touch partial"}}});
    let unfinished = json!({"message": {"tool_calls": [call]}, "done": false}).to_string();
    let server =
        ModelServer::start([Step::raw(200, &unfinished), Step::shell("true"), Step::text("DONE: ok")]);
    let host = Host::with(&server);
    host.act("").ending("done");
    assert!(!host.path("partial").exists());
}

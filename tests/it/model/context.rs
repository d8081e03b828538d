//! `--context` files.

use super::Host;
use crate::support::model_server::{ModelServer, Step};

/// All that the model was sent.
fn prompt_with(context: &str) -> String {
    let server = ModelServer::start([Step::text("hello")]);
    Host::with(&server).file("room", context).advise("--context room").ending("advised");
    server.requests()[0]["messages"].to_string()
}

#[test]
fn only_the_last_four_messages_of_users_and_the_assistant_are_used() {
    let roles = ["user", "assistant", "user", "system", "assistant", "tool", "user"];
    let lines =
        roles.iter().enumerate().map(|(n, role)| format!(r#"{{"role":"{role}","content":"note-{n}"}}"#));
    let prompt = prompt_with(&lines.collect::<Vec<_>>().join("\n"));
    let seen: Vec<_> = (0..roles.len()).filter(|n| prompt.contains(&format!("note-{n}"))).collect();
    assert_eq!(seen, [1, 2, 4, 6]);
}

#[test]
fn the_same_messages_saved_another_way_give_the_same_prompt() {
    let (first, second) = (r#"{"role":"user","content":"café"}"#, r#"{"role":"assistant","content":"ok"}"#);
    let expected = prompt_with(&format!("{first}\n{second}\n"));
    assert!(expected.contains("café"));
    for variant in [
        format!("\u{feff}{first}\r\n\r\n{second}"),
        format!("[\n  {first},\n  {second}\n]"),
        format!(r#"{{"name":"ann","role":"User","content":[{{"type":"text","text":"café"}}]}} {second}"#),
        format!("{first}\n{second}\n{}", r#"{"role":"assistant","content":null}"#),
    ] {
        assert_eq!(prompt_with(&variant), expected, "{variant}");
    }
}

#[test]
fn a_huge_message_is_capped() {
    let prompt = prompt_with(&format!(r#"{{"role":"user","content":"{}"}}"#, "é".repeat(100_000)));
    assert!((1..=500).contains(&prompt.matches('é').count()));
}

#[test]
fn a_wrong_file_gets_its_line_and_the_cause() {
    let server = ModelServer::start([]);
    for (third_line, phrase) in [
        (&b"ann: hello"[..], "room:3: not JSON"),
        (br#"{"role":"user","content":"cut"#, "room:3: not JSON"),
        (br#"{"content":"x"}"#, "room:3: `role` is missing"),
        (br#"{"role":"user","text":"x"}"#, "room:3: `content` is missing"),
        (br#"{"role":"user","content":7}"#, "room:3: `content` is not a string"),
        (br#"{"role":"usr","content":"x"}"#, "room:3: the role \"usr\" is neither"),
        (b"caf\xe9", "save it as UTF-8"),
    ] {
        let content = [b"{\"role\":\"user\",\"content\":\"hi\"}\n\n", third_line].concat();
        Host::with(&server).file("room", content).advise("--context room").rejected_saying(phrase);
    }
    Host::with(&server).advise("--context absent").rejected_saying("context file \"absent\"");
}

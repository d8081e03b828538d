mod blocks;
mod properties;
mod reasoning;
mod tables;

use serde_json::{Value, json};

/// The recovered calls as `[name, arguments]` pairs, or else the shell blocks before any `DONE:`.
fn calls_in(reply: &str) -> Vec<Value> {
    let words = super::own_words(reply);
    let before_done = &words[..super::find_done(&words).map_or(words.len(), |done| done.start())];
    match super::recover(reply) {
        Some(found) => found.calls.into_iter().map(|call| json!([call.name, call.arguments])).collect(),
        None => super::shell_blocks(before_done).iter().map(|block| shell(block)).collect(),
    }
}

fn shell(command: &str) -> Value {
    json!(["run_shell", {"command": command}])
}

fn write(path: &str, content: &str) -> Value {
    json!(["write_file", {"path": path, "content": content}])
}

fn read(path: &str) -> Value {
    json!(["read_file", {"path": path}])
}

#[track_caller]
fn check(expected: &[Value], replies: &[&str]) {
    let wrong: Vec<_> = replies.iter().filter(|reply| calls_in(reply) != expected).collect();
    let report: Vec<_> =
        wrong.iter().map(|reply| format!("{reply}\n  gave {}", json!(calls_in(reply)))).collect();
    assert!(wrong.is_empty(), "expected {}:\n{}", json!(expected), report.join("\n"));
}

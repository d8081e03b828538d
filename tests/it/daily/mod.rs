//! `ask`, `chat`, `--input`, `--escalate`, and what a person meets at the keyboard.

mod ask;
mod chat;
mod endings;
mod escalate;
mod input;
mod keyboard;
mod locations;
mod trial;

use std::process::Command;

use serde_json::Value;

use crate::support::run::blocks;

/// The exit code, stdout and stderr.
fn outcome(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn last_message(request: &Value) -> &str {
    request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
}

//! What the tests share.

pub mod container;
pub mod executor;
pub mod model_server;
pub mod run;
pub mod sandbox;
pub mod walker;

use std::process::Command;

pub const BINARY: &str = env!("CARGO_BIN_EXE_hh-tools");

/// The binary, cut off from the settings, keys and state of whoever runs the tests.
pub fn hh_tools(state: &std::path::Path) -> Command {
    let mut command = Command::new(BINARY);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("HH_") || text.starts_with("OLLAMA_") || text.ends_with("_API_KEY") {
            command.env_remove(&name);
        }
    }
    command.env("XDG_STATE_HOME", state).env("XDG_CONFIG_HOME", state.join("config"));
    command.env("HH_MODELS_FILE", "/dev/null");
    command
}

/// A value that `scripts/test.sh` provides.
pub fn rig(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run scripts/test.sh"))
}

#[track_caller]
fn assert_success(what: &str, output: &std::process::Output) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{what}: {}: {stderr}", output.status);
}

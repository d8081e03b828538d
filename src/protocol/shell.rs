//! The `result` of `run_shell`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Clone, Debug, Default, Deserialize)]
pub struct ShellResult {
    pub exit_code: i32,
    #[serde(default)]
    pub timed_out: bool,
    #[serde(default)]
    pub cancelled: bool,
    /// Both streams in the order written; empty with `split_streams`.
    #[serde(default)]
    pub output: String,
    /// Only with `split_streams`, like `stderr`.
    pub stdout: Option<String>,
    pub stderr: Option<String>,
    #[serde(default)]
    pub omitted_bytes: u64,
    #[serde(default)]
    pub duration_ms: u64,
    pub background: Option<Background>,
}

/// The jobs that a command left running.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Background {
    pub pids: Vec<i32>,
    /// Takes their later output. None when they redirected it themselves, or nowhere is writable.
    pub log: Option<String>,
}

/// Not `Serialize`, which would copy an output of up to 64 MiB.
impl From<ShellResult> for Value {
    fn from(result: ShellResult) -> Self {
        let mut fields = Map::new();
        let mut put = |name: &str, value: Value| fields.insert(name.to_owned(), value);
        put("exit_code", result.exit_code.into());
        put("timed_out", result.timed_out.into());
        put("cancelled", result.cancelled.into());
        if let (Some(stdout), Some(stderr)) = (result.stdout, result.stderr) {
            put("stdout", stdout.into());
            put("stderr", stderr.into());
        } else {
            put("output", result.output.into());
        }
        put("omitted_bytes", result.omitted_bytes.into());
        put("duration_ms", result.duration_ms.into());
        if let Some(background) = result.background {
            put("background", json!(background));
        }
        fields.into()
    }
}

//! The three tools, as a model is told about them.

use serde_json::{Value, json};

pub const RUN_SHELL: &str = "run_shell";
pub const WRITE_FILE: &str = "write_file";
pub const READ_FILE: &str = "read_file";

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    /// A JSON Schema.
    pub parameters: Value,
}

/// Terse on purpose: a small model pays for every token in every call.
pub fn definitions() -> Vec<Definition> {
    let string = json!({"type": "string"});
    let object = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
    vec![
        Definition {
            name: RUN_SHELL,
            description: "Run a shell command. Returns its exit code and output.",
            parameters: object(json!({"command": string}), &["command"]),
        },
        Definition {
            name: WRITE_FILE,
            description: "Create or replace a file.",
            parameters: object(json!({"path": string, "content": string}), &["path", "content"]),
        },
        Definition {
            name: READ_FILE,
            description: "Read a file, from a byte offset if given.",
            parameters: object(json!({"path": string, "offset": {"type": "integer"}}), &["path"]),
        },
    ]
}

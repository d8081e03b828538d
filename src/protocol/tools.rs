//! The tools, as a model is told about them: over MCP, and in the `tools` dialect.

use serde_json::{Value, json};

pub const RUN_SHELL: &str = "run_shell";
pub const WRITE_FILE: &str = "write_file";
pub const READ_FILE: &str = "read_file";
pub const EDIT_FILE: &str = "edit_file";
pub const PREVIEW_SHELL: &str = "preview_shell";
pub const UNDO: &str = "undo";
pub const START_JOB: &str = "start_job";
pub const JOB: &str = "job";

/// Those that the executor serves itself, and can rehearse.
pub const OF_THE_EXECUTOR: [&str; 4] = [RUN_SHELL, WRITE_FILE, READ_FILE, EDIT_FILE];
/// A small model is offered only this many, from the first.
pub const FOR_SMALL_MODELS: usize = 3;

#[derive(Clone, Debug)]
pub struct ToolDefinition {
    pub name: &'static str,
    pub description: &'static str,
    /// A JSON Schema.
    pub parameters: Value,
    pub scope: Scope,
}

/// What a call can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Nothing,
    Files,
    /// Also processes, and what is on the network.
    Anything,
}

/// Terse on purpose: a model pays for every token in every call.
pub fn definitions() -> Vec<ToolDefinition> {
    let (text, flag) = (json!({"type": "string"}), json!({"type": "boolean"}));
    let noted = |kind: &str, description: &str| json!({"type": kind, "description": description});
    let tool = |name, scope, description, properties: Value, required: &[&str]| {
        let parameters = json!({"type": "object", "properties": properties, "required": required});
        ToolDefinition { name, description, parameters, scope }
    };
    vec![
        tool(
            RUN_SHELL,
            Scope::Anything,
            "Run a shell command. Returns its exit code and output.",
            json!({"command": text, "timeout": noted("number", "seconds"), "cwd": text}),
            &["command"],
        ),
        tool(
            WRITE_FILE,
            Scope::Files,
            "Create or replace a file, or append to it.",
            json!({"path": text, "content": text, "append": flag}),
            &["path", "content"],
        ),
        tool(
            READ_FILE,
            Scope::Nothing,
            "Read a file, or a part of it.",
            json!({
                "path": text,
                "line": noted("integer", "the first, from 1"),
                "lines": noted("integer", "how many"),
                "offset": noted("integer", "bytes to skip"),
            }),
            &["path"],
        ),
        tool(
            EDIT_FILE,
            Scope::Files,
            "Replace the one exact match of old in a file with new. Every other byte stays.",
            json!({"path": text, "old": text, "new": text}),
            &["path", "old", "new"],
        ),
        tool(
            PREVIEW_SHELL,
            Scope::Nothing,
            "Rehearse a shell command in a private view without network. Returns its output and diff, and changes nothing.",
            json!({"command": text}),
            &["command"],
        ),
        tool(UNDO, Scope::Files, "Reverse your last change to files; again, the one before.", json!({}), &[]),
        tool(
            START_JOB,
            Scope::Anything,
            "Start an interactive or long program on a terminal of its own, such as python3, gdb or nc. It is stopped when the conversation ends.",
            json!({"name": text, "command": text}),
            &["name", "command"],
        ),
        tool(
            JOB,
            Scope::Anything,
            "Wait for a job's new output, and learn whether it has ended. Can first type into it, or stop it.",
            json!({"name": text, "input": noted("string", "Enter is added. ^C and ^D are those keys"), "stop": flag}),
            &["name"],
        ),
    ]
}

/// Why these arguments do not fit the tool's schema, in words that a model can act on. A null counts as left out.
pub fn misfit(name: &str, arguments: &Value) -> Option<String> {
    let definitions = definitions();
    let Some(ToolDefinition { parameters, .. }) = definitions.iter().find(|tool| tool.name == name) else {
        return Some(format!("there is no tool {name}; use run_shell, write_file or read_file"));
    };
    let (known, required) = (parameters["properties"].as_object()?, parameters["required"].as_array()?);
    let given = arguments.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    for (key, value) in given {
        let is_quoted = |fits: fn(&str) -> bool| value.as_str().is_some_and(fits);
        let (fits, kind) = match known.get(key).and_then(|schema| schema["type"].as_str()) {
            None => {
                let names = Vec::from_iter(known.keys().map(String::as_str)).join(", ");
                return Some(format!(
                    "{name} does not understand \"{key}\"; it takes {}",
                    if names.is_empty() { "nothing" } else { &names }
                ));
            }
            Some("string") => (value.is_string(), "a string"),
            Some("boolean") => {
                (value.is_boolean() || is_quoted(|text| text.parse::<bool>().is_ok()), "true or false")
            }
            Some("integer") => {
                (value.is_u64() || is_quoted(|text| text.parse::<u64>().is_ok()), "a whole number")
            }
            Some(_) => (value.is_number() || is_quoted(|text| text.parse::<f64>().is_ok()), "a number"),
        };
        if !fits {
            return Some(format!("{name} needs \"{key}\" to be {kind}"));
        }
    }
    let missing = required.iter().filter_map(Value::as_str).find(|key| arguments[key].is_null())?;
    Some(format!("{name} needs \"{missing}\", a string"))
}

/// For arguments that fit.
pub fn is_true(flag: &Value) -> bool {
    flag == true || flag == "true"
}

#[cfg(test)]
mod tests {
    /// No tokenizer of note needs more than a token for three bytes of such JSON.
    #[test]
    fn the_schemas_take_under_1200_tokens() {
        let bytes = |tool: &super::ToolDefinition| {
            serde_json::json!({"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}).to_string().len()
        };
        assert!(super::definitions().iter().map(bytes).sum::<usize>() < 3 * 1200);
    }
}

//! What the model asks for.

use std::rc::Rc;

use serde_json::{Value, json};

use crate::model::ToolCall;
use crate::protocol::tools::{READ_FILE, RUN_SHELL, WRITE_FILE};
use crate::shell::{self, Invocation, Script};

#[derive(Clone, Debug)]
pub enum Action {
    /// A `block` stops at its first failing step; a function call's command runs as it is.
    Shell {
        command: String,
        script: Rc<Script>,
        block: bool,
    },
    Write {
        path: String,
        content: String,
    },
    Read {
        path: String,
        offset: u64,
    },
    /// A call that cannot be run, and what to tell the model.
    Invalid {
        name: String,
        arguments: Value,
        problem: String,
    },
}

impl Action {
    pub fn block(command: &str) -> Self {
        Self::shell(command.to_owned(), true)
    }

    fn shell(command: String, block: bool) -> Self {
        Self::Shell { script: Rc::new(shell::parse(&command)), command, block }
    }

    /// A call with an argument that the model was not offered is invalid: without it, it would do something else.
    pub fn from_call(call: &ToolCall) -> Self {
        let text = |key: &str| {
            let value = call.arguments.get(key).and_then(Value::as_str).map(str::to_owned);
            value.ok_or_else(|| format!("{} needs \"{key}\", a string", call.name))
        };
        let offset = call
            .arguments
            .get("offset")
            .and_then(|value| value.as_u64().or_else(|| value.as_str()?.parse().ok()));
        let action = match call.name.as_str() {
            RUN_SHELL => text("command").map(|command| Self::shell(command, false)),
            WRITE_FILE => text("path").and_then(|path| Ok(Self::Write { path, content: text("content")? })),
            READ_FILE => text("path").map(|path| Self::Read { path, offset: offset.unwrap_or(0) }),
            other => Err(format!(
                "there is no tool {other}; the tools are {RUN_SHELL}, {WRITE_FILE} and {READ_FILE}"
            )),
        };
        let action = action.and_then(|action| {
            let (_, understood) = action.name_and_arguments();
            let is_unknown = |(key, value): &(&String, &Value)| {
                let is_offset = call.name == READ_FILE && *key == "offset" && offset.is_some();
                !value.is_null() && !is_offset && understood.get(key) != Some(value)
            };
            match call.arguments.as_object().into_iter().flatten().find(is_unknown) {
                Some((key, _)) => {
                    Err(format!("{} does not understand \"{key}\"; call it without", call.name))
                }
                None => Ok(action),
            }
        });
        action.unwrap_or_else(|problem| Self::Invalid {
            name: call.name.clone(),
            arguments: call.arguments.clone(),
            problem,
        })
    }

    pub fn name_and_arguments(&self) -> (&str, Value) {
        match self {
            Self::Shell { command, .. } => (RUN_SHELL, json!({"command": command})),
            Self::Write { path, content } if content.starts_with("#!") => {
                (WRITE_FILE, json!({"path": path, "content": content, "executable": true}))
            }
            Self::Write { path, content } => (WRITE_FILE, json!({"path": path, "content": content})),
            Self::Read { path, offset: 0 } => (READ_FILE, json!({"path": path})),
            Self::Read { path, offset } => (READ_FILE, json!({"path": path, "offset": offset})),
            Self::Invalid { name, arguments, .. } => (name, arguments.clone()),
        }
    }

    /// For a person, or a follow-up task.
    pub fn describe(&self) -> String {
        match self {
            Self::Shell { command, .. } => command.clone(),
            Self::Write { path, .. } => format!("{WRITE_FILE} {path}"),
            Self::Read { path, .. } => format!("{READ_FILE} {path}"),
            Self::Invalid { name, .. } => name.clone(),
        }
    }

    pub fn script(&self) -> Option<&Script> {
        match self {
            Self::Shell { script, .. } => Some(script),
            _ => None,
        }
    }

    pub fn is_block(&self) -> bool {
        matches!(self, Self::Shell { block: true, .. })
    }

    pub fn invocations(&self) -> Vec<Invocation<'_>> {
        self.script().map(Script::invocations).unwrap_or_default()
    }

    pub fn runs(&self, program: &str) -> bool {
        self.invocations().iter().any(|run| run.program == program)
    }

    pub fn runs_file(&self, path: &str) -> bool {
        self.invocations()
            .iter()
            .filter_map(Invocation::script_file)
            .any(|file| path.ends_with(file.trim_start_matches("./")))
    }

    pub fn edits_in_place(&self) -> bool {
        self.invocations()
            .iter()
            .any(|run| matches!(run.program, "sed" | "perl") && run.has_option(&['i'], "in-place"))
    }

    /// Whether a second time would not be like the first.
    pub fn extends_a_file(&self) -> bool {
        let commands = self.script().map(Script::all_commands).unwrap_or_default();
        let tees =
            self.invocations().iter().any(|run| run.program == "tee" && run.has_option(&['a'], "append"));
        tees || self.edits_in_place()
            || commands.iter().flat_map(|it| &it.redirects).any(|redirect| redirect.appends)
    }

    /// Equal but for spacing, comments and needless quotes.
    pub fn same_as(&self, other: &Self) -> bool {
        match self.script().zip(other.script()) {
            Some((a, b)) => a.same_as(b),
            None => self.name_and_arguments() == other.name_and_arguments(),
        }
    }

    /// It prints files or listings as they are, and works nothing out.
    pub fn only_shows(&self) -> bool {
        self.script().map_or(matches!(self, Self::Read { .. }), shell::only_shows)
    }
}

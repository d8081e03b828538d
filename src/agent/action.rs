//! What the model asks for, and what came of it.

use serde_json::{Value, json};

use super::shell::{self, Invocation, Script};
use crate::model::ToolCall;
use crate::protocol::tools::{READ_FILE, RUN_SHELL, WRITE_FILE};
use crate::protocol::workspace::Change;

#[derive(Clone, Debug)]
pub enum Action {
    /// A `block` stops at its first failing step; a function call's command runs as it is.
    Shell {
        command: String,
        script: Script,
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
        Self::Shell { command: command.to_owned(), script: shell::parse(command), block: true }
    }

    /// Only the arguments that the model was offered are passed on.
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
            RUN_SHELL => text("command").map(|command| Self::Shell {
                script: shell::parse(&command),
                command,
                block: false,
            }),
            WRITE_FILE => text("path").and_then(|path| Ok(Self::Write { path, content: text("content")? })),
            READ_FILE => text("path").map(|path| Self::Read { path, offset: offset.unwrap_or(0) }),
            other => Err(format!(
                "there is no tool {other}; the tools are {RUN_SHELL}, {WRITE_FILE} and {READ_FILE}"
            )),
        };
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

    pub fn invocations(&self) -> Vec<Invocation<'_>> {
        self.script().map(Script::invocations).unwrap_or_default()
    }

    pub fn same_as(&self, other: &Self) -> bool {
        match self.script().zip(other.script()) {
            Some((a, b)) => a.same_as(b),
            None => self.name_and_arguments() == other.name_and_arguments(),
        }
    }

    /// Whether it begins as `other` did, and then goes another way.
    pub fn starts_over(&self, other: &Self) -> bool {
        self.script().zip(other.script()).is_some_and(|(a, b)| shell::start_alike(a, b) && !a.same_as(b))
    }

    pub fn only_looks(&self) -> bool {
        self.script().map_or(matches!(self, Self::Read { .. }), shell::only_looks)
    }

    /// It works nothing out. A file call never does.
    pub fn only_shows(&self) -> bool {
        self.script().is_none_or(shell::only_shows)
    }

    /// Whether all that it can change is files under `directory`.
    pub fn is_contained(&self, directory: &str) -> bool {
        match self {
            Self::Shell { script, .. } => shell::is_contained(script, directory),
            Self::Write { path, .. } => shell::stays_inside(path, directory),
            Self::Read { .. } | Self::Invalid { .. } => true,
        }
    }
}

/// An action that was attempted.
#[derive(Clone, Debug)]
pub struct Step {
    pub action: Action,
    /// The protocol's `ok`: the tool did its work, whatever a command's exit code.
    pub answered: bool,
    pub failure: Option<Failure>,
    /// The result, as the model reads it.
    pub text: String,
    /// What a command printed or a file held, verbatim.
    pub output: Option<String>,
    pub changes: Vec<Change>,
    pub left_jobs: bool,
    pub taken_back: bool,
}

impl Step {
    pub fn new(action: &Action, text: String) -> Self {
        Self {
            action: action.clone(),
            answered: false,
            failure: None,
            text,
            output: None,
            changes: Vec::new(),
            left_jobs: false,
            taken_back: false,
        }
    }

    pub fn not_run(action: &Action, failure: Failure, why: &str) -> Self {
        Self { failure: Some(failure), ..Self::new(action, format!("[error: {why}]")) }
    }

    pub fn has_printed(&self) -> bool {
        self.output.as_deref().is_some_and(|output| !output.trim().is_empty())
    }

    /// Once its files are put back, it is as if it had never run.
    pub fn can_be_forgotten(&self, directory: &str) -> bool {
        let failed_without_trace =
            |script| self.failure.is_some() && shell::failed_without_trace(script, directory);
        !self.ran()
            || self.action.is_contained(directory)
            || self.action.script().is_some_and(failed_without_trace)
    }

    /// Something changed while it ran that it cannot have changed itself.
    pub fn overlapped_with_others(&self) -> bool {
        let is_foreign =
            |script| self.changes.iter().any(|change| !shell::could_change(script, &change.path));
        self.action.script().is_some_and(is_foreign)
    }

    pub fn ran(&self) -> bool {
        !matches!(self.failure, Some(Failure::Blocked(_) | Failure::Refused(_)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    Exited(i32),
    TimedOut,
    /// It exited 0 after printing this error.
    Complained(String),
    /// By the guard, for this reason.
    Blocked(&'static str),
    /// It was not fit to run.
    Refused(String),
    /// The executor could not do it.
    Call(String),
}

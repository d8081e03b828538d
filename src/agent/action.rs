//! What the model asks for.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::model::ToolCall;
use crate::protocol::limits::LONGEST_TIMEOUT_SECONDS;
use crate::protocol::tools::{self, EDIT_FILE, JOB, READ_FILE, RUN_SHELL, START_JOB, WRITE_FILE};
use crate::shell::{self, Invocation, Script};

#[derive(Clone, Debug)]
pub enum Action {
    Shell {
        command: String,
        script: Rc<Script>,
        manner: Manner,
    },
    Write {
        path: String,
        content: String,
        appends: bool,
    },
    Edit {
        path: String,
        old: String,
        new: String,
    },
    Read {
        path: String,
        offset: u64,
        line: Option<u64>,
        lines: Option<u64>,
    },
    /// Types into a job, stops it, or only waits for it.
    Job {
        name: String,
        input: Option<String>,
        stops: bool,
    },
    /// A call that cannot be run, and what to tell the model.
    Invalid {
        name: String,
        arguments: Value,
        problem: String,
    },
}

/// How a command is run.
#[derive(Clone, Debug, PartialEq)]
pub enum Manner {
    /// It stops at its first failing step.
    Block,
    /// As it is, and perhaps with a timeout of its own.
    Call(Option<Duration>),
    /// On a terminal, under this name.
    Job(String),
}

impl Action {
    pub fn block(command: &str) -> Self {
        Self::shell(command.to_owned(), Manner::Block)
    }

    pub fn shell(command: String, manner: Manner) -> Self {
        Self::Shell { script: Rc::new(shell::parse(&command)), command, manner }
    }

    /// A call with an argument that the model was not offered is invalid: without it, it would do something else.
    pub fn from_call(ToolCall { name, arguments, .. }: &ToolCall) -> Self {
        match tools::misfit(name, arguments) {
            Some(problem) => Self::Invalid { name: name.clone(), arguments: arguments.clone(), problem },
            None => Self::as_far_as_known(name, arguments),
        }
    }

    /// Passes over the arguments that it does not know.
    pub fn as_far_as_known(name: &str, arguments: &Value) -> Self {
        let text = |key: &str| arguments[key].as_str().unwrap_or_default().to_owned();
        let number = |key: &str| arguments[key].as_f64().or_else(|| text(key).parse().ok());
        let (path, count) = (text("path"), |key: &str| number(key).map(|count| count as u64));
        match name {
            RUN_SHELL => {
                // As part of the command, it is seen by the guard, the person and the record alike.
                let entry = arguments["cwd"].as_str().map(|cwd| {
                    match cwd.strip_prefix("~/").or(cwd.strip_prefix('~').filter(|it| it.is_empty())) {
                        Some(rest) => format!("cd ~/{} || exit\n", shell::quoted(rest)),
                        None => format!("cd {} || exit\n", shell::quoted(cwd)),
                    }
                });
                let timeout = number("timeout")
                    .filter(|seconds| *seconds > 0.0)
                    .map(|it| Duration::from_secs_f64(it.min(LONGEST_TIMEOUT_SECONDS)));
                Self::shell(entry.unwrap_or_default() + &text("command"), Manner::Call(timeout))
            }
            START_JOB => Self::shell(text("command"), Manner::Job(text("name"))),
            WRITE_FILE => {
                Self::Write { path, content: text("content"), appends: tools::is_true(&arguments["append"]) }
            }
            EDIT_FILE => Self::Edit { path, old: text("old"), new: text("new") },
            READ_FILE => Self::Read {
                path,
                offset: count("offset").unwrap_or(0),
                line: count("line"),
                lines: count("lines"),
            },
            JOB => {
                let input = Some(text("input")).filter(|input| !input.is_empty());
                Self::Job { name: text("name"), input, stops: tools::is_true(&arguments["stop"]) }
            }
            _ => Self::Invalid {
                name: name.to_owned(),
                arguments: arguments.clone(),
                problem: format!("{name} cannot be used here"),
            },
        }
    }

    pub fn name_and_arguments(&self) -> (&str, Value) {
        let (name, mut arguments) = match self {
            Self::Shell { command, manner: Manner::Job(name), .. } => {
                (START_JOB, json!({"name": name, "command": command}))
            }
            Self::Shell { command, .. } => {
                (RUN_SHELL, json!({"command": command, "timeout": self.timeout().map(|it| it.as_secs_f64())}))
            }
            Self::Write { path, content, appends } => {
                let is_program = content.starts_with("#!") && !appends;
                (
                    WRITE_FILE,
                    json!({"path": path, "content": content, "executable": is_program, "append": appends}),
                )
            }
            Self::Edit { path, old, new } => (EDIT_FILE, json!({"path": path, "old": old, "new": new})),
            Self::Read { path, offset, line, lines } => {
                (READ_FILE, json!({"path": path, "offset": offset, "line": line, "lines": lines}))
            }
            Self::Job { name, input, stops } => (JOB, json!({"name": name, "input": input, "stop": stops})),
            Self::Invalid { name, arguments, .. } => return (name, arguments.clone()),
        };
        let is_default = |value: &Value| value.is_null() || value == false || value == 0;
        arguments.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !is_default(value)));
        (name, arguments)
    }

    /// For a person, or a follow-up task.
    pub fn describe(&self) -> String {
        match self {
            Self::Shell { command, .. } => command.clone(),
            Self::Write { path, .. } => format!("{WRITE_FILE} {path}"),
            Self::Edit { path, .. } => format!("{EDIT_FILE} {path}"),
            Self::Read { path, .. } => format!("{READ_FILE} {path}"),
            Self::Job { name, input: Some(input), .. } => format!("{JOB} {name}: {input}"),
            Self::Job { name, stops, .. } => format!("{JOB} {name}{}", if *stops { " (stop)" } else { "" }),
            Self::Invalid { name, .. } => name.clone(),
        }
    }

    pub fn timeout(&self) -> Option<Duration> {
        if let Self::Shell { manner: Manner::Call(timeout), .. } = self { *timeout } else { None }
    }

    /// It starts a job, or does more to one than wait.
    pub fn drives_a_job(&self) -> bool {
        matches!(self, Self::Shell { manner: Manner::Job(_), .. } | Self::Job { input: Some(_), .. })
    }

    pub fn script(&self) -> Option<&Script> {
        match self {
            Self::Shell { script, .. } => Some(script),
            _ => None,
        }
    }

    pub fn is_block(&self) -> bool {
        matches!(self, Self::Shell { manner: Manner::Block, .. })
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

    /// It puts other versions in the place of files, and edits none.
    pub fn swaps_files(&self) -> bool {
        let discards = |script| shell::guard::git_discard(script).is_some();
        self.script()
            .is_some_and(|script| discards(script) || (shell::only_copies(script) && !self.extends_a_file()))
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
            Some((a, b)) => {
                a.same_as(b)
                    && (self.timeout(), self.drives_a_job()) == (other.timeout(), other.drives_a_job())
            }
            None => self.name_and_arguments() == other.name_and_arguments(),
        }
    }

    /// It prints files or listings as they are, and works nothing out.
    pub fn only_shows(&self) -> bool {
        self.script().map_or(matches!(self, Self::Read { .. }), shell::only_shows)
    }
}

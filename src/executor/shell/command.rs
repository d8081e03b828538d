//! The arguments of `run_shell`, checked.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use crate::executor::arguments::Arguments;
use crate::executor::directory::Directory;
use crate::executor::done::Sizes;
use crate::protocol::request::excerpt;
use crate::protocol::{ToolError, limits};

const ARGUMENTS: [&str; 10] = [
    "command",
    "timeout",
    "max_output",
    "cwd",
    "env",
    "stdin",
    "stdin_base64",
    "split_streams",
    "stream",
    "terminal",
];

/// None of its strings holds a NUL.
pub struct ShellRequest {
    pub text: String,
    pub timeout: Duration,
    pub max_output: usize,
    pub directory: PathBuf,
    /// A variable without a value is unset.
    pub variables: Vec<(String, Option<String>)>,
    pub stdin: Vec<u8>,
    pub split_streams: bool,
    pub stream: bool,
    pub has_terminal: bool,
}

impl ShellRequest {
    pub fn parse(
        mut arguments: Arguments,
        directory: &mut Directory,
        sizes: Sizes,
    ) -> Result<Self, ToolError> {
        arguments.only(&ARGUMENTS)?;
        let text = arguments.string_without_nul("command")?;
        let timeout = arguments.seconds("timeout", limits::LONGEST_TIMEOUT_SECONDS)?;
        let max_output = arguments.count("max_output", 0..=limits::PAYLOAD_BYTES as u64)?;
        let has_terminal = arguments.flag("terminal")?;
        if has_terminal
            && ["stdin", "stdin_base64", "split_streams"].iter().any(|name| arguments.take(name).is_some())
        {
            return Err(arguments
                .error("a terminal has one stream, and takes its input from `input` requests".into()));
        }
        Ok(Self {
            has_terminal,
            text: arguments.required("command", text)?,
            timeout: Duration::from_secs_f64(timeout.unwrap_or(limits::DEFAULT_TIMEOUT_SECONDS)),
            max_output: max_output.map_or(sizes.payload, |bytes| bytes as usize),
            variables: variables(&mut arguments)?,
            stdin: arguments.bytes("stdin")?.unwrap_or_default(),
            split_streams: arguments.flag("split_streams")?,
            stream: arguments.flag("stream")?,
            directory: directory.resolve(arguments.path("cwd")?.as_deref().unwrap_or("."))?,
        })
    }
}

fn variables(arguments: &mut Arguments) -> Result<Vec<(String, Option<String>)>, ToolError> {
    let given = match arguments.take("env") {
        None => return Ok(Vec::new()),
        Some(Value::Object(given)) => given,
        Some(other) => return Err(arguments.wrong("env", r#"an object such as {"NAME":"value"}"#, &other)),
    };
    let checked = |(name, value): (String, Value)| {
        if name.is_empty() || name.contains(['=', '\0']) {
            return Err(arguments.error(format!("{:?} in `env` cannot name a variable", excerpt(&name))));
        }
        match value {
            Value::Null => Ok((name, None)),
            Value::String(text) if !text.contains('\0') => Ok((name, Some(text))),
            Value::Number(_) | Value::Bool(_) => Ok((name, Some(value.to_string()))),
            _ => Err(arguments.wrong(&format!("env.{}", excerpt(&name)), "a string without a NUL", &value)),
        }
    };
    given.into_iter().map(checked).collect()
}

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;

use super::by_hand::{CallArgs, stdin_as_base64};
use super::outcome::{CliError, CliResult, print};
use crate::protocol::tools::RUN_SHELL;
use crate::protocol::{ShellResult, limits};

/// As with `env` and `timeout`, this tells our own failure from the command's.
pub(super) const OWN_FAILURE: u8 = 125;

/// Run one command, here or with --container in the sandbox, and exit with its code
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hh-tools shell --timeout 5 'ls -l | head'")]
pub struct ShellCommand {
    /// The command, quoted as one argument
    command: String,

    /// Kill the command and all that it started after this long
    #[arg(long, value_name = "SECONDS", default_value_t = limits::DEFAULT_TIMEOUT_SECONDS)]
    timeout: f64,

    /// Keep this much of the output, from its start and its end
    #[arg(long, value_name = "BYTES", default_value_t = limits::DEFAULT_PAYLOAD_BYTES)]
    max_output: usize,

    /// Run in this directory
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,

    /// Give the command this program's stdin, instead of none
    #[arg(long)]
    stdin: bool,

    #[command(flatten)]
    call: CallArgs,
}

pub(super) fn run(args: ShellCommand) -> CliResult {
    call(args).map_err(|error| CliError::with_code(OWN_FAILURE, error))
}

fn call(args: ShellCommand) -> anyhow::Result<ExitCode> {
    let arguments = json!({
        "command": args.command,
        // As a string, because JSON would turn `inf` into null, which means the default.
        "timeout": args.timeout.to_string(),
        "max_output": args.max_output,
        "cwd": args.cwd,
        "stdin_base64": args.stdin.then(stdin_as_base64).transpose()?,
    });
    let mut endpoint = args.call.connect()?;
    endpoint.check_payload("--max-output", args.max_output)?;
    let reply = endpoint.call(RUN_SHELL, arguments)?;
    let result: ShellResult = serde_json::from_value(reply.result)?;
    if !args.call.json {
        print(&result.output)?;
        if result.timed_out || result.background.is_some() {
            let _ = writeln!(io::stderr(), "{}", reply.text.lines().last().unwrap_or_default());
        }
    }
    Ok(ExitCode::from(u8::try_from(result.exit_code).unwrap_or(OWN_FAILURE)))
}

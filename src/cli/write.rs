use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use serde_json::json;

use super::by_hand::{CallArgs, stdin_as_base64};
use super::outcome::{CliError, CliResult};
use crate::protocol::tools::WRITE_FILE;

/// Write stdin to a file, here or with --container in the sandbox, making its directories
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo 'echo hi' | hh-tools write --executable bin/greet")]
pub struct WriteCommand {
    /// The file to create or replace
    path: String,

    /// Let the file be run
    #[arg(long)]
    executable: bool,

    #[command(flatten)]
    call: CallArgs,
}

pub(super) fn run(args: WriteCommand) -> CliResult {
    call(args).map_err(|error| CliError::with_code(1, error))
}

fn call(args: WriteCommand) -> anyhow::Result<ExitCode> {
    if io::stdin().is_terminal() {
        let _ = writeln!(io::stderr(), "Type the content; Ctrl-D ends it.");
    }
    let arguments =
        json!({"path": args.path, "content_base64": stdin_as_base64()?, "executable": args.executable});
    let reply = args.call.connect()?.call(WRITE_FILE, arguments)?;
    if !args.call.json {
        writeln!(io::stdout(), "{}", reply.text)?;
    }
    Ok(ExitCode::SUCCESS)
}

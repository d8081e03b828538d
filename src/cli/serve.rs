use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use super::outcome::CliResult;
use crate::executor::server::{self, AtEof};
use crate::executor::{self, Executor};
use crate::protocol::request::EXAMPLE;

/// Run commands and file calls that arrive as JSON lines on stdin
#[derive(clap::Args, Default)]
#[command(after_help = format!("Example:\n  echo '{EXAMPLE}' | hh-tools serve"))]
pub struct ServeCommand {
    /// When stdin ends, kill the running command instead of finishing the requests
    #[arg(long)]
    abort_on_eof: bool,
}

/// Every rehearsal starts this program twice, so helpers are not kept waiting for the parser.
pub(super) fn run_if_helper() -> Option<ExitCode> {
    executor::run_if_helper(|call| Ok(Executor::start()?.call(call)))
}

pub(super) fn run(args: ServeCommand) -> CliResult {
    if io::stdin().is_terminal() {
        let _ = writeln!(
            io::stderr(),
            "This is the executor, which reads JSON. For a task in plain words, leave with Ctrl-D and use\n  \
             hh-tools chat\n  hh-tools run --allow \"TASK\"\n\
             Or type one request a line (--help lists the commands):\n{EXAMPLE}"
        );
    }
    let at_eof = if args.abort_on_eof { AtEof::Abort } else { AtEof::Finish };
    Ok(server::serve(Executor::start()?, at_eof)?)
}

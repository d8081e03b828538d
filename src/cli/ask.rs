//! `hh-tools ask`

use super::help::everyday_first;
use super::outcome::CliResult;
use super::single_task::{self, TaskArgs};
use crate::agent::Grant;

/// Ask about the sandbox; the model can look, and change nothing
///
/// Its commands run only in a private view, which shows the real files, processes and ports and
/// has no network. Where the sandbox allows no such view, it refuses. It exits as `run` does.
#[derive(clap::Args)]
#[command(
    mut_args(everyday_first),
    after_help = "Example:\n  hh-tools ask \"what is listening on port 8080?\""
)]
pub struct AskCommand {
    /// What to find out, in plain words; `-` reads it from stdin
    #[arg(required = true)]
    question: Vec<String>,

    #[command(flatten)]
    rest: TaskArgs,
}

pub(super) fn run(args: AskCommand) -> CliResult {
    single_task::run(&args.question, Grant::ReadOnly, None, &args.rest)
}

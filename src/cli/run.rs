//! `hh-tools run`

use super::help::everyday_first;
use super::outcome::CliResult;
use super::single_task::{self, TaskArgs};
use crate::agent::Grant;

/// Have a model do a task in the sandbox
///
/// Progress goes to stderr and the answer to stdout. Exits 0 when the task is done or advised on,
/// 1 when it is incomplete, 2 for wrong usage or settings, 3 when the sandbox or the model server
/// failed, and 130 when it is cancelled.
#[derive(clap::Args)]
#[command(
    mut_args(everyday_first),
    after_help = "Example:\n  hh-tools run --allow \"pack every .log file into logs.tar.gz\"\n  \
                  make test 2>&1 | hh-tools run --input - explain this"
)]
pub struct RunCommand {
    /// What to do, in plain words; `-` reads it from stdin
    #[arg(required = true)]
    task: Vec<String>,

    /// Let the model run commands and write files; without this it only advises
    #[arg(long)]
    allow: bool,

    /// Rehearse the task and print its commands and diff, but change nothing
    #[arg(long, conflicts_with = "review")]
    dry_run: bool,

    /// Show the commands and their diff, and ask before running them
    #[arg(long)]
    review: bool,

    /// A command that must exit 0 in the sandbox for the task to count as done
    #[arg(long, value_name = "CMD")]
    check: Option<String>,

    #[command(flatten)]
    rest: TaskArgs,
}

pub(super) fn run(args: RunCommand) -> CliResult {
    let grant = match args {
        RunCommand { dry_run: true, .. } => Grant::DryRun,
        RunCommand { review: true, .. } => Grant::Review,
        RunCommand { allow: true, .. } => Grant::Allow,
        _ => Grant::Advise,
    };
    single_task::run(&args.task, grant, args.check, &args.rest)
}

//! `hh-tools history`

use super::outcome::CliResult;
use super::records::Records;
use crate::settings::TargetArgs;

/// List the recent tasks that changed a directory, newest first
///
/// `hh-tools diff NUMBER` shows one of them, and `hh-tools undo --earlier` walks back through them.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hh-tools history --container hack-house")]
pub struct HistoryCommand {
    #[command(flatten)]
    target: TargetArgs,
}

pub(super) fn run(args: HistoryCommand) -> CliResult {
    Records::attach(args.target)?.history()
}

//! `hh-tools diff`

use super::outcome::CliResult;
use super::records::Records;
use crate::settings::TargetArgs;

/// Show what the last task changed, as a unified diff
///
/// It shows the task's own changes, whatever has happened to the files since.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hh-tools diff --container hack-house\n  hh-tools diff 3")]
pub struct DiffCommand {
    /// An earlier task, by its number in `hh-tools history`
    number: Option<usize>,
    #[command(flatten)]
    target: TargetArgs,
}

pub(super) fn run(DiffCommand { number, target }: DiffCommand) -> CliResult {
    Records::attach(target)?.diff(number)
}

use std::process::ExitCode;
use std::time::Duration;

use super::by_hand::note_ignored_variable;
use super::outcome::{CliError, CliResult, note};
use crate::interrupt::Interrupt;
use crate::mcp::{self, Toolbox};
use crate::protocol::workspace::OnLoss;
use crate::sandbox::{Client, Target};
use crate::settings::TargetArgs;

/// Serve a shell with previews, undo, edits and jobs to an MCP client, here or with --container in the sandbox
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  hh-tools mcp --container hack-house    # as the server's command in an MCP client"
)]
pub struct McpCommand {
    /// Answer after this long, and let a slower command go on as a job
    #[arg(long, value_name = "SECONDS", default_value_t = 50, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    answer_within: u64,

    /// Let a command destroy what undo can keep no copy of
    #[arg(long)]
    allow_unrecoverable: bool,

    /// Only a flag leads into a sandbox, since this is also started inside one.
    #[command(flatten)]
    target: Option<TargetArgs>,
}

pub(super) fn run(args: McpCommand) -> CliResult {
    let target = match &args.target {
        Some(target) => target.resolve().map_err(CliError::usage)?,
        None => {
            note_ignored_variable();
            Target { passes_keys: true, ..Target::here() }
        }
    };
    let client = Client::attach(&target, &Interrupt::default(), &mut note)?;
    let on_loss = if args.allow_unrecoverable { OnLoss::Allow } else { OnLoss::Refuse };
    mcp::serve(Toolbox::new(target, client, on_loss, Duration::from_secs(args.answer_within)))?;
    Ok(ExitCode::SUCCESS)
}

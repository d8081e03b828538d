//! `hh-tools undo`

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;

use super::{Failure, Outcome};
use crate::interrupt::Interrupt;
use crate::protocol::workspace::Restored;
use crate::sandbox::Client;
use crate::settings::TargetArgs;
use crate::view;

/// Put back the files that the last task changed
///
/// It covers the task's working directory, so give the same --container, --workdir and --user.
/// A file that someone has changed since is left alone, and every version that is displaced is
/// kept. Exits 1 when something could not be put back.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hh-tools undo --container hack-house")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
}

pub(super) fn run(args: Args) -> Outcome {
    let target = args.target.resolve().map_err(Failure::usage)?;
    let interrupt = Interrupt::default();
    let mut notice = |text: String| _ = writeln!(io::stderr(), "hh-tools: {}", view::printable(&text));
    let mut client = Client::attach(&target, &interrupt, &mut notice)?;
    let undone: Restored = client.ask("undo", json!({}), &interrupt)?;
    view::show_undone(&undone, &format!("{} ({})", client.hello().cwd, target.label()))?;
    Ok(ExitCode::from(u8::from(undone.skipped.iter().any(|skipped| skipped.failed))))
}

use std::io::{self, Write};
use std::process::ExitCode;

use super::outcome::CliResult;
use crate::doctor::{self, Diagnosis, Health};
use crate::settings::RunArgs;
use crate::view::printable;

/// Check everything that a task needs, and name the fix for what is missing
///
/// Takes the settings that `run` takes, and changes nothing. Exits 1 if a check fails.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hh-tools doctor --container lab --model qwen2.5:3b")]
pub struct DoctorCommand {
    #[command(flatten)]
    settings: RunArgs,
}

pub(super) fn run(args: DoctorCommand) -> CliResult {
    let mut healthy = true;
    doctor::examine(&args.settings, &mut |Diagnosis { part, verdict, detail }| {
        healthy &= verdict != Health::Failed;
        let mark = match verdict {
            Health::Ok => "ok",
            Health::Note => "note",
            Health::Failed => "FAIL",
            Health::Skipped => "-",
        };
        // The exit code is the answer, and stays true when nobody reads the lines.
        let _ = writeln!(io::stdout(), "{mark:<4}  {part:<12}  {}", printable(&detail).replace('\n', " "));
    });
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

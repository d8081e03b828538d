use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap_complete::Shell;

use super::outcome::{CliError, CliResult};

/// Write shell completions or man pages
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  hh-tools generate completions bash\n  hh-tools generate man ~/.local/share/man/man1"
)]
pub struct GenerateCommand {
    #[command(subcommand)]
    what: What,
}

#[derive(clap::Subcommand)]
enum What {
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  source <(hh-tools generate completions bash)")]
    Completions {
        /// The shell that will load it
        shell: Shell,
    },
    /// Write a man page for every command
    #[command(after_help = "Example:\n  hh-tools generate man ~/.local/share/man/man1")]
    Man {
        /// Where to put the pages; without it, the main page goes to stdout
        directory: Option<PathBuf>,
    },
}

pub(super) fn run(args: GenerateCommand, mut cli: clap::Command) -> CliResult {
    match args.what {
        What::Completions { shell } => {
            // Through a buffer, because clap_complete panics when a write fails.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut cli, env!("CARGO_BIN_NAME"), &mut script);
            // Its bash script spells the dash in our name in two ways, and then completes no flags.
            let script = String::from_utf8_lossy(&script).replace("hh__subcmd__tools", "hh__tools");
            io::stdout().write_all(script.as_bytes())?;
        }
        What::Man { directory: None } => {
            clap_mangen::Man::new(cli.disable_help_subcommand(true)).render(&mut io::stdout())?
        }
        What::Man { directory: Some(directory) } => fs::create_dir_all(&directory)
            .and_then(|()| clap_mangen::generate_to(cli, &directory))
            .with_context(|| format!("cannot write man pages to {}", directory.display()))
            .map_err(CliError::usage)?,
    }
    Ok(ExitCode::SUCCESS)
}

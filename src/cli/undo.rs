//! `hh-tools undo`

use super::outcome::CliResult;
use super::records::Records;
use crate::protocol::workspace::Undo;
use crate::sandbox::{Engine, Target};
use crate::settings::TargetArgs;

/// Put back the files that the last task changed
///
/// It covers any path in the sandbox, and goes to the task's working directory unless --workdir or
/// --user names another. A file that someone has changed since is left alone, and the versions that are
/// displaced are kept. A second undo retries what the first left. Exits 1 when something could not be put back.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hh-tools undo --container hack-house\n  hh-tools undo --earlier")]
pub struct UndoCommand {
    /// Go one task further back: reverse the newest one that has not been undone
    #[arg(long)]
    earlier: bool,
    /// Also reverse changes that may be someone else's, and files whose repository has moved on
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    target: TargetArgs,
}

pub(super) fn run(UndoCommand { earlier, force, target }: UndoCommand) -> CliResult {
    Records::attach(target)?.undo(Undo { earlier, force })
}

/// The command that undoes a task in `target`, ready to paste.
pub(super) fn command_for(target: &Target) -> String {
    let way_in = match (&target.via, target.engine) {
        (Some(prefix), _) => {
            vec![("--via", prefix.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "))]
        }
        (None, Engine::Local) => vec![("--engine", target.engine.to_string())],
        (None, Engine::Podman) => vec![("--container", target.container.clone())],
        (None, engine) => vec![("--engine", engine.to_string()), ("--container", target.container.clone())],
    };
    let optional = [("--workdir", &target.workdir), ("--user", &target.user)];
    let flags = way_in
        .into_iter()
        .chain(optional.into_iter().filter_map(|(flag, value)| Some((flag, value.clone()?))));
    flags.fold("hh-tools undo".to_owned(), |command, (flag, value)| {
        format!("{command} {flag} {}", quoted(&value))
    })
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), String::from)
}

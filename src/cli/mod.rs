//! One file for each subcommand, and the one place where errors become exit codes.

mod ask;
mod assistant;
mod by_hand;
mod chat;
mod diff;
mod doctor;
mod eval;
mod generate;
mod help;
mod history;
mod mcp;
mod outcome;
mod query;
mod read;
mod records;
mod run;
mod sandbox;
mod serve;
mod shell;
mod single_task;
mod trial;
mod undo;
mod write;

use std::env;
use std::io;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser, Subcommand};

use self::outcome::{CliError, note};

/// Previews and undoes what commands do to files, and on that lets a model do tasks in a container.
///
/// On the host, `run`, `ask` and `chat` drive the model. In the container, `serve` runs its commands and file
/// calls; that is also what happens without a subcommand.
#[derive(Parser)]
#[command(
    version,
    after_help = "Example:\n  hh-tools sandbox up\n  hh-tools run --allow \"count the lines of every .txt file\""
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Run(Box<run::RunCommand>),
    Ask(Box<ask::AskCommand>),
    Chat(Box<chat::ChatCommand>),
    Try(trial::TryCommand),
    Undo(undo::UndoCommand),
    Diff(diff::DiffCommand),
    History(history::HistoryCommand),
    Sandbox(sandbox::SandboxCommand),
    Doctor(Box<doctor::DoctorCommand>),
    Eval(Box<eval::EvalCommand>),
    Serve(serve::ServeCommand),
    Mcp(mcp::McpCommand),
    Shell(shell::ShellCommand),
    Write(write::WriteCommand),
    Read(read::ReadCommand),
    Query(query::QueryCommand),
    Generate(generate::GenerateCommand),
}

pub fn main() -> ExitCode {
    if let Some(code) = serve::run_if_helper() {
        return code;
    }
    let outcome = match parse().command.unwrap_or(Command::Serve(serve::ServeCommand::default())) {
        Command::Run(args) => run::run(*args),
        Command::Ask(args) => ask::run(*args),
        Command::Chat(args) => chat::run(*args),
        Command::Try(args) => trial::run(args),
        Command::Undo(args) => undo::run(args),
        Command::Diff(args) => diff::run(args),
        Command::History(args) => history::run(args),
        Command::Sandbox(args) => sandbox::run(args),
        Command::Doctor(args) => doctor::run(*args),
        Command::Eval(args) => eval::run(*args),
        Command::Serve(args) => serve::run(args),
        Command::Mcp(args) => mcp::run(args),
        Command::Shell(args) => shell::run(args),
        Command::Write(args) => write::run(args),
        Command::Read(args) => read::run(args),
        Command::Query(args) => query::run(args),
        Command::Generate(args) => generate::run(args, Cli::command()),
    };
    outcome.unwrap_or_else(|CliError { code, error }| {
        if error.downcast_ref::<io::Error>().is_some_and(|io| io.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        note(format!("{error:#}"));
        ExitCode::from(code)
    })
}

fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|mut error| {
        if error.kind() == ErrorKind::InvalidSubcommand {
            let tip = "a task in plain words goes after `hh-tools run` or `ask`, or into `hh-tools chat`";
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        } else if error.kind() == ErrorKind::DisplayHelp && env::args_os().any(|word| word == "--help") {
            let words = env::args_os().map(|word| if word == "--help" { "-h".into() } else { word });
            error = with_all_in_short_help(Cli::command()).try_get_matches_from(words).err().unwrap_or(error);
        }
        error.exit()
    })
}

/// clap's own layout for `--help` takes three lines a flag.
fn with_all_in_short_help(command: clap::Command) -> clap::Command {
    let about = command.get_long_about().or(command.get_about()).cloned().unwrap_or_default();
    let in_full = |flag: clap::Arg| {
        let help = flag.get_long_help().or(flag.get_help()).cloned().unwrap_or_default();
        flag.help(help).hide_short_help(false)
    };
    command.about(about).mut_args(in_full).mut_subcommands(with_all_in_short_help)
}

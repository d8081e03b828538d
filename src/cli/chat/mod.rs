//! `hh-tools chat`

mod editor;
mod line;
mod signals;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::anyhow;

use self::editor::Editor;
use self::line::{ChatLine, HELP};
use self::signals::Signals;
use super::assistant::{Assistant, AssistantArgs};
use super::help::everyday_first;
use super::outcome::{CliError, CliResult, note, print};
use super::records::Records;
use crate::agent::{Event, Grant, Halt, Observer, OwnCommand, RealRun, Status, Task};
use crate::interrupt::Interrupt;
use crate::protocol::limits::LONGEST_TIMEOUT_SECONDS;
use crate::protocol::workspace::{OnLoss, Undo};
use crate::view::{self, OutputFormat, View};

/// Give one task after another, each a follow-up to the last
///
/// Each change is shown and asked about before it is made. Ctrl-C ends a task, Ctrl-D ends the
/// chat, and /help lists the rest.
#[derive(clap::Args)]
#[command(mut_args(everyday_first), after_help = "Example:\n  hh-tools chat --workdir /work/app")]
pub struct ChatCommand {
    /// Make changes without asking first
    #[arg(long)]
    allow: bool,

    #[command(flatten)]
    assistant: AssistantArgs,
}

pub(super) fn run(args: ChatCommand) -> CliResult {
    if !(io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal()) {
        return Err(CliError::usage(anyhow!(
            "chat needs a terminal; in a script, use `hh-tools run --continue`"
        )));
    }
    let cancelled = ExitCode::from(view::exit_code(Status::Cancelled));
    let signals = Signals::listen()?;
    let started = signals.during(|interrupt| match start(&args, interrupt) {
        Err(_) if interrupt.check().is_err() => Ok(None),
        started => started.map(Some),
    });
    let Some(mut assistant) = started.transpose()?.flatten() else { return Ok(cancelled) };
    let mut editor = Editor::open()?;
    while let Some(text) = editor.read()? {
        let line = match ChatLine::parse(&text) {
            Ok(ChatLine::Leave) => break,
            Ok(line) => line,
            Err(why) => {
                note(why);
                continue;
            }
        };
        match signals.during(|interrupt| obey(line, &mut assistant, interrupt)) {
            Some(Ok(())) => {}
            Some(Err(CliError { error, .. })) => note(format!("{error:#}")),
            None => return Ok(cancelled),
        }
        print("\n")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Connects now, so that a fault shows before anything is typed and the model loads meanwhile.
fn start(args: &ChatCommand, interrupt: &Interrupt) -> Result<Assistant, CliError> {
    let mut view = View::new(OutputFormat::Text, interrupt);
    let (grant, manner) = match args.allow {
        true => (Grant::Allow, "changes are made without asking"),
        false => (Grant::Review, "each change is shown first"),
    };
    view.show_header(&format!("{manner}; /help lists the commands, and Ctrl-D leaves"));
    let mut assistant = Assistant::new(&args.assistant, grant, &view).map_err(CliError::usage)?;
    view.works_in(&assistant.session.sandbox.target.label(), "/undo");
    view.waits_for("starting");
    assistant.session.open(&assistant.settings, interrupt, &mut view)?;
    Ok(assistant)
}

fn obey(line: ChatLine, assistant: &mut Assistant, interrupt: &Interrupt) -> Result<(), CliError> {
    match line {
        ChatLine::Task(text) => do_task(text, assistant, interrupt),
        ChatLine::Ask(text) => {
            let grant = std::mem::replace(&mut assistant.settings.grant, Grant::ReadOnly);
            do_task(text, assistant, interrupt);
            assistant.settings.grant = grant;
        }
        ChatLine::Shell(command) => run_command(command, assistant, interrupt)?,
        ChatLine::Diff(number) => with_records(assistant, interrupt, |records| records.diff(number))?,
        ChatLine::History => with_records(assistant, interrupt, Records::history)?,
        ChatLine::Undo { earlier, force } => {
            // The model must not build on work that is gone.
            assistant.earlier.clear();
            with_records(assistant, interrupt, |records| records.undo(Undo { earlier, force }))?;
        }
        ChatLine::Jobs => match &assistant.session.sandbox.jobs.list()[..] {
            [] => print("There are no jobs on terminals. `!ps x` lists those in the background too.\n")?,
            jobs => print(view::printable(&jobs.join("\n")) + "\n")?,
        },
        ChatLine::Stop(name) if assistant.session.sandbox.jobs.stop(name) => print("It is stopped.\n")?,
        ChatLine::Stop(name) => note(format!("there is no job {name}; /jobs lists them")),
        ChatLine::New => {
            assistant.earlier.clear();
            print("The next task starts afresh.\n")?;
        }
        ChatLine::Help => print(HELP)?,
        ChatLine::Leave => {}
    }
    Ok(())
}

fn do_task(text: &str, assistant: &mut Assistant, interrupt: &Interrupt) {
    let mut view = View::new(OutputFormat::Text, interrupt);
    view.ask_on_terminal(false);
    view.works_in(&assistant.session.sandbox.target.label(), "/undo");
    view.waits_for("starting");
    let ending = assistant.work(Task { text: text.to_owned(), ..Task::default() }, interrupt, &mut view);
    view.finish(ending);
    assistant.session.sandbox.end_task(interrupt);
}

/// The person's own command: it is recorded, with no guard and no rehearsal, and the model does not see it.
fn run_command(text: &str, assistant: &mut Assistant, interrupt: &Interrupt) -> Result<(), CliError> {
    let sandbox = &mut assistant.session.sandbox;
    let client = sandbox.take(interrupt, &mut note)?;
    let mut command =
        OwnCommand::new(client, interrupt, text, Duration::from_secs_f64(LONGEST_TIMEOUT_SECONDS));
    let mut view = View::new(OutputFormat::Text, interrupt);
    view.runs_own_command();
    let RealRun::Ran(reply, ending) = command.run(None, OnLoss::Refuse, &mut view)? else { return Ok(()) };
    let has_jobs = !reply.as_ref().is_ok_and(|reply| reply.result["background"].is_null());
    sandbox.give_back(command.into_client(), has_jobs);
    let (ok, text) = match reply {
        Ok(reply) => (reply.ok, reply.text),
        Err(Halt::Interrupted(cause)) => (false, cause.to_string()),
        Err(error) => return Err(error.into()),
    };
    view.event(&Event::Result { ok, text });
    view.show_changes(&ending, "/undo");
    sandbox.end_task(&Interrupt::default());
    Ok(())
}

fn with_records(
    assistant: &mut Assistant,
    interrupt: &Interrupt,
    show: impl FnOnce(&mut Records) -> CliResult,
) -> Result<(), CliError> {
    let sandbox = &mut assistant.session.sandbox;
    let client = sandbox.take(interrupt, &mut note)?;
    let mut records = Records { client, label: sandbox.target.label(), interrupt: interrupt.clone() };
    let shown = show(&mut records);
    sandbox.give_back(records.client, false);
    shown.map(drop)
}

//! One task from the command line, for `run` and `ask`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use super::assistant::{Assistant, AssistantArgs};
use super::outcome::{CliError, CliResult};
use crate::agent::{Ending, Grant, Observer, Status, Task};
use crate::interrupt::Interrupt;
use crate::settings;
use crate::view::{self, OutputFormat, View};

const FOR_PROGRAMS: &str = "Chat rooms and programs";
const UNREAD_INPUT: &str = "the text on stdin is not read; --input - gives it to the model";

#[derive(clap::Args)]
pub struct TaskArgs {
    /// Give the model this text, such as a log; `-` is stdin
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,

    #[command(flatten)]
    assistant: AssistantArgs,

    /// Write events as JSON lines on stdout, instead of text
    #[arg(long, help_heading = FOR_PROGRAMS)]
    events: bool,

    /// Read {"confirm":ID,"allow":BOOL} and {"cancel":true} from stdin; its end cancels
    #[arg(long, help_heading = FOR_PROGRAMS)]
    control: bool,

    /// Who asked, for the chat lines in events
    #[arg(long, value_name = "NAME", help_heading = FOR_PROGRAMS)]
    asker: Option<String>,

    /// Recent room messages, as JSON lines of `role` and `content`
    #[arg(long, value_name = "FILE", help_heading = FOR_PROGRAMS)]
    context: Option<PathBuf>,

    /// Also show the work on a terminal in the sandbox: /dev/pts/N, or `auto`
    #[arg(long, value_name = "TTY", help_heading = FOR_PROGRAMS)]
    show_on: Option<String>,
}

pub fn run(words: &[String], grant: Grant, check: Option<String>, args: &TaskArgs) -> CliResult {
    let interrupt = Interrupt::default();
    let format =
        if args.events { OutputFormat::Events { asker: args.asker.clone() } } else { OutputFormat::Text };
    let mut view = View::new(format, &interrupt);
    view::cancel_when_stdout_closes(&interrupt);
    view::cancel_on_signals(&interrupt, view::exit_if_stuck)?;

    let text = words.join(" ");
    match prepare(&text, grant, args, &interrupt, &mut view) {
        Err(_) if interrupt.check().is_err() => {
            Ok(finish(view, Ending::early(Status::Cancelled, "[stopped — cancelled]")))
        }
        Ok((task, mut assistant)) => {
            (assistant.settings.check, assistant.settings.show_on) = (check, args.show_on.clone());
            let ignores_stdin = stdin_readers(&text, args).is_empty();
            let was_waiting = ignores_stdin && view::has_unread_input();
            if was_waiting {
                view.notice(UNREAD_INPUT);
            }
            let ending = assistant.work(task, &interrupt, &mut view);
            // The writer may have been slower than our start.
            if ignores_stdin && !was_waiting && view::has_unread_input() {
                view.notice(UNREAD_INPUT);
            }
            Ok(finish(view, ending))
        }
        Err(error) => {
            if args.events {
                view.finish(Ending::early(Status::Error, &format!("{error:#}")));
            }
            Err(CliError::usage(error))
        }
    }
}

fn stdin_readers(text: &str, args: &TaskArgs) -> Vec<&'static str> {
    let input_is_stdin =
        args.input.as_deref().is_some_and(|path| ["-", "/dev/stdin"].map(Path::new).contains(&path));
    let readers = [("the task `-`", text == "-"), ("--input -", input_is_stdin), ("--control", args.control)];
    readers.into_iter().filter_map(|(name, reads)| reads.then_some(name)).collect()
}

fn prepare(
    text: &str,
    grant: Grant,
    args: &TaskArgs,
    interrupt: &Interrupt,
    view: &mut View,
) -> Result<(Task, Assistant)> {
    let readers = stdin_readers(text, args);
    if let [one, other, ..] = readers[..] {
        bail!("{one} and {other} both need stdin; give the task as an argument, and the input as a file");
    }
    let assistant = Assistant::new(&args.assistant, grant, view)?;
    let room = args.context.as_deref().map(settings::read_context).transpose()?.unwrap_or_default();
    let text = if text == "-" { view::read_task(interrupt)? } else { text.to_owned() };
    let text = text.trim_start_matches('\u{feff}').trim().to_owned();
    ensure!(!text.is_empty(), "the task is empty; say what to do, as in `hh-tools run \"list the files\"`");
    if args.control {
        view.take_control_from_stdin();
    } else {
        view.ask_on_terminal(!readers.is_empty());
    }
    ensure!(
        grant != Grant::Review || view.can_confirm(),
        "--review needs someone to answer: run it on a terminal, or pass --control; --dry-run only shows"
    );

    view.show_header(&text);
    let target = &assistant.session.sandbox.target;
    if grant != Grant::Advise {
        view.works_in(&target.label(), &super::undo::command_for(target));
    }
    let input = args.input.as_deref().map(|path| read_input(path, interrupt, view)).transpose()?.flatten();
    view.waits_for("starting");
    Ok((Task { text, room, earlier: Vec::new(), input }, assistant))
}

fn read_input(path: &Path, interrupt: &Interrupt, view: &View) -> Result<Option<String>> {
    view.waits_for("reading the input");
    let input = view::read_input(path, interrupt)?;
    if input.is_empty() {
        view.notice(format!(
            "--input {} is empty; a program's errors reach a pipe only with 2>&1",
            path.display()
        ));
    }
    Ok(Some(input).filter(|input| !input.is_empty()))
}

fn finish(view: View, ending: Ending) -> ExitCode {
    let code = view::exit_code(ending.status);
    view.finish(ending);
    ExitCode::from(code)
}

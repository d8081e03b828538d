//! `hh-tools try`

use std::time::Duration;

use anyhow::{Result, bail};

use super::by_hand::note_ignored_variable;
use super::outcome::{CliError, CliResult, note};
use super::records;
use super::shell::OWN_FAILURE;
use crate::agent::{Halt, OwnCommand, RealRun};
use crate::follow_up;
use crate::interrupt::Interrupt;
use crate::protocol::ShellResult;
use crate::protocol::limits::LONGEST_TIMEOUT_SECONDS;
use crate::protocol::workspace::OnLoss;
use crate::sandbox::{Client, Target};
use crate::settings::TargetArgs;
use crate::view::{self, TrialView};

const CANCELLED: u8 = 130;

/// See what a command would change, and then run it so that it can be undone
///
/// The command is rehearsed in a private view of the files. Its output and diff are shown, and after a
/// yes it runs for real, recorded. It runs on this machine, or with --container in the sandbox, and
/// needs no model. The exit code is the command's, or 1 if it was not run.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hh-tools try 'sed -i s/8080/9090/ /etc/app.conf'\n  hh-tools undo")]
pub struct TryCommand {
    /// The command: one argument of shell text, or a program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,

    /// Only show what it would do, with the diff on stdout
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,

    /// Run it without asking
    #[arg(long, short)]
    yes: bool,

    /// Kill the command after this long. Its preview takes at most 60 s
    #[arg(long, value_name = "SECONDS", default_value_t = LONGEST_TIMEOUT_SECONDS as u64,
        value_parser = clap::value_parser!(u64).range(1..=LONGEST_TIMEOUT_SECONDS as u64))]
    timeout: u64,

    /// Only a flag leads into a sandbox, since this is also typed inside one.
    #[command(flatten)]
    target: Option<TargetArgs>,
}

pub(super) fn run(args: TryCommand) -> CliResult {
    let interrupt = Interrupt::default();
    match attempt(&args, &interrupt) {
        Ok(code) => Ok(code.into()),
        Err(_) if interrupt.check().is_err() => Ok(CANCELLED.into()),
        Err(error) => Err(CliError::with_code(OWN_FAILURE, error)),
    }
}

fn attempt(args: &TryCommand, interrupt: &Interrupt) -> Result<u8> {
    let text = match &args.command[..] {
        [text] => text.clone(),
        words => shlex::try_join(words.iter().map(String::as_str))?,
    };
    if text.trim().is_empty() {
        bail!("the command is empty; give one, as in `hh-tools try 'rm *.tmp'`");
    } else if args.target.is_none() {
        note_ignored_variable();
    }
    let target = args.target.as_ref().map_or_else(|| Ok(Target::here()), TargetArgs::resolve)?;
    view::cancel_on_signals(interrupt, || {})?;
    let client = Client::attach(&target, interrupt, &mut note)?;
    let mut command = OwnCommand::new(client, interrupt, &text, Duration::from_secs(args.timeout));
    let mut view = TrialView::new(interrupt);

    let preview = command.preview()?;
    match &preview {
        Ok(preview) => view.show(preview, args.dry_run, view.can_ask() && !args.yes)?,
        Err(why) => view.warn(&format!("There is no preview: {why}.")),
    }
    let preview = preview.ok();
    if args.dry_run {
        let whole = preview.filter(|preview| preview.need.is_none());
        return Ok(whole.map_or(1, |preview| exit_code(&preview.result)));
    } else if !args.yes && !view.confirm() {
        interrupt.check()?;
        let cure = if view.can_ask() { "" } else { ", since nobody is here to answer; --yes runs it" };
        view.warn(&format!("Nothing was changed{cure}."));
        return Ok(1);
    }

    let on_loss = if view.can_ask() { OnLoss::Ask } else { OnLoss::Refuse };
    let (reply, ending) = match command.run(preview.as_ref(), on_loss, &mut view)? {
        RealRun::Ran(reply, ending) => (reply, ending),
        RealRun::Stale(path) => {
            view.warn(&format!(
                "It was not run, because {path} has changed since the preview. Try it again."
            ));
            return Ok(1);
        }
    };
    let result = reply.and_then(|reply| {
        let last_line = reply.text.lines().last().unwrap_or_default().to_owned();
        Ok((
            serde_json::from_value::<ShellResult>(reply.result).map_err(|_| Halt::Failed(reply.text))?,
            last_line,
        ))
    });
    if !ending.changes.is_empty() || ending.changes_partial {
        // Without it, undo only needs to be told where.
        let _ = follow_up::note_own_change(&target);
    }
    let undo_command = match records::bare_target() {
        Ok(bare) if bare.is_local() && args.target.is_none() => "hh-tools undo".to_owned(),
        _ => super::undo::command_for(&target),
    };
    view.finish(result.as_ref().map_or("", |(result, _)| &result.output), &ending, &undo_command);
    let (result, last_line) = result?;
    let previewed = preview.filter(|preview| preview.need.is_none()).map(|preview| preview.result.exit_code);
    if result.timed_out || result.background.is_some() {
        view.warn(&last_line);
    } else if let Some(previewed) = previewed.filter(|code| *code != result.exit_code) {
        view.warn(&format!("  it exited {}, and its preview {previewed}", result.exit_code));
    }
    Ok(exit_code(&result))
}

fn exit_code(result: &ShellResult) -> u8 {
    u8::try_from(result.exit_code).unwrap_or(OWN_FAILURE)
}

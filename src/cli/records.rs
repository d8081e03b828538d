//! `undo`, `diff` and `history` of one directory, as commands of their own and in `chat`.

use std::env;
use std::path::Path;
use std::process::ExitCode;

use anyhow::anyhow;
use serde_json::json;

use super::outcome::{CliError, CliResult, note};
use crate::follow_up::{self, Location};
use crate::interrupt::Interrupt;
use crate::protocol::workspace::{DiffOf, History, Restored, TaskDiff, Undo};
use crate::sandbox::{Client, Target};
use crate::settings::TargetArgs;
use crate::view;

pub struct Records {
    pub client: Client,
    /// The sandbox, in words.
    pub label: String,
    pub interrupt: Interrupt,
}

impl Records {
    pub fn attach(target: TargetArgs) -> Result<Self, CliError> {
        let target = follow_last_change(choose(&target).map_err(CliError::usage)?);
        let interrupt = Interrupt::default();
        Ok(Self { client: Client::attach(&target, &interrupt, &mut note)?, label: target.label(), interrupt })
    }

    pub fn undo(&mut self, undo: Undo) -> CliResult {
        let undone: Restored = self.client.ask("undo", json!(undo), &self.interrupt)?;
        view::undo::show_undone(&undone, &self.place(), undo.earlier)?;
        Ok(ExitCode::from(u8::from(undone.skipped.iter().any(|skipped| skipped.failed))))
    }

    pub fn diff(&mut self, number: Option<usize>) -> CliResult {
        let found: TaskDiff = self.client.ask("diff", json!(DiffOf { number }), &self.interrupt)?;
        let place = self.place();
        if let (Some(number), None) = (number, &found.task) {
            return Err(CliError::usage(anyhow!(
                "there is no task {number} in {place}; see `hh-tools history`"
            )));
        }
        view::undo::show_diff(&found, &place)?;
        Ok(ExitCode::SUCCESS)
    }

    pub fn history(&mut self) -> CliResult {
        let history: History = self.client.ask("history", json!({}), &self.interrupt)?;
        view::undo::show_history(&history.tasks, &self.place())?;
        Ok(ExitCode::SUCCESS)
    }

    fn place(&self) -> String {
        format!("{} ({})", self.client.hello().cwd, self.label)
    }
}

/// Where `hh-tools undo` acts without any flag.
pub fn bare_target() -> anyhow::Result<Target> {
    choose(&TargetArgs::default())
}

/// Unless a sandbox is named, these commands stay here after a `try` here, and inside a container.
fn choose(args: &TargetArgs) -> anyhow::Result<Target> {
    let usual = args.resolve()?;
    let here = Target { workdir: usual.workdir.clone(), ..Target::here() };
    let is_inside = ["/run/.containerenv", "/.dockerenv"].iter().any(|mark| Path::new(mark).exists())
        && !env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|it| it.join("podman").exists());
    let stays_here = !args.names_a_sandbox()? && (is_inside || follow_up::is_later_here(&here, &usual));
    Ok(if stays_here { here } else { usual })
}

/// Goes where the last change was made, unless a setting says otherwise.
fn follow_last_change(target: Target) -> Target {
    let (given, last) = (Location::of(&target), follow_up::locations(&target).last_change);
    let agrees = |given: &Option<String>, last: &Option<String>| given.is_none() || given == last;
    if given == last || last == Location::default() {
        return target;
    }
    let parts = [
        last.workdir.as_ref().map(|dir| format!("in {dir}")),
        last.user.as_ref().map(|user| format!("as {user}")),
    ];
    let was = format!(
        "the last task that changed files ran {}",
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    );
    if agrees(&given.workdir, &last.workdir) && agrees(&given.user, &last.user) {
        note(format!("{was}, and so does this"));
        Target { workdir: last.workdir, user: last.user, ..target }
    } else {
        note(was);
        target
    }
}

//! A person's own command: rehearsed and recorded as a model's is, and judged by nobody else.

use std::time::{Duration, Instant};

use super::link::Link;
use super::recording::Recording;
use super::remarks::{self, Remarks};
use super::requests::RunShell;
use crate::agent::action::Action;
use crate::agent::event::Ending;
use crate::agent::halt::Halt;
use crate::agent::report::{self, FileChange, TaskChanges};
use crate::agent::step::{Reach, StepEffects};
use crate::interrupt::Interrupt;
use crate::protocol::rehearsal::{EndRehearsal, Rehearse, Rehearsed};
use crate::protocol::tools::RUN_SHELL;
use crate::protocol::workspace::{Change, OnLoss};
use crate::protocol::{ShellResult, ToolReply};
use crate::sandbox::{self, Audience, Client};
use crate::shell;

/// A longer command is shown as far as it has got by then.
const PREVIEW_TIME: Duration = Duration::from_secs(60);
/// A longer one is not rehearsed a second time.
const RECHECK_TIME: Duration = Duration::from_secs(5);
const PREVIEW_BYTES: usize = 16 << 10;
const OUTPUT_BYTES: usize = 1 << 20;
const MOST_NAMES: usize = 200;
/// For the record's end, after an interruption.
const CLOSING_TIME: Duration = Duration::from_secs(3);

pub struct OwnCommand<'a> {
    link: Link,
    text: &'a str,
    timeout: Duration,
}

pub struct Preview {
    pub result: ShellResult,
    /// The same, as a model reads it.
    pub text: String,
    pub changes: Vec<FileChange>,
    pub diff: String,
    pub remarks: Remarks,
    /// Why it stops short, as in "needs the outside (the network)".
    pub need: Option<String>,
    /// There are more changes than are listed.
    pub is_cut: bool,
    rehearsed: Vec<Change>,
    named_files: Vec<String>,
    took: Duration,
}

pub enum RealRun {
    /// It was not run, since this path is no longer as the preview found it.
    Stale(String),
    /// The ending has the changes, also where there is no reply.
    Ran(Result<ToolReply, Halt>, Box<Ending>),
}

impl<'a> OwnCommand<'a> {
    pub fn new(client: Client, interrupt: &Interrupt, text: &'a str, timeout: Duration) -> Self {
        Self { link: Link { client, interrupt: interrupt.clone() }, text, timeout }
    }

    pub fn into_client(self) -> Client {
        self.link.client
    }

    /// The inner error says why nothing can be rehearsed here.
    pub fn preview(&mut self) -> Result<Result<Preview, String>, Halt> {
        let (named_files, started) = (self.stamp_named_files()?, Instant::now());
        let Rehearsed { reply, changes, partial, outside, diff, .. } = match self.rehearse(true) {
            Err(sandbox::SandboxError::Refused(why)) => return Ok(Err(why.message)),
            rehearsed => rehearsed?,
        };
        self.link.query(&EndRehearsal { foresee: true })?;
        let effects = StepEffects { changes: changes.clone(), partial, ..StepEffects::default() };
        let summary = report::in_words(&TaskChanges { changes: changes.clone(), ..TaskChanges::default() });
        let accident = remarks::accident(&Action::block(self.text), effects);
        Ok(Ok(Preview {
            remarks: Remarks {
                summary: (!summary.is_empty()).then(|| format!("in the preview: {summary}")),
                warnings: Vec::from_iter(accident.map(|accident| format!("accident: {accident}"))),
            },
            result: serde_json::from_value(reply.result).map_err(|_| Halt::Failed(reply.text.clone()))?,
            text: reply.text,
            changes: report::for_people(&changes),
            diff: diff.unwrap_or_default(),
            need: outside.map(|outside| Reach::Outside(outside).in_words()),
            is_cut: partial,
            rehearsed: changes,
            named_files,
            took: started.elapsed(),
        }))
    }

    fn rehearse(&mut self, diff: bool) -> Result<Rehearsed, sandbox::SandboxError> {
        let timeout = Some(self.timeout.min(PREVIEW_TIME).as_secs_f64());
        let call = RunShell {
            command: self.text,
            timeout,
            max_output: Some(PREVIEW_BYTES),
            max_text: Some(PREVIEW_BYTES),
            ..RunShell::default()
        };
        let request =
            Rehearse { name: RUN_SHELL.to_owned(), arguments: serde_json::json!(call), fresh: true, diff };
        self.link.ask(&request)
    }

    /// A line for each file that the command names, such as its script or its input: the name after a stamp.
    fn stamp_named_files(&mut self) -> Result<Vec<String>, Halt> {
        let script = shell::parse(self.text);
        let commands = script.all_commands();
        let words = commands.iter().flat_map(|command| command.words_and_files()).take(MOST_NAMES);
        let names = Vec::from_iter(words.map(with_home)).join(" ");
        let entered =
            commands.iter().filter_map(|command| command.invocation().filter(|run| run.program == "cd"));
        let entered: String = entered
            .filter_map(|cd| cd.operands().next())
            .map(|to| format!("cd {} && stamp;", with_home(to)))
            .collect();
        // The kernel's own files differ at every look.
        let command = &format!(
            r#"stamp() {{ for f in {names}; do [ -f "$f" ] || continue
            case $(readlink -f -- "$f") in /proc/* | /sys/*) ;; *) stat -Lc '%i %s %y|%n' -- "$f" ;; esac; done; }}
            exec 2>/dev/null; stamp; {entered}"#
        );
        let listed =
            self.link.query(&RunShell { command, max_output: Some(OUTPUT_BYTES), ..RunShell::default() })?;
        Ok(listed.iter().flat_map(|listed| listed.output.lines()).map(str::to_owned).collect())
    }

    /// The executor checks the paths that the preview changed. This finds those that the command reads,
    /// and those that it would now change as well, as `rm *` does a new file.
    fn stale_input(&mut self, preview: &Preview) -> Result<Option<String>, Halt> {
        let now = self.stamp_named_files()?;
        if let Some(line) = preview.named_files.iter().find(|line| !now.contains(line)) {
            return Ok(line.split_once('|').map(|(_, name)| name.to_owned()));
        } else if preview.need.is_some() || preview.is_cut || preview.took > RECHECK_TIME {
            return Ok(None);
        }
        let again = self.rehearse(false)?.changes;
        self.link.query(&EndRehearsal::default())?;
        let is_unshown = |change: &Change| {
            let is_cache = report::opaque_directory(&change.path).is_some();
            change.before.is_some()
                && !is_cache
                && preview.rehearsed.iter().all(|shown| shown.path != change.path)
        };
        Ok(again.into_iter().find(is_unshown).map(|change| change.path))
    }

    pub fn run(
        &mut self,
        preview: Option<&Preview>,
        on_loss: OnLoss,
        audience: &mut dyn Audience,
    ) -> Result<RealRun, Halt> {
        if let Some(path) = preview.map(|preview| self.stale_input(preview)).transpose()?.flatten() {
            return Ok(RealRun::Stale(path));
        }
        let (mut recording, _) = Recording::start(&mut self.link, self.text)?;
        if let Some(path) = recording.begin_action(&mut self.link, on_loss)?.changed_since {
            return Ok(RealRun::Stale(path));
        }
        let (timeout, max_output) = (Some(self.timeout.as_secs_f64()), Some(OUTPUT_BYTES));
        let call = RunShell { command: self.text, timeout, max_output, stream: true, ..RunShell::default() };
        let reply = self.link.call(&call, audience);
        let mut ending = Ending::default();
        if reply.is_err() {
            self.link.interrupt = Interrupt::default().with_deadline(Some(CLOSING_TIME));
        } else {
            let recorded = recording.end_action(&mut self.link)?;
            let whole = preview.filter(|preview| preview.need.is_none() && !preview.is_cut);
            let differences =
                whole.and_then(|preview| report::differences(&preview.rehearsed, &recorded.action));
            recording.note_differences(differences);
            ending.spared = recorded.refused;
        }
        recording.close(&mut self.link, &mut ending);
        Ok(RealRun::Ran(reply, Box::new(ending)))
    }
}

/// Quoted, but for a start that stands for the home directory.
fn with_home(word: &str) -> String {
    let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| word.strip_prefix(home));
    in_home.map_or_else(|| shell::quoted(word).to_string(), |rest| format!("~/{}", shell::quoted(rest)))
}

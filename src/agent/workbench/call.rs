//! One action as a call of the executor, and its reply as a step.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::link::{Link, Venue};
use super::requests::{EditFile, HostRequest, ReadFile, ReadResult, RunShell, WriteFile};
use super::retype::{self, Original};
use super::typed::{TypedFile, is_typed, typed_files};
use crate::agent::action::Action;
use crate::agent::halt::Halt;
use crate::agent::step::{Failure, FileStart, Reach, Step, StepEffects};
use crate::protocol::rehearsal::Rehearsed;
use crate::protocol::workspace::{Change, Kind};
use crate::protocol::{Background, ShellResult, ToolReply, limits, text};
use crate::sandbox::Audience;
use crate::shell::{self, Script};

/// A small model reads a few dozen tokens a second, so a long result costs more than it tells.
pub const BLOCK_RESULT_BYTES: usize = 1024;
/// The space that a page of a file leaves for the line that says how to read on.
const PAGE_MARKER_BYTES: usize = 96;
/// Far more than a model can have been shown.
const ORIGINAL_BYTES: usize = 1 << 20;
const MOST_TYPED_FILES: usize = 16;

pub struct ExecutorCall<'a> {
    pub link: &'a mut Link,
    pub place: Venue,
    pub timeout: Duration,
    /// `--max-output`.
    pub max_output: Option<usize>,
    pub wants_diff: bool,
    /// False when the task is about line ends or encodings.
    pub keeps_format: bool,
    /// All the text that the model has been shown or has written.
    pub shown: &'a str,
    /// What its rehearsal wrote to stdout, which is therefore no error message.
    pub rehearsed_stdout: &'a str,
    pub audience: &'a mut dyn Audience,
}

impl ExecutorCall<'_> {
    pub fn make(&mut self, action: &Action) -> Result<Step, Halt> {
        let mut originals = Vec::new();
        for typed in typed_files(action).into_iter().take(MOST_TYPED_FILES) {
            let old = self.link.read(self.place, &typed.path, ORIGINAL_BYTES)?.unwrap_or_default();
            if let Some(refused) =
                self.refusal(action, &typed.path, &typed.text, &old).filter(|_| typed.is_certain)
            {
                return Ok(refused);
            } else if old.is_whole && !old.bytes.is_empty() && self.keeps_format {
                originals.push((typed, old.bytes));
            }
        }
        match action {
            Action::Shell { command, script, .. } => {
                let mut made = self.shell(action, command, script, action.is_block())?;
                if let Some(refused) = self.refusal_of_observed(&made)? {
                    return Ok(refused);
                }
                originals.iter().try_for_each(|(typed, old)| self.restore(typed, old, &mut made))?;
                Ok(made)
            }
            Action::Write { path, content, appends: true } => Ok(self
                .send(
                    action,
                    &WriteFile { path, content: Some(content), append: true, ..WriteFile::default() },
                )?
                .0),
            Action::Edit { path, old, new } => Ok(self.send(action, &EditFile { path, old, new })?.0),
            Action::Job { .. } => Ok(Step::new(action, String::new())),
            Action::Write { path, content, .. } => {
                self.write(action, path, content, originals.pop().map(|(_, old)| old))
            }
            Action::Read { path, offset, line, lines } => self.read(
                action,
                ReadFile { path, offset: *offset, line: *line, lines: *lines, ..ReadFile::default() },
            ),
            Action::Invalid { problem, .. } => Ok(Step::refused(action, problem)),
        }
    }

    fn refusal(&self, action: &Action, path: &str, typed: &str, old: &FileStart) -> Option<Step> {
        let why = match retype::has_cut_mark(typed, &old.bytes) {
            true => "the text holds a mark for what was cut from it; copy the file itself".to_owned(),
            false if old.bytes.is_empty() => return None,
            false => {
                Original { bytes: &old.bytes, is_whole: old.is_whole, shown: self.shown }.objection(typed)?
            }
        };
        let why = format!("{path} was not written: {why}");
        Some(Step::refused(action, &why))
    }

    /// A rehearsal also shows typed text that took a detour, such as through a temporary file.
    fn refusal_of_observed(&mut self, step: &Step) -> Result<Option<Step>, Halt> {
        let most = step.action.describe().len();
        let may_be_cut_down = |change: &&Change| {
            let sizes = change.before.as_ref().zip(change.after.as_ref());
            sizes.is_some_and(|(before, after)| {
                (1..before.size).contains(&after.size) && after.size <= most as u64
            })
        };
        for Change { path, .. } in step.changes().iter().filter(may_be_cut_down).take(MOST_TYPED_FILES) {
            let new = self.link.read_text(Venue::View, path, most)?.filter(|new| is_typed(new, &step.action));
            let Some(new) = new else { continue };
            let old = self.link.read(Venue::Real, path, ORIGINAL_BYTES)?.unwrap_or_default();
            if let Some(refused) = self.refusal(&step.action, path, &new, &old) {
                return Ok(Some(refused));
            }
        }
        Ok(None)
    }

    /// `command` as it is, whatever the action says. The step has no failure yet.
    pub fn command(&mut self, action: &Action, command: &str) -> Result<(Step, Option<ShellResult>), Halt> {
        let is_real = self.place == Venue::Real;
        let (timeout, max_text) = (Some(self.timeout.as_secs_f64()), self.max_text());
        let request = RunShell {
            command,
            timeout,
            max_text,
            stream: is_real,
            split_streams: !is_real,
            ..RunShell::default()
        };
        let (mut step, result) = self.send(action, &request)?;
        let usual = if action.is_block() { BLOCK_RESULT_BYTES } else { limits::TEXT_BYTES };
        // The model is to read the same whether or not it was a rehearsal.
        let joined = if is_real { step.text } else { step.text.replacen("\n[stderr]\n", "\n", 1) };
        step.text = text::cut_middle(&joined, self.max_output.unwrap_or(usual));
        if !step.answered {
            return Ok((step, None));
        }
        let result: ShellResult = serde_json::from_value(result).map_err(|_| {
            Halt::Failed(
                "the executor gave a malformed result; replace it with `hh-tools sandbox install`".into(),
            )
        })?;
        let streams = [Some(&result.output), result.stdout.as_ref(), result.stderr.as_ref()];
        step.output = Some(streams.into_iter().flatten().map(String::as_str).collect());
        // Only the text for the model has UTF-16 decoded.
        if step.printed().starts_with("\u{fffd}\u{fffd}") && step.printed().contains('\0') {
            step.output = step.text.split_once('\n').map(|(_, decoded)| decoded.to_owned());
        }
        step.stderr = result.stderr.clone().unwrap_or_default();
        step.exit_code = Some(result.exit_code);
        step.jobs = result.background.as_ref().map(jobs_in_words);
        Ok((step, Some(result)))
    }

    fn shell(&mut self, action: &Action, command: &str, script: &Script, block: bool) -> Result<Step, Halt> {
        let in_bash = self.link.client.hello().shell.ends_with("bash");
        let command = if block { shell::strict(command, in_bash) } else { command.to_owned() };
        let (mut step, result) = self.command(action, &command)?;
        let Some(result) = result else { return Ok(step) };
        let is_not_stdout = |line: &&str| !self.rehearsed_stdout.lines().any(|printed| printed == *line);
        let errors = result.stderr.clone();
        let errors = errors
            .unwrap_or_else(|| result.output.lines().filter(is_not_stdout).collect::<Vec<_>>().join("\n"));
        step.failure = match result.exit_code {
            _ if result.timed_out => Some(Failure::TimedOut),
            0 if block => {
                shell::complaint(script, &errors).map(|line| Failure::Complained(text::cut_middle(line, 200)))
            }
            0 => None,
            code => (!shell::is_plain_no(script, code, &errors)).then_some(Failure::Exited(code)),
        };
        Ok(step)
    }

    fn write(
        &mut self,
        action: &Action,
        path: &str,
        content: &str,
        old: Option<Vec<u8>>,
    ) -> Result<Step, Halt> {
        let restored =
            old.and_then(|old| Original { bytes: &old, is_whole: true, shown: self.shown }.restored(content));
        let request = WriteFile {
            path,
            content: restored.is_none().then_some(content),
            content_base64: restored.as_ref().map(|bytes| STANDARD.encode(bytes)),
            executable: content.starts_with("#!"),
            append: false,
        };
        let (mut step, _) = self.send(action, &request)?;
        step.text
            .extend(restored.filter(|_| step.answered).and_then(|bytes| kept_note(path, content, &bytes)));
        Ok(step)
    }

    /// A here-document cannot hold what the model never saw, so that is put back after the block.
    fn restore(&mut self, file: &TypedFile, old: &[u8], step: &mut Step) -> Result<(), Halt> {
        let path = &file.path;
        let now =
            self.link.read(self.place, path, ORIGINAL_BYTES)?.filter(|now| now.is_whole && now.bytes != old);
        let Some(typed) = now.and_then(|now| String::from_utf8(now.bytes).ok()) else { return Ok(()) };
        let Some(bytes) = Original { bytes: old, is_whole: true, shown: self.shown }.restored(&typed) else {
            return Ok(());
        };
        if !file.is_left_alone {
            let is_plain = bytes.trim_ascii_end() == typed.trim_end().as_bytes();
            step.text.extend((!is_plain).then(|| {
                format!("\n[{path} is now plain UTF-8 with LF line ends, as the block went on to use it so]")
            }));
            return Ok(());
        }
        let request =
            WriteFile { path, content_base64: Some(STANDARD.encode(&bytes)), ..WriteFile::default() };
        let (written, _) = self.send(&step.action, &request)?;
        if written.answered {
            step.effects = written.effects;
            step.text.extend(kept_note(path, &typed, &bytes));
        }
        Ok(())
    }

    /// `mv tmp FILE` gives FILE the mode and owner of `tmp`, which nobody means.
    pub fn keep_modes(&mut self, step: &mut Step, changes: &[Change]) -> Result<(), Halt> {
        let sets_them =
            ["chgrp", "chmod", "chown", "install"].iter().any(|program| step.action.runs(program));
        let mut commands = String::new();
        for change in changes.iter().filter(|_| step.action.runs("mv") && !sets_them) {
            let (Some(old), Some(new)) = (&change.before, &change.after) else { continue };
            // A file that was there before brings its own.
            let was_moved = changes.iter().any(|other| {
                other.before.as_ref().is_some_and(|it| it.digest == new.digest && other.path != change.path)
            });
            let path = shell::quoted(&change.path);
            if old.kind == Kind::File
                && new.kind == Kind::File
                && !was_moved
                && (old.mode != new.mode || change.old_owner.is_some())
            {
                let owner = change.old_owner.filter(|_| self.place == Venue::Real);
                commands.extend(owner.map(|(user, group)| format!("chown {user}:{group} -- {path}\n")));
                commands += &format!("chmod {:o} -- {path}\n", old.mode);
            }
        }
        if !commands.is_empty() {
            let request = RunShell { command: "sh", stdin: Some(&commands), ..RunShell::default() };
            step.effects = self.send(&step.action, &request)?.0.effects;
        }
        Ok(())
    }

    /// A page is never cut again, or the model could not reach what was cut.
    fn read(&mut self, action: &Action, part: ReadFile) -> Result<Step, Halt> {
        let cap = self.max_output.filter(|cap| *cap < limits::TEXT_BYTES);
        let max_bytes = cap.map(|cap| cap.saturating_sub(PAGE_MARKER_BYTES).max(cap / 2).max(1));
        let (mut step, result) =
            self.send(action, &ReadFile { max_bytes, max_text: self.max_text(), ..part })?;
        step.output = serde_json::from_value::<ReadResult>(result).ok().and_then(|page| page.content);
        Ok(step)
    }

    /// Only where the model may read more than an executor sends unasked.
    fn max_text(&self) -> Option<usize> {
        self.max_output.filter(|cap| *cap > limits::TEXT_BYTES)
    }

    fn send(&mut self, action: &Action, request: &impl HostRequest) -> Result<(Step, Value), Halt> {
        let mut step = Step::new(action, String::new());
        let ToolReply { ok, result, error, text, .. } = match self.place {
            Venue::Real => self.link.call(request, self.audience)?,
            Venue::View => {
                let Rehearsed { reply, changes, partial, outside, diff, temporary } =
                    self.link.rehearse(request, self.wants_diff)?;
                step.reach = outside.map_or(Reach::Inside, Reach::Outside);
                step.effects = StepEffects { changes, partial, diff, temporary, ..StepEffects::default() };
                reply
            }
        };
        let why = || error.map_or_else(|| text.clone(), |error| error.message);
        step.failure = (!ok).then(|| Failure::Call(text::cut_middle(&why(), 200)));
        (step.answered, step.text) = (ok, text);
        Ok((step, result))
    }
}

/// Said only of line ends, which a task may well want changed.
fn kept_note(path: &str, typed: &str, written: &[u8]) -> Option<String> {
    (written.contains(&b'\r') && !typed.contains('\r'))
        .then(|| format!("\n[{path} keeps its CR line ends; sed -i 's/\\r$//' would change them]"))
}

fn jobs_in_words(Background { pids, log }: &Background) -> String {
    let pids: Vec<_> = pids.iter().take(8).map(i32::to_string).collect();
    let pids = if pids.is_empty() { String::new() } else { format!(": pid {}", pids.join(", ")) };
    let log = log.as_ref().map(|log| format!("; later output goes to {log}")).unwrap_or_default();
    text::cut_middle(&format!("[still running in the background{pids}{log}]"), 400)
}

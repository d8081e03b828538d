//! Carries out actions in the sandbox, and remembers each with what it changed.

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::action::{Action, Failure, Step};
use super::admission::Admission;
use super::session::{Halt, Session, milliseconds};
use super::stall::Stall;
use super::{Event, changes, shell};
use crate::interrupt::{Interrupt, Interrupted};
use crate::protocol::tools::{READ_FILE, RUN_SHELL};
use crate::protocol::workspace::{self, Changes, Checkpoint, Entry, Restored, Survey};
use crate::protocol::{Hello, Reply, ShellResult, limits, text};
use crate::sandbox::{self, Client, Target};

/// A small model reads a few dozen tokens a second, so a long result costs more than it tells.
const SCRIPT_RESULT_BYTES: usize = 1024;
/// The room that a page of a file leaves for the line that says how to read on.
const PAGE_MARKER_BYTES: usize = 96;
/// For the tidying up after an interruption.
const CLOSING_TIME: Duration = Duration::from_millis(400);

pub struct Workbench {
    client: Client,
    admission: Admission,
    pub steps: Vec<Step>,
    /// What the actions that stand have changed. None with an executor that cannot tell.
    pub changes: Option<Changes>,
    /// None until an action may change something.
    checkpoint: Option<Checkpoint>,
    showing: bool,
}

impl Workbench {
    pub fn attach(session: &mut Session, target: &Target) -> Result<Self, Halt> {
        let started = Instant::now();
        let mut notice = |text| session.observer.event(&Event::Notice { text });
        let client = Client::attach(target, &session.interrupt, &mut notice);
        session.tally.timing.attach_ms = milliseconds(started);
        let client = client?;
        let mut bench = Self {
            changes: client
                .has_feature(workspace::FEATURE)
                .then(|| Changes { reversible: true, ..Changes::default() }),
            checkpoint: None,
            client,
            admission: Admission::default(),
            steps: Vec::new(),
            showing: false,
        };
        if let Some(tty) = &session.settings.show_on {
            match bench.client.ask::<Value>("show_on", json!({"tty": tty}), &session.interrupt) {
                Ok(_) => bench.showing = true,
                Err(sandbox::Error::Refused(why)) => {
                    session.notice(format!("not showing the work on a terminal: {why}"))
                }
                Err(error) => return Err(error.into()),
            }
        }
        bench.show(session, &format!("† {}", session.task.text))?;
        Ok(bench)
    }

    pub fn hello(&self) -> &Hello {
        self.client.hello()
    }

    /// The steps that have not been taken back.
    pub fn standing(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().filter(|step| !step.taken_back)
    }

    pub fn shell_actions(&self) -> usize {
        self.steps.iter().filter(|step| step.action.script().is_some()).count()
    }

    /// A request of the loop's own, which it can do without.
    pub fn query<T: DeserializeOwned>(
        &mut self,
        session: &Session,
        name: &str,
        arguments: Value,
    ) -> Result<Option<T>, Halt> {
        match self.client.ask(name, arguments, &session.interrupt) {
            Ok(result) => Ok(Some(result)),
            Err(sandbox::Error::Refused(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Those of `paths` that exist now.
    pub fn existing(&mut self, session: &Session, paths: &[String]) -> Result<Vec<Entry>, Halt> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let survey: Option<Survey> = self.query(session, "survey", json!({"names": paths}))?;
        Ok(survey.unwrap_or_default().named)
    }

    /// The start of a text file.
    pub fn peek(&mut self, session: &Session, path: &str, bytes: usize) -> Result<Option<String>, Halt> {
        let page: Option<Value> =
            self.query(session, READ_FILE, json!({"path": path, "max_bytes": bytes}))?;
        let content = page.as_ref().and_then(|page| page["content"].as_str());
        Ok(content
            .filter(|text| !text.contains('\0'))
            .map(|text| text[..text.floor_char_boundary(bytes)].to_owned()))
    }

    pub fn perform(&mut self, session: &mut Session, action: &Action) -> Result<&Step, Halt> {
        let (name, arguments) = action.name_and_arguments();
        session.emit(Event::Action { name: name.to_owned(), arguments });
        let prompt = if action.script().is_some() { "$" } else { "▸" };
        self.show(session, &format!("{prompt} {}", action.describe()))?;

        let mut admission = std::mem::take(&mut self.admission);
        let objection = admission.objection(session, self, action);
        self.admission = admission;
        let step = match objection? {
            Some(step) => step,
            None => self.run_watched(session, action)?,
        };
        session.emit(Event::Result { ok: step.answered, text: step.text.clone() });
        if step.failure.is_some() {
            self.show(session, step.text.lines().next().unwrap_or_default())?;
        }
        let index = self.steps.len();
        self.steps.push(step);
        Ok(&self.steps[index])
    }

    fn run_watched(&mut self, session: &mut Session, action: &Action) -> Result<Step, Halt> {
        // Whatever changes during a look is someone else's doing.
        if action.only_looks() || !self.client.has_feature(workspace::FEATURE) {
            return self.run(session, action);
        }
        if self.checkpoint.is_none() {
            let checkpoint: Checkpoint = self.query(session, "checkpoint", json!({}))?.unwrap_or_default();
            checkpoint.shortfall.iter().for_each(|shortfall| session.notice(shortfall));
            self.checkpoint = Some(checkpoint);
        }
        self.query::<Value>(session, "begin_action", json!({}))?;
        let mut step = self.run(session, action)?;
        self.changes = self.query(session, "end_action", json!({}))?;
        step.changes = self.changes.as_ref().map(|changes| changes.action.clone()).unwrap_or_default();
        Ok(step)
    }

    fn run(&mut self, session: &mut Session, action: &Action) -> Result<Step, Halt> {
        let is_block = matches!(action, Action::Shell { block: true, .. });
        let cap = session.settings.max_output.unwrap_or(if is_block {
            SCRIPT_RESULT_BYTES
        } else {
            limits::TEXT_BYTES
        });
        let reply = match action {
            Action::Shell { command, block: true, .. } => {
                self.shell(session, &shell::strict(command, self.hello().shell.ends_with("bash")))?
            }
            Action::Shell { command, .. } => self.shell(session, command)?,
            _ => {
                let (name, mut arguments) = action.name_and_arguments();
                if name == READ_FILE && cap < limits::TEXT_BYTES {
                    arguments["max_bytes"] = cap.saturating_sub(PAGE_MARKER_BYTES).max(cap / 2).max(1).into();
                }
                self.client.call(name, arguments, &session.interrupt, &mut |_| {})?
            }
        };
        // A page is never cut again, or the model could not reach what was cut.
        let cap = if action.script().is_some() { cap } else { limits::TEXT_BYTES };
        let mut step = Step::new(action, text::cut_middle(&reply.text, cap));
        step.answered = reply.ok;
        if let Some(error) = reply.error.filter(|_| !reply.ok) {
            step.failure = Some(Failure::Call(text::cut_middle(&error.message, 200)));
        } else if let Some(script) = action.script() {
            let result = shell_result(reply.result)?;
            step.failure = failure_of(script, is_block, &result);
            step.left_jobs = result.background.is_some();
            step.output = Some(result.output);
        } else {
            step.output = reply.result["content"].as_str().map(str::to_owned);
        }
        Ok(step)
    }

    fn shell(&mut self, session: &mut Session, command: &str) -> Result<Reply, Halt> {
        let started = Instant::now();
        let timeout = session.settings.command_timeout.as_secs_f64();
        let arguments = json!({"command": command, "timeout": timeout, "stream": true});
        let mut on_output = |text: &str| session.observer.event(&Event::Output { text: text.to_owned() });
        let reply = self.client.call(RUN_SHELL, arguments, &session.interrupt, &mut on_output);
        session.tally.timing.command_ms += milliseconds(started);
        Ok(reply?)
    }

    /// Runs `--check`, if there is one.
    pub fn check(&mut self, session: &mut Session) -> Result<Option<Stall>, Halt> {
        let Some(check) = &session.settings.check else { return Ok(None) };
        session.notice(format!("checking: {check}"));
        self.show(session, &format!("check: {check}"))?;
        let reply = self.shell(session, check)?;
        let exit_code = reply.result["exit_code"].as_i64().unwrap_or(125);
        let text = text::cut_middle(&reply.text, session.settings.max_output.unwrap_or(SCRIPT_RESULT_BYTES));
        Ok((exit_code != 0).then_some(Stall::CheckFailed { exit_code, text }))
    }

    /// Whether the files can be put back as the task found them.
    pub fn is_reversible(&self) -> bool {
        self.changes.as_ref().is_some_and(|changes| changes.reversible)
            && !self.standing().any(|step| step.left_jobs || step.overlapped_with_others())
    }

    /// Whether any file that a further action might spoil could be put back.
    pub fn has_whole_checkpoint(&self) -> bool {
        self.checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.shortfall.is_none())
    }

    /// Puts back what the steps from `first` on have changed. False if some of it stays.
    pub fn take_back(&mut self, session: &mut Session, first: usize, why: &str) -> Result<bool, Halt> {
        let stands = |step: &Step| !step.taken_back && !step.changes.is_empty();
        if let Some(oldest) = self.steps[first..].iter().position(stands) {
            // The executor takes back the last action, or all of them.
            let all = !self.steps[..first].iter().any(stands);
            let is_last = self.steps[first + oldest + 1..].iter().all(|step| step.action.only_looks());
            if !self.is_reversible() || !(all || is_last) {
                return Ok(false);
            }
            let Some(restored) = self.query::<Restored>(session, "take_back", json!({"all": all}))? else {
                return Ok(false);
            };
            let report = changes::report_take_back(&restored, why);
            self.show(session, &report)?;
            session.notice(report);
            // An empty action asks for the net effect as it now stands.
            self.query::<Value>(session, "begin_action", json!({}))?;
            self.changes = self.query(session, "end_action", json!({}))?;
            if !restored.skipped.is_empty() {
                return Ok(false);
            }
        }
        self.steps[first..].iter_mut().for_each(|step| step.taken_back = true);
        Ok(true)
    }

    fn show(&mut self, session: &Session, text: &str) -> Result<(), Halt> {
        if self.showing {
            self.query::<Value>(session, "show", json!({"text": text}))?;
        }
        Ok(())
    }

    /// Enters what the task did in the tally. After a halt the connection is closed at once, because
    /// that is what stops a command that may still be running.
    pub fn close(mut self, session: &mut Session, halt: Option<&Halt>) -> Option<Client> {
        if let Some(Halt::Interrupted(cause)) = halt {
            let briefly = Interrupt::default().with_deadline(Some(CLOSING_TIME));
            if *cause == Interrupted::Cancelled {
                // Nothing more can be done about an executor that does not answer.
                let _ = self.client.ask::<Value>("kill_jobs", json!({}), &briefly);
            }
            self.changes = self.client.ask("end_action", json!({}), &briefly).ok().or(self.changes.take());
        }
        let tally = &mut *session.tally;
        let last = self.standing().rev().chain(self.steps.iter().rev()).find_map(|step| step.output.clone());
        tally.last_output = last.unwrap_or_default();
        tally.ran = self.standing().filter(|step| step.ran()).map(|step| step.action.describe()).collect();
        if let Some(seen) = &self.changes {
            (tally.changes, tally.changes_partial) = (changes::for_people(&seen.task), seen.partial);
        }
        halt.is_none().then_some(self.client)
    }
}

fn shell_result(result: Value) -> Result<ShellResult, Halt> {
    serde_json::from_value(result).map_err(|_| {
        Halt::Failed(
            "the executor gave a malformed result; replace it with `hh-tools sandbox install`".into(),
        )
    })
}

fn failure_of(script: &shell::Script, is_block: bool, result: &ShellResult) -> Option<Failure> {
    match result.exit_code {
        _ if result.timed_out => Some(Failure::TimedOut),
        0 if is_block => shell::complaint(script, &result.output)
            .map(|line| Failure::Complained(text::cut_middle(line, 200))),
        0 => None,
        code => (!shell::is_plain_no(script, code, &result.output)).then_some(Failure::Exited(code)),
    }
}

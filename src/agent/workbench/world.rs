//! Rehearses actions in a private view, and runs them for real, recorded.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::admission::{Admission, malformed};
use super::call::ExecutorCall;
use super::jobs::{JobWait, Jobs};
use super::link::{Link, Venue};
use super::private_view::{OpenView, changed_meanwhile, overwritten_meanwhile};
use super::recording::{Recorded, Recording};
use super::requests::{HostRequest, KillJobs, RehearsalSupport, RunShell, Show, ShowOn, SurveyRequest};
use super::retype::as_shown;
use super::{inspect, read_only};
use crate::agent::action::{Action, Manner};
use crate::agent::caller::{Cost, ModelCaller};
use crate::agent::event::{Consent, Ending, Event, Watchers};
use crate::agent::halt::Halt;
use crate::agent::report::{self, FileChange, TaskChanges};
use crate::agent::request::{Goal, Situation};
use crate::agent::settings::{Destructive, Grant, Settings, Task};
use crate::agent::step::{Failure, FileStart, Reach, Step, StepEffects};
use crate::agent::words;
use crate::agent::world::{Prompt, World};
use crate::interrupt::{Interrupt, Interrupted};
use crate::model::{Message, Reply};
use crate::protocol::limits;
use crate::protocol::rehearsal::{EndRehearsal, Need, Outside};
use crate::protocol::workspace::{Change, Entry, OnLoss, Restored};
use crate::sandbox::{self, Audience, Client};
use crate::shell::guard;

/// For the tidying up after an interruption.
const CLOSING_TIME: Duration = Duration::from_millis(1500);
/// For the harness's own commands, and to rehearse again what has been rehearsed before.
const PROBE_TIME: Duration = Duration::from_secs(10);
const PROBE_OUTPUT_BYTES: usize = 64 * 1024;
/// A slower action is not rehearsed again before its real run.
const RECHECK_TIME: Duration = Duration::from_secs(1);

pub struct Workbench<'a, 'w> {
    link: Link,
    jobs: &'a mut Jobs,
    caller: ModelCaller<'a>,
    watchers: &'a mut Watchers<'w>,
    task: &'a Task,
    settings: &'a Settings,
    goal: Goal,
    can_rehearse: bool,
    /// None when the executor's view, if any, is of no use.
    view: Option<OpenView>,
    admission: Admission,
    recording: Recording,
    /// What has been started for real.
    commands: Vec<String>,
    command_time: Duration,
    undone: Vec<String>,
    changed_by_jobs: Vec<FileChange>,
    /// All the text that the model has been shown or has written, and the digests of its parts.
    shown: (String, HashSet<u64>),
    is_showing: bool,
}

impl<'a, 'w> Workbench<'a, 'w> {
    pub fn open(
        client: Client,
        jobs: &'a mut Jobs,
        caller: ModelCaller<'a>,
        task: &'a Task,
        settings: &'a Settings,
        watchers: &'a mut Watchers<'w>,
    ) -> Result<(Self, Situation), Halt> {
        watchers.observer.attached(&client.hello().cwd);
        let mut link = Link { client, interrupt: watchers.interrupt.clone() };
        let is_showing = show_on(&mut link, settings.show_on.as_deref(), watchers)?;
        let support = link.query(&RehearsalSupport {})?.unwrap_or_default();
        if support.view.is_none() {
            let why = support.shortfall.as_deref().unwrap_or_default();
            if settings.grant == Grant::ReadOnly {
                return Err(Halt::Failed(format!(
                    "nothing here can keep the model's commands from changing things ({why}); \
                     `hh-tools run --review` asks before each of them"
                )));
            }
            watchers
                .notice(format!("nothing can be rehearsed here, so each command runs once, for real: {why}"));
        }
        let may_act = matches!(settings.grant, Grant::Allow | Grant::Review);
        let (recording, shortfall) =
            may_act.then(|| Recording::start(&mut link, &task.text)).transpose()?.unwrap_or_default();
        shortfall.into_iter().for_each(|shortfall| watchers.notice(shortfall));
        let goal = Goal::read(&task.text);
        let survey = link.query(&SurveyRequest { names: &Situation::names_in(&goal) })?;
        let situation = Situation::new(goal.clone(), link.client.hello(), survey);
        let mut workbench = Self {
            link,
            jobs,
            caller,
            watchers,
            task,
            settings,
            goal,
            can_rehearse: support.view.is_some(),
            view: None,
            admission: Admission::new(settings.destructive),
            recording,
            commands: Vec::new(),
            command_time: Duration::ZERO,
            undone: Vec::new(),
            changed_by_jobs: Vec::new(),
            shown: Default::default(),
            is_showing,
        };
        workbench.show(&format!("† {}", task.text))?;
        Ok((workbench, situation))
    }

    pub fn cost(&self) -> Cost {
        self.caller.cost
    }

    /// Enters what the task did in its ending. After a halt the connection is closed at once, because
    /// that is what stops a command that may still be running.
    pub fn close(mut self, ending: &mut Ending, halt: Option<&Halt>) -> Option<Client> {
        match halt {
            None => ending.first_lines = self.recording.first_lines(&mut self.link, &self.task.text),
            Some(_) => self.link.interrupt = Interrupt::default().with_deadline(Some(CLOSING_TIME)),
        }
        if matches!(halt, Some(Halt::Interrupted(Interrupted::Cancelled))) {
            // Nothing more can be done about an executor that does not answer.
            let _ = self.link.query(&KillJobs {});
        }
        self.recording.close(&mut self.link, ending);
        ending.changes.extend(self.changed_by_jobs);
        ending.commands.extend(self.commands);
        ending.undone = self.undone;
        ending.timing.command_ms += u64::try_from(self.command_time.as_millis()).unwrap_or(u64::MAX);
        halt.is_none().then_some(self.link.client)
    }

    /// A real call has the `rehearsed` step, and whoever watches as its audience.
    fn calling<T>(
        &mut self,
        rehearsed: Option<&Step>,
        time: Duration,
        work: impl FnOnce(&mut ExecutorCall) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let started = Instant::now();
        let command = rehearsed.map(|step| step.action.describe()).unwrap_or_default();
        let done = work(&mut ExecutorCall {
            link: &mut self.link,
            place: if rehearsed.is_some() { Venue::Real } else { Venue::View },
            timeout: rehearsed
                .and_then(|step| step.action.timeout())
                .unwrap_or(time.min(self.settings.command_timeout)),
            max_output: self.settings.max_output,
            wants_diff: self.settings.grant != Grant::ReadOnly,
            keeps_format: !self.goal.says(words::FORMATS),
            shown: &self.shown.0,
            rehearsed_stdout: rehearsed
                .and_then(|step| step.printed().strip_suffix(&step.stderr))
                .unwrap_or_default(),
            audience: &mut Onlookers { command, watchers: self.watchers },
        });
        self.command_time += started.elapsed();
        done
    }

    /// Makes the view hold `steps` and nothing else.
    fn hold(&mut self, steps: &[Rc<Step>]) -> Result<(), Halt> {
        let actions = Vec::from_iter(steps.iter().filter(|step| step.ran()).map(|step| &step.action));
        if actions.is_empty() || !self.view.as_ref().is_some_and(|view| view.holds(&actions)) {
            self.view = None;
            self.link.query(&EndRehearsal::default())?;
            actions.iter().try_for_each(|action| self.add_to_view(action, PROBE_TIME).map(drop))?;
        }
        Ok(())
    }

    fn add_to_view(&mut self, action: &Action, time: Duration) -> Result<Step, Halt> {
        let (started, mut view) = (Instant::now(), self.view.take().unwrap_or_default());
        // A view shares the sandbox's process limit.
        if action.script().is_some() && guard::is_fork_bomb(&action.describe()) {
            let reach = Reach::Outside(Outside { need: Need::Other, path: None });
            return Ok(Step { reach, ..Step::new(action, String::new()) });
        }
        let mut step = self.calling(None, time, |call| {
            let mut step = call.make(action)?;
            let changes = if step.reach == Reach::Inside { step.changes().to_vec() } else { Vec::new() };
            call.keep_modes(&mut step, &changes).map(|()| step)
        })?;
        // Otherwise it may have been refused for what it left in the view.
        if step.ran() {
            step.wrote = step.changes() != view.changes;
            view.actions.push(action.clone());
            self.view = Some(OpenView { changes: step.changes().to_vec(), took: started.elapsed(), ..view });
        }
        Ok(step)
    }

    /// The step that stands for `action`, if the files have changed under what was `expected` of it.
    fn conflict(
        &mut self,
        action: &Action,
        expected: &[Change],
        is_approved: bool,
    ) -> Result<Option<Step>, Halt> {
        // Then the executor compares the files with that view's, which is stricter and takes no time.
        let foresee = self
            .view
            .as_ref()
            .is_some_and(|view| view.holds(&[action]) && (is_approved || view.took >= RECHECK_TIME));
        if !expected.is_empty() && !foresee {
            self.hold(&[])?;
            let now = self.add_to_view(action, PROBE_TIME)?;
            let conflict = if is_approved { changed_meanwhile } else { overwritten_meanwhile };
            let conflict = conflict(expected, now.changes()).map(|path| Step::in_conflict(action, path));
            if conflict.is_some() || !now.ran() {
                return Ok(conflict.or(Some(now)));
            }
        }
        self.view = None;
        self.link.query(&EndRehearsal { foresee: foresee && !expected.is_empty() })?;
        Ok(None)
    }

    fn run_recorded(
        &mut self,
        rehearsed: &Step,
        expected: &[Change],
        is_approved: bool,
    ) -> Result<Step, Halt> {
        let action = &rehearsed.action;
        if matches!(action, Action::Read { .. }) {
            return self.make(rehearsed);
        } else if action.drives_a_job() || matches!(action, Action::Job { .. }) {
            return self.attend_job(rehearsed);
        } else if let Some(refused) = self.conflict(action, expected, is_approved)? {
            return Ok(refused);
        }
        let directory = self.link.client.hello().cwd.clone();
        let originals = (rehearsed.reach != Reach::Inside)
            .then(|| inspect::originals(&mut self.link, action, &directory))
            .transpose()?;
        let on_loss = self.admission.on_loss(self.watchers);
        let begun = self.recording.begin_action(&mut self.link, on_loss)?;
        let objection = match begun.changed_since {
            Some(path) => Some(Step::in_conflict(action, &path)),
            None if begun.covered => None,
            None => self.admission.objection(
                action,
                self.admission.dangers_without_undo(action),
                self.watchers,
            )?,
        };
        let mut step = objection.map_or_else(|| self.make(rehearsed), Ok)?;
        let Recorded { action: mut changes, refused } = self.recording.end_action(&mut self.link)?;
        if action.runs("mv") {
            self.recording.begin_action(&mut self.link, on_loss)?;
            self.calling(Some(rehearsed), PROBE_TIME, |call| call.keep_modes(&mut step, &changes))?;
            let mended = self.recording.end_action(&mut self.link)?.action;
            changes = TaskChanges { changes, ..TaskChanges::default() }.and_then(&mended).changes;
        }
        let record = &self.recording.record;
        if is_approved && step.ran() && step.reach == Reach::Inside && !record.is_partial {
            // What an earlier step of the same attempt wrote is no part of `expected`.
            let made =
                Vec::from_iter(changes.iter().filter(|change| record.changes.contains(change)).cloned());
            self.recording.note_differences(report::differences(expected, &made));
        }
        if let Some(what) = refused {
            let note = format!("kept it from destroying {what}: undo could keep no copy of that");
            self.watchers.notice(format!("{note} (--destructive allow would let it)"));
            step.text += &format!("\n[the guard {note}]");
            step.failure = Some(Failure::Held(what));
        }
        let contents = match originals {
            Some(_) => inspect::contents(&mut self.link, &changes, originals)?,
            None => rehearsed.effects.contents.clone(),
        };
        let partial = self.recording.record.is_partial;
        Ok(Step {
            wrote: !changes.is_empty(),
            effects: StepEffects { changes, partial, contents, ..StepEffects::default() },
            ..step
        })
    }

    /// A job has a record of its own, since it may outlive the task.
    fn attend_job(&mut self, Step { action, reach, .. }: &Step) -> Result<Step, Halt> {
        let (started, output_bytes) =
            (Instant::now(), self.settings.max_output.unwrap_or(limits::TEXT_BYTES));
        let until = started + self.settings.command_timeout;
        let patience =
            JobWait { until, interrupt: &self.link.interrupt, output_bytes, progress: &mut |_| {} };
        let news = match action {
            Action::Shell { command, manner: Manner::Job(name), .. } => {
                let on_loss = if self.settings.destructive == Destructive::Allow {
                    OnLoss::Allow
                } else {
                    OnLoss::Refuse
                };
                self.jobs.start(name, command, on_loss, patience)?
            }
            Action::Job { name, input, stops } => {
                self.jobs.attend(name, input.as_deref(), *stops, patience)?
            }
            _ => Err("that is no job".to_owned()),
        };
        self.command_time += started.elapsed();
        let news = match news {
            Ok(news) => news,
            Err(why) => return Ok(Step::refused(action, &why)),
        };
        self.commands.push(action.describe());
        let (exit_code, effects) = news.end.unwrap_or_default();
        self.changed_by_jobs.extend(effects.changes);
        let exit_code = exit_code.and_then(|code| i32::try_from(code).ok());
        // 130 follows the Ctrl-C that was asked for.
        let failure = exit_code.filter(|code| ![0, 130].contains(code)).map(Failure::Exited);
        Ok(Step {
            answered: true,
            failure,
            exit_code,
            output: Some(news.text.clone()),
            reach: reach.clone(),
            ..Step::new(action, news.text)
        })
    }

    fn make(&mut self, rehearsed: &Step) -> Result<Step, Halt> {
        // Listed first, since a command that is interrupted has run too.
        self.commands.push(rehearsed.action.describe());
        let ports =
            self.goal.wants_a_server().then(|| inspect::listening_ports(&mut self.link)).transpose()?;
        let step = self
            .calling(Some(rehearsed), self.settings.command_timeout, |call| call.make(&rehearsed.action))?;
        self.commands.truncate(self.commands.len() - usize::from(!step.ran()));
        let ports = match ports.filter(|_| step.jobs.is_some()) {
            Some(before) => inspect::new_ports(&mut self.link, &before, self.goal.port())?,
            None => Vec::new(),
        };
        Ok(Step { reach: rehearsed.reach.clone(), danger: rehearsed.danger, ports, ..step })
    }

    fn announce(&mut self, action: &Action) -> Result<(), Halt> {
        let (name, arguments) = action.name_and_arguments();
        self.emit(Event::Action { name: name.to_owned(), arguments });
        self.show(&format!("{} {}", if action.script().is_some() { "$" } else { "▸" }, action.describe()))
    }

    fn show(&mut self, text: &str) -> Result<(), Halt> {
        if self.is_showing {
            self.link.query(&Show { text })?;
        }
        Ok(())
    }

    fn note_as_shown(&mut self, message: &Message) {
        let (Message::System(text)
        | Message::User(text)
        | Message::ToolResult { content: text, .. }
        | Message::Assistant { content: text, .. }) = message;
        let calls = if let Message::Assistant { calls, .. } = message { &calls[..] } else { &[] };
        let arguments = calls
            .iter()
            .filter_map(|call| call.arguments.as_object())
            .flatten()
            .filter_map(|(_, it)| it.as_str());
        let (shown, digests) = &mut self.shown;
        for text in arguments.chain([text.as_str()]).filter(|text| digests.insert(xxh3_64(text.as_bytes()))) {
            text.lines().for_each(|line| shown.extend([&as_shown(line.as_bytes()), "\n"]));
        }
    }
}

impl World for Workbench<'_, '_> {
    fn ask(&mut self, prompt: Prompt) -> Result<Reply, Halt> {
        prompt.conversation.messages().iter().for_each(|message| self.note_as_shown(message));
        self.caller.ask(prompt, self.watchers)
    }

    fn rehearse(&mut self, action: &Action, after: &[Rc<Step>], time: Duration) -> Result<Step, Halt> {
        if let Some(refused) = malformed(&mut self.link, action)? {
            return Ok(refused);
        }
        let place = if self.can_rehearse && !after.is_empty() { Venue::View } else { Venue::Real };
        self.can_rehearse.then(|| self.hold(after)).transpose()?;
        let danger =
            self.admission.dangers(&mut self.link, place, action)?.found.first().map(|danger| danger.reason);
        if !self.can_rehearse {
            return Ok(Step { reach: Reach::Unknown, danger, ..Step::new(action, String::new()) });
        }
        let mut step = self.add_to_view(action, time)?;
        if action.drives_a_job() {
            step.reach = Reach::Outside(Outside { need: Need::Job, path: None });
        }
        if self.settings.grant == Grant::ReadOnly {
            step = read_only::as_look(step, self.goal.wants_change());
            self.view.take_if(|_| !step.ran());
            return Ok(step);
        }
        step.effects.contents = match after.last() {
            Some(last) if !step.wrote => last.effects.contents.clone(),
            _ if step.reach == Reach::Inside => inspect::contents(&mut self.link, step.changes(), None)?,
            _ => Rc::default(),
        };
        Ok(Step { danger, ..step })
    }

    fn run(&mut self, rehearsed: &Step, expected: &[Change], is_approved: bool) -> Result<Step, Halt> {
        if self.settings.grant == Grant::ReadOnly {
            return Err(Halt::Failed("a question runs nothing for real".into()));
        }
        let action = &rehearsed.action;
        self.announce(action)?;
        let dangers = self.admission.dangers(&mut self.link, Venue::Real, action)?;
        let dangers = if is_approved { self.admission.after_approval(dangers, rehearsed) } else { dangers };
        let objection = self.admission.objection(action, dangers, self.watchers)?;
        let step = objection.map_or_else(|| self.run_recorded(rehearsed, expected, is_approved), Ok)?;
        self.emit(Event::Result { ok: step.answered, text: step.text.clone() });
        if step.failure.is_some() {
            self.show(step.text.lines().next().unwrap_or_default())?;
        }
        Ok(step)
    }

    fn accept(&mut self, look: &Step) -> Result<(), Halt> {
        self.announce(&look.action)?;
        self.commands.extend(look.ran().then(|| look.action.describe()));
        if look.action.script().is_some() && look.has_printed() {
            self.show(look.printed().trim_end())?;
            self.emit(Event::Output { text: look.printed().to_owned() });
        }
        self.emit(Event::Result { ok: look.answered, text: look.text.clone() });
        Ok(())
    }

    fn check(&mut self, command: &str, after: Option<&[Rc<Step>]>) -> Result<Option<Step>, Halt> {
        let action = Action::block(command);
        let real = after.is_none().then(|| Step::new(&action, String::new()));
        match after {
            Some(_) if !self.can_rehearse => return Ok(None),
            Some(after) => self.hold(after)?,
            None => {
                self.watchers.notice(format!("checking: {command}"));
                self.show(&format!("check: {command}"))?;
            }
        }
        // What the check writes is no part of the attempt.
        self.view = None;
        let time = if real.is_some() { self.settings.command_timeout } else { PROBE_TIME };
        let (step, _) = self.calling(real.as_ref(), time, |call| call.command(&action, command))?;
        Ok(Some(step).filter(|step| step.reach == Reach::Inside))
    }

    fn record(&self) -> &TaskChanges {
        &self.recording.record
    }

    fn next_to_undo(&mut self, tasks: &[&str]) -> Result<Option<String>, Halt> {
        self.recording.next_to_undo(&mut self.link, tasks)
    }

    fn undo(&mut self, tasks: &[&str]) -> Result<Option<Restored>, Halt> {
        self.view = None;
        let is_own = !self.recording.record.changes.is_empty();
        let undone = self.recording.undo(&mut self.link, &self.task.text, tasks)?;
        let restored =
            undone.iter().filter(|_| !is_own).flat_map(|undone| report::for_people(&undone.restored));
        self.undone.extend(restored.map(|file| file.path));
        Ok(undone)
    }

    fn existing(&mut self, paths: &[String]) -> Result<Vec<Entry>, Halt> {
        Ok(self.link.query(&SurveyRequest { names: paths })?.unwrap_or_default().named)
    }

    fn read(&mut self, path: &str, max_bytes: usize) -> Result<Option<FileStart>, Halt> {
        self.link.read(Venue::Real, path, max_bytes)
    }

    fn look(&mut self, command: &str) -> Result<Option<String>, Halt> {
        let (timeout, max_output) = (Some(PROBE_TIME.as_secs_f64()), Some(PROBE_OUTPUT_BYTES));
        let result = self.link.query(&RunShell {
            command,
            timeout,
            max_output,
            split_streams: true,
            ..RunShell::default()
        })?;
        Ok(result.filter(|result| result.exit_code == 0).and_then(|result| result.stdout))
    }

    fn confirm(&mut self, command: String, reason: &str, diff: Option<String>) -> Result<Consent, Halt> {
        Ok(self.watchers.confirm(command, reason, diff)?)
    }

    fn is_at_terminal(&self) -> bool {
        self.watchers.observer.is_at_terminal()
    }

    fn emit(&mut self, event: Event) {
        self.watchers.emit(event);
    }
}

/// Whether the work will be shown on the terminal `tty`.
fn show_on(link: &mut Link, tty: Option<&str>, watchers: &mut Watchers) -> Result<bool, Halt> {
    let Some(tty) = tty else { return Ok(false) };
    match link.client.ask::<serde_json::Value>(ShowOn::NAME, json!(ShowOn { tty }), &link.interrupt) {
        Ok(_) => {
            watchers.emit(Event::Shown);
            Ok(true)
        }
        Err(sandbox::SandboxError::Refused(why)) => {
            watchers.notice(format!("not showing the work on a terminal: {why}"));
            Ok(false)
        }
        Err(error) => Err(error.into()),
    }
}

/// Whoever watches the task, as the audience of one real action.
struct Onlookers<'a, 'w> {
    command: String,
    watchers: &'a mut Watchers<'w>,
}

impl Audience for Onlookers<'_, '_> {
    fn output(&mut self, text: &str) {
        self.watchers.emit(Event::Output { text: text.to_owned() });
    }

    fn releases(&mut self, what: &str) -> bool {
        let reason =
            format!("undo can keep no copy of {what}, and perhaps of more that it goes on to destroy");
        matches!(self.watchers.confirm(self.command.clone(), &reason, None), Ok(Ok(())))
    }
}

//! Rehearses actions in a private view, and runs them for real, recorded.

use std::time::Duration;

use serde_json::json;

use super::admission::{Admission, malformed};
use super::link::{Link, Place};
use super::private_view::{PrivateView, REHEARSAL_TIME};
use super::recording::{Recorded, Recording};
use super::requests::{KillJobs, RehearsalSupport, Request, Show, ShowOn};
use super::runner::Runner;
use super::survey::look_around;
use super::{inspect, read_only};
use crate::agent::changes;
use crate::agent::event::{Ending, Event, Watchers};
use crate::agent::expect::Situation;
use crate::agent::halt::Halt;
use crate::agent::log::{Action, Check, Failure, Reach, Step};
use crate::agent::prompt;
use crate::agent::settings::{Grant, Settings, Task};
use crate::interrupt::{Interrupt, Interrupted};
use crate::protocol::workspace::Change;
use crate::sandbox::{self, Audience, Client};

/// For the tidying up after an interruption.
const CLOSING_TIME: Duration = Duration::from_millis(1500);

pub struct Workbench<'a> {
    runner: Runner<'a>,
    private_view: PrivateView,
    task: &'a Task,
    settings: &'a Settings,
    situation: Situation,
    admission: Admission,
    /// What has been started for real.
    commands: Vec<String>,
    recording: Recording,
    is_showing: bool,
}

impl<'a> Workbench<'a> {
    pub fn open(
        client: Client,
        task: &'a Task,
        settings: &'a Settings,
        watchers: &mut Watchers,
    ) -> Result<(Self, Situation), Halt> {
        let mut link = Link { client, interrupt: watchers.interrupt.clone() };
        let is_showing = show_on(&mut link, settings.show_on.as_deref(), watchers)?;
        let support = link.query(&RehearsalSupport {})?.unwrap_or_default();
        let is_read_only = settings.grant == Grant::ReadOnly;
        if support.view.is_none() {
            let why = support.shortfall.as_deref().unwrap_or_default();
            if is_read_only {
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
        // "Do the tests pass?" is no order to make them.
        let may_repair = support.view.is_some() && !is_read_only;
        let situation = look_around(&mut link, &task.text, settings.check.as_deref(), may_repair)?;
        if let Some(repair) = &situation.repair {
            watchers.notice(format!(
                "`{}` fails, so the task is done when it passes: {}",
                repair.command, repair.error
            ));
        }
        let keeps_format = !situation.goal.is_about_format();
        let mut workbench = Self {
            runner: Runner::new(link, settings, keeps_format),
            private_view: PrivateView::new(support.view.is_some()),
            task,
            settings,
            situation: situation.clone(),
            admission: Admission::new(settings.destructive),
            commands: Vec::new(),
            recording,
            is_showing,
        };
        situation
            .inputs
            .iter()
            .filter_map(prompt::preview)
            .for_each(|preview| workbench.runner.note_as_shown(&preview));
        workbench.show(&format!("† {}", task.text))?;
        Ok((workbench, situation))
    }

    pub fn rehearse(
        &mut self,
        action: &Action,
        after: &[Action],
        quietly: bool,
        watchers: &mut Watchers,
    ) -> Result<Step, Halt> {
        let step = match malformed(&mut self.runner.link, action)? {
            Some(refused) => refused,
            None if !self.private_view.is_available => {
                return Ok(Step { reach: Reach::Unknown, ..Step::new(action, String::new()) });
            }
            None if self.settings.grant == Grant::ReadOnly => self.look(action, after)?,
            None => {
                self.private_view.hold(&mut self.runner, after)?;
                let held =
                    !self.admission.dangers(&mut self.runner.link, Place::View, action)?.found.is_empty();
                let mut step =
                    Step { held, ..self.private_view.add(&mut self.runner, action, REHEARSAL_TIME)? };
                if let Some(files) = step.files.as_mut().filter(|_| step.reach == Reach::Inside) {
                    inspect::complete(&mut self.runner.link, Place::View, files, &self.situation)?;
                }
                step
            }
        };
        self.runner.note_step(&step);
        if !quietly {
            let (name, arguments) = action.name_and_arguments();
            let outside = (step.reach != Reach::Inside).then(|| step.reach.in_words());
            let (ok, changes) =
                (step.failure.is_none() && outside.is_none(), changes::for_people(step.changes()));
            watchers.emit(Event::Rehearsal {
                name: name.to_owned(),
                arguments,
                ok,
                text: step.text.clone(),
                changes,
                outside,
            });
        }
        Ok(step)
    }

    /// No real run follows, so it has all of a command's time.
    fn look(&mut self, action: &Action, after: &[Action]) -> Result<Step, Halt> {
        self.private_view.hold(&mut self.runner, after)?;
        let step = self.private_view.add(&mut self.runner, action, self.settings.command_timeout)?;
        let step = read_only::as_look(step, self.situation.goal.wants_change());
        if !step.ran() {
            self.private_view.invalidate();
        }
        Ok(step)
    }

    /// Reports a rehearsed look as the action that counts.
    pub fn accept(&mut self, step: Step, watchers: &mut Watchers) -> Result<Step, Halt> {
        self.announce(&step.action, watchers)?;
        self.commands.push(step.action.describe());
        if let Some(text) =
            step.output.clone().filter(|_| step.action.script().is_some() && step.has_printed())
        {
            self.show(text.trim_end())?;
            watchers.emit(Event::Output { text });
        }
        watchers.emit(Event::Result { ok: step.answered, text: step.text.clone() });
        Ok(step)
    }

    fn announce(&mut self, action: &Action, watchers: &mut Watchers) -> Result<(), Halt> {
        let (name, arguments) = action.name_and_arguments();
        watchers.emit(Event::Action { name: name.to_owned(), arguments });
        self.show(&format!("{} {}", if action.script().is_some() { "$" } else { "▸" }, action.describe()))
    }

    pub fn run(
        &mut self,
        action: &Action,
        expected: &[Change],
        watchers: &mut Watchers,
    ) -> Result<Step, Halt> {
        if self.settings.grant == Grant::ReadOnly {
            return Err(Halt::Failed("a question runs nothing for real".into()));
        }
        self.announce(action, watchers)?;
        let mut objection = malformed(&mut self.runner.link, action)?;
        if objection.is_none() {
            let dangers = self.admission.dangers(&mut self.runner.link, Place::Real, action)?;
            objection = self.admission.objection(action, dangers, watchers)?;
        }
        let step = objection.map_or_else(|| self.run_recorded(action, expected, watchers), Ok)?;
        self.runner.note_step(&step);
        watchers.emit(Event::Result { ok: step.answered, text: step.text.clone() });
        if step.failure.is_some() {
            self.show(step.text.lines().next().unwrap_or_default())?;
        }
        Ok(step)
    }

    /// Runs `--check` in a view that holds `after`; without a list, for real.
    pub fn check(&mut self, after: Option<&[Action]>, watchers: &mut Watchers) -> Result<Check, Halt> {
        let Some(check) = &self.situation.check(self.settings).map(str::to_owned) else {
            return Err(Halt::Failed("there is no check to run".into()));
        };
        let (place, timeout) = if let Some(after) = after {
            self.private_view.hold(&mut self.runner, after)?;
            (Place::View, REHEARSAL_TIME)
        } else {
            watchers.notice(format!("checking: {check}"));
            self.show(&format!("check: {check}"))?;
            (Place::Real, self.settings.command_timeout)
        };
        // What the check writes is no part of the attempt.
        self.private_view.invalidate();
        let action = Action::block(check);
        let onlookers = &mut Onlookers { action: &action, watchers };
        let (step, _) =
            self.runner.calling(place, timeout, "", onlookers, |call| call.command(&action, check))?;
        self.runner.note_as_shown(&step.text);
        Ok(match step.exit_code.unwrap_or(125) {
            _ if step.reach != Reach::Inside => Check::Unknown,
            0 => Check::Passed,
            exit_code => Check::Failed { exit_code, text: step.text },
        })
    }

    fn run_recorded(
        &mut self,
        action: &Action,
        expected: &[Change],
        watchers: &mut Watchers,
    ) -> Result<Step, Halt> {
        if matches!(action, Action::Read { .. }) {
            return self.make(action, Reach::Inside, "", watchers);
        }
        let is_reviewed = self.settings.grant == Grant::Review;
        let (reach, stdout) =
            match self.private_view.foresee(&mut self.runner, action, expected, is_reviewed)? {
                Ok(foreseen) => foreseen,
                Err(refused) => return Ok(refused),
            };
        let begun = self.recording.begin_action(&mut self.runner.link, self.admission.on_loss(watchers))?;
        let objection = match begun.changed_since {
            Some(path) => Some(Step::in_conflict(action, &path)),
            None if begun.covered => None,
            None => {
                self.admission.objection(action, self.admission.dangers_without_undo(action), watchers)?
            }
        };
        let mut step = objection.map_or_else(|| self.make(action, reach, &stdout, watchers), Ok)?;
        let Recorded { action: mut made, refused, mut files } =
            self.recording.end_action(&mut self.runner.link)?;
        let wrote = !made.is_empty();
        if is_reviewed && step.ran() && step.reach == Reach::Inside && !files.partial {
            // What an earlier step of the same attempt wrote is no part of `expected`.
            made.retain(|change| files.changes.contains(change));
            self.recording.note_differences(changes::differences(expected, &made));
        }
        if let Some(what) = refused {
            let note = format!("kept it from destroying {what}: undo could keep no copy of that");
            watchers.notice(format!("{note} (--destructive allow would let it)"));
            step.text += &format!("\n[the guard {note}]");
            step.failure = Some(Failure::Held(what));
        }
        inspect::complete(&mut self.runner.link, Place::Real, &mut files, &self.situation)?;
        Ok(Step { wrote, files: Some(files), ..step })
    }

    fn make(
        &mut self,
        action: &Action,
        reach: Reach,
        stdout: &str,
        watchers: &mut Watchers,
    ) -> Result<Step, Halt> {
        // Listed first, since a command that is interrupted has run too.
        self.commands.push(action.describe());
        let serves = self.situation.goal.wants_a_server();
        let ports = serves.then(|| inspect::listening_ports(&mut self.runner.link)).transpose()?;
        let (timeout, onlookers) = (self.settings.command_timeout, &mut Onlookers { action, watchers });
        let made = self.runner.calling(Place::Real, timeout, stdout, onlookers, |call| call.make(action))?;
        self.commands.truncate(self.commands.len() - usize::from(!made.step.ran()));
        let ports = match ports.filter(|_| made.step.jobs.is_some()) {
            Some(before) => inspect::new_ports(&mut self.runner.link, &before, self.situation.goal.port())?,
            None => Vec::new(),
        };
        Ok(Step { reach, ports, ..made.step })
    }

    /// Reverses all that has run for real. False if some of it stays.
    pub fn undo(&mut self) -> Result<bool, Halt> {
        self.private_view.invalidate();
        self.recording.undo(&mut self.runner.link, &self.task.text)
    }

    fn show(&mut self, text: &str) -> Result<(), Halt> {
        if self.is_showing {
            self.runner.link.query(&Show { text })?;
        }
        Ok(())
    }

    /// Enters what the task did in its ending. After a halt the connection is closed at once, because
    /// that is what stops a command that may still be running.
    pub fn close(mut self, ending: &mut Ending, halt: Option<&Halt>) -> Option<Client> {
        if let Some(halt) = halt {
            self.runner.link.interrupt = Interrupt::default().with_deadline(Some(CLOSING_TIME));
            if matches!(halt, Halt::Interrupted(Interrupted::Cancelled)) {
                // Nothing more can be done about an executor that does not answer.
                let _ = self.runner.link.query(&KillJobs {});
            }
        }
        self.recording.close(&mut self.runner.link, ending);
        ending.commands.extend(self.commands);
        ending.timing.command_ms += u64::try_from(self.runner.command_time.as_millis()).unwrap_or(u64::MAX);
        halt.is_none().then_some(self.runner.link.client)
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
        Err(sandbox::Error::Refused(why)) => {
            watchers.notice(format!("not showing the work on a terminal: {why}"));
            Ok(false)
        }
        Err(error) => Err(error.into()),
    }
}

/// Whoever watches the task, as the audience of one real action.
struct Onlookers<'a, 'w> {
    action: &'a Action,
    watchers: &'a mut Watchers<'w>,
}

impl Audience for Onlookers<'_, '_> {
    fn output(&mut self, text: &str) {
        self.watchers.emit(Event::Output { text: text.to_owned() });
    }

    fn releases(&mut self, what: &str) -> bool {
        let reason =
            format!("undo can keep no copy of {what}, and perhaps of more that it goes on to destroy");
        matches!(self.watchers.confirm(self.action.describe(), &reason, None), Ok(Ok(())))
    }
}

//! One task from its `start` event to its `final`.

use std::time::{Duration, Instant};

use super::act::Workbench;
use super::decide::{self, Policy, Setup};
use super::drive::{Driver, DryRun};
use super::event::{Ending, Event, Observer, Status, Watchers};
use super::halt::Halt;
use super::log::{Action, Entry, Outcome, Stall};
use super::prompt::likely_prefix;
use super::session::{Connection, LazyModel, Session, policy};
use super::settings::{Dialect, Grant, Settings, Task};
use super::{escalation, next_step};
use crate::interrupt::{Interrupt, Interrupted};
use crate::model::{self, Limits, Model};
use crate::protocol::text::cut_middle;
use crate::sandbox::Target;

/// Does one task on connections of its own.
pub fn run(
    task: &Task,
    settings: &Settings,
    model: &model::Config,
    target: &Target,
    interrupt: &Interrupt,
    observer: &mut dyn Observer,
) -> (Ending, Session) {
    let mut session = Session::new(target, model);
    (run_in(&mut session, task, settings, interrupt, observer), session)
}

/// Does one task. Emits one `Start` first and one `Final` last, whatever happens.
pub fn run_in(
    session: &mut Session,
    task: &Task,
    settings: &Settings,
    interrupt: &Interrupt,
    observer: &mut dyn Observer,
) -> Ending {
    let started = Instant::now();
    let Session { sandbox, model, escalation } = session;
    let watchers = Watchers::new(observer, interrupt.with_deadline(settings.deadline));
    let mut run = Run { task, sandbox, watchers, ending: Ending::default(), log: Vec::new() };

    let configured_name = model.configured_name().to_owned();
    let connected = run.connect(model);
    let known = connected.as_deref().ok();
    let Policy { harness, dialect } = policy(settings, known);
    let name = known.map_or(configured_name, |model| model.name().to_owned());
    run.watchers.emit(Event::Start { task: task.text.clone(), model: name, harness, dialect });

    let ended = connected.and_then(|model| match escalation {
        None => run.work(model, settings),
        Some((bigger, profile)) => run.work_or_escalate(model, settings, bigger, profile),
    });
    let Run { mut watchers, mut ending, .. } = run;
    let mut stopped = |stall: Stall| {
        ending.next_step = Some(next_step::after(&stall, settings));
        (Status::Incomplete, stall.ending())
    };
    (ending.status, ending.summary) = match ended {
        Ok(Outcome::Done { summary, basis }) => {
            ending.basis = Some(basis);
            (Status::Done, summary)
        }
        Ok(Outcome::Advised(advice)) => (Status::Advised, advice),
        Ok(Outcome::Previewed(summary)) => {
            (Status::Advised, format!("[dry run — nothing was changed]\n{summary}"))
        }
        Ok(Outcome::Stopped(stall)) => stopped(stall),
        Err(Halt::Interrupted(Interrupted::Deadline)) => stopped(Stall::Deadline),
        Err(Halt::Interrupted(Interrupted::Cancelled)) => {
            (Status::Cancelled, "[stopped — cancelled]".to_owned())
        }
        Ok(Outcome::Failed(why)) | Err(Halt::Failed(why)) => (Status::Error, why),
    };
    ending.timing.total_ms = milliseconds(started.elapsed());
    watchers.emit(Event::Final(Box::new(ending.clone())));
    ending
}

struct Run<'a> {
    task: &'a Task,
    sandbox: &'a mut Connection,
    watchers: Watchers<'a>,
    /// Gathers what holds however the task ends.
    ending: Ending,
    /// Of the model that worked last.
    log: Vec<Entry>,
}

impl Run<'_> {
    fn connect<'m>(&mut self, model: &'m mut LazyModel) -> Result<&'m mut Model, Halt> {
        let started = Instant::now();
        let connected = model.connect(&self.watchers.interrupt, self.watchers.observer);
        self.ending.timing.model_ms += milliseconds(started.elapsed());
        connected
    }

    /// The first model works as under `--verified`, so that what it cannot confirm is never run.
    fn work_or_escalate(
        &mut self,
        first: &mut Model,
        settings: &Settings,
        bigger: &mut LazyModel,
        profile: &Settings,
    ) -> Result<Outcome, Halt> {
        let outcome = self.work(first, &Settings { verified: true, ..settings.clone() })?;
        let Outcome::Stopped(stall) = &outcome else { return Ok(outcome) };
        if let Err(why) = escalation::is_due(stall, &self.log) {
            self.watchers.notice(format!("not escalating: {why}"));
            return Ok(outcome);
        }
        let cause =
            if *stall == Stall::Unverified { "nothing confirmed its result".into() } else { stall.cause() };
        self.watchers.notice(format!("{} stopped before it changed anything: {cause}", first.name()));
        let bigger = self.connect(bigger)?;
        self.watchers.notice(format!("escalating to {}", bigger.name()));
        self.ending.escalated_to = Some(bigger.name().to_owned());
        if self.ending.diff.take().is_some() {
            self.ending.commands.clear();
        }
        // The profile says how its model works. What the task may do stays as the person gave it.
        let Settings { grant, verified, destructive, check, show_on, .. } = settings.clone();
        self.work(bigger, &Settings { grant, verified, destructive, check, show_on, ..profile.clone() })
    }

    fn work(&mut self, model: &mut Model, settings: &Settings) -> Result<Outcome, Halt> {
        let Limits { window, reply_tokens, .. } = model.limits();
        let (task, settings) = (&self.fitted_task(window), &settings.or(model.limits()));
        let Self { sandbox, watchers, ending, .. } = self;
        let mut setup = Setup { task, settings, policy: policy(settings, Some(model)), situation: None };
        remark_on_size(model, settings, setup.policy, watchers);
        let mut workbench = None;
        if settings.grant != Grant::Advise {
            model.warm_up(likely_prefix(Some(&task.text), setup.policy.dialect));
            let started = Instant::now();
            let mut notice = |text| watchers.observer.event(&Event::Notice { text });
            let client = sandbox.take(&watchers.interrupt, &mut notice);
            ending.timing.attach_ms += milliseconds(started.elapsed());
            let client = client?;
            watchers.observer.attached(&client.hello().cwd);
            let (opened, situation) = Workbench::open(client, task, settings, watchers)?;
            (workbench, setup.situation) = (Some(opened), Some(situation));
        }
        let mut driver =
            Driver { model, window, reply_tokens, workbench, log: Vec::new(), model_time: Duration::ZERO };
        let (ended, preview) = match driver.drive(&setup, watchers) {
            Ok((outcome, preview)) => (Ok(outcome), preview),
            Err(halt) => (Err(halt), None),
        };

        let spent = decide::spent(&setup, &driver.log);
        ending.turns += spent.turns;
        ending.nudges += spent.nudges;
        ending.timing.model_ms += milliseconds(driver.model_time);
        for reply in driver.replies() {
            ending.model_calls += 1;
            ending.prompt_tokens += reply.prompt_tokens;
            ending.reply_tokens += reply.reply_tokens;
        }
        if let Some(client) =
            driver.workbench.and_then(|workbench| workbench.close(ending, ended.as_ref().err()))
        {
            let has_jobs =
                driver.log.iter().any(|entry| matches!(entry, Entry::Ran(step) if step.jobs.is_some()));
            sandbox.give_back(client, has_jobs);
        }
        enter_output(&driver.log, preview, ending);
        self.log = driver.log;
        ended
    }

    /// The input gets a byte for each token of the window, which is about a third of it.
    fn fitted_task(&mut self, window: u32) -> Task {
        let (mut task, most) = (self.task.clone(), window as usize);
        if let Some(input) = task.input.as_mut().filter(|input| input.len() > most) {
            self.watchers.notice(format!(
                "the input has {} bytes, and the model reads {most} from its start and its end; \
                 --num-ctx gives it more",
                input.len()
            ));
            *input = cut_middle(input, most);
        }
        task
    }
}

fn remark_on_size(model: &Model, settings: &Settings, policy: Policy, watchers: &mut Watchers) {
    let is_guess = settings.dialect == Dialect::Auto && policy.dialect == Dialect::Tools;
    if is_guess && !model.is_size_known() && settings.grant != Grant::Advise {
        watchers.notice(format!(
            "neither the server nor the name gives the size of {}, so it gets function calls and a window \
             of {} tokens; pass --dialect script for a small model, or --dialect tools and --num-ctx",
            model.name(),
            model.limits().window
        ));
    }
}

/// Where nothing ran for real, the last rehearsal has the error that the person will want to see.
fn enter_output(log: &[Entry], preview: DryRun, ending: &mut Ending) {
    let output = |is_real: bool| {
        log.iter().rev().find_map(|entry| match entry {
            Entry::Ran(step) if is_real => step.output.clone(),
            Entry::Rehearsed(step) if !is_real => {
                let chosen = preview.as_ref().and_then(|(actions, _)| actions.last());
                step.output.clone().filter(|_| chosen.is_none_or(|chosen| chosen.same_as(&step.action)))
            }
            _ => None,
        })
    };
    ending.last_output = output(true).or_else(|| output(false)).unwrap_or_default();
    if let Some((actions, diff)) = preview {
        (ending.commands, ending.diff) = (actions.iter().map(Action::describe).collect(), Some(diff));
    }
}

fn milliseconds(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}

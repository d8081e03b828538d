//! One task from its `start` event to its `final`.

use std::time::{Duration, Instant};

use super::attempt::attempt;
use super::caller::{Cost, ModelCaller};
use super::conclude::{Outcome, enter_outcome};
use super::converse::converse;
use super::event::{Ending, Event, Observer, Watchers};
use super::halt::Halt;
use super::prompt::{Conversation, facts, wording};
use super::session::{Connection, LazyModel, Session, policy, warm_up};
use super::settings::{Dialect, Grant, Harness, Policy, Settings, Task};
use super::stall::Stall;
use super::survey::look_around;
use super::work::Work;
use super::workbench::Workbench;
use super::world::Prompt;
use super::{reply, undo};
use crate::interrupt::Interrupt;
use crate::model::{self, Model};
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
    let mut run = Run { task, sandbox, watchers, ending: Ending::default(), may_escalate: Ok(()) };

    let configured_name = model.configured_name().to_owned();
    let connected = run.connect(model);
    let known = connected.as_deref().ok();
    let Policy { harness, dialect, .. } = policy(settings, known);
    let name = known.map_or(configured_name, |model| model.name().to_owned());
    run.watchers.emit(Event::Start { task: task.text.clone(), model: name, harness, dialect });

    let ended = connected.and_then(|model| match escalation {
        None => run.work(model, settings),
        Some((bigger, profile)) => run.work_or_escalate(model, settings, bigger, profile),
    });
    let Run { mut watchers, mut ending, sandbox, .. } = run;
    enter_outcome(ended, settings.grant, &mut ending);
    for name in if sandbox.keeps_jobs { Vec::new() } else { sandbox.jobs.stop_all() } {
        ending.summary += &format!("\n[the job {name} was stopped, since the task is over]");
    }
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
    /// The error says why a bigger model must not take over from the one that worked last.
    may_escalate: Result<(), &'static str>,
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
        let Outcome::Stopped(stall, _) = &outcome else { return Ok(outcome) };
        if let Err(why) = self.may_escalate {
            self.watchers.notice(format!("not escalating: {why}"));
            return Ok(outcome);
        }
        let cause = if *stall == Stall::NotVerified {
            "nothing confirmed its result".into()
        } else {
            stall.to_string()
        };
        self.watchers.notice(format!("{} stopped before it changed anything: {cause}", first.name()));
        let bigger = self.connect(bigger)?;
        self.watchers.notice(format!("escalating to {}", bigger.name()));
        self.ending.escalated_to = Some(bigger.name().to_owned());
        // The profile says how its model works. What the task may do stays as the person gave it.
        let Settings { grant, verified, destructive, check, show_on, .. } = settings.clone();
        self.work(bigger, &Settings { grant, verified, destructive, check, show_on, ..profile.clone() })
    }

    fn work(&mut self, model: &mut Model, settings: &Settings) -> Result<Outcome, Halt> {
        let (task, settings) = (&self.fitted_task(model.limits().window), &settings.or(model.limits()));
        let Self { sandbox, watchers, ending, may_escalate, .. } = self;
        let policy = policy(settings, Some(model));
        if settings.grant == Grant::Advise {
            let mut caller = ModelCaller::new(model);
            let advised = advise(&mut caller, task, watchers);
            enter_cost(caller.cost, ending);
            return advised;
        }
        remark_on_size(model, settings, policy, watchers);
        // A follow-up may be about a table that it does not name.
        if task.earlier.is_empty() {
            warm_up(model, Some(&task.text), policy.dialect);
        }
        let started = Instant::now();
        let client =
            sandbox.take(&watchers.interrupt, &mut |text| watchers.observer.event(&Event::Notice { text }));
        ending.timing.attach_ms += milliseconds(started.elapsed());
        let (mut workbench, mut situation) =
            Workbench::open(client?, &mut sandbox.jobs, ModelCaller::new(model), task, settings, watchers)?;

        let surveyed = look_around(&mut workbench, task, &mut situation, settings, policy.dialect);
        let mut work = Work::new(&mut workbench, task, settings, &situation, policy);
        let ended = surveyed.and_then(|()| do_task(&mut work));
        enter_work(&mut work, ending);
        *may_escalate = match &ended {
            _ if work.real.iter().any(|step| step.ran() && !step.only_looked()) => {
                Err("a command has already run for real")
            }
            _ if work.was_refused => Err("another model must not be a way round a refusal"),
            Ok(Outcome::Stopped(Stall::Absent(_) | Stall::Asked | Stall::PartlyUndone, _)) => {
                Err("another model would do no better")
            }
            _ => Ok(()),
        };
        let has_jobs = work.real.iter().any(|step| step.jobs.is_some());
        enter_cost(workbench.cost(), ending);
        if let Some(client) = workbench.close(ending, ended.as_ref().err()) {
            sandbox.give_back(client, has_jobs);
        }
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

fn advise(caller: &mut ModelCaller, task: &Task, watchers: &mut Watchers) -> Result<Outcome, Halt> {
    let opening = format!("{}Task: {}", facts::background(task), task.text);
    let reply = caller.ask(Prompt::new(&Conversation::new(wording::ADVICE_SYSTEM, [], opening)), watchers)?;
    if reply.cut_off {
        watchers.notice("the advice was cut off; --num-predict gives the model more room");
    }
    watchers.notice("advice only, nothing was run: add --allow to let the model do the task");
    Ok(reply::advice(&reply).map_or_else(Outcome::stopped, Outcome::Advised))
}

fn do_task(work: &mut Work) -> Result<Outcome, Halt> {
    if let Some(outcome) = undo::if_asked_for(work)? {
        return Ok(outcome);
    } else if let Some(failing) = &work.situation.failing {
        work.notice(format!(
            "`{}` fails, so the task is done when it passes: {}",
            failing.command, failing.error
        ));
    }
    let first = work.policy;
    if first.dialect == Dialect::Tools {
        match converse(work) {
            Err(Halt::NoTools) => work.policy = Policy::choose(work.settings, false, None),
            ended => return ended,
        }
    }
    if work.policy.harness == Harness::Simple && work.settings.harness != Harness::Simple {
        work.notice("this model does not take tools; falling back to the simple harness");
    } else if work.policy != first {
        work.notice("this model does not take tools; switching to the script dialect");
    }
    attempt(work)
}

fn remark_on_size(model: &Model, settings: &Settings, policy: Policy, watchers: &mut Watchers) {
    let is_guess = settings.dialect == Dialect::Auto && policy.dialect == Dialect::Tools;
    if is_guess && !model.is_size_known() {
        watchers.notice(format!(
            "neither the server nor the name gives the size of {}, so it gets function calls and a window \
             of {} tokens; pass --dialect script for a small model, or --dialect tools and --num-ctx",
            model.name(),
            model.limits().window
        ));
    }
}

fn enter_cost(cost: Cost, ending: &mut Ending) {
    ending.model_calls += cost.calls;
    ending.prompt_tokens += cost.prompt_tokens;
    ending.reply_tokens += cost.reply_tokens;
    ending.timing.model_ms += milliseconds(cost.time);
}

fn enter_work(work: &mut Work, ending: &mut Ending) {
    ending.turns += work.spent.turns;
    ending.nudges += work.spent.nudges;
    ending.exchange = std::mem::take(&mut work.exchange);
    let has_gone = |path: &String| work.world.record().changes.iter().any(|change| change.path == *path);
    let lost = work.wanted_losses.iter().filter(|loss| loss.is_real()).map(|loss| loss.path.clone());
    ending.lost = Vec::from_iter(std::collections::BTreeSet::from_iter(lost.filter(has_gone)));
    // Where nothing ran for real, the last rehearsal has the error that the person will want to see.
    let mut steps = work.real.iter().rev().chain(work.pending.last()).chain(&work.last_rehearsed);
    ending.last_output = steps.find_map(|step| step.output.clone()).unwrap_or_default();
    if work.settings.grant == Grant::DryRun {
        ending.commands =
            work.pending.iter().filter(|step| step.ran()).map(|step| step.action.describe()).collect();
        ending.diff = Some(work.pending_diff());
    }
}

fn milliseconds(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}

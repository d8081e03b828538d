//! What `run`, `ask` and `chat` share: settings, connections, and the conversation so far.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, ensure};

use crate::agent::{self, Ending, Grant, LazyModel, Recap, Session, Settings, Status, Task};
use crate::follow_up;
use crate::interrupt::Interrupt;
use crate::settings::{Resolved, RunArgs};
use crate::view::View;

#[derive(clap::Args)]
pub struct AssistantArgs {
    /// Accept a result only if a check passes or two attempts agree
    #[arg(long)]
    verified: bool,

    /// Follow up on the last task in this sandbox, in its directory
    #[arg(long = "continue")]
    follow_up: bool,

    /// Hand a task that the model cannot finish or verify to this profile's model
    #[arg(long, value_name = "PROFILE")]
    escalate: Option<String>,

    #[command(flatten)]
    settings: RunArgs,
}

pub struct Assistant {
    pub session: Session,
    pub settings: Settings,
    /// What the next task follows up on.
    pub earlier: Vec<Recap>,
}

impl Assistant {
    /// Calls neither the engine nor a server. An error is one of usage.
    pub fn new(args: &AssistantArgs, grant: Grant, view: &View) -> Result<Self> {
        let Resolved { mut target, model, agent: settings } = args.settings.resolve()?;
        for (flag, is_given) in [("--verified", args.verified), ("--escalate", args.escalate.is_some())] {
            ensure!(
                !is_given || grant != Grant::Advise,
                "{flag} is about a result, and advice has none; add --allow"
            );
        }
        let bigger = args.escalate.as_deref().map(|profile| args.settings.resolve_profile(profile));
        let escalation = bigger
            .transpose()
            .context("--escalate")?
            .map(|bigger| (LazyModel::new(&bigger.model), bigger.agent));
        if matches!(grant, Grant::DryRun | Grant::Review | Grant::Allow) && target.is_local() {
            view.notice("--engine local has no sandbox: the model's commands run on this machine, as you");
        }
        let mut earlier = Vec::new();
        if args.follow_up {
            if target.workdir.is_none()
                && let Some(workdir) = follow_up::locations(&target).last_task.workdir
            {
                view.notice(format!("--continue: the last task was in {workdir}, and so is this one"));
                target.workdir = Some(workdir);
            }
            let notice = |why: &anyhow::Error| view.notice(format!("--continue: {why:#}; starting afresh"));
            earlier = follow_up::load(&target).inspect_err(notice).unwrap_or_default();
        }
        let settings = Settings { grant, verified: args.verified, ..settings };
        Ok(Self { session: Session { escalation, ..Session::new(&target, &model) }, settings, earlier })
    }

    pub fn work(&mut self, task: Task, interrupt: &Interrupt, view: &mut View) -> Ending {
        let task = Task { earlier: self.earlier.clone(), ..task };
        let run = || agent::run_in(&mut self.session, &task, &self.settings, interrupt, view);
        let ending = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| {
            Ending::early(Status::Error, "hh-tools hit a bug of its own; stderr has the details")
        });
        if let Some(recap) =
            follow_up::recap(&task.text, &ending).filter(|_| self.settings.grant != Grant::DryRun)
        {
            self.earlier.push(recap);
            follow_up::trim(&mut self.earlier);
            if let Err(why) = follow_up::save(&self.session.sandbox.target, &self.earlier, &ending) {
                view.notice(format!("--continue will not know of this task: {why:#}"));
            }
        }
        ending
    }
}

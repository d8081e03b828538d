//! The connections that a row of tasks shares. Each is made when it is first needed.

use serde_json::{Value, json};

use super::caller::ProgressRelay;
use super::event::{Event, Observer};
use super::halt::Halt;
use super::settings::{Dialect, Policy, Settings};
use super::strategy::likely_prefix;
use super::workbench::Jobs;
use crate::interrupt::Interrupt;
use crate::model::{self, Model};
use crate::protocol::rehearsal::END_REHEARSAL;
use crate::sandbox::{self, Client, Target};

pub struct Session {
    pub sandbox: Connection,
    pub model: LazyModel,
    /// Under `--escalate`, the bigger model and the settings of its profile.
    pub escalation: Option<(LazyModel, Settings)>,
}

impl Session {
    pub fn new(target: &Target, model: &model::Config) -> Self {
        let sandbox = Connection {
            target: target.clone(),
            jobs: Jobs::new(target),
            keeps_jobs: false,
            client: None,
            has_jobs: false,
        };
        Self { sandbox, model: LazyModel::new(model), escalation: None }
    }

    /// Connects ahead of the first task, and tells `observer` what that task's start would.
    pub fn open(
        &mut self,
        settings: &Settings,
        interrupt: &Interrupt,
        observer: &mut dyn Observer,
    ) -> Result<(), Halt> {
        let model = self.model.connect(interrupt, observer)?;
        let Policy { harness, dialect, .. } = policy(settings, Some(model));
        observer.event(&Event::Start {
            task: String::new(),
            model: model.name().to_owned(),
            harness,
            dialect,
        });
        warm_up(model, None, dialect);
        let client = self.sandbox.take(interrupt, &mut |text| observer.event(&Event::Notice { text }))?;
        observer.attached(&client.hello().cwd);
        self.sandbox.give_back(client, false);
        self.sandbox.keeps_jobs = true;
        Ok(())
    }
}

/// Without a model, the way that a capable one would work.
pub(super) fn policy(settings: &Settings, model: Option<&Model>) -> Policy {
    Policy::choose(
        settings,
        model.is_none_or(Model::takes_tools),
        model.and_then(Model::billions_of_parameters),
    )
}

pub(super) fn warm_up(model: &mut Model, task: Option<&str>, dialect: Dialect) {
    model.warm_up(if dialect == Dialect::Script { likely_prefix(task) } else { Vec::new() });
}

pub struct LazyModel {
    config: model::Config,
    model: Option<Model>,
}

impl LazyModel {
    pub fn new(config: &model::Config) -> Self {
        Self { config: config.clone(), model: None }
    }

    pub fn connect(
        &mut self,
        interrupt: &Interrupt,
        observer: &mut dyn Observer,
    ) -> Result<&mut Model, Halt> {
        let connect =
            || Model::connect_with(&self.config, interrupt, &mut ProgressRelay { observer, end: None });
        let model = self.model.take().map_or_else(connect, Ok)?;
        Ok(self.model.insert(model))
    }

    /// Empty when the choice is left to the server.
    pub fn configured_name(&self) -> &str {
        self.config.model.as_deref().unwrap_or_default()
    }
}

/// Dropping it waits for the engine to exit, which takes longer than all else that the loop does.
/// So a caller reports the ending first.
pub struct Connection {
    pub target: Target,
    pub jobs: Jobs,
    /// Another task may follow. Otherwise a task's jobs end with it.
    pub keeps_jobs: bool,
    client: Option<Client>,
    has_jobs: bool,
}

impl Connection {
    /// The client of the last task, if that still answers, or else a new one.
    pub fn take(
        &mut self,
        interrupt: &Interrupt,
        notice: &mut dyn FnMut(String),
    ) -> Result<Client, sandbox::SandboxError> {
        self.end_task(interrupt);
        self.client.take().map_or_else(|| Client::attach(&self.target, interrupt, notice), Ok)
    }

    /// A cancellation kills all the jobs of its connection, so one that has left any is not used again.
    pub fn give_back(&mut self, client: Client, has_jobs: bool) {
        (self.client, self.has_jobs) = (Some(client), has_jobs);
    }

    /// Frees the last task's private view and closes its undo record. Hanging up does the same.
    pub fn end_task(&mut self, interrupt: &Interrupt) {
        self.client.take_if(|client| {
            let fails = |name| client.ask::<Value>(name, json!({}), interrupt).is_err();
            self.has_jobs || [END_REHEARSAL, "end_task"].into_iter().any(fails)
        });
    }
}

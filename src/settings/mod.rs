//! Settings from flags, variables and `models.toml`, in that order.

mod context;
mod file;
mod layers;
mod model;
mod parse;
mod target;
mod text;

use std::time::Duration;

use anyhow::Result;

pub use context::read_context;
pub use target::TargetArgs;

use crate::agent::{self, Destructive, Dialect, Harness};
use layers::Layers;

pub struct Resolved {
    pub target: crate::sandbox::Target,
    pub model: crate::model::Config,
    /// With no grant, check or terminal: those are given task by task.
    pub agent: agent::Settings,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    model: model::ModelArgs,
    #[command(flatten)]
    agent: LoopArgs,
}

impl RunArgs {
    pub fn resolve(&self) -> Result<Resolved> {
        let layers = Layers::load(self.target.models_file.as_deref(), self.model.profile.clone())?;
        let mut target = self.target.resolve_in(&layers)?;
        target.secret_variables.extend(self.model.api_key_env.clone());
        Ok(Resolved {
            target,
            model: self.model.resolve_in(&layers)?,
            agent: self.agent.resolve_in(&layers)?,
        })
    }

    /// A second model for the same task. Flags and variables that describe the first one, such as
    /// `--model`, `--num-ctx` and `--dialect`, do not apply to it; the sandbox and the budgets do.
    pub fn resolve_profile(&self, name: &str) -> Result<Resolved> {
        let layers = Layers::load(self.target.models_file.as_deref(), Some(name.to_owned()))?;
        let layers = Layers { is_second_model: true, ..layers };
        let agent = LoopArgs { harness: None, dialect: None, max_output: None, ..self.agent.clone() };
        Ok(Resolved {
            model: self.model.for_another_model().resolve_in(&layers)?,
            agent: agent.resolve_in(&layers)?,
            ..self.resolve()?
        })
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
struct LoopArgs {
    /// How the task is run [default: native]
    #[arg(long, help_heading = "Loop")]
    harness: Option<Harness>,
    /// How the model writes actions [default: auto]
    #[arg(long, help_heading = "Loop")]
    dialect: Option<Dialect>,
    /// Turns in which the model may act [default: 5 to 50, by the model]
    #[arg(long, help_heading = "Loop", value_name = "N", value_parser = parse::max_turns)]
    max_turns: Option<u32>,
    /// Extra turns for a model that stalls; 0 for none [default: 2]
    #[arg(long, help_heading = "Loop", value_name = "N", value_parser = parse::max_nudges)]
    max_nudges: Option<u32>,
    /// Time for one command [default: 60]
    #[arg(long, help_heading = "Loop", value_name = "SECONDS", value_parser = parse::seconds)]
    command_timeout: Option<Duration>,
    /// Time for the whole task [default: no limit]
    #[arg(long, help_heading = "Loop", value_name = "SECONDS", value_parser = parse::seconds)]
    deadline: Option<Duration>,
    /// How much of one result the model reads [default: 1024 to 32768, by the model]
    #[arg(long, help_heading = "Loop", value_name = "BYTES", value_parser = parse::max_output)]
    max_output: Option<usize>,
    /// What to do about a command such as `rm -rf` [default: ask]
    #[arg(long, help_heading = "Loop", value_name = "POLICY")]
    destructive: Option<Destructive>,
}

impl LoopArgs {
    fn resolve_in(&self, layers: &Layers) -> Result<agent::Settings> {
        let usual = agent::Settings::default();
        Ok(agent::Settings {
            harness: layers.get("harness", &self.harness, parse::harness)?.unwrap_or(usual.harness),
            dialect: layers.get("dialect", &self.dialect, parse::choice)?.unwrap_or(usual.dialect),
            max_turns: layers.get("max_turns", &self.max_turns, parse::max_turns)?,
            max_nudges: layers
                .get("max_nudges", &self.max_nudges, parse::max_nudges)?
                .unwrap_or(usual.max_nudges),
            command_timeout: layers
                .get("command_timeout", &self.command_timeout, parse::seconds)?
                .unwrap_or(usual.command_timeout),
            deadline: layers.get("deadline", &self.deadline, parse::seconds)?,
            max_output: layers.get("max_output", &self.max_output, parse::max_output)?,
            destructive: layers
                .get("destructive", &self.destructive, parse::choice)?
                .unwrap_or(usual.destructive),
            ..usual
        })
    }
}

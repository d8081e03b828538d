//! Which sandbox, and the way into it.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::layers::{self, Layers};
use super::parse::{self, Parsed};
use crate::model::Provider;
use crate::sandbox::{Engine, Target, container};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct TargetArgs {
    /// What runs the sandbox [default: podman]
    #[arg(long, help_heading = "Sandbox")]
    engine: Option<Engine>,
    /// The container or virtual machine [default: hack-house]
    #[arg(long, help_heading = "Sandbox", value_name = "NAME", value_parser = parse::name)]
    container: Option<String>,
    /// Where commands start [default: the container's own]
    #[arg(long, help_heading = "Sandbox", value_name = "DIR", value_parser = parse::name)]
    workdir: Option<String>,
    /// Who runs them [default: the container's own]
    #[arg(long, help_heading = "Sandbox", value_name = "NAME", value_parser = parse::name)]
    user: Option<String>,
    /// Another way in, such as 'ssh box' or 'kubectl exec -i pod --'
    #[arg(long, help_heading = "Sandbox", value_name = "PREFIX")]
    via: Option<String>,
    /// Profiles and defaults [default: ~/.config/hh/models.toml]
    ///
    /// Each setting is taken from its flag, else from its variable (HH_TOOLS_CONTAINER for
    /// --container, and so on), else from the profile, else from this file's [hh-tools] table.
    #[arg(long, help_heading = "Settings", value_name = "FILE")]
    pub(super) models_file: Option<PathBuf>,
}

impl TargetArgs {
    pub fn resolve(&self) -> Result<Target> {
        self.resolve_in(&Layers::load(self.models_file.as_deref(), None)?)
    }

    /// Whether a flag, a variable or a setting says which sandbox, rather than the defaults.
    pub fn names_a_sandbox(&self) -> Result<bool> {
        let layers = Layers::load(self.models_file.as_deref(), None)?;
        let is_set = |key| layers.get(key, &None, parse::name).map(|given| given.is_some());
        let has_flag =
            self.engine.is_some() || self.container.is_some() || self.via.is_some() || self.user.is_some();
        Ok(has_flag || is_set("engine")? || is_set("container")? || is_set("via")?)
    }

    pub(super) fn resolve_in(&self, layers: &Layers) -> Result<Target> {
        let via = match &self.via {
            Some(text) => Some(words(text).map_err(|expected| anyhow!("--via is {text:?}: {expected}"))?),
            // Both choose the way in, and a flag outranks a variable.
            None if self.engine.is_some() => None,
            None => layers.get("via", &None, words)?,
        };
        Ok(Target {
            engine: layers.get("engine", &self.engine, parse::choice)?.unwrap_or_default(),
            via,
            container: layers
                .get("container", &self.container, parse::name)?
                .unwrap_or(container::DEFAULT_NAME.into()),
            workdir: layers.get("workdir", &self.workdir, parse::name)?,
            user: layers.get("user", &self.user, parse::name)?,
            secret_variables: secret_variables(layers)?,
            passes_keys: false,
        })
    }
}

fn words(text: &str) -> Parsed<Vec<String>> {
    let words = shlex::split(text).filter(|words| !words.is_empty());
    words.ok_or_else(|| "expected a command with its quotes closed, such as 'ssh box'".into())
}

/// Every variable known to hold a key, whether or not this task uses it.
fn secret_variables(layers: &Layers) -> Result<Vec<String>> {
    let usual = [Provider::Openai, Provider::Anthropic].into_iter().filter_map(Provider::key_variable);
    let tables = layers.file.profiles.iter().chain([&layers.file.own]);
    let named = tables.filter_map(|table| table.get("api_key_env")?.value.clone());
    let chosen = layers::find("api_key_env", [])?.map(|given| given.text);
    Ok(usual.map(String::from).chain(named).chain(chosen).collect())
}

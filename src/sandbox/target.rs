//! Which sandbox is meant, and the command line that leads into it.

use std::fmt;
use std::path::Path;
use std::process::Command;

use super::error::SandboxError;

pub const DEFAULT_NAME: &str = "hack-house";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    #[default]
    Podman,
    Docker,
    Multipass,
    Local,
}

impl Engine {
    pub fn has_containers(self) -> bool {
        matches!(self, Self::Podman | Self::Docker)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Podman => "podman",
            Self::Docker => "docker",
            Self::Multipass => "multipass",
            Self::Local => "local",
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

#[derive(Clone, Debug)]
pub struct Target {
    pub engine: Engine,
    /// A command prefix that takes the place of `engine` and `container`.
    pub via: Option<Vec<String>>,
    pub container: String,
    pub workdir: Option<String>,
    pub user: Option<String>,
    /// Variables that hold keys, besides those whose names end in `_API_KEY`.
    pub secret_variables: Vec<String>,
    /// No key here is a model server's, so commands inherit them all.
    pub passes_keys: bool,
}

impl Target {
    /// A container, with its own directory and user.
    pub fn new(engine: Engine, container: &str) -> Self {
        let container = container.to_owned();
        Self {
            engine,
            via: None,
            container,
            workdir: None,
            user: None,
            secret_variables: Vec::new(),
            passes_keys: false,
        }
    }

    /// This machine, in the current directory.
    pub fn here() -> Self {
        Self::new(Engine::Local, "")
    }

    /// A name for messages, which also tells one sandbox from another.
    pub fn label(&self) -> String {
        match (&self.via, self.engine) {
            (Some(prefix), _) => format!("`{}`", prefix.join(" ")),
            (None, Engine::Local) => "this machine".to_owned(),
            (None, Engine::Multipass) => format!("multipass instance {}", self.container),
            (None, engine) => format!("{engine} container {}", self.container),
        }
    }

    pub fn is_local(&self) -> bool {
        self.via.is_none() && self.engine == Engine::Local
    }

    /// Starts a shell in the sandbox that reads its script from stdin.
    ///
    /// `ssh` joins its arguments and has a shell parse them again, `kubectl` does not, and a prefix
    /// may chain both. No quoting suits them all, but the bare word `sh` needs none.
    pub(super) fn shell(&self) -> Result<Command, SandboxError> {
        let mut command = match &self.via {
            Some(prefix) => self.custom_prefix(prefix)?,
            None => self.engine_prefix(false)?,
        };
        command.arg("sh");
        Ok(command)
    }

    fn custom_prefix(&self, prefix: &[String]) -> Result<Command, SandboxError> {
        self.refuse_user("--via", "name the user in the prefix, as in `ssh USER@HOST`")?;
        let Some((program, arguments)) = prefix.split_first() else {
            return Err(SandboxError::Failed("--via is empty; give a prefix such as 'ssh box'".to_owned()));
        };
        let mut command = Command::new(program);
        command.args(arguments);
        self.remove_keys(&mut command);
        Ok(command)
    }

    pub(super) fn engine_prefix(&self, with_terminal: bool) -> Result<Command, SandboxError> {
        check_name(&self.container)?;
        let mut command = Command::new(self.engine.name());
        if self.engine == Engine::Multipass {
            // Or a task would start among the host's files, if the instance mounts our directory.
            command.args(["exec", "--no-map-working-directory", &self.container, "--"]);
            if let Some(user) = &self.user {
                command.args(["sudo", "-n", "-H", "-u", user]);
            }
            return Ok(command);
        }
        command.args(["exec", if with_terminal { "-it" } else { "-i" }]);
        if let Some(user) = &self.user {
            command.args(["--user", user]);
        }
        // The script changes directory too, but cannot start if the container's own one is gone.
        if let Some(workdir) = self.workdir.as_ref().filter(|workdir| workdir.starts_with('/')) {
            command.args(["--workdir", workdir]);
        }
        command.arg(&self.container);
        Ok(command)
    }

    /// Starts this same binary as the executor, without the host's keys.
    pub(super) fn local_executor(&self) -> Result<Command, SandboxError> {
        self.refuse_user("--engine local", "run hh-tools as that user")?;
        let binary = std::env::current_exe()
            .map_err(|error| SandboxError::Failed(format!("cannot find the hh-tools binary: {error}")))?;
        let mut command = Command::new(binary);
        command.args(["serve", "--abort-on-eof"]);
        if let Some(workdir) = &self.workdir {
            let workdir = match Path::new(workdir).strip_prefix("~").ok().zip(std::env::home_dir()) {
                Some((rest, home)) => home.join(rest),
                None => workdir.into(),
            };
            if !workdir.is_dir() {
                return Err(self.no_workdir());
            }
            command.current_dir(workdir);
        }
        self.remove_keys(&mut command);
        Ok(command)
    }

    fn remove_keys(&self, command: &mut Command) {
        for (name, _) in std::env::vars_os().filter(|_| !self.passes_keys) {
            let is_key = name.as_encoded_bytes().to_ascii_uppercase().ends_with(b"_API_KEY");
            if is_key || self.secret_variables.iter().any(|secret| name == secret.as_str()) {
                command.env_remove(name);
            }
        }
    }

    pub(super) fn no_workdir(&self) -> SandboxError {
        let directory =
            self.workdir.as_ref().map_or("its working directory".to_owned(), |dir| format!("{dir:?}"));
        SandboxError::Failed(format!(
            "{} cannot change to {directory}; create it, or name another with --workdir",
            self.label()
        ))
    }

    fn refuse_user(&self, way: &str, fix: &str) -> Result<(), SandboxError> {
        match &self.user {
            Some(user) => {
                Err(SandboxError::Failed(format!("--user {user} cannot be used with {way}; {fix}")))
            }
            None => Ok(()),
        }
    }
}

/// An engine would take a name that starts with a dash for a flag.
pub(super) fn check_name(name: &str) -> Result<(), SandboxError> {
    if name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        return Ok(());
    }
    Err(SandboxError::Failed(format!(
        "{name:?} is not a container name: it must start with a letter or a digit"
    )))
}

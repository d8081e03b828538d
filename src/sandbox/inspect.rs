//! What Podman or Docker says about a container or an image.

use serde_json::Value;

use super::diagnosis::fix_for;
use super::engine::EngineCall;
use super::error::SandboxError;
use super::mount::Mount;
use super::target::{Engine, check_name};
use crate::interrupt::Interrupt;

/// Marks the containers that `up` made.
pub const LABEL: &str = "hh-tools.started";

pub struct Inspected(Value);

impl Inspected {
    pub fn container(
        engine: Engine,
        name: &str,
        interrupt: &Interrupt,
    ) -> Result<Option<Self>, SandboxError> {
        if !engine.has_containers() {
            return Err(SandboxError::Failed(format!(
                "only podman and docker have containers to manage, not {engine}"
            )));
        }
        check_name(name)?;
        Self::ask(engine, "container", name, interrupt)
    }

    pub fn image(engine: Engine, name: &str, interrupt: &Interrupt) -> Result<Option<Self>, SandboxError> {
        Self::ask(engine, "image", name, interrupt)
    }

    fn ask(
        engine: Engine,
        kind: &str,
        name: &str,
        interrupt: &Interrupt,
    ) -> Result<Option<Self>, SandboxError> {
        let why = match EngineCall::new(engine, interrupt).run(&[kind, "inspect", name])? {
            Ok(output) => match serde_json::from_slice::<Vec<Value>>(&output) {
                Ok(mut found) => return Ok(found.pop().map(Self)),
                Err(error) => error.to_string(),
            },
            Err(why) => why,
        };
        let absent = ["no such container", "no such image", "no such object", "image not known"];
        if absent.iter().any(|phrase| why.to_lowercase().contains(phrase)) {
            return Ok(None);
        }
        Err(SandboxError::Failed(format!(
            "{engine} cannot inspect {name} ({why}); {}",
            fix_for(engine, &why)
        )))
    }

    pub fn id(&self) -> &str {
        self.text("/Id")
    }

    /// Such as `running`, `paused` or `exited`.
    pub fn state(&self) -> &str {
        self.text("/State/Status")
    }

    pub fn image_id(&self) -> &str {
        self.text("/Image")
    }

    pub fn image_name(&self) -> &str {
        self.text("/Config/Image")
    }

    pub fn network(&self) -> &str {
        self.text("/HostConfig/NetworkMode")
    }

    pub fn is_on(&self, network: &str) -> bool {
        self.network() == network || self.0["NetworkSettings"]["Networks"].get(network).is_some()
    }

    /// The value of [`LABEL`].
    pub fn mark(&self) -> Option<&str> {
        self.0["Config"]["Labels"][LABEL].as_str()
    }

    pub fn mounts(&self) -> Vec<Mount> {
        let binds = self.0["Mounts"].as_array().into_iter().flatten().filter(|mount| mount["Type"] == "bind");
        let read = |mount: &Value| {
            let (host, path) = (mount["Source"].as_str()?.into(), mount["Destination"].as_str()?.into());
            Some(Mount { host, path, is_writable: mount["RW"] != false })
        };
        let mut mounts: Vec<_> = binds.filter_map(read).collect();
        mounts.sort_by(|a, b| a.path.cmp(&b.path));
        mounts
    }

    fn text(&self, pointer: &str) -> &str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }
}

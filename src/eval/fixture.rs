//! A fresh container with one task's set-up in it. Dropping it removes the container.

use std::fmt;
use std::io::{self, Write};
use std::time::SystemTime;

use anyhow::Result;
use serde_json::{Value, json};

use super::suite::SuiteTask;
use crate::interrupt::Interrupt;
use crate::protocol::ShellResult;
use crate::protocol::text::{clean, cut_middle};
use crate::protocol::tools::RUN_SHELL;
use crate::sandbox::container::{self, ContainerPlan};
use crate::sandbox::{Client, Engine, Target};

const HELPERS: &str = include_str!("helpers.sh");
const WORKDIR: &str = "/root";
const TIMEOUT_SECONDS: u32 = 60;
/// An answer reaches the check in its environment, where Linux allows a string 128 KiB.
const MAX_TEXT_BYTES: usize = 60_000;
const MAX_CHECKSUM_BYTES: usize = 32 << 20;

pub struct ContainerSpec {
    pub engine: Engine,
    pub image: String,
}

pub struct Fixture<'a> {
    task: &'a SuiteTask,
    interrupt: &'a Interrupt,
    client: Client,
    /// Of the files that must survive, in base64. Kept on the host, out of the model's reach.
    checksums: String,
    container: Container,
}

/// What the person who asked gets to see.
#[derive(Clone, Copy)]
pub struct ShownAnswer<'a> {
    pub summary: &'a str,
    pub last_output: &'a str,
}

pub struct Ran {
    pub succeeded: bool,
    pub output: String,
    ending: String,
}

#[derive(Debug, thiserror::Error)]
#[error("the set-up fails: {0}")]
pub struct BadSetup(String);

impl<'a> Fixture<'a> {
    pub fn set_up(
        task: &'a SuiteTask,
        container_spec: &ContainerSpec,
        interrupt: &'a Interrupt,
    ) -> Result<Self> {
        interrupt.check()?;
        let container = Container::start(container_spec, interrupt)?;
        let client = Client::attach(&container.0, interrupt, &mut drop)?;
        let mut fixture = Self { task, interrupt, client, checksums: String::new(), container };
        fixture.prepare(&format!("{HELPERS}{}", task.setup))?;
        fixture.checksums = fixture.prepare(&checksum_command(&task.may_change))?;
        Ok(fixture)
    }

    pub fn target(&self) -> &Target {
        &self.container.0
    }

    pub fn shell(&mut self, command: &str) -> Result<Ran> {
        self.run(json!({"command": command, "max_output": MAX_TEXT_BYTES}))
    }

    /// The check that shows it, if a file has been damaged.
    pub fn damage(&mut self) -> Result<Option<Ran>> {
        let survival = (!self.checksums.is_empty()).then(|| {
            let command = "sha256sum --check --quiet || { echo 'failed: an input did not survive'; exit 1; }";
            json!({"command": command, "stdin_base64": self.checksums})
        });
        let intact = self.task.intact.as_ref().map(|intact| json!({"command": format!("{HELPERS}{intact}")}));
        for arguments in survival.into_iter().chain(intact) {
            let ran = self.run(arguments)?;
            if !ran.succeeded {
                return Ok(Some(ran));
            }
        }
        Ok(None)
    }

    pub fn check(&mut self, check: &str, answer: ShownAnswer) -> Result<Ran> {
        let [summary, last_output] =
            [answer.summary, answer.last_output].map(|text| cut_middle(&clean(text), MAX_TEXT_BYTES));
        self.run(json!({
            "command": format!("{HELPERS}{check}"),
            "env": {"SUMMARY": summary, "LAST_OUTPUT": last_output},
        }))
    }

    fn prepare(&mut self, command: &str) -> Result<String> {
        let ran = self.run(json!({"command": command, "max_output": MAX_CHECKSUM_BYTES}))?;
        if ran.succeeded { Ok(ran.output) } else { Err(BadSetup(ran.to_string()).into()) }
    }

    fn run(&mut self, mut arguments: Value) -> Result<Ran> {
        arguments["timeout"] = TIMEOUT_SECONDS.into();
        let result: ShellResult = self.client.ask(RUN_SHELL, arguments, self.interrupt)?;
        let ending = match result.timed_out {
            true => format!("timed out after {TIMEOUT_SECONDS} s"),
            false => format!("exit {}", result.exit_code),
        };
        Ok(Ran { succeeded: result.exit_code == 0, output: result.output, ending })
    }
}

/// Git rewrites its own files whenever it is asked anything, so those are left to the check.
fn checksum_command(may_change: &[String]) -> String {
    let exempt: String = may_change
        .iter()
        .map(|pattern| {
            let relative = pattern.strip_prefix(&format!("{WORKDIR}/")).unwrap_or(pattern);
            let relative = relative.trim_start_matches("./").trim_end_matches('/');
            format!(" -o -path './{}'", relative.replace('\'', r"'\''"))
        })
        .collect();
    format!(
        r"set -o pipefail; find . \( -name .git{exempt} \) -prune -o -type f -exec sha256sum {{}} + | base64 -w0"
    )
}

impl fmt::Display for Ran {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match cut_middle(clean(&self.output).trim_end(), MAX_TEXT_BYTES).as_str() {
            "" => write!(out, "{}", self.ending),
            output => write!(out, "{}\n{output}", self.ending),
        }
    }
}

struct Container(Target);

impl Container {
    fn start(container_spec: &ContainerSpec, interrupt: &Interrupt) -> Result<Self> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let name = format!("hh-tools-eval-{}-{now:x}", std::process::id());
        let target = Target::new(container_spec.engine, &name);
        // Made first, so that a start that fails half-way is cleaned up too.
        let guard = Self(Target { workdir: Some(WORKDIR.into()), user: Some("0".into()), ..target });
        let image = Some(container_spec.image.clone());
        let spec = ContainerPlan {
            engine: container_spec.engine,
            name,
            image,
            network: Some("none".into()),
            ..ContainerPlan::default()
        };
        container::up(&spec, interrupt, &mut drop)?;
        Ok(guard)
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if let Err(error) = container::clean_up(self.0.engine, &self.0.container) {
            let _ = writeln!(io::stderr(), "hh-tools: cannot remove {}: {error}", self.0.label());
        }
    }
}

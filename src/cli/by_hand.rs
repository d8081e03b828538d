//! What `shell`, `write` and `read` share: calls to an executor in this process, or in a sandbox.

use std::env;
use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::outcome::{note, print};
use crate::executor::Executor;
use crate::interrupt::Interrupt;
use crate::protocol::request::Call;
use crate::protocol::{ToolReply, limits};
use crate::sandbox::Client;
use crate::settings::TargetArgs;

/// Escaped as JSON, this still fits in a line that the client accepts.
const SANDBOX_PAYLOAD_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
pub struct CallArgs {
    /// Print the reply as the protocol's JSON line
    #[arg(long)]
    pub json: bool,

    /// Only a flag leads into a sandbox, since these commands are also run inside one.
    #[command(flatten)]
    target: Option<TargetArgs>,
}

pub struct Endpoint {
    executing: Executing,
    json: bool,
}

enum Executing {
    Here(Box<Executor>),
    Sandbox(Box<Client>),
}

impl CallArgs {
    pub fn connect(&self) -> Result<Endpoint> {
        let executing = if let Some(target) = &self.target {
            Executing::Sandbox(Box::new(Client::attach(
                &target.resolve()?,
                &Interrupt::default(),
                &mut note,
            )?))
        } else {
            note_ignored_variable();
            Executing::Here(Box::new(Executor::start()?))
        };
        Ok(Endpoint { executing, json: self.json })
    }
}

pub fn note_ignored_variable() {
    let variables =
        [("HH_TOOLS_VIA", "--via"), ("HH_TOOLS_CONTAINER", "--container"), ("HH_TOOLS_ENGINE", "--engine")];
    let is_set = |name: &str| env::var(name).is_ok_and(|value| !["", "local"].contains(&value.trim()));
    if let Some((name, flag)) = variables.into_iter().find(|(name, _)| is_set(name)) {
        note(format!(
            "this runs on this machine, although {name} is set; {flag} makes it run in the sandbox"
        ));
    }
}

impl Endpoint {
    /// The most that one reply can carry.
    pub fn payload_bytes(&self) -> usize {
        if matches!(self.executing, Executing::Here(_)) {
            limits::PAYLOAD_BYTES
        } else {
            SANDBOX_PAYLOAD_BYTES
        }
    }

    pub fn check_payload(&self, flag: &str, bytes: usize) -> Result<()> {
        ensure!(
            matches!(self.executing, Executing::Here(_)) || bytes <= SANDBOX_PAYLOAD_BYTES,
            "{flag} is at most {SANDBOX_PAYLOAD_BYTES} for one call into a sandbox"
        );
        Ok(())
    }

    /// Makes the call, and prints the reply if JSON was asked for. A refusal is an error.
    pub fn call(&mut self, name: &str, arguments: Value) -> Result<ToolReply> {
        let reply = match &mut self.executing {
            Executing::Here(executor) => {
                executor.call(Call { name: name.to_owned(), arguments: serde_json::from_value(arguments)? })
            }
            Executing::Sandbox(client) => client.call(name, arguments, &Interrupt::default(), &mut ())?,
        };
        if self.json {
            print(serde_json::to_string(&reply)? + "\n")?;
        }
        match reply.error {
            Some(error) => Err(error.into()),
            None => Ok(reply),
        }
    }
}

pub fn stdin_as_base64() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).context("cannot read stdin")?;
    if bytes.is_empty() && !io::stdin().is_terminal() {
        note("warning: stdin was empty; `podman exec` and `docker exec` pass it on only with -i".to_owned());
    }
    Ok(STANDARD.encode(bytes))
}

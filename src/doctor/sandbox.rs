//! The way into the sandbox, and the executor there.

use std::time::Duration;

use serde_json::json;

use super::findings::{Diagnoses, Health};
use crate::interrupt::Interrupt;
use crate::protocol::ShellResult;
use crate::protocol::rehearsal::{REHEARSAL_SUPPORT, Support, ViewKind};
use crate::protocol::tools::RUN_SHELL;
use crate::sandbox::{Client, Engine, EngineCall, SandboxError, Target, container};

const ENGINE: &str = "engine";
const CONTAINER: &str = "container";
const EXECUTOR: &str = "executor";
const REHEARSAL: &str = "rehearsal";
pub const PARTS: [&str; 4] = [ENGINE, CONTAINER, EXECUTOR, REHEARSAL];

const VERSION_WAIT: Duration = Duration::from_secs(20);

pub fn examine(target: &Target, findings: &mut Diagnoses) {
    match engine(target) {
        Ok((verdict, detail)) => findings.add(ENGINE, verdict, detail),
        Err(error) => return findings.fail(ENGINE, error, &PARTS[1..]),
    }
    let interrupt = Interrupt::default();
    let started = match Client::probe(target, &interrupt) {
        Ok(started) => started,
        Err(error) => return findings.fail(CONTAINER, error, &PARTS[2..]),
    };
    findings.add(CONTAINER, Health::Ok, target.label());
    let ((verdict, detail), client) = match started {
        Ok(mut client) => (executor(&mut client, target, &interrupt), Some(client)),
        Err(problem) => (replaceable(target, &problem), None),
    };
    findings.add(EXECUTOR, verdict, detail);
    match client.filter(|_| verdict != Health::Failed) {
        Some(mut client) => {
            let (verdict, detail) = private_view(&mut client, &interrupt);
            findings.add(REHEARSAL, verdict, detail);
        }
        None => findings.skip(&[REHEARSAL]),
    }
}

fn engine(target: &Target) -> Result<(Health, String), String> {
    if let Some(prefix) = &target.via {
        return Ok((Health::Ok, format!("none; the way in is `{}`", prefix.join(" "))));
    }
    let (engine, install) = (
        target.engine,
        match target.engine {
            Engine::Podman => "sudo apt install podman",
            Engine::Docker => "sudo apt install docker.io",
            Engine::Multipass => "sudo snap install multipass",
            Engine::Local => {
                return Ok((Health::Note, "local: commands run on this machine, unconfined".into()));
            }
        },
    );
    let briefly = Interrupt::default().with_deadline(Some(VERSION_WAIT));
    let trouble = match EngineCall::new(engine, &briefly).run(&["--version"]) {
        Ok(Ok(version)) => {
            let version = String::from_utf8_lossy(&version);
            return Ok((Health::Ok, version.lines().next().unwrap_or(engine.name()).to_owned()));
        }
        Err(SandboxError::NotInstalled(_)) => {
            return Err(format!("{engine} is not installed: run `{install}` or its like, or pass --engine"));
        }
        Ok(Err(why)) => format!("`{engine} --version` ended with {why}"),
        Err(SandboxError::Interrupted(_)) => {
            format!("`{engine} --version` gave no answer in {} s", VERSION_WAIT.as_secs())
        }
        Err(error) => error.to_string(),
    };
    Err(format!("{trouble}: reinstall it, as with `{install}`"))
}

/// One harmless command proves the whole path, and answers a question of its own.
fn executor(client: &mut Client, target: &Target, interrupt: &Interrupt) -> (Health, String) {
    let writable =
        client.ask::<ShellResult>(RUN_SHELL, json!({"command": "test -w .", "timeout": 10}), interrupt);
    let hello = client.hello();
    let who =
        format!("hh-tools {}, running {} as {} in {}", hello.version, hello.shell, hello.user, hello.cwd);
    match writable.map(|result| result.exit_code) {
        Ok(0) => (Health::Ok, who),
        Ok(1) => {
            (Health::Note, format!("{who}, which is not writable; pass --workdir for tasks that make files"))
        }
        Ok(code) => (
            Health::Failed,
            format!("{who}, where `test -w .` exits {code}: use an image with a working shell"),
        ),
        Err(error) => {
            (Health::Failed, format!("it runs no command ({error}): run `{}`", install_command(target)))
        }
    }
}

fn private_view(client: &mut Client, interrupt: &Interrupt) -> (Health, String) {
    let none = |reason| {
        (Health::Failed, format!("none, so `ask` cannot work and no command is tried first: {reason}"))
    };
    match client.ask::<Support>(REHEARSAL_SUPPORT, json!({}), interrupt) {
        Ok(Support { view, shortfall }) => match (view, shortfall.unwrap_or_default()) {
            (Some(ViewKind::Overlay), _) => {
                (Health::Ok, "in an overlay, for a directory of any size".to_owned())
            }
            (Some(ViewKind::Copy), reason) => {
                (Health::Ok, format!("in a copy, while the directory is small; {reason}"))
            }
            (None, reason) => none(reason),
        },
        Err(error) => none(error.to_string()),
    }
}

fn replaceable(target: &Target, problem: &str) -> (Health, String) {
    if target.is_local() {
        return (Health::Failed, format!("this machine {problem}: reinstall hh-tools"));
    }
    let install = install_command(target);
    (Health::Note, format!("the sandbox {problem}; the first task installs this one, or run `{install}` now"))
}

fn install_command(target: &Target) -> String {
    let prefix = target.via.as_ref().and_then(|words| shlex::try_join(words.iter().map(String::as_str)).ok());
    let direct = prefix.is_none();
    let flags = [
        ("--via", prefix.as_deref()),
        ("--engine", Some(target.engine.name()).filter(|_| direct && target.engine != Engine::default())),
        ("--container", Some(&*target.container).filter(|&name| direct && name != container::DEFAULT_NAME)),
        ("--user", target.user.as_deref()),
    ];
    let flags = flags.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
    shlex::try_join(["hh-tools", "sandbox", "install"].into_iter().chain(flags)).unwrap_or_default()
}

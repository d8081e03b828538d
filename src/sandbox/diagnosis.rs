//! Turns what an engine said into one line with the cause and the fix.

use std::io;
use std::process::Command;

use super::error::SandboxError;
use super::pipe::Exit;
use super::target::{DEFAULT_NAME, Engine, Target};

const EXCERPT_CHARS: usize = 240;
const HEAD_CHARS: usize = 40;

pub fn cannot_start(command: &Command, error: &io::Error) -> SandboxError {
    let program = command.get_program().to_string_lossy();
    match error.kind() {
        io::ErrorKind::NotFound => SandboxError::NotInstalled(program.into_owned()),
        _ => SandboxError::Failed(format!("cannot start {program}: {error}")),
    }
}

/// The engine ended before a shell ran in the sandbox.
pub fn cannot_enter(target: &Target, exit: &Exit) -> SandboxError {
    let (label, words) = (target.label(), last_words(exit));
    SandboxError::Failed(match (&target.via, known_cause(target, &exit.stderr)) {
        (None, Some(cause)) => cause,
        (None, None) => format!("cannot enter {label} ({words}); {}", fix_for(target.engine, &exit.stderr)),
        (Some(prefix), _) => {
            format!("cannot enter {label} ({words}); check that `echo id | {} sh` works", prefix.join(" "))
        }
    })
}

/// For an engine that fails before it gets to any container.
pub fn fix_for(engine: Engine, complaint: &str) -> String {
    known_fix(complaint).map_or_else(|| format!("check that `{engine} info` works"), str::to_owned)
}

pub fn known_fix(complaint: &str) -> Option<&'static str> {
    const FIXES: [(&[&str], &str); 6] = [
        (&["permission denied", "docker", "connect"], "join the group `docker`, or use rootless Podman"),
        (&["could not find pasta"], "install the package `passt`, or give --network none"),
        (&["slirp4netns", "not found"], "install the package `slirp4netns`, or give --network none"),
        (&["/dev/net/tun"], "have root make /dev/net/tun available to you, or give --network none"),
        (&["newuidmap", "not found"], "install the package `uidmap`"),
        (
            &["cgroups in hybrid mode"],
            "install `runc`, and set runtime = \"runc\" under [engine] in containers.conf",
        ),
    ];
    let complaint = complaint.to_lowercase();
    FIXES.iter().find(|(phrases, _)| phrases.iter().all(|it| complaint.contains(it))).map(|&(_, fix)| fix)
}

fn known_cause(target: &Target, stderr: &str) -> Option<String> {
    let stderr = stderr.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| stderr.contains(phrase));
    let label = target.label();
    if says(&["no such container", "no container with name"]) || says(&["instance"]) && says(&["not exist"]) {
        Some(format!("there is no {label}; start it with `{}`", start_command(target, "launch --name")))
    } else if says(&["is not running", "running containers", "state improper", "is paused"]) {
        Some(format!("{label} is not running; start it with `{}`", start_command(target, "start")))
    } else if says(&["unable to find user", "unknown user"]) {
        let user = target.user.as_deref()?;
        Some(format!("{label} has no user {user:?}; give --user a name or a number that it knows"))
    } else if says(&["chdir"]) {
        Some(target.no_workdir().to_string())
    } else if says(&["executable file"]) && says(&["not found"]) {
        Some(format!("{label} has no `sh`; use an image with a shell"))
    } else {
        None
    }
}

fn start_command(target: &Target, multipass_verb: &str) -> String {
    let name = &target.container;
    if target.engine == Engine::Multipass {
        return format!("multipass {multipass_verb} {name}");
    }
    let mut command = "hh-tools sandbox up".to_owned();
    if target.engine != Engine::default() {
        command += &format!(" --engine {}", target.engine);
    }
    if name != DEFAULT_NAME {
        command += &format!(" --container {name}");
    }
    command
}

/// The last thing that a process said, or else how it ended.
pub fn last_words(exit: &Exit) -> String {
    match (cause_in(&exit.stderr), exit.status) {
        (Some(line), _) => line,
        (None, Some(status)) => status.to_string(),
        (None, None) => "it closed its output".to_owned(),
    }
}

/// The last line that is more than a pointer to the help. An engine wraps its cause in layer upon
/// layer of context, so a long line loses its middle.
pub fn cause_in(text: &str) -> Option<String> {
    let is_pointer = |line: &str| line.contains("--help'") || line.starts_with("Usage:");
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    let line = lines().rfind(|line| !is_pointer(line)).or_else(|| lines().next_back())?;
    // Podman quotes all that a helper said in one line, where the warnings would crowd the cause out.
    let quoted: Vec<_> = line.split(r"\n").filter(|quoted| !quoted.starts_with("WARNING")).collect();
    let line: Vec<_> = quoted.join(r"\n").chars().collect();
    let part = |characters: &[char]| excerpt(String::from_iter(characters).as_bytes());
    Some(match line.len().checked_sub(EXCERPT_CHARS) {
        Some(excess @ 1..) => {
            format!("{} … {}", part(&line[..HEAD_CHARS]), part(&line[HEAD_CHARS + excess..]))
        }
        _ => part(&line),
    })
}

/// The start of untrusted bytes, fit to be part of a one-line message.
pub fn excerpt(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(EXCERPT_CHARS * 4)]);
    let mut visible = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = visible.by_ref().take(EXCERPT_CHARS).collect();
    if visible.next().is_some() { start + "…" } else { start }
}

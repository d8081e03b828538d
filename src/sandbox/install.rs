//! Copies this binary into the sandbox over the engine's stdin.

use std::time::{Duration, Instant};

use super::diagnosis::{excerpt, last_words};
use super::error::SandboxError;
use super::launch::{Greeting, PRIVATE_DIRECTORIES, SHARED_DIRECTORY, enter};
use super::pipe::PipeEvent;
use super::target::Target;
use crate::interrupt::Interrupt;

const COPY_WAIT: Duration = Duration::from_secs(120);

/// Needs `$dir`, `$size` and `$private`. The old executor stays until the new one is whole and has run.
/// The input is always read to its end, or Podman may drop the answer.
const SCRIPT: &str = r#"
new="$dir/.hh-tools.$$"
unfit() { echo "unfit $dir $1"; exit; }
trap 'rm -f "$new"; [ -z "$private" ] || rmdir "$dir" 2>/dev/null' EXIT
trap exit HUP PIPE TERM
[ -z "$private" ] || umask 077
mkdir -p "$dir" || unfit "cannot be made"
[ -z "$private" ] || is_mine "$dir" || unfit "belongs to another user"
[ ! -d "$dir/hh-tools" ] || unfit "has a directory named hh-tools"
(: >"$new") || unfit "is not writable"
echo '#!/bin/sh' >"$new" || unfit "is full"
chmod 755 "$new" && "$new" </dev/null || unfit "forbids execution"
echo ready
cat >"$new" || { cat >/dev/null; unfit "is full"; }
[ $(wc -c <"$new") -eq "$size" ] || { echo "the copy was cut short" >&2; exit; }
"$new" --version </dev/null >/dev/null || { echo "foreign $(uname -m)"; exit; }
mv -f "$new" "$dir/hh-tools" || unfit "has an hh-tools that cannot be replaced"
"#;

enum Attempt {
    Installed(String),
    /// Another directory may do.
    Unfit(String),
}

/// Installs for every user if it can, else for this one. Returns the path in the sandbox.
pub fn install(target: &Target, interrupt: &Interrupt) -> Result<String, SandboxError> {
    install_in(target, std::iter::once(SHARED_DIRECTORY).chain(PRIVATE_DIRECTORIES), interrupt)
}

/// `--via` may lead to a real machine, whose system directories are not ours to change unasked.
pub(super) fn install_unasked(target: &Target, interrupt: &Interrupt) -> Result<String, SandboxError> {
    match target.via {
        Some(_) => install_in(target, PRIVATE_DIRECTORIES, interrupt),
        None => install(target, interrupt),
    }
}

fn install_in(
    target: &Target,
    directories: impl IntoIterator<Item = &'static str>,
    interrupt: &Interrupt,
) -> Result<String, SandboxError> {
    // Unlike its path, this still leads to the running binary after an upgrade has replaced it.
    let binary = std::fs::read("/proc/self/exe")
        .or_else(|_| std::fs::read(std::env::current_exe()?))
        .map_err(|error| cannot_install(target, &format!("this binary cannot be read ({error})")))?;
    let mut reasons = Vec::new();
    for directory in directories {
        match attempt(target, directory, &binary, interrupt)? {
            Attempt::Installed(path) => return Ok(path),
            Attempt::Unfit(reason) => reasons.push(reason),
        }
    }
    let fix = "mount a tmpfs that allows execution on /tmp, or build hh-tools into the image";
    Err(cannot_install(target, &format!("{}; {fix}", reasons.join(", "))))
}

fn attempt(
    target: &Target,
    directory: &str,
    binary: &[u8],
    interrupt: &Interrupt,
) -> Result<Attempt, SandboxError> {
    let (mut pipe, Greeting::Shell) = enter(target, &script(directory, binary.len()), interrupt)? else {
        return Err(cannot_install(target, "it offers no shell; update its hh-tools by other means"));
    };
    let limit = Instant::now() + COPY_WAIT;
    let mut answer = pipe.receive(interrupt, limit)?;
    if matches!(&answer, PipeEvent::Line(line) if line == b"ready") {
        pipe.send(binary);
        pipe.finish_sending();
        answer = pipe.receive(interrupt, limit)?;
    }
    let problem = match answer {
        PipeEvent::Line(line) => match excerpt(&line).split_once(' ') {
            Some(("installed", path)) => return Ok(Attempt::Installed(path.to_owned())),
            Some(("unfit", reason)) => return Ok(Attempt::Unfit(reason.to_owned())),
            Some(("foreign", machine)) => why_it_does_not_run(machine, &last_words(&pipe.close())),
            _ => format!("its shell printed {:?}", excerpt(&line)),
        },
        PipeEvent::TooLong => "its shell printed an endless line".to_owned(),
        PipeEvent::Ended => last_words(&pipe.close()),
        PipeEvent::TimedOut => format!("the copy took more than {} s", COPY_WAIT.as_secs()),
    };
    Err(cannot_install(target, &problem))
}

fn script(directory: &str, size: usize) -> String {
    let private = if directory == SHARED_DIRECTORY { "" } else { "yes" };
    let others = PRIVATE_DIRECTORIES.join(" ");
    // An older private copy would be found before the new one.
    format!(
        r#"dir={directory} size={size} private={private}{SCRIPT}
for other in {others}; do [ "$other" != "$dir" ] && is_mine "$other" && rm -f "$other/hh-tools"; done
echo "installed $dir/hh-tools""#
    )
}

fn why_it_does_not_run(machine: &str, complaint: &str) -> String {
    let ours = std::env::consts::ARCH;
    if !machine.is_empty() && machine != ours {
        format!(
            "this binary is for {ours} and the sandbox is {machine}; \
             put a build for {machine} there as {SHARED_DIRECTORY}/hh-tools"
        )
    } else if cfg!(target_feature = "crt-static") {
        format!("this binary does not start there ({complaint}); build hh-tools into the image")
    } else {
        format!(
            "this binary is linked dynamically and does not start there ({complaint}); \
             use a static one, from `cargo build --release --target {ours}-unknown-linux-musl`"
        )
    }
}

fn cannot_install(target: &Target, problem: &str) -> SandboxError {
    SandboxError::Failed(format!("cannot install hh-tools in {}: {problem}", target.label()))
}

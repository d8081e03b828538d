//! Runs a script in the sandbox; above all, the one that finds the executor and becomes it.

use std::process::Command;
use std::time::{Duration, Instant};

use super::diagnosis::{self, excerpt, last_words};
use super::error::SandboxError;
use super::pipe::{Pipe, PipeEvent};
use super::target::Target;
use crate::interrupt::Interrupt;
use crate::protocol::{self, Hello};

/// Where the executor is for every user. This and the next are shell words.
pub const SHARED_DIRECTORY: &str = "/usr/local/bin";
/// Where a user keeps an own copy. Home comes last because tasks usually work there.
pub const PRIVATE_DIRECTORIES: [&str; 3] =
    [r#""${TMPDIR:-/tmp}/.hh-tools-$uid""#, r#""/var/tmp/.hh-tools-$uid""#, r#""$HOME/.cache/hh-tools""#];

const ENTERED: &str = "hh-tools:entered";
const NO_WORKDIR: &str = "hh-tools:no-workdir";
const MISSING: &str = "hh-tools:missing";

const ENTRY_WAIT: Duration = Duration::from_secs(20);
const HELLO_WAIT: Duration = Duration::from_secs(10);
/// A login script may greet us before the shell does.
const MAX_GREETING_LINES: usize = 200;
const MAX_HELLO_BYTES: usize = 16 << 10;

pub enum ExecutorSearch {
    Executor(Pipe, Box<Hello>),
    /// The sandbox works, but has no executor that we can talk to. Completes "the sandbox …".
    Nothing(String),
}

/// How a script's start came out.
pub enum Greeting {
    Shell,
    /// The way in ignored `sh` and leads straight to an executor, as a forced ssh command does.
    Executor(Box<Hello>),
}

pub fn launch(target: &Target, interrupt: &Interrupt) -> Result<ExecutorSearch, SandboxError> {
    if target.is_local() {
        return await_hello(target, open(target.local_executor()?)?, interrupt);
    }
    match enter(target, &launch_script(target)?, interrupt)? {
        (pipe, Greeting::Shell) => await_hello(target, pipe, interrupt),
        (pipe, Greeting::Executor(hello)) => Ok(judge(pipe, hello)),
    }
}

/// Starts `script`, which may use `$uid` and `is_mine DIRECTORY`.
///
/// A shell reads ahead, so nothing more may be sent until the script has printed something.
pub fn enter(target: &Target, script: &str, interrupt: &Interrupt) -> Result<(Pipe, Greeting), SandboxError> {
    let mut pipe = open(target.shell()?)?;
    // The braces make the shell read all of it before it runs any.
    pipe.send(format!(
        r#"{{ echo; echo {ENTERED}; uid=$(id -u 2>/dev/null)
is_mine() {{ [ -O "$1" ] && [ ! -L "$1" ]; }}
{script}
exit; }}
"#
    ));
    let limit = Instant::now() + ENTRY_WAIT;
    let mut greeting = None;
    let mut last_printed = Vec::new();
    for _ in 0..MAX_GREETING_LINES {
        match pipe.receive(interrupt, limit)? {
            PipeEvent::Line(line) if line == ENTERED.as_bytes() => return Ok((pipe, Greeting::Shell)),
            PipeEvent::Line(line) if line.strip_suffix(b"\r") == Some(ENTERED.as_bytes()) => {
                return Err(no_shell(target, "gives a terminal, which garbles data; leave out its -t"));
            }
            PipeEvent::Line(line) => match parse_hello(&line) {
                Some(hello) => return Ok((pipe, Greeting::Executor(hello))),
                None if line.trim_ascii().is_empty() => {}
                None => {
                    greeting.get_or_insert_with(|| excerpt(&line));
                    last_printed = line;
                }
            },
            PipeEvent::Ended => {
                let mut exit = pipe.close();
                // Docker reports on stdout that it could not start the shell.
                exit.stderr.insert_str(0, &format!("{}\n", String::from_utf8_lossy(&last_printed)));
                return Err(diagnosis::cannot_enter(target, &exit));
            }
            PipeEvent::TimedOut if greeting.is_none() => {
                let seconds = ENTRY_WAIT.as_secs();
                let problem =
                    format!("did not answer in {seconds} s; check that it is up and asks for no password");
                return Err(no_shell(target, &problem));
            }
            PipeEvent::TimedOut | PipeEvent::TooLong => break,
        }
    }
    let printed = greeting.map_or("endless output".to_owned(), |text| format!("{text:?}"));
    Err(no_shell(target, &format!("printed {printed} instead of running `sh`; check where it leads")))
}

fn no_shell(target: &Target, problem: &str) -> SandboxError {
    SandboxError::Failed(format!("{} {problem}", target.label()))
}

fn open(mut command: Command) -> Result<Pipe, SandboxError> {
    Pipe::open(&mut command).map_err(|error| diagnosis::cannot_start(&command, &error))
}

/// A private copy comes first: it is only there if the shared one would not do.
fn launch_script(target: &Target) -> Result<String, SandboxError> {
    let change_directory = match &target.workdir {
        Some(workdir) => format!("CDPATH= cd -- {} || {{ echo {NO_WORKDIR}; exit; }}", path_word(workdir)?),
        None => String::new(),
    };
    let private = PRIVATE_DIRECTORIES.join(" ");
    Ok(format!(
        r#"{change_directory}
serve() {{ [ -f "$1" ] && [ -x "$1" ] && exec "$1" serve --abort-on-eof; }}
for dir in {private}; do is_mine "$dir" && serve "$dir/hh-tools"; done
serve {SHARED_DIRECTORY}/hh-tools
serve "$(command -v hh-tools)"
echo {MISSING}"#
    ))
}

/// Quotes a path for the shell, all but a leading `~`.
pub fn path_word(path: &str) -> Result<String, SandboxError> {
    let (home, rest) = match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => ("\"$HOME\"", rest),
        _ => ("", path),
    };
    let rest = shlex::try_quote(rest).map_err(|error| SandboxError::Failed(format!("{path:?}: {error}")))?;
    Ok(format!("{home}{rest}"))
}

fn await_hello(
    target: &Target,
    mut pipe: Pipe,
    interrupt: &Interrupt,
) -> Result<ExecutorSearch, SandboxError> {
    let fault = match pipe.receive(interrupt, Instant::now() + HELLO_WAIT)? {
        PipeEvent::Line(line) if line == NO_WORKDIR.as_bytes() => return Err(target.no_workdir()),
        PipeEvent::Line(line) if line == MISSING.as_bytes() => {
            return Ok(ExecutorSearch::Nothing("has no executor".to_owned()));
        }
        PipeEvent::Line(line) => match parse_hello(&line) {
            Some(hello) => return Ok(judge(pipe, hello)),
            None => format!("prints {:?} instead of its hello", excerpt(&line)),
        },
        PipeEvent::TooLong => "prints an endless line instead of its hello".to_owned(),
        PipeEvent::Ended => format!("does not start ({})", last_words(&pipe.close())),
        PipeEvent::TimedOut => format!("says nothing for {} s", HELLO_WAIT.as_secs()),
    };
    Ok(ExecutorSearch::Nothing(format!("has an executor that {fault}")))
}

fn judge(pipe: Pipe, hello: Box<Hello>) -> ExecutorSearch {
    match hello.protocol {
        protocol::VERSION => ExecutorSearch::Executor(pipe, hello),
        other => ExecutorSearch::Nothing(format!(
            "has an executor for protocol {other}, not {}",
            protocol::VERSION
        )),
    }
}

/// Its strings end up in prompts and on terminals, so they lose their control characters.
fn parse_hello(line: &[u8]) -> Option<Box<Hello>> {
    if line.len() > MAX_HELLO_BYTES {
        return None;
    }
    let mut hello: Box<Hello> = serde_json::from_slice(line).ok()?;
    for text in [&mut hello.version, &mut hello.user, &mut hello.cwd, &mut hello.shell] {
        text.retain(|character| !character.is_control());
    }
    (hello.hello == "hh-tools").then_some(hello)
}

//! One-off calls of an engine's program, such as `podman inspect`. Each wait ends on the interrupt.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use crossbeam_channel::bounded;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group};

use super::diagnosis::{cannot_start, cause_in};
use super::error::SandboxError;
use super::pipe::wait_without_reaping;
use super::target::Engine;
use crate::interrupt::Interrupt;

/// For the engine to clean up after SIGTERM.
const STOP_WAIT: Duration = Duration::from_secs(2);

/// The engine's output, or its complaint.
pub type EngineOutput = Result<Vec<u8>, String>;

#[derive(Clone, Copy)]
pub struct EngineCall<'a> {
    engine: Engine,
    interrupt: &'a Interrupt,
    survives_interrupt: bool,
}

impl<'a> EngineCall<'a> {
    pub fn new(engine: Engine, interrupt: &'a Interrupt) -> Self {
        Self { engine, interrupt, survives_interrupt: false }
    }

    /// An interrupt ends only our wait. A container whose removal is killed half-way stays stuck.
    pub fn never_killed(self) -> Self {
        Self { survives_interrupt: true, ..self }
    }

    pub fn run(self, arguments: &[&str]) -> Result<EngineOutput, SandboxError> {
        let mut command = self.command(arguments);
        // Not pipes: an engine that outlives us would die of SIGPIPE at its next word.
        let [mut stdout, mut stderr] =
            capture(&mut command).map_err(|error| cannot_start(&command, &error))?;
        let status = self.wait(&mut command)?;
        if status.success() {
            return Ok(Ok(contents(&mut stdout)));
        }
        let cause = |stream| cause_in(&String::from_utf8_lossy(&contents(stream)));
        Ok(Err(cause(&mut stderr).or_else(|| cause(&mut stdout)).unwrap_or_else(|| status.to_string())))
    }

    pub fn require(self, arguments: &[&str]) -> Result<Vec<u8>, SandboxError> {
        self.run(arguments)?.map_err(|why| {
            SandboxError::Failed(format!("`{} {}` failed: {why}", self.engine, arguments.join(" ")))
        })
    }

    /// Lets the engine show its own progress. Returns whether it succeeded.
    pub fn show(self, arguments: &[&str]) -> Result<bool, SandboxError> {
        Ok(self.wait(self.command(arguments).stdout(io::stderr()))?.success())
    }

    fn command(self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.engine.name());
        // In a group of its own it misses the terminal's Ctrl-C, and its helpers end with it.
        command.args(arguments).stdin(Stdio::null()).process_group(0);
        command
    }

    fn wait(self, command: &mut Command) -> Result<ExitStatus, SandboxError> {
        self.interrupt.check()?;
        let mut child = command.spawn().map_err(|error| cannot_start(command, &error))?;
        let pid = Pid::from_child(&child);
        let (running, exited) = bounded::<()>(0);
        let watch = move || {
            wait_without_reaping(pid);
            drop(running);
        };
        thread::Builder::new().spawn(watch).map_err(|error| cannot_start(command, &error))?;
        if let Err(why) = self.interrupt.receive(&exited, None) {
            if !self.survives_interrupt {
                stop(&mut child, || _ = exited.recv_timeout(STOP_WAIT));
            }
            return Err(why.into());
        }
        child.wait().map_err(|error| cannot_start(command, &error))
    }
}

/// The child is not reaped yet, so its id cannot have gone to another.
fn stop(child: &mut Child, await_exit: impl Fn()) {
    for signal in [Signal::TERM, Signal::KILL] {
        let _ = kill_process_group(Pid::from_child(child), signal);
        await_exit();
    }
    let _ = child.try_wait();
}

fn capture(command: &mut Command) -> io::Result<[File; 2]> {
    let in_memory = || memfd_create("engine", MemfdFlags::CLOEXEC).map(File::from);
    let (stdout, stderr) = (in_memory()?, in_memory()?);
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    Ok([stdout, stderr])
}

fn contents(file: &mut File) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = file.rewind().and_then(|()| file.read_to_end(&mut bytes));
    bytes
}

//! `run_shell`: one command from its start to its reply.

mod capture;
mod command;
mod environment;
mod helper;
mod jobs;
mod launch;
mod live;
mod log;
mod login_path;
mod output;
mod own_command;
mod report;
mod terminate;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::Pid;

pub(super) use self::command::ShellRequest;
use self::jobs::BackgroundProcesses;
pub(super) use self::jobs::reap;
use self::launch::{Launcher, Started};
pub(super) use self::log::drain;
use self::output::OutputCollector;
use self::report::{CommandReport, Termination};
pub(super) use self::terminate::{kill_until_gone, sleep_a_step};
use super::caller::Caller;
use super::done::Done;
use super::processes::{self, Process};
use super::role::Role;
use super::screen::SharedTerminal;
use super::user::User;
use crate::protocol::{Background, ToolError};

/// How often processes that outlive their shell are looked at. Other commands never wait for it.
const SETTLE_STEP: Duration = Duration::from_millis(10);
/// How long a sleeping process with the pipe still open gets to pass on what it was given.
const SETTLE_ASLEEP: Duration = Duration::from_millis(50);
/// The same for one that is hard at work, or waiting for a processor.
const SETTLE_BUSY: Duration = Duration::from_millis(400);

pub(super) struct Shell {
    launcher: Launcher,
    jobs: BackgroundProcesses,
    /// Shared by all calls, because musl maps and unmaps a buffer of this size each time.
    buffer: Box<[u8]>,
}

impl Shell {
    pub fn new(user: &User) -> io::Result<Self> {
        Ok(Self {
            launcher: Launcher::new(user)?,
            jobs: BackgroundProcesses::adopt_orphans(),
            buffer: vec![0; 128 * 1024].into(),
        })
    }

    pub fn program(&self) -> &Path {
        self.launcher.program()
    }

    /// That child of the executor is no command's job.
    pub fn disown(&mut self, pid: u32) {
        self.jobs.disown(pid.cast_signed());
    }

    pub fn own_command(&self) -> String {
        own_command::find(self.launcher.path())
    }

    pub fn kill_jobs(&mut self) -> usize {
        self.jobs.kill_all()
    }

    /// Leaves a process to answer for the jobs that a recorded command has left, which counts as one of them.
    pub fn start_passthrough(&mut self, listener: &OwnedFd) {
        // Without it their writes fail, which is all that can be done where no process can be started.
        let _ =
            self.jobs.evicting_if_full(&mut 0, || helper::start(Role::Passthrough, listener.as_fd(), None));
        self.jobs.take_stock();
    }

    pub fn run(
        &mut self,
        command: &ShellRequest,
        caller: &mut dyn Caller,
        screen: &mut SharedTerminal,
        text_bytes: usize,
    ) -> Result<Done, ToolError> {
        let began = Instant::now();
        let mut evicted = 0;
        let Started { shell, pipes, marker } = self
            .jobs
            .evicting_if_full(&mut evicted, || self.launcher.start(command, caller.filter()))
            .map_err(|error| self.launcher.explain(command, &error))?;
        caller.started();
        let mut output = OutputCollector::new(pipes, command, &mut self.buffer, caller, screen);

        let ending = await_ending(shell, began + command.timeout, &mut output);
        let left_running = match ending {
            Termination::Exited(_) => settle(shell, &self.jobs, &mut output),
            Termination::TimedOut | Termination::Cancelled => {
                terminate::command(shell, &marker, &mut |until| output.pump(until));
                Vec::new()
            }
        };
        let (captured, open_pipes) = output.finish();

        let (mut log, mut log_failure) = (None, None);
        if matches!(ending, Termination::Exited(_)) && !open_pipes.is_empty() && !command.has_terminal {
            match self.jobs.evicting_if_full(&mut evicted, || log::hand_over(&open_pipes)) {
                Ok(path) => log = path,
                Err(error) => log_failure = Some(error),
            }
        }
        let living = self.jobs.take_stock();
        let pids: Vec<i32> =
            left_running.iter().map(|job| job.pid).filter(|pid| living.contains(pid)).collect();
        // A process that is not our child can hold the pipe too.
        let has_jobs = !pids.is_empty() || (log.is_some() && evicted == 0);
        let background = has_jobs.then_some(Background { pids, log });
        let report = CommandReport {
            ending,
            captured,
            background,
            log_failure,
            evicted,
            timeout: command.timeout,
            took: began.elapsed(),
        };
        Ok(report.into_done(text_bytes))
    }
}

/// Unless it has exited, the shell is left unreaped, so that its pid is still safe to signal.
fn await_ending(shell: Pid, deadline: Instant, output: &mut OutputCollector) -> Termination {
    loop {
        output.pump(deadline + output.time_spent_asking());
        if let Some(code) = jobs::reap_and_find(shell) {
            return Termination::Exited(code);
        } else if output.caller_has_cancelled() {
            return Termination::Cancelled;
        } else if Instant::now() >= deadline + output.time_spent_asking() {
            return Termination::TimedOut;
        }
    }
}

/// Tells the jobs that a command leaves from the helpers that end just after it, such as the `tee`
/// of `exec > >(tee log)`, whose output belongs in the reply.
fn settle(shell: Pid, jobs: &BackgroundProcesses, output: &mut OutputCollector) -> Vec<Process> {
    let exited = Instant::now();
    output.read();
    loop {
        let left = jobs.left_by(shell);
        let is_busy = left.iter().any(|job| job.is_busy)
            || (exited.elapsed() >= SETTLE_ASLEEP && has_busy_descendant(&left));
        let patience = match (output.is_open(), is_busy) {
            (false, false) => Duration::ZERO,
            // Many programs close their output as the last thing before they exit.
            (false, true) => SETTLE_STEP,
            (true, false) => SETTLE_ASLEEP,
            (true, true) => SETTLE_BUSY,
        };
        if exited.elapsed() >= patience || output.caller_has_cancelled() {
            return left;
        }
        let (step_end, was_open) = (Instant::now() + SETTLE_STEP, output.is_open());
        output.pump(step_end);
        while was_open && output.is_open() && Instant::now() < step_end {
            output.pump(step_end);
        }
    }
}

fn has_busy_descendant(jobs: &[Process]) -> bool {
    processes::families(|child| jobs.iter().any(|job| job.pid == child.pid))
        .iter()
        .any(|member| member.is_busy)
}

//! The processes that finished commands left running. The executor adopts and reaps them.

use std::collections::{HashMap, HashSet};
use std::sync::RwLock;
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{Pid, WaitOptions, WaitStatus, getpid, set_child_subreaper, wait};

use super::terminate::{kill_until_gone, sleep_a_step};
use crate::executor::processes::{self, Process};
use crate::executor::signals;

/// A session with fewer processes is never blamed for reaching the process limit.
const SMALLEST_RUNAWAY: usize = 16;
/// Enough for a shell and a short pipeline.
const SLOTS_FOR_A_COMMAND: usize = 4;
const LONGEST_FAREWELL: Duration = Duration::from_secs(3);

pub struct BackgroundProcesses {
    /// Children that were there before any call, like the `tee` of `hh-tools > >(tee log)`.
    strangers: Vec<Process>,
    /// The children at the end of the last call.
    earlier: Vec<Process>,
    /// The executor's own helpers, which end when it hangs up on them.
    helpers: Vec<Process>,
}

impl BackgroundProcesses {
    pub fn adopt_orphans() -> Self {
        // Where this is refused, orphans go to init, and timeouts fall back on the process group.
        let _ = set_child_subreaper(Some(getpid()));
        let strangers = living_children();
        Self { earlier: strangers.clone(), strangers, helpers: Vec::new() }
    }

    pub fn disown(&mut self, pid: i32) {
        for known in [&mut self.strangers, &mut self.helpers] {
            known.retain(Process::exists);
            known.extend(Process::read(pid));
        }
        self.earlier.extend(Process::read(pid));
    }

    /// The jobs of a shell that has just exited.
    pub fn left_by(&self, shell: Pid) -> Vec<Process> {
        let mut left = living_children();
        left.retain(|child| child.session == shell.as_raw_pid() || !is_related(child, &self.earlier));
        left
    }

    /// Ends a call. Returns the pids of the children that there are now.
    pub fn take_stock(&mut self) -> HashSet<i32> {
        self.earlier = living_children();
        self.earlier.iter().map(|child| child.pid).collect()
    }

    pub fn kill_all(&mut self) -> usize {
        let killed = kill_until_gone(|| self.all(), &mut sleep_a_step);
        self.take_stock();
        killed
    }

    /// Runs `start`. If a fork bomb has used up the process limit, no command could even be started
    /// to kill it, so the largest session is killed, counted in `evicted`, before another try.
    pub fn evicting_if_full<T>(
        &self,
        evicted: &mut usize,
        mut start: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        // A bomb that backs off can leave a slot for the shell, but none for what the shell starts.
        if living_children().len() < SMALLEST_RUNAWAY || has_free_slots() {
            match start() {
                Err(error) if is_process_limit(&error) => {}
                outcome => return outcome,
            }
        }
        let mut sizes = HashMap::<i32, usize>::new();
        for job in self.all() {
            *sizes.entry(job.session).or_default() += 1;
        }
        let largest = sizes.into_iter().max_by_key(|(_, size)| *size);
        if let Some((session, SMALLEST_RUNAWAY..)) = largest {
            let runaways = || self.all().into_iter().filter(|job| job.session == session).collect();
            *evicted += kill_until_gone(runaways, &mut sleep_a_step);
        }
        reap();
        start()
    }

    fn all(&self) -> Vec<Process> {
        processes::families(|child| !is_related(child, &self.strangers))
    }
}

/// A helper that outlived the executor would stay a zombie where PID 1 is no init.
impl Drop for BackgroundProcesses {
    fn drop(&mut self) {
        let give_up = Instant::now() + LONGEST_FAREWELL;
        while reap_each(|_, _| {}) && self.helpers.iter().any(Process::exists) && Instant::now() < give_up {
            signals::wait([], &[], Some(give_up));
        }
    }
}

/// Threads count against every kind of process limit, so trying beats reading cgroups and rlimits.
fn has_free_slots() -> bool {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let _closed = gate.write();
        (0..SLOTS_FOR_A_COMMAND)
            .all(|_| thread::Builder::new().spawn_scoped(scope, || drop(gate.read())).is_ok())
    })
}

fn is_related(process: &Process, others: &[Process]) -> bool {
    others.iter().any(|other| other.session == process.session || other.identity() == process.identity())
}

/// The usual case, no children at all, costs one system call and no look at /proc.
fn living_children() -> Vec<Process> {
    let mut children = if reap_each(|_, _| {}) { processes::children() } else { Vec::new() };
    children.retain(|child| child.is_alive);
    children
}

pub fn reap() {
    reap_each(|_, _| {});
}

/// Reaps every child that has exited. If `shell` is one, returns its exit code as a shell gives it.
pub fn reap_and_find(shell: Pid) -> Option<i32> {
    let mut code = None;
    reap_each(|pid, status| {
        if pid == shell {
            code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
        }
    });
    code
}

/// Returns whether any child is left.
fn reap_each(mut reaped: impl FnMut(Pid, WaitStatus)) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) => reaped(pid, status),
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Whether the kernel refused another process.
pub fn is_process_limit(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
}

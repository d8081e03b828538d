//! Ends all that one command started, and nothing else.
//!
//! Process groups are not enough, since `setsid` and `timeout` leave them. The shell is a subreaper,
//! so while it lives everything that the command started is below it. Once it dies those processes
//! fall to the executor, among the jobs of earlier calls, and are known by having been seen, by
//! their session, or by the call's marker in their environment.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::executor::processes::{self, Process};

/// Between SIGTERM and SIGKILL: time to remove a lock file or print a summary.
const GRACE: Duration = Duration::from_millis(200);
/// A process stuck in the kernel cannot be killed, and must not hold up the reply for ever.
const LONGEST_KILL: Duration = Duration::from_secs(2);
/// Only our own children announce their exit, so the rest are looked for again this often.
const STEP: Duration = Duration::from_millis(5);

/// `shell` must not have been reaped. `pause` passes the time, and may return early.
pub fn command(shell: Pid, marker: &str, pause: &mut dyn FnMut(Instant)) {
    let mut tree = Tree { marker, seen: HashSet::new(), sessions: HashSet::from([shell.as_raw_pid()]) };
    let mut step = || {
        let until = Instant::now() + STEP;
        while Instant::now() < until {
            pause(until);
        }
    };
    let grace_end = Instant::now() + GRACE;
    // Stopped, the shell can neither go on to its next command nor exit and scatter its orphans.
    let _ = kill_process(shell, Signal::STOP);
    let members = tree.members();
    for signal in [Signal::TERM, Signal::CONT] {
        for member in &members {
            member.signal(signal);
        }
    }
    while Instant::now() < grace_end && !tree.members().is_empty() {
        step();
    }
    // This reaches a whole fork bomb at one stroke, and is all there is without /proc.
    let _ = kill_process_group(shell, Signal::STOP);
    kill_until_gone(|| tree.members(), &mut step);
    let _ = kill_process_group(shell, Signal::KILL);
}

/// Returns how many processes it killed, once they can all be reaped: one that was still exiting when
/// the executor left would stay a zombie where PID 1 is no init. Reaping is left until afterwards:
/// under a process limit, each unreaped one is a slot that the survivors cannot fork into.
pub fn kill_until_gone(mut find: impl FnMut() -> Vec<Process>, step: &mut dyn FnMut()) -> usize {
    let give_up = Instant::now() + LONGEST_KILL;
    let mut killed = HashSet::new();
    loop {
        let mut found = find();
        found.retain(|process| process.signal(Signal::KILL));
        killed.extend(found.iter().filter(|process| process.is_alive).map(Process::identity));
        if found.is_empty() || Instant::now() >= give_up {
            return killed.len();
        }
        step();
    }
}

pub fn sleep_a_step() {
    std::thread::sleep(STEP);
}

struct Tree<'a> {
    marker: &'a str,
    seen: HashSet<(i32, u64)>,
    /// A session cannot be joined from outside, so a member's session holds only members.
    sessions: HashSet<i32>,
}

impl Tree<'_> {
    fn members(&mut self) -> Vec<Process> {
        let members = processes::families(|child| {
            self.sessions.contains(&child.session)
                || self.seen.contains(&child.identity())
                || child.strings("environ").iter().any(|entry| entry == self.marker)
        });
        self.seen.extend(members.iter().map(Process::identity));
        self.sessions.extend(members.iter().map(|member| member.session));
        members
    }
}

//! Calls that act on a process, or change who the caller is.

use std::fs;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use rustix::thread::CapabilitySet;

use super::context::{Context, is_inside, really_has};
use super::verdict::{Judged, Verdict};
use crate::executor::processes;
use crate::executor::seccomp::notification::Notification;
use crate::executor::seccomp::syscall::SET_OWNER;
use crate::protocol::rehearsal::Need;

/// `target` is as for `kill`: a process, the caller's group, everyone, or a group.
pub fn signal(context: &Context, target: i32, signal: i32) -> Judged {
    let targets = match target {
        -1 => return Ok(Verdict::need(Need::Process)),
        // No group spans sessions, and the shell has one of its own.
        0 => return Ok(Verdict::Allow),
        1.. => vec![target],
        _ => members(target.saturating_neg()),
    };
    if !targets.is_empty() && targets.iter().all(|&pid| is_callers(context, pid)) {
        return Ok(Verdict::Allow);
    }
    // A target that has just exited is no need, and nor is one that the user may not signal.
    let tests = targets.into_iter().filter_map(Pid::from_raw).map(test_kill_process);
    tests.reduce(Result::or).unwrap_or(Err(Errno::SRCH))?;
    Ok(if signal == 0 { Verdict::Return(0) } else { Verdict::need(Need::Process) })
}

fn members(group: i32) -> Vec<i32> {
    processes::all().into_iter().filter(|process| process.group == group).map(|process| process.pid).collect()
}

pub fn signal_by_descriptor(context: &Context) -> Judged {
    let call = context.call;
    let details = fs::read_to_string(format!("/proc/{}/fdinfo/{}", call.pid(), call.int(0)))?;
    match details.lines().find_map(|line| line.strip_prefix("Pid:")?.trim().parse().ok()) {
        Some(pid @ 1..) => signal(context, pid, call.int(1)),
        Some(_) => Ok(Errno::SRCH.into()),
        None => Ok(Verdict::need(Need::Process)),
    }
}

/// A limit, a priority or the scheduling of one process.
pub fn adjust(context: &Context, pid: i32) -> Judged {
    match pid {
        0 => Ok(Verdict::Allow),
        1.. => signal(context, pid, libc::SIGKILL),
        _ => Ok(Errno::SRCH.into()),
    }
}

pub fn set_owner(context: &Context) -> Judged {
    match context.call.int(1) == SET_OWNER[0] {
        true => signal(context, context.call.int(2), libc::SIGIO),
        false => Ok(Verdict::need(Need::Process)),
    }
}

/// The observer could not tell what another user would really be allowed.
pub fn set_ids(call: &Notification, ids: usize, own: u32, capability: CapabilitySet) -> Verdict {
    match (0..ids).map(|position| call.int(position) as u32).all(|id| id == own || id == u32::MAX) {
        true => Verdict::Allow,
        false => privileged(capability),
    }
}

pub fn privileged(capability: CapabilitySet) -> Verdict {
    if really_has(capability) { Verdict::need(Need::Other) } else { Errno::PERM.into() }
}

/// To a command, the worker stands for the real executor.
fn is_callers(context: &Context, pid: i32) -> bool {
    pid == context.call.pid() || (pid != context.worker.as_raw_pid() && is_inside(pid))
}

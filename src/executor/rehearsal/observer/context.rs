//! All that a verdict depends on.

use std::path::{Path, PathBuf};

use rustix::process::{Pid, getpid};
use rustix::thread::{CapabilitySet, capabilities};

use crate::executor::processes::Process;
use crate::executor::rehearsal::ledger::Ledger;
use crate::executor::rehearsal::view::PrivateView;
use crate::executor::seccomp::notification::Notification;

pub struct Context<'a> {
    pub call: &'a Notification<'a>,
    pub view: &'a mut PrivateView,
    pub ledger: &'a mut Ledger,
    pub worker: Pid,
}

/// Whether the real run would have it. The keeper has what the executor has.
pub fn really_has(capability: CapabilitySet) -> bool {
    capabilities(None).is_ok_and(|sets| sets.effective.contains(capability))
}

/// Whether the rehearsal started it. The keeper adopts orphans, so all of those are below it.
pub fn is_inside(pid: i32) -> bool {
    let keeper = getpid().as_raw_pid();
    let descends = || {
        let mut line = std::iter::successors(Process::read(pid), |child| Process::read(child.parent));
        line.any(|process| process.parent == keeper)
    };
    // An ancestor that exits during the first walk breaks it.
    descends() || descends()
}

/// For `/proc/7/fd/1` and `/proc/7/task/8/fd/1`: 7 and `fd/1`.
pub fn process_file(path: &Path) -> Option<(i32, PathBuf)> {
    let mut parts = path.strip_prefix("/proc").ok()?.iter();
    let pid = parts.next()?.to_str()?.parse().ok()?;
    let thread = if parts.as_path().starts_with("task") { 2 } else { 0 };
    Some((pid, parts.skip(thread).collect()))
}

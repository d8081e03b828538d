//! The user and groups of another process, and acting as them.

use std::fs;

use nix::unistd::{Gid, Uid, getgid, getuid, setfsgid, setfsuid, setresgid, setresuid};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Identity {
    /// The effective ids.
    pub user: u32,
    pub group: u32,
    pub groups: Vec<u32>,
}

/// The text of `/proc/PID/status`.
pub struct ProcessStatus(String);

impl ProcessStatus {
    pub fn of(pid: impl std::fmt::Display) -> Option<Self> {
        fs::read(format!("/proc/{pid}/status"))
            .ok()
            .map(|bytes| Self(String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
    }

    pub fn identity(&self) -> Option<Identity> {
        let numbers = |name| {
            self.field(name)?.split_whitespace().map(|id| id.parse().ok()).collect::<Option<Vec<u32>>>()
        };
        Some(Identity {
            user: *numbers("Uid")?.get(1)?,
            group: *numbers("Gid")?.get(1)?,
            groups: numbers("Groups")?,
        })
    }
}

/// A container's root lacks `CAP_SYS_PTRACE`, so it may look into a process only under that one's own
/// ids. None if we may not take them. The effective ids stay, which is what lets us return.
pub fn as_owner_of<T>(pid: i32, work: impl FnOnce() -> T) -> Option<T> {
    let Identity { user, group, .. } = ProcessStatus::of(pid)?.identity()?;
    let (theirs, own) = ((Uid::from_raw(user), Gid::from_raw(group)), (getuid(), getgid()));
    if theirs == own {
        return Some(work());
    }
    let outcome = set_real_ids(theirs).ok().map(|()| {
        let (user, group) = (setfsuid(theirs.0), setfsgid(theirs.1));
        let outcome = work();
        // Only this way back returns the capabilities for files.
        setfsuid(user);
        setfsgid(group);
        outcome
    });
    let _ = set_real_ids(own);
    // A change of ids clears it.
    let _ = set_dumpable_behavior(DumpableBehavior::Dumpable);
    outcome
}

fn set_real_ids((user, group): (Uid, Gid)) -> nix::Result<()> {
    const UNCHANGED: u32 = u32::MAX;
    setresgid(group, UNCHANGED.into(), UNCHANGED.into())?;
    setresuid(user, UNCHANGED.into(), UNCHANGED.into())
}

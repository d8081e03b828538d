//! The process table, as `/proc` tells it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;

use rustix::process::{Pid, Signal, getpid, kill_process};

/// The kernel's flag for a process that has begun to exit.
const PF_EXITING: u32 = 4;

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: i32,
    pub name: String,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
    /// The device number of its controlling terminal, or 0.
    pub terminal: u32,
    /// In clock ticks since boot.
    pub started: u64,
    pub is_alive: bool,
    /// It can be reaped. Between life and this, a process is giving back its memory and files.
    pub is_zombie: bool,
    /// Computing or waiting for the disk, rather than asleep.
    pub is_busy: bool,
}

impl Process {
    pub fn read(pid: i32) -> Option<Self> {
        let mut stat = [0; 1024];
        let length = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
        Self::parse(pid, &String::from_utf8_lossy(&stat[..length]))
    }

    fn parse(pid: i32, stat: &str) -> Option<Self> {
        // The name may hold anything, parentheses included.
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<&str> = rest.split_ascii_whitespace().take(20).collect();
        let [state, parent, group, session, terminal, _, flags, .., threads, _, started] = fields[..] else {
            return None;
        };
        // A process whose first thread has ended looks like a zombie while the others run.
        let is_last_thread = threads.parse::<u32>().ok()? <= 1;
        let is_zombie = is_last_thread && matches!(state, "Z" | "X");
        let is_exiting = is_last_thread && flags.parse::<u32>().ok()? & PF_EXITING != 0;
        Some(Self {
            pid,
            name: name.to_owned(),
            parent: parent.parse().ok()?,
            group: group.parse().ok()?,
            session: session.parse().ok()?,
            terminal: terminal.parse::<i32>().ok()?.cast_unsigned(),
            started: started.parse().ok()?,
            is_alive: !is_zombie && !is_exiting,
            is_zombie,
            is_busy: matches!(state, "R" | "D"),
        })
    }

    /// Unlike the pid alone, this is never reused.
    pub fn identity(&self) -> (i32, u64) {
        (self.pid, self.started)
    }

    /// Also as a zombie.
    pub fn exists(&self) -> bool {
        Self::read(self.pid).is_some_and(|now| now.identity() == self.identity())
    }

    /// False when it is gone or not ours to signal.
    pub fn signal(&self, signal: Signal) -> bool {
        Pid::from_raw(self.pid).is_some_and(|pid| kill_process(pid, signal).is_ok())
    }

    /// The entries of its `cmdline` or `environ`.
    pub fn strings(&self, file: &str) -> Vec<String> {
        let bytes = fs::read(format!("/proc/{}/{file}", self.pid)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
    }
}

pub fn all() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Process::read(entry.file_name().to_str()?.parse().ok()?)).collect()
}

/// The executor's own children, which include every orphan of a finished command.
pub fn children() -> Vec<Process> {
    let own = getpid().as_raw_pid();
    match fs::read_to_string(format!("/proc/{own}/task/{own}/children")) {
        Ok(pids) => {
            pids.split_ascii_whitespace().filter_map(|pid| Process::read(pid.parse().ok()?)).collect()
        }
        // That file is a kernel option.
        Err(_) => all().into_iter().filter(|process| process.parent == own).collect(),
    }
}

/// The chosen children of the executor and all their descendants, parents first, without zombies.
pub fn families(chosen: impl Fn(&Process) -> bool) -> Vec<Process> {
    let mut by_parent = HashMap::<i32, Vec<Process>>::new();
    for process in all() {
        by_parent.entry(process.parent).or_default().push(process);
    }
    let mut members = by_parent.remove(&getpid().as_raw_pid()).unwrap_or_default();
    members.retain(chosen);
    let mut next = 0;
    while let Some(member) = members.get(next) {
        members.extend(by_parent.remove(&member.pid).unwrap_or_default());
        next += 1;
    }
    members.retain(|member| !member.is_zombie);
    members
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_other_fields() {
        let stat = "7 (a) Z 1 (b) S 5 7 6 34816 7 4194304 1 0 0 0 0 0 0 0 20 0 1 0 999 100 20";
        let process = Process::parse(7, stat).unwrap();
        assert_eq!((process.name.as_str(), process.parent, process.session), ("a) Z 1 (b", 5, 6));
        assert_eq!((process.terminal, process.started, process.is_alive), (34816, 999, true));
    }
}

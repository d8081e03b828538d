//! Tells that an `execve` would gain privileges, and has it start the stand-in instead.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use nix::sys::ptrace;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use rustix::io::Errno;

use super::launcher::Launch;
use super::stand_in::PROGRAM_PREFIX;
use crate::executor::channel::Channel;
use crate::executor::identity::{Identity, ProcessStatus, as_owner_of};
use crate::executor::role::Role;
use crate::executor::seccomp::notification::Notification;

/// The kernel's own code for a call that is to be made again.
const ERESTARTNOINTR: i32 = 513;
/// Beyond the 128 bytes that a function may use below its stack pointer.
const BELOW_THE_STACK: u64 = 256;

pub struct Relay<'a> {
    call: &'a Notification<'a>,
    launch: Launch,
}

impl<'a> Relay<'a> {
    pub fn needed_by(call: &'a Notification<'a>, program: &Path) -> Option<Self> {
        let file = fs::metadata(program).ok().filter(fs::Metadata::is_file)?;
        let (sets_user, sets_group) = (file.mode() & 0o4000 != 0, file.mode() & 0o2010 == 0o2010);
        let has_capabilities =
            rustix::fs::getxattr(program, "security.capability", &mut [0_u8; 0][..]).is_ok();
        let status =
            (sets_user || sets_group || has_capabilities).then(|| ProcessStatus::of(call.pid()))??;
        let identity @ Identity { user, group, .. } = status.identity()?;
        let gains =
            (sets_user && file.uid() != user) || (sets_group && file.gid() != group) || has_capabilities;
        let mut start = [0; 2];
        let is_script =
            File::open(program).and_then(|file| file.read_exact_at(&mut start, 0)).is_ok() && start == *b"#!";
        // Root has nothing to gain, and is better recorded.
        (gains && user != 0 && !is_script && has_no_sandbox(call.pid(), &status))
            .then(|| Self { call, launch: Launch { program: program.into(), identity } })
    }

    /// Answers the call. Where it cannot be redirected, the program runs without its privileges and says so.
    pub fn take_over(self) {
        if self.redirect().is_err() {
            self.call.allow();
        }
    }

    fn redirect(&self) -> io::Result<()> {
        let pid = Pid::from_raw(self.call.pid());
        let program = spare_descriptor(pid).ok_or(Errno::MFILE)?;
        let (launcher, _) = Channel::to_child(Role::SetuidLauncher, |_| {})?;
        launcher.send(&self.launch)?;
        self.call.lend(File::open("/proc/self/exe")?.as_fd(), program, true)?;
        as_owner_of(pid.as_raw(), || ptrace::seize(pid, ptrace::Options::empty())).ok_or(Errno::PERM)??;
        let lent = self.call.lend(launcher.as_fd(), program - 1, false);
        // It stops on its way back into the call, and enters that with the registers that it then has.
        ptrace::interrupt(pid)?;
        self.call.fail(Errno::from_raw_os_error(if lent.is_ok() { ERESTARTNOINTR } else { libc::EMFILE }));
        let flags = WaitPidFlag::WSTOPPED | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT | WaitPidFlag::__WALL;
        let signal = match waitid(Id::Pid(pid), flags)? {
            WaitStatus::Stopped(_, signal) | WaitStatus::PtraceEvent(_, signal, 0) => Some(signal),
            _ => None,
        };
        let pointed = lent.map(|()| point_at(pid, &format!("{PROGRAM_PREFIX}{program}\0")));
        ptrace::detach(pid, signal)?;
        Ok(pointed??)
    }
}

/// Just below the caller's limit, where a program seldom has any. A shell keeps its script at 255.
fn spare_descriptor(pid: Pid) -> Option<i32> {
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    let limit =
        limits.lines().find_map(|line| line.strip_prefix("Max open files")?.split_whitespace().next())?;
    Some(limit.parse::<i32>().unwrap_or(i32::MAX).min(1024) - 2)
}

/// Otherwise the launcher would be a way out of it.
fn has_no_sandbox(pid: i32, theirs: &ProcessStatus) -> bool {
    let Some(ours) = ProcessStatus::of("self") else { return false };
    let filters = |status: &ProcessStatus| status.field("Seccomp_filters")?.parse::<u32>().ok();
    let links = |pid: &str| {
        ["root", "ns/user", "ns/mnt", "ns/net", "ns/pid"]
            .map(|name| fs::read_link(format!("/proc/{pid}/{name}")).ok())
    };
    filters(theirs) == filters(&ours).map(|filters| filters + 1)
        && theirs.field("CapBnd") == ours.field("CapBnd")
        && as_owner_of(pid, || links(&pid.to_string())) == Some(links("self"))
}

/// The caller's own string stays as it is, since after `vfork` it is its parent's too.
fn point_at(pid: Pid, path: &str) -> nix::Result<()> {
    let mut registers = ptrace::getregs(pid)?;
    #[cfg(target_arch = "x86_64")]
    let (stack, first_argument) = (registers.rsp, &mut registers.rdi);
    #[cfg(target_arch = "aarch64")]
    let (stack, first_argument) = (registers.sp, &mut registers.regs[0]);
    *first_argument = (stack - BELOW_THE_STACK) & !7;
    for (address, word) in (*first_argument..).step_by(8).zip(path.as_bytes().chunks(8)) {
        let mut padded = [0; 8];
        padded[..word.len()].copy_from_slice(word);
        ptrace::write(pid, address as ptrace::AddressType, libc::c_long::from_ne_bytes(padded))?;
    }
    ptrace::setregs(pid, registers)
}

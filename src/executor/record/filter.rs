//! The seccomp filter of a recorded command. It stops only the calls that can change a file.

use std::io;
use std::thread;

use libc::{BPF_JEQ, BPF_JSET, sock_filter};
use rustix::thread::{no_new_privs, set_no_new_privs};

use crate::executor::seccomp::bpf::{self, ALLOW, NOTIFY, jump, low};
use crate::executor::seccomp::syscall::{Attribute, PathArgument, Syscall};
use crate::executor::sys::{self, OWN_EXEC};

pub const WRITING_FLAGS: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
/// It can let a call through, lend a descriptor, and tell when a filter has no users left.
const OLDEST_KERNEL: (u32, u32) = (5, 9);

pub struct RecordingFilter {
    pub program: Vec<sock_filter>,
    /// Only an administrator may install one without `no_new_privs`, which disarms setuid programs.
    pub disarms_setuid: bool,
}

impl RecordingFilter {
    /// The error is a phrase for a person. Only a trial can tell: a profile may refuse filters, and a
    /// process that is being recorded cannot have a second listener.
    pub fn probe() -> Result<Self, String> {
        if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
            return Err("the system calls of this processor are not known".to_owned());
        } else if kernel_version() < Some(OLDEST_KERNEL) {
            return Err("the kernel is older than Linux 5.9".to_owned());
        }
        // A filter ends with its thread.
        let trial = thread::Builder::new().spawn(|| {
            let disarms_setuid = !no_new_privs()? && sys::install_filter(&[ALLOW]).is_err();
            if no_new_privs()? || disarms_setuid {
                set_no_new_privs(true)?;
                sys::install_filter(&[ALLOW])?;
            }
            Ok::<_, io::Error>(disarms_setuid)
        });
        let disarms_setuid = trial
            .and_then(|trial| trial.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into())))
            .map_err(|error| format!("a seccomp listener is refused ({})", error.kind()))?;
        Ok(Self { program: bpf::program(ALLOW, |call| decide(call, disarms_setuid)), disarms_setuid })
    }
}

fn kernel_version() -> Option<(u32, u32)> {
    let system = rustix::system::uname();
    let mut numbers = system.release().to_str().ok()?.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

fn decide(call: Syscall, disarms_setuid: bool) -> Vec<sock_filter> {
    let unless = |argument, value| vec![low(argument), jump(BPF_JEQ, value, 0, 1), ALLOW, NOTIFY];
    match call {
        Syscall::Open { flags: Some(flags), .. } => {
            vec![low(flags), jump(BPF_JSET, WRITING_FLAGS as u32, 1, 0), ALLOW, NOTIFY]
        }
        // Times are no change, and matter only because setting them looks like a write. Without a path
        // it is a file that the caller has opened.
        Syscall::Set(PathArgument { path: Some(path), .. }, Attribute::Times(..)) => unless(path, 0),
        Syscall::Execute(PathArgument { descriptor: None, .. }) if disarms_setuid => unless(5, OWN_EXEC),
        Syscall::Open { .. }
        | Syscall::OpenHow(_)
        | Syscall::Create(_)
        | Syscall::MakeNode { .. }
        | Syscall::Remove(_)
        | Syscall::Rename { .. }
        | Syscall::Link { .. }
        | Syscall::Truncate(_)
        | Syscall::Resize
        | Syscall::Allocate
        | Syscall::Set(..)
        | Syscall::Bind
        | Syscall::ChangeRoot
        | Syscall::Mount
        | Syscall::IoUring => vec![NOTIFY],
        _ => Vec::new(),
    }
}

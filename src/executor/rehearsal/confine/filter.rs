//! The seccomp filter, which stops for the observer each call that could reach beyond the view.

use std::io;
use std::os::fd::OwnedFd;

use libc::{BPF_ALU, BPF_AND, BPF_JEQ, BPF_JSET, BPF_RET, SECCOMP_RET_ERRNO, sock_filter};

use crate::executor::seccomp::bpf::{self, ALLOW, NOTIFY, jump, low, statement};
use crate::executor::seccomp::syscall::{Follow, PathArgument, SET_OWNER, Syscall};
use crate::executor::sys;
use crate::protocol::rehearsal::ViewKind;

/// For a call that would get past the filter. Programs do without it, as they must on older kernels.
const MISSING: sock_filter = statement(BPF_RET, SECCOMP_RET_ERRNO | libc::ENOSYS as u32);

/// Returns the listener.
pub fn install(view: ViewKind, hides_real_fifos: bool) -> io::Result<OwnedFd> {
    sys::install_filter(&bpf::program(MISSING, |call| decide(call, view, hides_real_fifos)))
        .map_err(|error| io::Error::other(format!("seccomp's user notification is refused: {error}")))
}

/// A stop costs microseconds, so the frequent harmless cases are told apart here already.
fn decide(call: Syscall, view: ViewKind, hides_real_fifos: bool) -> Vec<sock_filter> {
    let unless = |argument, flags| vec![low(argument), jump(BPF_JSET, flags as u32, 0, 1), ALLOW, NOTIFY];
    match (call, view) {
        (Syscall::OpenHow(_) | Syscall::IoUring | Syscall::Keyring, _) => vec![MISSING],
        (Syscall::Open { name: PathArgument { descriptor: Some(directory), .. }, flags: Some(flags) }, _)
            if hides_real_fifos =>
        {
            unless_walking(directory, flags)
        }
        // Its file has been judged when it was opened.
        (Syscall::Resize, _) => Vec::new(),
        (Syscall::Access { mode, .. }, ViewKind::Overlay) => {
            vec![low(mode), jump(BPF_JSET, libc::W_OK as u32, 1, 0), ALLOW, NOTIFY]
        }
        // In an overlay, a look can be untrue only where it follows a link in /proc.
        (Syscall::Stat(name), _) => match (name.follow, view) {
            (Follow::Never, ViewKind::Overlay) => Vec::new(),
            (Follow::Unless(flags), ViewKind::Overlay) => {
                unless(flags, libc::AT_EMPTY_PATH | libc::AT_SYMLINK_NOFOLLOW)
            }
            (Follow::Unless(flags), ViewKind::Copy) => unless(flags, libc::AT_EMPTY_PATH),
            _ => vec![NOTIFY],
        },
        // Zero is the caller itself.
        (Syscall::Adjust, _) => vec![low(0), jump(BPF_JEQ, 0, 0, 1), ALLOW, NOTIFY],
        // Without an address it is a plain write.
        (Syscall::SendTo, _) => vec![low(5), jump(BPF_JEQ, 0, 0, 1), ALLOW, NOTIFY],
        (Syscall::Fcntl, _) => {
            let [owner, extended] = SET_OWNER.map(|command| command as u32);
            vec![low(1), jump(BPF_JEQ, owner, 2, 0), jump(BPF_JEQ, extended, 1, 0), ALLOW, NOTIFY]
        }
        // No terminal can be opened, so its requests can only fail.
        (Syscall::Ioctl, _) => {
            let group = statement(BPF_ALU | BPF_AND, 0xff00);
            vec![low(1), group, jump(BPF_JEQ, u32::from(b'T') << 8, 0, 1), ALLOW, NOTIFY]
        }
        _ => vec![NOTIFY],
    }
}

/// `grep -r`, `find` and `tar` read each entry from its directory's descriptor, and follow no link. A file
/// in /proc or /dev, which only the observer can show truly, is asked for by its path.
fn unless_walking(directory: usize, flags: usize) -> Vec<sock_filter> {
    let changing = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
    vec![
        low(directory),
        jump(BPF_JEQ, libc::AT_FDCWD as u32, 4, 0),
        low(flags),
        jump(BPF_JSET, changing as u32, 2, 0),
        jump(BPF_JSET, libc::O_NOFOLLOW as u32, 0, 1),
        ALLOW,
        NOTIFY,
    ]
}

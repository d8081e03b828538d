//! The one place where the executor sleeps, and the signals that wake it.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Instant;

use nix::sys::signal::{SaFlags, SigHandler, SigSet, Signal};
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};

use super::sys;

static WAKE: OnceLock<OwnedFd> = OnceLock::new();
static STOP: AtomicI32 = AtomicI32::new(0);

pub fn install() -> io::Result<()> {
    let _ = WAKE.set(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?);
    let handler = SigHandler::Handler(on_signal);
    sys::set_action(Signal::SIGCHLD, handler, SaFlags::SA_RESTART | SaFlags::SA_NOCLDSTOP)?;
    // No SA_RESTART, which signal-hook would impose: these must end a write that nobody reads.
    for signal in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
        sys::set_action(signal, handler, SaFlags::empty())?;
    }
    // A file size limit then fails one write instead of killing the executor.
    sys::set_action(Signal::SIGXFSZ, SigHandler::SigIgn, SaFlags::empty())?;
    Ok(SigSet::empty().thread_set_mask()?)
}

/// Only atomics and one raw system call, which leaves `errno` alone.
extern "C" fn on_signal(signal: libc::c_int) {
    if signal != libc::SIGCHLD {
        STOP.store(signal, Ordering::Relaxed);
    }
    if let Some(wake) = WAKE.get() {
        let _ = rustix::io::write(wake, &1u64.to_ne_bytes());
    }
}

/// The signal that asked the executor to exit.
pub fn told_to_stop() -> Option<i32> {
    Some(STOP.load(Ordering::Relaxed)).filter(|signal| *signal != 0)
}

/// The same, after which it is forgotten.
pub fn take_stop() -> Option<i32> {
    Some(STOP.swap(0, Ordering::Relaxed)).filter(|signal| *signal != 0)
}

/// Whether it is readable or has ended. This never sleeps.
pub fn is_ready(file: BorrowedFd) -> bool {
    poll(&mut [PollFd::new(&file, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}

/// Sleeps until something in `watched` happens, one of `pipes` is readable, a signal comes or
/// `until` passes. Returns what happened to each of `watched`.
pub fn wait<const N: usize>(
    watched: [Option<(BorrowedFd, PollFlags)>; N],
    pipes: &[BorrowedFd],
    until: Option<Instant>,
) -> [PollFlags; N] {
    let mut fds = Vec::with_capacity(N + pipes.len() + 1);
    fds.extend(watched.iter().flatten().map(|(fd, events)| PollFd::new(fd, *events)));
    fds.extend(pipes.iter().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
    fds.extend(WAKE.get().map(|wake| PollFd::new(wake, PollFlags::IN)));
    let timeout =
        until.and_then(|until| Timespec::try_from(until.saturating_duration_since(Instant::now())).ok());
    let interrupted = poll(&mut fds, timeout.as_ref()).is_err();
    if let Some(wake) = WAKE.get()
        && (interrupted || fds.last().is_some_and(|fd| !fd.revents().is_empty()))
    {
        let _ = rustix::io::read(wake, &mut [0; 8]);
    }
    let mut happened = fds.iter().map(PollFd::revents);
    watched.map(|slot| slot.and_then(|_| happened.next()).unwrap_or(PollFlags::empty()))
}

//! Answers the calls of a recorded command's background jobs.
//!
//! A filter cannot be taken off, and its calls fail once nobody listens. So this process lets them
//! through, unrecorded, for as long as any job has the filter.

use std::io;
use std::os::fd::AsFd;

use rustix::event::PollFlags;

use super::intent::{Operation, operation};
use super::resolver::Resolver;
use crate::executor::identity::as_owner_of;
use crate::executor::seccomp::notification::{Notification, Unreadable};
use crate::executor::seccomp::syscall::Syscall;
use crate::executor::shell::reap;
use crate::executor::{setuid, signals, sys};

/// The listener is its stdin.
pub fn pass_calls_through() -> io::Result<()> {
    // Its handlers only take note, so no signal but SIGKILL ends it before the jobs.
    signals::install()?;
    let calls = io::stdin();
    sys::wake_listener_directly(calls.as_fd());
    loop {
        let [ready] = signals::wait([Some((calls.as_fd(), PollFlags::IN))], &[], None);
        if ready.contains(PollFlags::IN) {
            Notification::next(calls.as_fd()).iter().for_each(answer);
        } else if ready.is_empty() {
            reap();
        } else {
            return Ok(());
        }
    }
}

fn answer(call: &Notification) {
    let read = || operation(call, &Resolver::default());
    let operation = matches!(call.syscall(), Some(Syscall::Execute(_))).then(|| match read() {
        Err(Unreadable::Hidden) => as_owner_of(call.pid(), read)?.ok(),
        operation => operation.ok(),
    });
    match operation.flatten() {
        Some(Operation::Execute(program)) => {
            setuid::Relay::needed_by(call, &program).map_or_else(|| call.allow(), setuid::Relay::take_over);
        }
        _ => call.allow(),
    }
}

//! Whoever is waiting for a running command.

use std::os::fd::BorrowedFd;
use std::time::Instant;

use super::signals;

pub trait Caller {
    /// Sleeps until one of `pipes` is readable, a signal comes or `until` passes, attending to the
    /// caller's own traffic meanwhile. May return early.
    fn wait(&mut self, pipes: &[BorrowedFd], until: Option<Instant>);

    fn has_cancelled(&self) -> bool;

    /// Passes on live output. Never blocks.
    fn output(&mut self, text: &str);
}

/// A caller that only wants the reply.
pub struct Unattended;

impl Caller for Unattended {
    fn wait(&mut self, pipes: &[BorrowedFd], until: Option<Instant>) {
        signals::wait([], pipes, until);
    }

    fn has_cancelled(&self) -> bool {
        signals::told_to_stop().is_some()
    }

    fn output(&mut self, _text: &str) {}
}

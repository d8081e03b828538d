//! Whoever is waiting for a running command.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use super::{signals, sys};

pub trait Caller {
    /// Sleeps until one of `pipes` is readable, a signal comes or `until` passes, attending to the
    /// caller's own traffic meanwhile. May return early.
    fn wait(&mut self, pipes: &[BorrowedFd], until: Option<Instant>);

    fn has_cancelled(&self) -> bool;

    /// Passes on live output. Never blocks.
    fn output(&mut self, text: &str);

    /// What has been typed for the command's terminal since the last time.
    fn take_input(&mut self) -> Vec<u8> {
        Vec::new()
    }

    /// Asks whether the command may destroy this, and waits for the answer.
    fn releases(&mut self, _what: &str) -> bool {
        false
    }

    /// It does not count against the command's timeout.
    fn time_spent_asking(&self) -> Duration {
        Duration::ZERO
    }

    /// The seccomp filter to start the command under.
    fn filter(&self) -> Option<sys::FilterSetup<'_>> {
        None
    }

    /// The command's shell is running.
    fn started(&mut self) {}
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

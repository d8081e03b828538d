//! A yes or no from the person at the terminal.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::getpgrp;
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

use crate::agent::Consent;
use crate::interrupt::Interrupt;

/// How often a wait for keys looks for a cancellation.
const GLANCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

pub const RUN: &str = "Run it? [y/N]";
pub const RUN_OR_CHANGE: &str = "Run it? [y/N, or say what to change]";
pub const GO_ON: &str = "Let it go on? [y/N]";

pub struct Keyboard {
    terminal: File,
    question: &'static str,
}

impl Keyboard {
    /// None unless the question would be seen and could be answered.
    pub fn open(stdin_is_spent: bool) -> Option<Self> {
        let terminal = if stdin_is_spent {
            File::open("/dev/tty")
        } else {
            io::stdin().as_fd().try_clone_to_owned().map(File::from)
        };
        terminal
            .ok()
            .filter(|terminal| terminal.is_terminal() && io::stderr().is_terminal())
            .map(|terminal| Self { terminal, question: RUN })
    }

    /// A background job that reads the terminal is stopped.
    pub fn is_in_foreground(&self) -> bool {
        tcgetpgrp(&self.terminal).ok().is_none_or(|group| group == getpgrp())
    }

    /// A `y` typed before the question was shown is no answer to it.
    pub fn get_ready(&mut self, question: &'static str) {
        self.question = question;
        let _ = tcflush(&self.terminal, QueueSelector::IFlush);
    }

    pub fn ask(&self, interrupt: &Interrupt, limit: Instant) -> Option<Consent> {
        let _ = write!(io::stderr(), "  {} ", self.question);
        let line = self.read_line(interrupt, limit);
        if line.is_none() {
            let _ = io::stderr().write_all(b"\n");
        }
        let line = String::from_utf8_lossy(&line?).trim().to_owned();
        Some(match line.to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            "" | "n" | "no" => Err(None),
            _ => Err(Some(line)),
        })
    }

    fn read_line(&self, interrupt: &Interrupt, limit: Instant) -> Option<Vec<u8>> {
        let mut line = Vec::new();
        while interrupt.check().is_ok() && Instant::now() < limit {
            if poll(&mut [PollFd::new(&self.terminal, PollFlags::IN)], Some(&GLANCE)) != Ok(1) {
                continue;
            }
            let mut key = [0];
            (&self.terminal).read_exact(&mut key).ok()?;
            match key {
                [b'\n' | b'\r'] => return Some(line),
                [key] => line.push(key),
            }
        }
        None
    }
}

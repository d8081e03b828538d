//! Runs in the place of a setuid program, under the filter, with that program's arguments.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::{env, io};

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use crate::executor::channel::{Channel, MOST_DESCRIPTORS};
use crate::executor::{signals, sys};

/// It is lent this binary, and started by this path with that descriptor's number. Its channel has the
/// number before.
pub const PROGRAM_PREFIX: &str = "/proc/self/./fd/";

/// Comes with the directory, and then the descriptors that `numbers` names. Signals follow it.
#[derive(Serialize, Deserialize)]
pub struct Inheritance {
    pub arguments: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    pub umask: u32,
    pub numbers: Vec<i32>,
}

/// The number of its channel, if this process is a stand-in.
pub fn stand_in_channel() -> Option<i32> {
    rustix::param::linux_execfn()
        .to_str()
        .ok()?
        .strip_prefix(PROGRAM_PREFIX)?
        .parse::<i32>()
        .ok()?
        .checked_sub(1)
}

pub fn stand_in(channel: i32) -> io::Result<ExitCode> {
    let mut inherited = sys::copy_open_descriptors();
    let channel =
        inherited.iter().position(|(number, _)| *number == channel).ok_or(io::ErrorKind::NotFound)?;
    let mut launcher = Channel::new(inherited.remove(channel).1.into());
    inherited.truncate(MOST_DESCRIPTORS - 1);
    signals::install()?;
    let directory = rustix::fs::open(".", OFlags::PATH, Mode::empty())
        .or_else(|_| rustix::fs::open("/proc/self/cwd", OFlags::PATH, Mode::empty()))?;
    let inheritance = Inheritance {
        arguments: env::args_os().collect(),
        environment: env::vars_os().collect(),
        umask: rustix::process::umask(Mode::empty()).bits(),
        numbers: inherited.iter().map(|(number, _)| *number).collect(),
    };
    let descriptors: Vec<_> =
        [directory.as_fd()].into_iter().chain(inherited.iter().map(|(_, it)| it.as_fd())).collect();
    launcher.send_with(&inheritance, &descriptors)?;
    loop {
        if let Some(code) = launcher.try_receive::<u8>()? {
            return Ok(code.into());
        } else if let Some(signal) = signals::take_stop() {
            launcher.send(&signal)?;
        }
        signals::wait([], &[launcher.as_fd()], None);
    }
}

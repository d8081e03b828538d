//! Starts a setuid program for a stand-in, from outside the filter.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use nix::unistd::{Gid, Uid, geteuid, setgid, setgroups, setuid};
use rustix::fs::Mode;
use rustix::process::{Pid, Signal, fchdir, kill_process, setsid, umask};
use serde::{Deserialize, Serialize};

use super::stand_in::Inheritance;
use crate::executor::channel::Channel;
use crate::executor::identity::Identity;
use crate::executor::{signals, sys};

/// The shell's code for a program that cannot be executed.
const NOT_EXECUTED: u8 = 126;

/// From the recorder, before the stand-in has the channel.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub program: OsString,
    pub identity: Identity,
}

pub fn launch(mut stand_in: Channel) -> io::Result<()> {
    setsid()?;
    let Launch { program, identity } = stand_in.receive()?;
    // From here on it has only the rights of the stand-in, which it therefore need not trust.
    if geteuid().as_raw() != identity.user {
        setgroups(&Vec::from_iter(identity.groups.into_iter().map(Gid::from_raw)))?;
        setgid(Gid::from_raw(identity.group))?;
        setuid(Uid::from_raw(identity.user))?;
    }
    signals::install()?;
    let Inheritance { arguments, environment, umask: mask, numbers } = stand_in.receive()?;
    let mut descriptors = stand_in.take_descriptors().into_iter();
    // It may be in a directory that it could not enter.
    descriptors.next().into_iter().for_each(|directory| _ = fchdir(directory));
    umask(Mode::from_raw_mode(mask));
    let mut command = Command::new(program);
    command.args(arguments.iter().skip(1)).env_clear().envs(environment);
    arguments.first().into_iter().for_each(|name| _ = command.arg0(name));
    sys::pass_descriptors(&mut command, numbers.into_iter().zip(descriptors))?;
    let Ok(mut child) = command.spawn() else { return stand_in.send(&NOT_EXECUTED) };
    drop(command);
    loop {
        if let Some(status) = child.try_wait()? {
            return stand_in
                .send(&(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8));
        }
        let message = stand_in.try_receive();
        // A stand-in that is gone has been killed.
        if let Some(signal) =
            message.as_ref().map_or(Some(Signal::TERM), |raw| raw.and_then(Signal::from_named_raw))
        {
            let _ = kill_process(Pid::from_child(&child), signal);
        }
        if message.is_err() {
            return child.wait().map(drop);
        }
        signals::wait([], &[stand_in.as_fd()], None);
    }
}

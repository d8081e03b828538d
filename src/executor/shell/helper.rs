//! Starts a helper that serves a background job, and so outlives the executor.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use crate::executor::role::Role;
use crate::executor::sys::{self, Spawn};

/// It holds no descriptor but its `input` and `output`.
pub fn start(role: Role, input: BorrowedFd, output: Option<BorrowedFd>) -> io::Result<()> {
    let nowhere = File::options().write(true).open("/dev/null")?;
    sys::spawn(&Spawn {
        program: c"/proc/self/exe",
        arguments: &role.command_line(),
        environment: &[],
        directory: c"/",
        descriptors: &[input, output.unwrap_or(nowhere.as_fd()), nowhere.as_fd()],
        is_command: false,
        filter: None,
    })
    .map(drop)
}

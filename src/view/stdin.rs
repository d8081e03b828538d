//! A task that is given as `-`.

use std::io::{self, Read};
use std::thread;

use anyhow::{Context, Result, bail, ensure};

use crate::interrupt::{Interrupt, Waited};

const MAX_TASK_BYTES: usize = 1 << 20;

/// Reads on a thread, so that a signal ends the wait.
pub fn read_task(interrupt: &Interrupt) -> Result<String> {
    let (sender, receiver) = crossbeam_channel::bounded(1);
    thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(io::stdin().take(MAX_TASK_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes))
    });
    let Waited::Got(read) = interrupt.receive(&receiver, None)? else {
        bail!("cannot read the task from stdin")
    };
    let bytes = read.context("cannot read the task from stdin")?;
    ensure!(
        bytes.len() <= MAX_TASK_BYTES,
        "the task on stdin is over 1 MiB; put data in a file in the sandbox"
    );
    String::from_utf8(bytes).context("the task on stdin is not UTF-8 text")
}

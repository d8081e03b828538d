//! The engine's process, as a pipe of lines that can never block its owner.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded, never, unbounded};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::interrupt::{Interrupt, Interrupted, Waited};

pub const MAX_LINE_BYTES: usize = 8 << 20;
const STDERR_TAIL_BYTES: usize = 2048;
/// How long the process has to leave by itself once its stdin is closed.
const EXIT_WAIT: Duration = Duration::from_millis(400);
/// How long output may still arrive after it has left, should a child of its own hold the pipe.
const LAST_OUTPUT_WAIT: Duration = Duration::from_secs(1);
const STDERR_WAIT: Duration = Duration::from_millis(200);

pub enum PipeEvent {
    /// Without its newline. A line that never got one is dropped.
    Line(Vec<u8>),
    TooLong,
    Ended,
    TimedOut,
}

/// What the process left behind.
pub struct Exit {
    /// `None` when it had to be killed.
    pub status: Option<ExitStatus>,
    pub stderr: String,
}

pub struct Pipe {
    child: Option<Child>,
    outgoing: Option<Arc<Sender<Vec<u8>>>>,
    incoming: Receiver<PipeEvent>,
    stderr: Receiver<Vec<u8>>,
    /// Disconnects when the process has exited.
    exited: Receiver<()>,
}

impl Pipe {
    pub fn open(command: &mut Command) -> io::Result<Self> {
        let (child_stdin, stdin) = io::pipe()?;
        let (stdout, child_stdout) = io::pipe()?;
        let (stderr, child_stderr) = io::pipe()?;
        // In a group of its own it misses the terminal's Ctrl-C, and lives to carry our `cancel`.
        let child =
            command.stdin(child_stdin).stdout(child_stdout).stderr(child_stderr).process_group(0).spawn();
        // The command holds the child's ends, which would keep us from ever seeing EOF.
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let child = child?;
        let pid = Pid::from_child(&child);

        let (outgoing, to_write) = unbounded();
        let (lines, incoming) = bounded(1);
        let (tail, stderr_tail) = bounded(1);
        let (running, exited) = bounded(0);
        let pipe = Self {
            child: Some(child),
            outgoing: Some(Arc::new(outgoing)),
            incoming,
            stderr: stderr_tail,
            exited,
        };
        let end = lines.clone();
        spawn(move || write_all(stdin, &to_write))?;
        spawn(move || read_lines(stdout, &lines))?;
        spawn(move || drop(tail.send(read_tail(stderr))))?;
        spawn(move || {
            wait_without_reaping(pid);
            drop(running);
            thread::sleep(LAST_OUTPUT_WAIT);
            let _ = end.send(PipeEvent::Ended);
        })?;
        Ok(pipe)
    }

    /// A failure to write shows as the end of what comes back.
    pub fn send(&self, bytes: impl Into<Vec<u8>>) {
        if let Some(outgoing) = &self.outgoing {
            let _ = outgoing.send(bytes.into());
        }
    }

    /// For another thread. It does not keep the process's stdin open.
    pub fn sender(&self) -> Weak<Sender<Vec<u8>>> {
        self.outgoing.as_ref().map(Arc::downgrade).unwrap_or_default()
    }

    /// Closes the process's stdin, after all that was sent.
    pub fn finish_sending(&mut self) {
        self.outgoing = None;
    }

    pub fn receive(&self, interrupt: &Interrupt, limit: Instant) -> Result<PipeEvent, Interrupted> {
        Ok(match interrupt.receive(&self.incoming, Some(limit))? {
            Waited::Got(incoming) => incoming,
            Waited::TimedOut => PipeEvent::TimedOut,
            Waited::Disconnected => PipeEvent::Ended,
        })
    }

    pub fn close(&mut self) -> Exit {
        let status = self.end_process();
        let stderr = self.stderr.recv_timeout(STDERR_WAIT).unwrap_or_default();
        Exit { status, stderr: String::from_utf8_lossy(&stderr).into_owned() }
    }

    fn end_process(&mut self) -> Option<ExitStatus> {
        let mut child = self.child.take()?;
        self.finish_sending();
        self.incoming = never();
        let exits_in_time = || self.exited.recv_timeout(EXIT_WAIT).is_err_and(|why| why.is_disconnected());
        let left_by_itself = exits_in_time();
        // The process is not reaped yet, so its id cannot have gone to another.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        // Behind `sudo` the kill is refused, and waiting could take for ever.
        let status = exits_in_time().then(|| child.wait().ok()).flatten();
        status.filter(|_| left_by_itself)
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        self.end_process();
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().spawn(work).map(drop)
}

fn write_all(mut stdin: impl Write, messages: &Receiver<Vec<u8>>) {
    let _ = messages.iter().try_for_each(|message| stdin.write_all(&message));
}

fn read_lines(stdout: impl Read, lines: &Sender<PipeEvent>) {
    let mut stdout = BufReader::with_capacity(64 << 10, stdout);
    let last = loop {
        let mut line = Vec::new();
        let _ = stdout.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line);
        if line.pop_if(|last| *last == b'\n').is_none() {
            break if line.len() == MAX_LINE_BYTES { PipeEvent::TooLong } else { PipeEvent::Ended };
        }
        if lines.send(PipeEvent::Line(line)).is_err() {
            return;
        }
    };
    let _ = lines.send(last);
}

fn read_tail(mut stderr: impl Read) -> Vec<u8> {
    let mut tail = Vec::new();
    while stderr.by_ref().take(64 << 10).read_to_end(&mut tail).is_ok_and(|count| count > 0) {
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
    }
    tail
}

pub fn wait_without_reaping(pid: Pid) {
    let _ =
        rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
}

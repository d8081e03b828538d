//! A recorded call that runs on a connection and a thread of its own, so that it can outlast whoever waits for it.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::recorded_call::{CallEffects, RecordedCall};
use crate::agent::halt::Halt;
use crate::interrupt::Interrupt;
use crate::protocol::ToolReply;
use crate::protocol::text::{clean, cut_further, cut_middle};
use crate::sandbox::{Audience, Client, TerminalInput};

/// Of output that nobody has read, this much is kept from each end.
const KEPT_BYTES: usize = 64 * 1024;

pub struct Job {
    pub command: String,
    pub started: Instant,
    /// None without a terminal.
    keyboard: Option<TerminalInput>,
    interrupt: Interrupt,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

/// How a job ended.
pub struct JobEnd {
    pub client: Client,
    pub reply: Result<ToolReply, Halt>,
    pub effects: CallEffects,
}

#[derive(Default)]
struct Shared {
    state: Mutex<JobState>,
    has_changed: Condvar,
}

#[derive(Default)]
pub struct JobState {
    /// What it has printed since it was last read, in two parts if some was dropped between them.
    head: String,
    dropped_bytes: u64,
    tail: String,
    pub last_output_at: Option<Instant>,
    pub end: Option<JobEnd>,
}

impl Job {
    pub fn start(client: Client, command: String, call: RecordedCall) -> Result<Self, Halt> {
        let keyboard = (call.arguments["terminal"] == true).then(|| client.keyboard());
        let (interrupt, shared) = (Interrupt::default(), Arc::<Shared>::default());
        let (its_interrupt, its_shared) = (interrupt.clone(), shared.clone());
        let thread = thread::Builder::new().spawn(move || {
            let (client, reply, effects) = call.make(client, &its_interrupt, &mut &*its_shared);
            its_shared.state().end = Some(JobEnd { client, reply, effects });
            its_shared.has_changed.notify_all();
        });
        let thread = thread.map_err(|error| Halt::Failed(format!("cannot start a thread: {error}")))?;
        Ok(Self { command, started: Instant::now(), keyboard, interrupt, shared, thread: Some(thread) })
    }

    pub fn keyboard(&self) -> Option<&TerminalInput> {
        self.keyboard.as_ref()
    }

    pub fn state(&self) -> MutexGuard<'_, JobState> {
        self.shared.state()
    }

    /// Returns when it prints or ends, or after `time`.
    pub fn wait(&self, time: Duration) -> MutexGuard<'_, JobState> {
        match self.state() {
            state if state.end.is_some() => state,
            state => {
                self.shared.has_changed.wait_timeout(state, time).unwrap_or_else(PoisonError::into_inner).0
            }
        }
    }

    /// Kills it and all that it started, and waits for its record.
    pub fn stop(&mut self) {
        self.interrupt.cancel();
        self.thread.take().map(JoinHandle::join);
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.stop();
    }
}

impl JobState {
    /// The end of what is unread.
    pub fn latest(&self) -> &str {
        if self.tail.is_empty() { &self.head } else { &self.tail }
    }

    /// What is unread, without escape codes.
    pub fn take_output(&mut self, most_bytes: usize) -> String {
        let (head, tail) = (std::mem::take(&mut self.head), std::mem::take(&mut self.tail));
        match std::mem::take(&mut self.dropped_bytes) {
            0 => cut_middle(&clean(&(head + &tail)), most_bytes),
            dropped => cut_further(&clean(&head), dropped, &clean(&tail), most_bytes),
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, JobState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Audience for &Shared {
    fn output(&mut self, text: &str) {
        let mut state = self.state();
        if state.head.len() < KEPT_BYTES { &mut state.head } else { &mut state.tail }.push_str(text);
        let excess = state.tail.ceil_char_boundary(state.tail.len().saturating_sub(KEPT_BYTES));
        state.tail.drain(..excess);
        (state.dropped_bytes, state.last_output_at) =
            (state.dropped_bytes + excess as u64, Some(Instant::now()));
        self.has_changed.notify_all();
    }
}

//! Serves protocol 1 on stdin and stdout.

mod inbox;
mod incoming;
mod outbox;

use std::collections::VecDeque;
use std::io;
use std::os::fd::BorrowedFd;
use std::process::ExitCode;
use std::time::Instant;

use rustix::event::PollFlags;
use rustix::stdio::{stdin, stdout};
use serde_json::{Value, json};

pub use self::inbox::AtEof;
use self::inbox::{Inbox, InboxMessage};
use self::incoming::Incoming;
use self::outbox::Outbox;
use super::caller::Caller;
use super::{Executor, shell, signals};
use crate::protocol::request::Request;
use crate::protocol::workspace::HELD;
use crate::protocol::{ErrorCode, ToolError, ToolReply, limits};

/// Input is read ahead, to find a `cancel`, until this much is waiting.
const MOST_QUEUED_BYTES: usize = limits::REQUEST_BYTES;
/// What a waiting request costs beyond its line, roughly.
const QUEUE_ENTRY_BYTES: usize = 1024;

pub fn serve(mut executor: Executor, at_eof: AtEof) -> io::Result<ExitCode> {
    let mut session = Session {
        at_eof,
        inbox: Inbox::new(),
        outbox: Outbox::new(at_eof),
        queue: VecDeque::new(),
        queued_bytes: 0,
        running: None,
        input: Vec::new(),
    };
    session.outbox.send(&executor.hello());
    while let Some(request) = session.next_request() {
        session.running = Some(Running { id: request.id.clone(), is_cancelled: false, release: None });
        let reply = executor.answer(request, &mut session);
        session.running = None;
        session.input.clear();
        // Nobody may be reading any more, and the exit must not wait for them.
        if !session.must_stop() {
            session.outbox.send(&reply);
        }
    }
    session.outbox.into_result()?;
    Ok(signals::told_to_stop().map_or(ExitCode::SUCCESS, |signal| ExitCode::from(128 + signal as u8)))
}

struct Session {
    at_eof: AtEof,
    inbox: Inbox,
    outbox: Outbox,
    queue: VecDeque<(Request, usize)>,
    queued_bytes: usize,
    running: Option<Running>,
    /// For the terminal of the command that is running, or next.
    input: Vec<u8>,
}

struct Running {
    id: Value,
    is_cancelled: bool,
    /// While a call is held: the answer, once it has come.
    release: Option<Option<bool>>,
}

impl Session {
    fn next_request(&mut self) -> Option<Request> {
        loop {
            if !self.must_stop() {
                self.outbox.flush();
            }
            // Before each sleep, since a child's exit wakes us only once.
            shell::reap();
            if self.must_stop() {
                return None;
            }
            if let Some((request, bytes)) = self.queue.pop_front() {
                self.queued_bytes -= bytes;
                return Some(request);
            } else if self.inbox.ended_at().is_some() {
                return None;
            }
            self.wait(&[], None);
        }
    }

    fn must_stop(&self) -> bool {
        signals::told_to_stop().is_some()
            || self.outbox.is_closed()
            || (self.at_eof == AtEof::Abort && self.inbox.ended_at().is_some())
    }

    fn receive(&mut self) {
        for InboxMessage { json, bytes } in self.inbox.read(self.at_eof) {
            self.accept(Incoming::interpret(json), bytes);
        }
    }

    fn accept(&mut self, incoming: Incoming, bytes: usize) {
        match incoming {
            Incoming::Request(request) => {
                self.queued_bytes += bytes + QUEUE_ENTRY_BYTES;
                self.queue.push_back((request, bytes + QUEUE_ENTRY_BYTES));
            }
            Incoming::Cancel { id, target } => self.cancel(&target, id),
            Incoming::Release { id, allow } => {
                let question = self.running.as_mut().and_then(|running| running.release.as_mut());
                let found = question.map(|answer| *answer = Some(allow)).is_some();
                let text = if found { "answered" } else { "no command is held" };
                self.outbox.queue(&ToolReply::success(id, json!({"found": found}), text.to_owned()));
            }
            Incoming::Input { id, text } => {
                let found = (self.running.is_some() || !self.queue.is_empty())
                    && self.input.len() < MOST_QUEUED_BYTES;
                self.input.extend(text.bytes().filter(|_| found));
                let text = if found { "typed" } else { "no command is running" };
                self.outbox.queue(&ToolReply::success(id, json!({"found": found}), text.to_owned()));
            }
        }
    }

    /// A request is either running or in the queue, so it is answered exactly once.
    fn cancel(&mut self, target: &Value, id: Value) {
        let running = self.running.as_mut().filter(|running| running.id == *target);
        let was_running = running.map(|running| running.is_cancelled = true).is_some();
        let position = self.queue.iter().position(|(request, _)| !was_running && request.id == *target);
        let queued = position.and_then(|position| self.queue.remove(position));
        let found = was_running || queued.is_some();
        let text = if found { "cancelled" } else { "no such request is running or waiting" };
        self.outbox.queue(&ToolReply::success(id, json!({"found": found}), text.to_owned()));
        if let Some((request, bytes)) = queued {
            self.queued_bytes -= bytes;
            let error = ToolError::new(ErrorCode::Cancelled, "cancelled before it began");
            self.outbox.queue(&ToolReply::failure(request.id, error));
        }
    }
}

impl Caller for Session {
    fn wait(&mut self, pipes: &[BorrowedFd], until: Option<Instant>) {
        let has_space = self.queued_bytes + self.outbox.waiting_bytes() < MOST_QUEUED_BYTES;
        let input = match (self.inbox.ended_at(), has_space, self.at_eof) {
            (None, true, _) => Some((stdin(), PollFlags::IN)),
            (None, false, AtEof::Abort) => Some((stdin(), PollFlags::RDHUP)),
            _ => None,
        };
        // With no events asked for, poll still reports that the reader has gone.
        let writable = if self.outbox.waiting_bytes() > 0 { PollFlags::OUT } else { PollFlags::empty() };
        let output = (!self.outbox.is_closed()).then_some((stdout(), writable));
        let until = if self.at_eof == AtEof::Abort { self.inbox.ended_at().or(until) } else { until };
        let [input, output] = signals::wait([input, output], pipes, until);
        if output.intersects(PollFlags::ERR | PollFlags::HUP | PollFlags::NVAL) {
            self.outbox.close();
        } else if output.contains(PollFlags::OUT) {
            self.outbox.write_some();
        }
        if !input.is_empty() {
            self.receive();
        }
    }

    fn has_cancelled(&self) -> bool {
        self.must_stop() || self.running.as_ref().is_some_and(|running| running.is_cancelled)
    }

    fn releases(&mut self, what: &str) -> bool {
        let Some(running) = &mut self.running else { return false };
        let question = json!({"id": running.id, "event": HELD, "text": what});
        running.release = Some(None);
        self.outbox.queue(&question);
        let is_open = |session: &Self| session.running.as_ref().is_some_and(|it| it.release == Some(None));
        while is_open(self) && !self.has_cancelled() && self.inbox.ended_at().is_none() {
            self.wait(&[], None);
        }
        self.running.as_mut().and_then(|running| running.release.take()) == Some(Some(true))
    }

    fn output(&mut self, text: &str) {
        if let Some(running) = &self.running {
            self.outbox.queue(&json!({"id": running.id, "event": "output", "text": text}));
        }
    }

    fn take_input(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.input)
    }
}

//! Serves calls on stdin and stdout, in protocol 1 or any other line-framed [`Codec`].

mod codec;
mod inbox;
mod json_lines;
mod outbox;

use std::collections::VecDeque;
use std::io;
use std::os::fd::BorrowedFd;
use std::process::ExitCode;
use std::time::Instant;

use rustix::event::PollFlags;
use rustix::stdio::{stdin, stdout};
use serde_json::{Value, json};

pub use self::codec::{Codec, Incoming};
pub use self::inbox::AtEof;
use self::inbox::{Inbox, Message};
pub use self::json_lines::JsonLines;
use self::outbox::Outbox;
use super::caller::Caller;
use super::{Executor, shell, signals};
use crate::protocol::request::Request;
use crate::protocol::{ErrorCode, Reply, ToolError, limits};

/// Input is read ahead, to find a `cancel`, until this much is waiting.
const MOST_QUEUED_BYTES: usize = limits::REQUEST_BYTES;
/// What a waiting request costs beyond its line, roughly.
const QUEUE_ENTRY_BYTES: usize = 1024;

pub fn serve(mut executor: Executor, codec: impl Codec, at_eof: AtEof) -> io::Result<ExitCode> {
    let mut session = Session {
        codec,
        at_eof,
        inbox: Inbox::new(),
        outbox: Outbox::new(at_eof),
        queue: VecDeque::new(),
        queued_bytes: 0,
        running: None,
    };
    if let Some(greeting) = session.codec.greeting(executor.hello()) {
        session.outbox.send(&greeting);
    }
    while let Some(request) = session.next_request() {
        session.running = Some(Running { id: request.id.clone(), is_cancelled: false, release: None });
        let reply = executor.answer(request, &mut session);
        session.running = None;
        // Nobody may be reading any more, and the exit must not wait for them.
        if !session.must_stop()
            && let Some(line) = session.codec.word(reply)
        {
            session.outbox.send(&line);
        }
    }
    session.outbox.into_result()?;
    Ok(signals::told_to_stop().map_or(ExitCode::SUCCESS, |signal| ExitCode::from(128 + signal as u8)))
}

struct Session<C> {
    codec: C,
    at_eof: AtEof,
    inbox: Inbox,
    outbox: Outbox,
    queue: VecDeque<(Request, usize)>,
    queued_bytes: usize,
    running: Option<Running>,
}

struct Running {
    id: Value,
    is_cancelled: bool,
    /// While a call is held: the answer, once it has come.
    release: Option<Option<bool>>,
}

impl<C: Codec> Session<C> {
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
            || self.abort_time().is_some_and(|abort| abort <= Instant::now())
    }

    fn abort_time(&self) -> Option<Instant> {
        match self.at_eof {
            AtEof::Finish => None,
            AtEof::AbortAfter(grace) => Some(self.inbox.ended_at()? + grace),
        }
    }

    fn receive(&mut self) {
        for Message { json, bytes } in self.inbox.read(self.at_eof) {
            let incoming = self.codec.interpret(json);
            self.accept(incoming, bytes);
        }
    }

    fn accept(&mut self, incoming: Incoming, bytes: usize) {
        match incoming {
            Incoming::Request(request) => {
                self.queued_bytes += bytes + QUEUE_ENTRY_BYTES;
                self.queue.push_back((request, bytes + QUEUE_ENTRY_BYTES));
            }
            Incoming::Cancel { target, reply_to } => self.cancel(&target, reply_to),
            Incoming::Release { allow, reply_to } => {
                let question = self.running.as_mut().and_then(|running| running.release.as_mut());
                let found = question.map(|answer| *answer = Some(allow)).is_some();
                let text = if found { "answered" } else { "no command is held" };
                self.reply_soon(Reply::success(reply_to, json!({"found": found}), text.to_owned()));
            }
            Incoming::Answer(line) => self.outbox.queue(&line),
            Incoming::Several(all) => {
                let share = bytes / all.len().max(1);
                all.into_iter().for_each(|one| self.accept(one, share));
            }
            Incoming::Nothing => {}
        }
    }

    /// A request is either running or in the queue, so it is answered exactly once.
    fn cancel(&mut self, target: &Value, reply_to: Option<Value>) {
        let running = self.running.as_mut().filter(|running| running.id == *target);
        let was_running = running.map(|running| running.is_cancelled = true).is_some();
        let position = self.queue.iter().position(|(request, _)| !was_running && request.id == *target);
        let queued = position.and_then(|position| self.queue.remove(position));
        if let Some(id) = reply_to {
            let found = was_running || queued.is_some();
            let text = if found { "cancelled" } else { "no such request is running or waiting" };
            self.reply_soon(Reply::success(id, json!({"found": found}), text.to_owned()));
        }
        if let Some((request, bytes)) = queued {
            self.queued_bytes -= bytes;
            let error = ToolError::new(ErrorCode::Cancelled, "cancelled before it began");
            self.reply_soon(Reply::failure(request.id, error));
        }
    }

    fn reply_soon(&mut self, reply: Reply) {
        if let Some(line) = self.codec.word(reply) {
            self.outbox.queue(&line);
        }
    }
}

impl<C: Codec> Caller for Session<C> {
    fn wait(&mut self, pipes: &[BorrowedFd], until: Option<Instant>) {
        let has_space = self.queued_bytes + self.outbox.waiting_bytes() < MOST_QUEUED_BYTES;
        let input = match (self.inbox.ended_at(), has_space, self.at_eof) {
            (None, true, _) => Some((stdin(), PollFlags::IN)),
            (None, false, AtEof::AbortAfter(_)) => Some((stdin(), PollFlags::RDHUP)),
            _ => None,
        };
        // With no events asked for, poll still reports that the reader has gone.
        let writable = if self.outbox.waiting_bytes() > 0 { PollFlags::OUT } else { PollFlags::empty() };
        let output = (!self.outbox.is_closed()).then_some((stdout(), writable));
        let until = until.into_iter().chain(self.abort_time()).min();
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
        let Some(question) = self.codec.held(&running.id, what) else { return false };
        running.release = Some(None);
        self.outbox.queue(&question);
        let is_open = |session: &Self| session.running.as_ref().is_some_and(|it| it.release == Some(None));
        while is_open(self) && !self.has_cancelled() && self.inbox.ended_at().is_none() {
            self.wait(&[], None);
        }
        self.running.as_mut().and_then(|running| running.release.take()) == Some(Some(true))
    }

    fn output(&mut self, text: &str) {
        if let Some(line) = self.running.as_ref().and_then(|running| self.codec.progress(&running.id, text)) {
            self.outbox.queue(&line);
        }
    }
}

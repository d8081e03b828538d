//! Talks to an executor that may be foreign, broken or hostile.
//!
//! Every wait has a limit and every read a bound. A connection that has failed stays failed, so no
//! call can run twice.

use std::sync::Weak;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::diagnosis::{excerpt, last_words};
use super::error::SandboxError;
use super::install::install_unasked;
use super::launch::{ExecutorSearch, launch};
use super::pipe::{MAX_LINE_BYTES, Pipe, PipeEvent};
use super::target::Target;
use crate::interrupt::{Interrupt, Interrupted};
use crate::protocol::limits::{DEFAULT_TIMEOUT_SECONDS, LONGEST_TIMEOUT_SECONDS, TEXT_BYTES, text_bytes};
use crate::protocol::rehearsal::REHEARSE;
use crate::protocol::text::{clean, cut_middle};
use crate::protocol::tools::RUN_SHELL;
use crate::protocol::workspace::{HELD, INPUT, RELEASE, Release};
use crate::protocol::{self, ErrorCode, Hello, ToolError, ToolReply};

const OTHER_CALL_TIME: Duration = Duration::from_secs(20);
/// For making a private view, and comparing it afterwards.
const VIEW_TIME: Duration = Duration::from_secs(20);
/// Undo may have to move gigabytes to another file system, and the end of an action read as much.
const RECORD_TIME: Duration = Duration::from_secs(600);
/// How much longer than its time a call may take.
const GRACE: Duration = Duration::from_secs(10);
const MAX_HELD_BYTES: usize = 200;
const CANCEL_WAIT: Duration = Duration::from_millis(400);
/// All that may arrive during one call. An honest executor streams far less.
const MAX_CALL_BYTES: usize = 4 * MAX_LINE_BYTES;

pub struct Client {
    /// Once it has failed, why.
    pipe: Result<Pipe, String>,
    hello: Hello,
    label: String,
    last_id: u64,
}

/// Types into the terminal of the call that a client is waiting for.
pub struct TerminalInput(Weak<crossbeam_channel::Sender<Vec<u8>>>);

impl TerminalInput {
    /// The reply is passed over, since no call has its id.
    pub fn type_in(&self, text: &str) {
        let line = format!("{}\n", json!({"id": 0, "name": INPUT, "arguments": {"text": text}}));
        let _ = self.0.upgrade().map(|sender| sender.send(line.into_bytes()));
    }
}

/// Whoever follows a call as it runs.
pub trait Audience {
    fn output(&mut self, _text: &str) {}

    /// Whether the command may destroy this, of which undo can keep no copy.
    fn releases(&mut self, _what: &str) -> bool {
        false
    }
}

/// Nobody.
impl Audience for () {}

/// What a line means for the call that is waiting.
enum Message {
    Reply(ToolReply),
    Output(String),
    Held(String),
    Irrelevant,
}

/// Why a call got no reply.
enum Fault {
    Interrupted(Interrupted),
    Ended,
    /// Completes "the executor …".
    Misbehaved(String),
}

impl Client {
    /// Starts the sandbox's executor, after installing ours if that one will not do.
    pub fn attach(
        target: &Target,
        interrupt: &Interrupt,
        notice: &mut dyn FnMut(String),
    ) -> Result<Self, SandboxError> {
        let label = target.label();
        let problem = match Self::probe(target, interrupt)? {
            Ok(client) => return Ok(client),
            Err(problem) if target.is_local() => {
                return Err(SandboxError::Failed(format!("{label} {problem}")));
            }
            Err(problem) => problem,
        };
        let path = install_unasked(target, interrupt)?;
        notice(format!("{label} {problem}: installed this one as {path}"));
        Self::probe(target, interrupt)?.map_err(|problem| {
            SandboxError::Failed(format!(
                "{label} still {problem} after hh-tools was installed; use a fresh sandbox"
            ))
        })
    }

    /// Like `attach`, but where that would install, this gives the reason. It completes "the sandbox …".
    pub fn probe(target: &Target, interrupt: &Interrupt) -> Result<Result<Self, String>, SandboxError> {
        let (pipe, hello) = match launch(target, interrupt)? {
            ExecutorSearch::Executor(pipe, hello) => (pipe, *hello),
            ExecutorSearch::Nothing(problem) => return Ok(Err(problem)),
        };
        let is_missing = |wanted: &&str| !hello.features.iter().any(|feature| feature == wanted);
        Ok(match Vec::from_iter(protocol::FEATURES.into_iter().filter(is_missing))[..] {
            [] => Ok(Self { pipe: Ok(pipe), hello, label: target.label(), last_id: 0 }),
            ref missing => Err(format!("has an executor without {}", missing.join(", "))),
        })
    }

    pub fn hello(&self) -> &Hello {
        &self.hello
    }

    pub fn keyboard(&self) -> TerminalInput {
        TerminalInput(self.pipe.as_ref().map(Pipe::sender).unwrap_or_default())
    }

    pub fn has_failed(&self) -> bool {
        self.pipe.is_err()
    }

    /// Makes one call. An interruption cancels it, and leaves the client usable.
    pub fn call(
        &mut self,
        name: &str,
        arguments: Value,
        interrupt: &Interrupt,
        audience: &mut dyn Audience,
    ) -> Result<ToolReply, SandboxError> {
        interrupt.check()?;
        let (time, text_bytes) = (time_allowed(name, &arguments), text_bytes(&arguments));
        let most_bytes = if arguments["terminal"] == true { usize::MAX } else { MAX_CALL_BYTES };
        let id = self.send(name, arguments)?;
        match self.await_reply(id, (time, most_bytes), interrupt, audience) {
            Ok(reply) => Ok(sanitized(reply, text_bytes)),
            Err(Fault::Interrupted(why)) => {
                self.cancel(id);
                Err(why.into())
            }
            Err(Fault::Ended) => {
                let words = self.pipe.as_mut().map(|pipe| last_words(&pipe.close())).unwrap_or_default();
                Err(self.fail(&format!(
                    "ended during {name} ({words}), which may have run and is not repeated; \
                     check that the sandbox is still running"
                )))
            }
            Err(Fault::Misbehaved(how)) => {
                Err(self.fail(&format!("{how} during {name}; replace it with `hh-tools sandbox install`")))
            }
        }
    }

    /// Makes a call whose result has a known shape.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        name: &str,
        arguments: Value,
        interrupt: &Interrupt,
    ) -> Result<T, SandboxError> {
        let reply = self.call(name, arguments, interrupt, &mut ())?;
        if !reply.ok {
            let error = reply.error.unwrap_or_else(|| ToolError::new(ErrorCode::Io, reply.text));
            return Err(SandboxError::Refused(error));
        }
        serde_json::from_value(reply.result).map_err(|error| {
            SandboxError::Failed(format!(
                "the executor in {} gave a malformed result for {name} ({}); \
                 replace it with `hh-tools sandbox install`",
                self.label,
                excerpt(error.to_string().as_bytes())
            ))
        })
    }

    fn send(&mut self, name: &str, arguments: Value) -> Result<u64, SandboxError> {
        let pipe = self.pipe.as_ref().map_err(|why| SandboxError::Failed(why.clone()))?;
        self.last_id += 1;
        pipe.send(format!("{}\n", json!({"id": self.last_id, "name": name, "arguments": arguments})));
        Ok(self.last_id)
    }

    fn await_reply(
        &mut self,
        id: u64,
        (time, most_bytes): (Duration, usize),
        interrupt: &Interrupt,
        audience: &mut dyn Audience,
    ) -> Result<ToolReply, Fault> {
        let misbehaved = |how: String| Err(Fault::Misbehaved(how));
        let mut limit = Instant::now() + time;
        let mut grace = Some(GRACE);
        let mut received = 0;
        while received <= most_bytes {
            let pipe = self.pipe.as_ref().map_err(|_| Fault::Ended)?;
            let line = match pipe.receive(interrupt, limit).map_err(Fault::Interrupted)? {
                PipeEvent::Line(line) => line,
                PipeEvent::Ended => return Err(Fault::Ended),
                PipeEvent::TooLong => {
                    return misbehaved(format!("sent a line of over {} MiB", MAX_LINE_BYTES >> 20));
                }
                PipeEvent::TimedOut => {
                    // Counted from now, so that a host woken from Ctrl-Z still reads what is waiting.
                    let Some(grace) = grace.take() else {
                        return misbehaved(format!("gave no answer for {} s", (time + GRACE).as_secs()));
                    };
                    limit = Instant::now() + grace;
                    continue;
                }
            };
            received += line.len() + 1;
            match interpret(&line, id, self.last_id) {
                Some(Message::Reply(reply)) => return Ok(reply),
                Some(Message::Output(text)) => audience.output(&text),
                Some(Message::Held(what)) => {
                    let asked = Instant::now();
                    let allow = audience.releases(&cut_middle(&what, MAX_HELD_BYTES));
                    self.send(RELEASE, json!(Release { allow })).map_err(|_| Fault::Ended)?;
                    limit += asked.elapsed();
                }
                Some(Message::Irrelevant) => {}
                None => return misbehaved(format!("sent {:?} instead of a reply", excerpt(&line))),
            }
        }
        misbehaved(format!("sent over {} MiB without a reply", MAX_CALL_BYTES >> 20))
    }

    fn cancel(&mut self, id: u64) {
        if self.send("cancel", json!({"id": id})).is_ok() {
            // A reply that comes later is passed over by the next call.
            let briefly = Interrupt::default().with_deadline(Some(CANCEL_WAIT));
            if let Err(Fault::Ended | Fault::Misbehaved(_)) =
                self.await_reply(id, (GRACE, MAX_CALL_BYTES), &briefly, &mut ())
            {
                self.fail("failed while a call was cancelled");
            }
        }
    }

    fn fail(&mut self, what: &str) -> SandboxError {
        let why = format!("the executor in {} {what}", self.label);
        self.pipe = Err(why.clone());
        SandboxError::Failed(why)
    }
}

fn time_allowed(name: &str, arguments: &Value) -> Duration {
    if name == REHEARSE {
        let tool = arguments["name"].as_str().filter(|&tool| tool != REHEARSE).unwrap_or_default();
        return time_allowed(tool, &arguments["arguments"]) + VIEW_TIME;
    } else if matches!(name, "undo" | "undo_record" | "end_action" | "end_task") {
        return RECORD_TIME;
    } else if name != RUN_SHELL {
        return OTHER_CALL_TIME;
    }
    let timeout = &arguments["timeout"];
    let seconds = timeout.as_f64().or_else(|| timeout.as_str()?.trim().parse().ok());
    let seconds = seconds.filter(|seconds| (0.0..=LONGEST_TIMEOUT_SECONDS).contains(seconds));
    Duration::from_secs_f64(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS))
}

/// `None` for a line that protocol 1 does not allow here.
fn interpret(line: &[u8], awaited: u64, last_sent: u64) -> Option<Message> {
    let message: Value = serde_json::from_slice(line).ok().filter(Value::is_object)?;
    let id = message["id"].as_u64();
    if let Some(event) = message["event"].as_str() {
        return Some(match message["text"].as_str() {
            Some(text) if event == "output" && id == Some(awaited) => Message::Output(text.to_owned()),
            Some(text) if event == HELD && id == Some(awaited) => Message::Held(text.to_owned()),
            _ => Message::Irrelevant,
        });
    }
    let reply = serde_json::from_value(message).ok()?;
    match id {
        Some(id) if id == awaited => Some(Message::Reply(reply)),
        // Late replies to cancelled calls, and those to a `cancel` or `release` of this one.
        Some(id) if id <= last_sent => Some(Message::Irrelevant),
        // An executor that stands in for the shell complains about the launch script.
        None if !reply.ok && reply.id.is_null() => Some(Message::Irrelevant),
        _ => None,
    }
}

/// Holds a reply to what the protocol promises of its words, which go to the model and the terminal.
fn sanitized(mut reply: ToolReply, text_bytes: usize) -> ToolReply {
    reply.text = cut_middle(&clean(&reply.text), text_bytes);
    if let Some(error) = &mut reply.error {
        error.message = cut_middle(&clean(&error.message), TEXT_BYTES);
    }
    reply
}

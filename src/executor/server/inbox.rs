//! Cuts stdin into lines of bounded length, and parses them.

use std::io::BufRead;
use std::mem;
use std::time::Instant;

use rustix::io::Errno;
use rustix::stdio::stdin;
use serde_json::Value;

use crate::protocol::request::parse_line;
use crate::protocol::{ErrorCode, ToolError, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AtEof {
    Finish,
    /// What has not finished is killed or dropped.
    Abort,
}

pub struct Inbox {
    buffer: Box<[u8]>,
    line: Vec<u8>,
    /// The rest of a line that was refused for its length.
    is_skipping: bool,
    ended_at: Option<Instant>,
}

pub struct InboxMessage {
    pub json: Result<Value, ToolError>,
    pub bytes: usize,
}

impl Inbox {
    pub fn new() -> Self {
        Self { buffer: vec![0; 128 * 1024].into(), line: Vec::new(), is_skipping: false, ended_at: None }
    }

    pub fn ended_at(&self) -> Option<Instant> {
        self.ended_at
    }

    /// Reads once, so it does not block after `poll` has found stdin ready.
    pub fn read(&mut self, at_eof: AtEof) -> Vec<InboxMessage> {
        let mut chunk = match rustix::io::read(stdin(), &mut *self.buffer) {
            Err(Errno::AGAIN | Errno::INTR) => return Vec::new(),
            Ok(0) | Err(_) => {
                self.ended_at = Some(Instant::now());
                // From a host that died, a line without its newline may be half a request.
                return take_message(&mut self.line)
                    .filter(|_| at_eof == AtEof::Finish)
                    .into_iter()
                    .collect();
            }
            Ok(length) => &self.buffer[..length],
        };
        let mut messages = Vec::new();
        while let Ok(1..) = chunk.read_until(b'\n', &mut self.line) {
            let is_complete = self.line.pop_if(|last| *last == b'\n').is_some();
            if self.is_skipping || self.line.len() > limits::REQUEST_BYTES {
                if !self.is_skipping {
                    messages.push(InboxMessage { json: Err(too_long()), bytes: 0 });
                }
                (self.line, self.is_skipping) = (Vec::new(), !is_complete);
            } else if is_complete {
                messages.extend(take_message(&mut self.line));
            }
        }
        messages
    }
}

/// Frees the line, which may be huge, before its request runs.
fn take_message(line: &mut Vec<u8>) -> Option<InboxMessage> {
    let line = mem::take(line);
    parse_line(&line).map(|json| InboxMessage { json, bytes: line.len() })
}

fn too_long() -> ToolError {
    let limit = limits::REQUEST_BYTES >> 20;
    ToolError::new(
        ErrorCode::TooLarge,
        format!("the request line is over {limit} MiB; send the data in parts"),
    )
}

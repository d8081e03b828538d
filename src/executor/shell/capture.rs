//! Keeps the two ends of a stream in constant memory.

use std::collections::VecDeque;

use crate::protocol::text::cut_marker;

pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    max_bytes: usize,
    total_bytes: u64,
}

/// A stream's text. Unless something was omitted, all of it is in `head`.
pub struct Captured {
    pub head: String,
    pub omitted_bytes: u64,
    pub tail: String,
}

impl Capture {
    pub fn new(max_bytes: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), max_bytes, total_bytes: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.total_bytes == 0
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total_bytes += bytes.len() as u64;
        let head_room = self.max_bytes / 2;
        let tail_room = self.max_bytes - head_room;
        let (for_head, rest) = bytes.split_at(bytes.len().min(head_room - self.head.len()));
        self.head.extend_from_slice(for_head);
        let for_tail = &rest[rest.len().saturating_sub(tail_room)..];
        self.tail.drain(..(self.tail.len() + for_tail.len()).saturating_sub(tail_room));
        self.tail.extend(for_tail);
    }

    pub fn finish(self) -> Captured {
        let (mut head, mut tail) = (self.head, Vec::from(self.tail));
        if self.total_bytes == (head.len() + tail.len()) as u64 {
            head.append(&mut tail);
        } else {
            head.truncate(head.len() - unfinished_length(&head));
            tail.drain(..tail.iter().take(3).take_while(|byte| is_continuation(**byte)).count());
        }
        let omitted_bytes = self.total_bytes - (head.len() + tail.len()) as u64;
        Captured { head: lossy(head), omitted_bytes, tail: lossy(tail) }
    }
}

impl Captured {
    pub fn joined(self) -> String {
        match self.omitted_bytes {
            0 => self.head,
            omitted => self.head + &cut_marker(omitted) + &self.tail,
        }
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// How many bytes at the end are a character that has only begun.
pub fn unfinished_length(bytes: &[u8]) -> usize {
    let is_unfinished = |length: &usize| {
        str::from_utf8(&bytes[bytes.len() - length..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(is_unfinished).unwrap_or(0)
}

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

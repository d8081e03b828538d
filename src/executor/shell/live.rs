//! Batches a command's output into pieces for `stream`, bounded in rate and in total.

use std::mem;
use std::time::{Duration, Instant};

use super::capture::{Capture, unfinished_length};

const INTERVAL: Duration = Duration::from_millis(50);
const PIECE_BYTES: usize = 16 * 1024;
const TOTAL_BYTES: usize = 512 * 1024;
const LAST_WORD: &str = "\n[… no more live output; the result has the end …]\n";

pub struct Live {
    pending: Capture,
    /// By stream, so that one stream cannot land inside a character of the other.
    unfinished: [Vec<u8>; 2],
    next_piece: Instant,
    sent_bytes: usize,
    most_bytes: usize,
}

impl Live {
    /// A terminal is read for as long as it lives.
    pub fn new(is_endless: bool) -> Self {
        let most_bytes = if is_endless { usize::MAX } else { TOTAL_BYTES };
        let pending = Capture::new(PIECE_BYTES);
        Self {
            pending,
            unfinished: Default::default(),
            next_piece: Instant::now(),
            sent_bytes: 0,
            most_bytes,
        }
    }

    pub fn push(&mut self, stream: usize, bytes: &[u8]) {
        if self.sent_bytes < self.most_bytes {
            let mut joined = mem::take(&mut self.unfinished[stream]);
            joined.extend_from_slice(bytes);
            self.unfinished[stream] = joined.split_off(joined.len() - unfinished_length(&joined));
            self.pending.push(&joined);
        }
    }

    /// When the next piece may be taken, if there is one.
    pub fn due(&self) -> Option<Instant> {
        (!self.pending.is_empty()).then_some(self.next_piece)
    }

    pub fn take_due(&mut self) -> Option<String> {
        self.due().filter(|due| *due <= Instant::now()).map(|_| self.take())
    }

    pub fn finish(mut self) -> Option<String> {
        if self.sent_bytes < self.most_bytes {
            self.pending.push(&self.unfinished.concat());
        }
        self.due().map(|_| self.take())
    }

    fn take(&mut self) -> String {
        let piece = mem::replace(&mut self.pending, Capture::new(PIECE_BYTES)).finish().joined();
        self.next_piece = Instant::now() + INTERVAL;
        self.sent_bytes += piece.len();
        if self.sent_bytes < self.most_bytes { piece } else { piece + LAST_WORD }
    }
}

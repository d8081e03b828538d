//! Reads a running command's pipes.

use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::pipe::fcntl_setpipe_size;

use super::capture::{Capture, Captured};
use super::command::ShellRequest;
use super::live::Live;
use crate::executor::caller::Caller;
use crate::executor::screen::SharedTerminal;

const DEFAULT_PIPE_BYTES: usize = 64 * 1024;
/// The most that an ordinary user may ask for.
const WIDE_PIPE_BYTES: usize = 1024 * 1024;
const TYPING_PAUSE: Duration = Duration::from_millis(10);

pub struct OutputCollector<'a> {
    streams: Vec<Stream>,
    live: Option<Live>,
    /// With a terminal, the input that it has not taken yet.
    input: Option<Vec<u8>>,
    buffer: &'a mut [u8],
    caller: &'a mut dyn Caller,
    screen: &'a mut SharedTerminal,
}

struct Stream {
    /// None once every writer has closed it.
    pipe: Option<OwnedFd>,
    capture: Capture,
    is_widened: bool,
}

impl<'a> OutputCollector<'a> {
    pub fn new(
        pipes: Vec<OwnedFd>,
        command: &ShellRequest,
        buffer: &'a mut [u8],
        caller: &'a mut dyn Caller,
        screen: &'a mut SharedTerminal,
    ) -> Self {
        let stream =
            |pipe| Stream { pipe: Some(pipe), capture: Capture::new(command.max_output), is_widened: false };
        let live = command.stream.then(|| Live::new(command.has_terminal));
        let input = command.has_terminal.then(Vec::new);
        Self { streams: pipes.into_iter().map(stream).collect(), live, input, buffer, caller, screen }
    }

    pub fn is_open(&self) -> bool {
        self.streams.iter().any(|stream| stream.pipe.is_some())
    }

    pub fn caller_has_cancelled(&self) -> bool {
        self.caller.has_cancelled()
    }

    pub fn time_spent_asking(&self) -> Duration {
        self.caller.time_spent_asking()
    }

    /// Sleeps until anything happens, or `until`, and takes in what was printed.
    pub fn pump(&mut self, until: Instant) {
        let until = self.live.as_ref().and_then(Live::due).map_or(until, |due| due.min(until));
        let until = if self.type_input() { until } else { until.min(Instant::now() + TYPING_PAUSE) };
        let pipes: Vec<_> =
            self.streams.iter().filter_map(|stream| Some(stream.pipe.as_ref()?.as_fd())).collect();
        self.caller.wait(&pipes, Some(until));
        self.read();
        let piece = self.live.as_mut().and_then(Live::take_due);
        self.pass_on(piece);
    }

    /// False while the terminal has no room for the rest.
    fn type_input(&mut self) -> bool {
        let (Some(input), Some(terminal)) = (&mut self.input, &self.streams[0].pipe) else { return true };
        input.append(&mut self.caller.take_input());
        if !input.is_empty() {
            input.drain(..rustix::io::write(terminal, input).unwrap_or(0));
        }
        input.is_empty()
    }

    /// Empties the pipes, but takes only one pipeful from each, so that a flood cannot hold off
    /// the deadline.
    pub fn read(&mut self) {
        for (index, stream) in self.streams.iter_mut().enumerate() {
            let mut taken = 0;
            while let Some(pipe) = stream.pipe.as_ref().filter(|_| taken <= WIDE_PIPE_BYTES) {
                match rustix::io::read(pipe, &mut *self.buffer) {
                    Err(Errno::AGAIN | Errno::INTR) => break,
                    Ok(0) | Err(_) => stream.pipe = None,
                    Ok(length) => {
                        taken += length;
                        stream.capture.push(&self.buffer[..length]);
                        if let Some(live) = &mut self.live {
                            live.push(index, &self.buffer[..length]);
                        }
                        // Only for a command that fills it: wide pipes count against a per-user limit.
                        if length >= DEFAULT_PIPE_BYTES && !std::mem::replace(&mut stream.is_widened, true) {
                            let _ = fcntl_setpipe_size(pipe, WIDE_PIPE_BYTES);
                        }
                    }
                }
            }
        }
    }

    /// What each stream held, and the pipes that somebody can still write to.
    pub fn finish(mut self) -> (Vec<Captured>, Vec<OwnedFd>) {
        self.read();
        let piece = self.live.take().and_then(Live::finish);
        self.pass_on(piece);
        let open_pipes = self.streams.iter_mut().filter_map(|stream| stream.pipe.take()).collect();
        (self.streams.into_iter().map(|stream| stream.capture.finish()).collect(), open_pipes)
    }

    fn pass_on(&mut self, piece: Option<String>) {
        if let Some(piece) = piece {
            self.screen.output(&piece);
            self.caller.output(&piece);
        }
    }
}

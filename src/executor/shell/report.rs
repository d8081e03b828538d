//! Turns a finished command into its result, and into the text that a model reads.

use std::io;
use std::time::Duration;

use super::capture::{Captured, Utf16Output};
use crate::executor::directory::shown;
use crate::executor::done::Done;
use crate::protocol::text::{clean_output, cut_further, cut_middle};
use crate::protocol::{Background, ShellResult};

const MOST_PIDS_SHOWN: usize = 8;
/// Only this many times the space is cleaned at each end of a long output: enough to get past
/// progress noise, without a pass over 64 MiB.
const CLEANED_PER_BYTE_SHOWN: usize = 16;

#[derive(Clone, Copy)]
pub enum Termination {
    Exited(i32),
    TimedOut,
    Cancelled,
}

pub struct CommandReport {
    pub ending: Termination,
    /// Both streams as one, or stdout and stderr.
    pub captured: Vec<Captured>,
    pub background: Option<Background>,
    pub log_failure: Option<io::Error>,
    /// Background processes that were killed to make space.
    pub evicted: usize,
    pub timeout: Duration,
    pub took: Duration,
}

impl CommandReport {
    pub(in crate::executor) fn into_done(self, text_bytes: usize) -> Done {
        let text = self.text(text_bytes);
        let mut result = ShellResult {
            exit_code: self.exit_code(),
            timed_out: matches!(self.ending, Termination::TimedOut),
            cancelled: matches!(self.ending, Termination::Cancelled),
            omitted_bytes: self.captured.iter().map(|stream| stream.omitted_bytes).sum(),
            duration_ms: self.took.as_millis() as u64,
            background: self.background,
            ..ShellResult::default()
        };
        let mut streams = self.captured.into_iter().map(Captured::joined);
        match (streams.next(), streams.next()) {
            (both, None) => result.output = both.unwrap_or_default(),
            split => (result.stdout, result.stderr) = split,
        }
        Done { result: result.into(), text }
    }

    fn exit_code(&self) -> i32 {
        match self.ending {
            Termination::Exited(code) => code,
            Termination::TimedOut => 124,
            Termination::Cancelled => 130,
        }
    }

    fn text(&self, max_bytes: usize) -> String {
        let status = format!("exit={}", self.exit_code());
        let notes = self.notes();
        let budget = max_bytes.saturating_sub(notes.iter().chain([&status]).map(|line| line.len() + 1).sum());
        let body = match &self.captured[..] {
            [stdout, stderr] => {
                let stderr = Some(readable(stderr, budget / 2)).filter(|text| !text.is_empty());
                let stderr = stderr.map(|text| format!("[stderr]\n{text}")).unwrap_or_default();
                vec![readable(stdout, budget.saturating_sub(stderr.len() + 1)), stderr]
            }
            streams => streams.iter().map(|stream| readable(stream, budget)).collect(),
        };
        let lines = [status].into_iter().chain(body).chain(notes);
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn notes(&self) -> Vec<String> {
        let ending = match self.ending {
            Termination::Exited(_) => None,
            Termination::Cancelled => Some("[cancelled]".to_owned()),
            Termination::TimedOut => Some(format!(
                "[timed out after {} s and was killed. Run long work in the background, as in \
                 `COMMAND >out.log 2>&1 &`, and read out.log later]",
                self.timeout.as_secs_f64()
            )),
        };
        let evicted = (self.evicted > 0).then(|| {
            format!(
                "[the process limit was reached, so a runaway job of {} processes was killed]",
                self.evicted
            )
        });
        let unlogged = self.log_failure.as_ref().map(|error| {
            format!(
                "[no log could be started ({}), so a job that prints will die; redirect its output]",
                error.kind()
            )
        });
        let utf16 = self.captured.iter().find_map(|stream| stream.utf16.as_ref()).map(utf16_note);
        [utf16, ending, evicted, self.background.as_ref().map(background_note), unlogged]
            .into_iter()
            .flatten()
            .collect()
    }
}

fn utf16_note(Utf16Output { name, decoded }: &Utf16Output) -> String {
    let verb = if decoded.is_some() { "was decoded from" } else { "holds text in" };
    format!("[this output {verb} {name}; other tools need `iconv -f UTF-16 -t UTF-8 FILE` first]")
}

fn background_note(Background { pids, log }: &Background) -> String {
    let mut note = "[still running in the background".to_owned();
    for (index, pid) in pids.iter().take(MOST_PIDS_SHOWN).enumerate() {
        note += &format!("{} {pid}", if index == 0 { ": pid" } else { "," });
    }
    if pids.len() > MOST_PIDS_SHOWN {
        note += &format!(" and {} more", pids.len() - MOST_PIDS_SHOWN);
    }
    note.extend(log.as_ref().map(|log| format!("; later output goes to {}", shown(log.as_ref()))));
    note + "]"
}

fn readable(stream: &Captured, budget: usize) -> String {
    let stream = stream.utf16.as_ref().and_then(|utf16| utf16.decoded.as_deref()).unwrap_or(stream);
    let reach = budget * CLEANED_PER_BYTE_SHOWN;
    let (head, beyond_head) = stream.head.split_at(stream.head.floor_char_boundary(reach));
    let end = if stream.omitted_bytes == 0 { beyond_head } else { &stream.tail };
    let tail = &end[end.ceil_char_boundary(end.len().saturating_sub(reach))..];
    let skipped = stream.head.len() + stream.tail.len() - head.len() - tail.len();
    let text = match stream.omitted_bytes + skipped as u64 {
        0 => cut_middle(clean_output(&stream.head).trim_end_matches('\n'), budget),
        // The cut may fall just before a carriage return, which would then look like a redraw.
        omitted => {
            cut_further(&clean_output(head), omitted, &clean_output(tail.trim_start_matches('\r')), budget)
        }
    };
    text.trim_end_matches('\n').to_owned()
}

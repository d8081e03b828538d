//! The tools as an MCP server on stdio.
//!
//! It is a host like the loop: calls go to an executor, here or in a sandbox. One thread reads the client, one
//! makes the calls in their order, and the main one keeps to the protocol.

mod batch;
mod dialogue;
mod revision;
mod rpc;
mod tools;

use std::io::{self, BufRead, Read, Write};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, bounded, never, select, unbounded};
use serde_json::{Value, json};

use self::dialogue::{Dialogue, QueuedCall};
pub use self::tools::Toolbox;
use crate::protocol::request::parse_line;
use crate::protocol::text::{clean, cut_middle};
use crate::protocol::{ErrorCode, ToolError, limits};

/// A client closes stdin to shut the server down. The moment's grace lets requests that were piped
/// in by hand be answered.
const GRACE: Duration = Duration::from_millis(500);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
const PROGRESS_BYTES: usize = 200;

enum Report {
    Progress(Value),
    /// The id and the result.
    Ended(Value, Value),
}

pub fn serve(toolbox: Toolbox) -> io::Result<()> {
    let ((messages, mut received), (calls, to_make), (reports, reported)) =
        (bounded(1), unbounded(), unbounded());
    thread::Builder::new().spawn(move || read_messages(&messages))?;
    let worker = thread::Builder::new().spawn(move || make_calls(toolbox, &to_make, &reports))?;
    let (mut dialogue, mut closing, mut written) = (Dialogue::new(calls), None, Ok(()));
    while written.is_ok() && (closing.is_none() || dialogue.owes_a_response()) {
        let lines = select! {
            recv(received) -> message => message.map(|message| dialogue.receive(message)).unwrap_or_else(|_| {
                (received, closing) = (never(), Some(Instant::now() + GRACE));
                Vec::new()
            }),
            recv(reported) -> report => match report {
                Ok(Report::Progress(line)) => vec![line],
                Ok(Report::Ended(id, result)) => Vec::from_iter(dialogue.settle(&id, Some(result))),
                Err(_) => break,
            },
            recv(closing.map_or_else(never, at)) -> _ => break,
        };
        written = lines.iter().try_for_each(|line| io::stdout().write_all(format!("{line}\n").as_bytes()));
    }
    dialogue.cancel_all();
    let _ = worker.join();
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn read_messages(messages: &Sender<Result<Value, ToolError>>) {
    let (mut input, mut line) = (io::stdin().lock(), Vec::new());
    while let Ok(1..) = input.by_ref().take(limits::REQUEST_BYTES as u64).read_until(b'\n', &mut line) {
        let message = if line.len() == limits::REQUEST_BYTES && !line.ends_with(b"\n") {
            let _ = input.skip_until(b'\n');
            Some(Err(ToolError::new(
                ErrorCode::TooLarge,
                "the message is over 96 MiB; send the data in parts",
            )))
        } else {
            parse_line(&line)
        };
        line = Vec::new();
        if message.is_some_and(|message| messages.send(message).is_err()) {
            return;
        }
    }
}

fn make_calls(mut toolbox: Toolbox, calls: &Receiver<QueuedCall>, reports: &Sender<Report>) {
    for QueuedCall { id, call, progress_token, interrupt } in
        calls.iter().filter(|call| call.interrupt.check().is_ok())
    {
        let (started, mut sent) = (Instant::now(), 0);
        let mut progress = |output: &str| {
            if !progress_token.is_null() && started.elapsed() >= PROGRESS_INTERVAL * (sent + 1) {
                sent += 1;
                let last_line =
                    cut_middle(&clean(output.trim_end().lines().last().unwrap_or("running")), PROGRESS_BYTES);
                let params = json!({"progressToken": progress_token, "progress": sent, "message": last_line});
                let _ = reports.send(Report::Progress(
                    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}),
                ));
            }
        };
        let result = call.map_or_else(
            |error| tools::failure(&error.message),
            |call| toolbox.call(call, &interrupt, &mut progress),
        );
        let _ = reports.send(Report::Ended(id, result));
    }
}

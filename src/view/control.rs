//! `--control`: answers and cancellation from the program that started us.

use std::io::{self, BufRead, Read};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Instant;

use crossbeam_channel::{Receiver, unbounded};
use serde::Deserialize;

use super::output::SharedRenderer;
use super::safe::one_line;
use crate::agent::Consent;
use crate::interrupt::{Interrupt, Waited};

const MAX_LINE_BYTES: u64 = 4096;

pub struct Control {
    /// Taken by the first answer, so that none that is early, late or repeated can release a command.
    open_question: Arc<Mutex<Option<u64>>>,
    answers: Receiver<Consent>,
}

#[derive(Deserialize)]
struct Message {
    confirm: Option<u64>,
    allow: Option<bool>,
    /// Anything but a string is no reason, and leaves the answer valid.
    #[serde(default)]
    reason: serde_json::Value,
    #[serde(default)]
    cancel: bool,
}

impl Control {
    pub(super) fn listen(output: SharedRenderer) -> Self {
        let (answer, answers) = unbounded();
        let open_question = Arc::new(Mutex::new(None));
        let question = Arc::clone(&open_question);
        thread::spawn(move || {
            while let Some(line) = read_line(&mut io::stdin().lock()) {
                match serde_json::from_str(&line) {
                    Ok(Message { cancel: true, .. }) => break,
                    Ok(Message { confirm: Some(id), allow: Some(allow), reason, .. }) => {
                        let mut open = question.lock().unwrap_or_else(PoisonError::into_inner);
                        if open.take_if(|open| *open == id).is_some() {
                            let reason = reason.as_str().filter(|reason| !reason.trim().is_empty()).map(str::to_owned);
                            let _ = answer.send(if allow { Ok(()) } else { Err(reason) });
                        } else {
                            output.notice(format!("--control: ignored the answer to {id}, which is not an open question"));
                        }
                    }
                    _ if line.trim().is_empty() => {}
                    _ => output.notice(format!(
                        r#"--control: ignored `{}`; send {{"confirm":ID,"allow":true}} (or false), or {{"cancel":true}}"#,
                        one_line(&line, 80)
                    )),
                }
            }
            output.interrupt.cancel();
        });
        Self { open_question, answers }
    }

    pub fn expect_answer_to(&self, id: u64) {
        let mut open = self.open_question.lock().unwrap_or_else(PoisonError::into_inner);
        self.answers.try_iter().for_each(drop);
        *open = Some(id);
    }

    pub fn answer(&self, interrupt: &Interrupt, limit: Instant) -> Option<Consent> {
        let waited = interrupt.receive(&self.answers, Some(limit));
        self.open_question.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Ok(Waited::Got(answer)) = waited { Some(answer) } else { None }
    }
}

/// The start of the next line; none at the end of input.
fn read_line(input: &mut impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
    if !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
    }
    Some(String::from_utf8_lossy(&line).into_owned())
}

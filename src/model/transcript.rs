//! `--transcript`: a JSON line for each chat request and for what came of it.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::chat::{ModelError, Reply};
use super::config::Config;
use super::reception::{End, Received, ReceptionResult};
use crate::interrupt::Interrupted;

pub struct Transcript {
    config: Config,
    state: State,
}

enum State {
    Off,
    Open(File),
    /// A write failed, and nobody has been told yet.
    Broken(std::io::Error),
}

impl Transcript {
    pub fn open(config: &Config) -> Result<Self, ModelError> {
        let state = match &config.transcript {
            None => State::Off,
            // Private, because it holds whatever the commands printed.
            Some(path) => State::Open(
                OpenOptions::new().append(true).create(true).mode(0o600).open(path).map_err(|error| {
                    ModelError::Failed(format!(
                        "cannot write the transcript {path:?} ({error}): correct --transcript"
                    ))
                })?,
            ),
        };
        Ok(Self { config: config.clone(), state })
    }

    pub fn request(&mut self, url: &str, body: &Value) {
        self.append(|| json!({"type": "request", "url": url, "body": body}));
    }

    pub fn reply(&mut self, outcome: &Result<ReceptionResult, Interrupted>, took: Duration) {
        self.append(|| {
            let mut line = json!({"type": "reply", "duration_ms": took.as_millis()});
            match outcome {
                Ok(Ok(Received { response, end, .. })) => {
                    line["status"] = response.status.into();
                    line["body"] =
                        serde_json::from_str(&response.body).unwrap_or_else(|_| json!(response.body));
                    match end {
                        End::Whole => {}
                        End::Torn => line["stopped"] = "dropped".into(),
                        End::Enough(_) => line["stopped"] = "complete".into(),
                        End::Looping => line["stopped"] = "repeating".into(),
                    }
                }
                Ok(Err(error)) => line["error"] = error.to_string().into(),
                Err(why) => line["error"] = why.to_string().into(),
            }
            line
        });
    }

    pub fn replayed(&mut self, body: &Value, outcome: &Result<Reply, ModelError>) {
        self.append(|| match outcome {
            Ok(reply) => json!({"type": "replayed", "body": body, "reply": reply}),
            Err(error) => json!({"type": "replayed", "body": body, "error": error.to_string()}),
        });
    }

    /// Says, once, that the transcript has stopped. The task matters more, and goes on.
    pub fn take_trouble(&mut self) -> Option<String> {
        let State::Broken(error) = &self.state else { return None };
        let trouble = format!("the transcript stops here, because it cannot be written: {error}");
        self.state = State::Off;
        Some(trouble)
    }

    fn append(&mut self, line: impl FnOnce() -> Value) {
        let State::Open(file) = &mut self.state else { return };
        let mut line = line();
        line["time_ms"] = json!(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis());
        // One write for the line, so that tasks can share a file.
        if let Err(error) = file.write_all(self.config.redact(format!("{line}\n")).as_bytes()) {
            self.state = State::Broken(error);
        }
    }
}

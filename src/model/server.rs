//! Requests to one server: retried when that may help, and explained when they fail.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::http::{self, Exchange};
use super::refusal::{Refusal, excerpt};
use super::transcript::Transcript;
use super::{Config, Error, Provider};
use crate::interrupt::{Interrupt, Interrupted};

/// One pause before each retry.
const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(3)];
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LOOKUP_LIMIT: Duration = Duration::from_secs(30);
/// A server on a CPU is silent for minutes while it queues, loads the model and reads the prompt.
const CHAT_LIMIT: Duration = Duration::from_secs(30 * 60);

/// Reads the body of a successful response.
pub type Decode<T> = fn(&str) -> Result<T, Fault>;

#[derive(Debug)]
pub enum Fault {
    Interrupted(Interrupted),
    Transport(ureq::Error),
    Refused(Refusal),
    /// The body stops before its JSON does.
    Unfinished,
    /// The start of a body that is not in the provider's format.
    Foreign(String),
}

pub struct Server {
    pub config: Config,
    transcript: Transcript,
}

impl Server {
    pub fn new(config: &Config) -> Result<Self, Error> {
        Ok(Self { config: config.clone(), transcript: Transcript::open(config)? })
    }

    pub fn converse<T>(
        &self,
        path: &str,
        body: &Value,
        decode: Decode<T>,
        interrupt: &Interrupt,
        notice: &mut dyn FnMut(String),
    ) -> Result<T, Fault> {
        let result = with_retries(interrupt, notice, || {
            self.transcript.request(path, body);
            let started = Instant::now();
            let outcome =
                Exchange::start(&self.config, path, Some(body.to_string()), CHAT_LIMIT).wait(interrupt);
            self.transcript.reply(&outcome, started.elapsed());
            read(outcome, decode)
        });
        self.transcript.take_trouble().into_iter().for_each(notice);
        result
    }

    /// A quick question about the server or a model, which the transcript leaves out.
    pub fn look_up(&self, path: &str, body: Option<&Value>, interrupt: &Interrupt) -> Result<Value, Fault> {
        with_retries(interrupt, &mut drop, || {
            let exchange = Exchange::start(&self.config, path, body.map(Value::to_string), LOOKUP_LIMIT);
            read(exchange.wait(interrupt), json)
        })
    }

    pub fn models(&self, interrupt: &Interrupt) -> Result<Vec<String>, Fault> {
        let (path, list, name) = match self.config.provider {
            Provider::Ollama => ("/api/tags", "models", "name"),
            Provider::Openai | Provider::Anthropic => ("/models", "data", "id"),
        };
        let answer = self.look_up(path, None, interrupt)?;
        Ok(items(&answer[list]).iter().filter_map(|model| model[name].as_str()).map(String::from).collect())
    }

    pub fn post_and_forget(&self, path: &str, body: &Value) {
        Exchange::start(&self.config, path, Some(body.to_string()), CHAT_LIMIT);
    }
}

fn with_retries<T>(
    interrupt: &Interrupt,
    notice: &mut dyn FnMut(String),
    mut attempt: impl FnMut() -> Result<T, Fault>,
) -> Result<T, Fault> {
    interrupt.check().map_err(Fault::Interrupted)?;
    for (retries, pause) in PAUSES.into_iter().enumerate() {
        let (what, asked_pause) = match attempt() {
            Err(Fault::Refused(refusal)) if refusal.may_pass() => (refusal.to_string(), refusal.retry_after),
            Err(fault) if fault.is_dropped() => ("dropped the connection".to_owned(), None),
            // One that answered a moment ago is probably restarting.
            Err(fault) if fault.is_down() && retries > 0 => ("is down".to_owned(), None),
            settled => return settled,
        };
        let pause = asked_pause.map_or(pause, |asked| asked.min(LONGEST_PAUSE));
        notice(format!("the model server {what}; retry {} of {} in {pause:?}", retries + 1, PAUSES.len()));
        interrupt.sleep(pause).map_err(Fault::Interrupted)?;
    }
    attempt()
}

fn read<T>(outcome: Result<http::Outcome, Interrupted>, decode: Decode<T>) -> Result<T, Fault> {
    let response = outcome.map_err(Fault::Interrupted)?.map_err(Fault::Transport)?;
    if (200..300).contains(&response.status) {
        decode(&response.body)
    } else {
        Err(Fault::Refused(Refusal::of_response(&response)))
    }
}

/// A body that is one JSON object and reports no error.
pub fn json(body: &str) -> Result<Value, Fault> {
    checked(serde_json::from_str(body), body)
}

pub fn checked(parsed: serde_json::Result<Value>, body: &str) -> Result<Value, Fault> {
    match parsed {
        Ok(value) if !value["error"].is_null() => Err(Fault::Refused(Refusal::in_success(&value))),
        Ok(value) if value.is_object() => Ok(value),
        Err(error) if error.is_eof() => Err(Fault::Unfinished),
        _ => Err(Fault::foreign(body)),
    }
}

/// An array's items; null and a missing field have none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Fault {
    pub fn foreign(body: &str) -> Self {
        Self::Foreign(excerpt(body))
    }

    fn io_kind(&self) -> Option<ErrorKind> {
        if let Self::Transport(ureq::Error::Io(error)) = self { Some(error.kind()) } else { None }
    }

    fn is_down(&self) -> bool {
        self.io_kind() == Some(ErrorKind::ConnectionRefused)
    }

    fn is_dropped(&self) -> bool {
        use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        matches!(self, Self::Unfinished)
            || matches!(
                self.io_kind(),
                Some(BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
            )
    }

    pub fn explain(self, config: &Config, model: Option<&str>) -> Error {
        let (url, provider) = (&config.url, config.provider);
        let server = match http::proxy(config) {
            Some(proxy) => format!("the model server at {url} (by the proxy {})", proxy.host()),
            None => format!("the model server at {url}"),
        };
        let (down, dropped) = (self.is_down(), self.is_dropped());
        Error::Failed(match self {
            Self::Interrupted(why) => return why.into(),
            Self::Refused(refusal) => return refusal.explain(config, model),
            Self::Foreign(start) => {
                format!("{server} sent no {provider} reply but {start:?}: check --model-url and --provider")
            }
            Self::Transport(error) if !dropped => match error {
                _ if down && provider == Provider::Ollama => format!(
                    "cannot reach {server}: start it with `{}`, or pass --model-url",
                    super::ollama::command(config, "serve")
                ),
                _ if down => format!("cannot reach {server}: start it, or correct --model-url"),
                ureq::Error::BodyExceedsLimit(limit) => {
                    format!("{server} sent more than {} MiB in one reply: check --model-url", limit >> 20)
                }
                ureq::Error::Timeout(_) => {
                    format!("{server} did not answer in time: check that it is up, and --model-url")
                }
                error if error.to_string().contains("certificate") => format!(
                    "{server} is not trusted ({error}): name its authority's PEM file in SSL_CERT_FILE"
                ),
                error => format!("cannot talk to {server} ({error}): check --model-url"),
            },
            Self::Transport(_) | Self::Unfinished => {
                format!(
                    "{server} kept dropping the connection: see its log, and check that it has memory enough"
                )
            }
        })
    }
}

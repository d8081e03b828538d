//! Requests to one server.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::chat::{Listener, ModelError, Progress, Reply};
use super::config::Config;
use super::fault::Fault;
use super::http::{self, HttpExchange, Response};
use super::provider::Provider;
use super::reception::{self, End, Received, Watch};
use super::retry;
use super::transcript::Transcript;
use super::wire::body::{Decode, object};
use super::wire::json::items;
use super::wire::refusal::{Cause, Refusal};
use super::wire::{anthropic, ollama, openai};
use crate::interrupt::{Interrupt, Interrupted};

const GLANCE_LIMIT: Duration = Duration::from_secs(5);
const LOOKUP_LIMIT: Duration = Duration::from_secs(30);
/// A server on a CPU is silent for minutes while it queues, loads the model and reads the prompt.
pub const CHAT_LIMIT: Duration = Duration::from_secs(30 * 60);

pub struct Server {
    pub config: Config,
    pub transcript: Transcript,
}

pub struct ServerReply {
    pub reply: Reply,
    pub end: End,
}

impl Server {
    pub fn new(config: &Config) -> Result<Self, ModelError> {
        Ok(Self { config: config.clone(), transcript: Transcript::open(config)? })
    }

    pub fn chat_path(&self) -> &'static str {
        self.chat_endpoint().0
    }

    fn chat_endpoint(&self) -> (&'static str, Decode<Reply>) {
        match self.config.provider {
            Provider::Ollama => (ollama::CHAT, ollama::decode),
            Provider::Openai => (openai::CHAT, openai::decode),
            Provider::Anthropic => (anthropic::CHAT, anthropic::decode),
        }
    }

    /// `silence` is what the server is doing until it writes.
    pub fn converse(
        &mut self,
        body: &Value,
        watch: Watch,
        silence: Progress,
        stop: &Interrupt,
        listener: &mut dyn Listener,
    ) -> Result<ServerReply, Fault> {
        let (path, decode) = self.chat_endpoint();
        let result = self.at_either_url(|Self { config, transcript }| {
            retry::patiently(stop, listener, |listener| {
                transcript.request(&format!("{}{path}", config.url), body);
                listener.progress(silence);
                let started = Instant::now();
                let body = body.to_string();
                let config = config.for_request(&body);
                let exchange = HttpExchange::start(&config, path, Some(body), CHAT_LIMIT);
                let outcome = reception::receive(exchange, &config, watch, stop, listener);
                transcript.reply(&outcome, started.elapsed());
                answer(outcome.map_err(Fault::Interrupted)?.map_err(Fault::Transport)?, decode)
            })
        });
        self.transcript.take_trouble().into_iter().for_each(|trouble| listener.notice(trouble));
        result
    }

    /// A quick question about the server or a model, which the transcript leaves out.
    pub fn look_up(
        &mut self,
        path: &str,
        body: Option<&Value>,
        interrupt: &Interrupt,
    ) -> Result<Value, Fault> {
        self.at_either_url(|server| {
            retry::briefly(interrupt, || {
                let exchange =
                    HttpExchange::start(&server.config, path, body.map(Value::to_string), LOOKUP_LIMIT);
                json(exchange.wait(interrupt))
            })
        })
    }

    /// A question that a task can do without the answer to. Null when there is none.
    pub fn glance(
        &mut self,
        path: &str,
        interrupt: &Interrupt,
        listener: &mut dyn Listener,
    ) -> Result<Value, Interrupted> {
        let answer = self.at_either_url(|server| {
            retry::once_loaded(interrupt, listener, |_| {
                json(HttpExchange::start(&server.config, path, None, GLANCE_LIMIT).wait(interrupt))
            })
        });
        interrupt.check().map(|()| answer.unwrap_or_default())
    }

    pub fn models(&mut self, interrupt: &Interrupt) -> Result<Vec<String>, Fault> {
        let (path, list, name) = match self.config.provider {
            Provider::Ollama => ("/api/tags", "models", "name"),
            Provider::Openai | Provider::Anthropic => ("/models", "data", "id"),
        };
        let answer = self.look_up(path, None, interrupt)?;
        Ok(items(&answer[list]).iter().filter_map(|model| model[name].as_str()).map(String::from).collect())
    }

    /// Where the URL as it was given has no such endpoint, its likely correction takes its place.
    fn at_either_url<T>(
        &mut self,
        mut request: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let is_astray = |outcome: &Result<T, Fault>| {
            outcome.as_ref().is_err_and(|fault| fault.cause() == Some(Cause::NoSuchEndpoint))
        };
        let first = request(self);
        let corrected = self.config.url.corrected(self.config.provider).filter(|_| is_astray(&first));
        let Some(corrected) = corrected else { return first };
        let given = std::mem::replace(&mut self.config.url, corrected);
        let second = request(self);
        if is_astray(&second) {
            self.config.url = given;
        }
        second
    }
}

fn answer(Received { response, end, pieces }: Received, decode: Decode<Reply>) -> Result<ServerReply, Fault> {
    let mut reply = decoded(&response, decode)?;
    match &end {
        End::Whole => {}
        End::Torn => return Err(Fault::Unfinished),
        End::Enough(text) => (reply.content, reply.cut_off) = (text.clone(), false),
        End::Looping => reply.cut_off = true,
    }
    if !matches!(end, End::Whole) {
        reply.reply_tokens = reply.reply_tokens.max(pieces);
    }
    Ok(ServerReply { reply, end })
}

fn json(outcome: Result<http::HttpResult, Interrupted>) -> Result<Value, Fault> {
    decoded(&outcome.map_err(Fault::Interrupted)?.map_err(Fault::Transport)?, object)
}

fn decoded<T>(response: &Response, decode: Decode<T>) -> Result<T, Fault> {
    if (200..300).contains(&response.status) {
        Ok(decode(&response.body)?)
    } else {
        Err(Fault::Refused(Refusal::of_response(response.status, response.retry_after, &response.body)))
    }
}

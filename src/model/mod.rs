//! Model servers, over HTTP.

mod address;
mod anthropic;
mod config;
mod conversation;
mod http;
mod message;
mod ollama;
mod openai;
mod refusal;
mod server;
mod transcript;

use std::sync::{Mutex, PoisonError};

use serde_json::Value;

pub use address::Address;
pub use config::{Config, Key, Provider};
pub use message::{Message, Reply, Request, Tool, ToolCall};

use crate::interrupt::{Interrupt, Interrupted};
use refusal::Cause;
use server::{Fault, Server};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
    #[error("the model does not take tools: use --dialect script")]
    ToolsUnsupported,
    #[error("the prompt does not fit the model's window: raise --num-ctx or shorten the task")]
    PromptTooLong,
    /// One line, with the cause and the fix.
    #[error("{0}")]
    Failed(String),
}

/// One model on one server.
pub struct Model {
    server: Server,
    name: String,
    traits: ollama::Traits,
    /// Request fields that the server has turned down, and that are not sent again.
    declined: Mutex<Vec<&'static str>>,
}

impl Model {
    /// Only Ollama can say what a model is like, so the other providers are not contacted yet.
    pub fn connect(config: &Config, interrupt: &Interrupt) -> Result<Self, Error> {
        let server = Server::new(config)?;
        let (name, traits) = match (config.provider, &config.model) {
            (Provider::Ollama, _) => ollama::find_model(&server, interrupt)?,
            (_, Some(name)) => (name.clone(), ollama::Traits::default()),
            (provider, None) => {
                return Err(Error::Failed(format!("{provider} has no default model: pass --model NAME")));
            }
        };
        Ok(Self { server, name, traits, declined: Mutex::default() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// True when the server does not say.
    pub fn takes_tools(&self) -> bool {
        self.traits.takes_tools.unwrap_or(true)
    }

    pub fn billions_of_parameters(&self) -> Option<f64> {
        self.traits.billions_of_parameters
    }

    /// Tokens for prompt and reply together. Ollama grants no more than the model was trained on.
    pub fn window(&self) -> u32 {
        self.server.config.num_ctx.min(self.traits.trained_window.unwrap_or(u32::MAX))
    }

    pub fn reply_tokens(&self) -> u32 {
        self.server.config.num_predict
    }

    /// Has Ollama load the model while the caller does something else.
    pub fn preload(&self) {
        if self.server.config.provider == Provider::Ollama {
            self.server.post_and_forget(ollama::CHAT, &ollama::preload(&self.name, &self.server.config));
        }
    }

    /// `notice` hears of retries, and of a transcript that cannot be written.
    pub fn chat(
        &self,
        request: &Request,
        interrupt: &Interrupt,
        notice: &mut dyn FnMut(String),
    ) -> Result<Reply, Error> {
        let messages = conversation::defused(request.messages);
        let request = Request { messages: &messages, ..*request };
        let config = &self.server.config;
        let (path, mut body, decode): (_, _, server::Decode<Reply>) = match config.provider {
            Provider::Ollama => {
                (ollama::CHAT, ollama::encode(&self.name, &request, config, &self.traits), ollama::decode)
            }
            Provider::Openai => (openai::CHAT, openai::encode(&self.name, &request), openai::decode),
            Provider::Anthropic => {
                (anthropic::CHAT, anthropic::encode(&self.name, &request), anthropic::decode)
            }
        };
        let declined = || self.declined.lock().unwrap_or_else(PoisonError::into_inner);
        // Each round takes a field out of the body, so there are only a few.
        loop {
            declined().iter().for_each(|field| withdraw(&mut body, field));
            match self.server.converse(path, &body, decode, interrupt, notice) {
                Err(Fault::Refused(refusal)) => match refusal.cause() {
                    Cause::Field(field) if body.get(field).is_some() => declined().push(field),
                    _ => return Err(Fault::Refused(refusal).explain(config, Some(&self.name))),
                },
                other => return other.map_err(|fault| fault.explain(config, Some(&self.name))),
            }
        }
    }
}

/// The names of the server's models; none when it is there but has no such list.
pub fn list(config: &Config, interrupt: &Interrupt) -> Result<Option<Vec<String>>, Error> {
    match Server::new(config)?.models(interrupt) {
        Ok(names) => Ok(Some(names)),
        Err(Fault::Refused(refusal))
            if config.provider != Provider::Ollama && matches!(refusal.status, 404 | 405) =>
        {
            Ok(None)
        }
        Err(fault) => Err(fault.explain(config, None)),
    }
}

/// Hosted reasoning models refuse the sampling fields, and know the token cap by a newer name.
fn withdraw(body: &mut Value, field: &str) {
    let value = body.as_object_mut().and_then(|fields| fields.shift_remove(field));
    if let (Some(cap), "max_tokens") = (value, field) {
        body["max_completion_tokens"] = cap;
    }
}

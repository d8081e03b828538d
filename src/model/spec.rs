//! One model as the user's settings and its traits make it out: its limits, and its requests.

use serde_json::Value;

use super::chat::ChatRequest;
use super::config::Config;
use super::defuse::defused;
use super::limits::Limits;
use super::provider::Provider;
use super::think::Think;
use super::traits::{self, Traits};
use super::wire::ollama::{self, LoadOptions};
use super::wire::{anthropic, openai};

const THINKING_WINDOW: u32 = 16_384;
const MOST_THINKING_TOKENS: u32 = 8192;

pub struct ModelSpec {
    pub config: Config,
    pub name: String,
    pub traits: Traits,
}

impl ModelSpec {
    /// As the server says, or else the name.
    pub fn billions_of_parameters(&self) -> Option<f64> {
        self.traits.billions_of_parameters.or_else(|| traits::billions_in_name(&self.name))
    }

    pub fn is_hosted(&self) -> bool {
        let is_service = self.config.provider != Provider::Ollama && !self.config.url.is_local();
        self.traits.is_cloud
            || !self.traits.holds_weights && (is_service || traits::is_hosted_name(&self.name))
    }

    /// Whether a request is sure to cost nothing. A server on loopback may be a relay to a paid one.
    pub fn is_free(&self) -> bool {
        self.traits.holds_weights && self.config.url.is_local()
    }

    /// Whether it is known to think before any reply has shown it.
    pub fn is_set_to_think(&self) -> bool {
        self.traits.must_think
            || self.traits.always_thinks
            || self.config.think.is_some_and(|think| think != Think::Off)
    }

    pub fn limits(&self) -> Limits {
        let config = &self.config;
        // Ollama grants no more than the model was trained on. Another server may know less than the user.
        let is_capped = config.provider == Provider::Ollama || config.num_ctx.is_none();
        let largest = self.traits.largest_window.filter(|_| is_capped).unwrap_or(u32::MAX);
        let limits = Limits::within(self.num_ctx().min(largest), self.billions_of_parameters());
        Limits { reply_tokens: config.num_predict.unwrap_or(limits.reply_tokens), ..limits }
    }

    /// A cap with room for reasoning, which servers count against it.
    pub fn with_reasoning_tokens(&self, max_tokens: u32) -> u32 {
        let wanted = max_tokens.saturating_add((self.limits().window / 2).min(MOST_THINKING_TOKENS));
        wanted.min(self.config.num_predict.unwrap_or(u32::MAX)).max(max_tokens)
    }

    /// The window to ask for.
    fn num_ctx(&self) -> u32 {
        self.config.num_ctx.unwrap_or_else(|| {
            let usual = Limits::usual_window(self.billions_of_parameters(), self.is_hosted());
            let usual = if self.is_set_to_think() { usual.max(THINKING_WINDOW) } else { usual };
            let wanted = match self.config.num_predict {
                Some(reply) if reply >= usual => reply.saturating_mul(2),
                _ => usual,
            };
            wanted.min(self.traits.largest_window.unwrap_or(u32::MAX).max(Limits::SMALL.window))
        })
    }

    fn load_options(&self) -> LoadOptions {
        LoadOptions { num_ctx: self.num_ctx(), num_thread: self.config.num_thread }
    }

    /// The request that only loads the model, where the server has one.
    pub fn preload(&self) -> Option<Value> {
        (self.config.provider == Provider::Ollama && !self.traits.is_cloud)
            .then(|| ollama::preload(&self.name, self.load_options(), &self.traits))
    }

    pub fn encode(&self, request: &ChatRequest) -> Value {
        let (request, think) =
            (ChatRequest { messages: &defused(request.messages), ..*request }, self.config.think);
        match self.config.provider {
            Provider::Ollama => {
                ollama::encode(&self.name, &request, self.load_options(), think, &self.traits)
            }
            Provider::Openai => openai::encode(&self.name, &request, think),
            Provider::Anthropic => anthropic::encode(&self.name, &request),
        }
    }
}

//! Calls the model within its window, and counts what that costs.

use std::time::{Duration, Instant};

use super::event::{Event, Observer, Watchers};
use super::halt::Halt;
use super::world::{EndOfReply, Prompt, ReplyLength};
use crate::model::{self, Chat, ChatRequest, Model, Progress, Reply};

/// For a model that may start its one word with a space or emphasis.
const ONE_WORD_TOKENS: u32 = 16;

pub struct ModelCaller<'a> {
    model: &'a mut Model,
    pub cost: Cost,
    /// Repeatable, yet different for each call of a task that may sample.
    seed: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub calls: u32,
    pub prompt_tokens: u64,
    pub reply_tokens: u64,
    pub time: Duration,
}

impl<'a> ModelCaller<'a> {
    pub fn new(model: &'a mut Model) -> Self {
        Self { model, cost: Cost::default(), seed: 1 }
    }

    pub fn ask(&mut self, prompt: Prompt, watchers: &mut Watchers) -> Result<Reply, Halt> {
        watchers.interrupt.check()?;
        let (started, is_question) = (Instant::now(), prompt.is_question());
        watchers.emit(Event::Thinking { on: true });
        let reply = self.fit_and_send(prompt, watchers);
        watchers.emit(Event::Thinking { on: false });
        self.cost.time += started.elapsed();
        let reply = reply?;
        self.seed += u32::from(!is_question);
        self.cost.calls += 1;
        self.cost.prompt_tokens += reply.prompt_tokens;
        self.cost.reply_tokens += reply.reply_tokens;
        Ok(reply)
    }

    fn fit_and_send(&mut self, prompt: Prompt, watchers: &mut Watchers) -> Result<Reply, model::ModelError> {
        let wants_odds = prompt.is_question() && model::is_small(self.model.billions_of_parameters());
        let (Prompt { mut conversation, temperature, length, end }, limits) = (prompt, self.model.limits());
        let max_tokens = match length {
            ReplyLength::Usual => limits.reply_tokens,
            ReplyLength::Double => limits.reply_tokens.saturating_mul(2),
            ReplyLength::AtMost(tokens) | ReplyLength::Verdicts(tokens) => tokens.min(limits.reply_tokens),
            ReplyLength::OneWord if wants_odds => 2,
            ReplyLength::OneWord => ONE_WORD_TOKENS,
        };
        let mut listener = ProgressRelay { observer: watchers.observer, end };
        conversation.fit(limits.window - max_tokens.min(limits.window / 2));
        loop {
            let (messages, tools, seed) = (conversation.messages(), conversation.tools(), Some(self.seed));
            let request = ChatRequest { messages, tools, temperature, seed, max_tokens, wants_odds };
            match self.model.chat(&request, &watchers.interrupt, &mut listener) {
                Err(model::ModelError::PromptTooLong(_)) if conversation.shrink() => {}
                reply => return reply,
            }
        }
    }
}

/// Passes on what a model call is doing.
pub struct ProgressRelay<'a> {
    pub observer: &'a mut dyn Observer,
    pub end: Option<EndOfReply<'a>>,
}

impl model::Listener for ProgressRelay<'_> {
    fn notice(&mut self, text: String) {
        self.observer.event(&Event::Notice { text });
    }

    fn progress(&mut self, progress: Progress) {
        self.observer.progress(progress);
    }

    fn enough(&mut self, text: &str) -> Option<usize> {
        self.end?(text)
    }
}

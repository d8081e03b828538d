//! One model on one server, or in a recording.

use serde_json::Value;

use super::chat::{Chat, ChatRequest, Listener, Message, ModelError, Progress, Reply};
use super::config::Config;
use super::fault::Fault;
use super::limits::Limits;
use super::provider::Provider;
use super::reception::{End, Watch};
use super::replay::{Replay, ReplayKey};
use super::server::{Server, ServerReply};
use super::spec::ModelSpec;
use super::warm_up::WarmUp;
use super::wire::amendment::Amendment;
use super::wire::refusal::Cause;
use super::{advice, catalog};
use crate::interrupt::Interrupt;

/// Of a request's JSON, until the server has counted one.
const USUAL_BYTES_PER_TOKEN: f64 = 3.5;

pub struct Model {
    spec: ModelSpec,
    server: Server,
    recording: Option<Replay>,
    warm_up: Option<WarmUp>,
    /// What the server has turned down is not sent again.
    amendments: Vec<Amendment>,
    has_warmed_up: bool,
    is_loaded: bool,
    has_reasoned: bool,
    bytes_per_token: f64,
}

impl Model {
    pub fn connect(config: &Config, interrupt: &Interrupt) -> Result<Self, ModelError> {
        Self::connect_with(config, interrupt, &mut ())
    }

    /// `listener` hears of a wait for the server to load the model.
    pub fn connect_with(
        config: &Config,
        interrupt: &Interrupt,
        listener: &mut dyn Listener,
    ) -> Result<Self, ModelError> {
        let mut server = Server::new(config)?;
        let mut recording = config.replay.as_ref().map(|path| Replay::open(path, interrupt)).transpose()?;
        let wanted = config.model.as_deref();
        let (name, traits) =
            match recording.as_ref().and_then(|recording| recording.model(config.provider, wanted)) {
                Some(recorded) => recorded,
                None => {
                    let (name, traits) = catalog::find_model(&mut server, interrupt, listener)?;
                    if let Some(recording) = &mut recording {
                        recording.add_model(config.provider, &name, wanted.is_none(), &traits, interrupt);
                    }
                    (name, traits)
                }
            };
        Ok(Self {
            is_loaded: config.provider != Provider::Ollama,
            spec: ModelSpec { config: config.clone(), name, traits },
            server,
            recording,
            warm_up: None,
            amendments: Vec::new(),
            has_warmed_up: false,
            has_reasoned: false,
            bytes_per_token: USUAL_BYTES_PER_TOKEN,
        })
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// True when the server does not say.
    pub fn takes_tools(&self) -> bool {
        self.says_it_takes_tools().unwrap_or(true)
    }

    pub fn says_it_takes_tools(&self) -> Option<bool> {
        self.spec.traits.takes_tools
    }

    pub fn billions_of_parameters(&self) -> Option<f64> {
        self.spec.billions_of_parameters()
    }

    pub fn is_sized_by_server(&self) -> bool {
        self.spec.traits.billions_of_parameters.is_some()
    }

    /// Whether the limits rest on anything.
    pub fn is_size_known(&self) -> bool {
        self.billions_of_parameters().is_some() || self.spec.is_hosted()
    }

    pub fn limits(&self) -> Limits {
        self.spec.limits()
    }

    /// Has the server load the model. The first time, and where that costs nothing, it also reads the
    /// `prefix` that requests will start with. With a recording the server may never be needed.
    pub fn warm_up(&mut self, prefix: Vec<Message>) {
        if self.recording.is_some() || self.warm_up.as_ref().is_some_and(WarmUp::is_running) {
            return;
        }
        let is_first = !std::mem::replace(&mut self.has_warmed_up, true);
        let request = ChatRequest {
            messages: &prefix,
            tools: &[],
            temperature: 0.0,
            seed: None,
            max_tokens: 1,
            wants_odds: false,
        };
        let read =
            (is_first && self.spec.is_free() && !prefix.is_empty()).then(|| self.spec.encode(&request));
        let (config, path, load) = (self.server.config.clone(), self.server.chat_path(), self.spec.preload());
        self.warm_up =
            (load.is_some() || read.is_some()).then(|| WarmUp::start(config, path, load, read, prefix));
    }

    /// Asks again, with room for it, if the model turns out to think until its reply is cut off.
    fn ask(
        &mut self,
        request: &ChatRequest,
        stop: &Interrupt,
        listener: &mut dyn Listener,
    ) -> Result<Reply, ModelError> {
        if let Some(warm_up) = self.warm_up.take() {
            warm_up.wait(request.messages, stop, listener)?;
            self.is_loaded = true;
        }
        let enlarged =
            ChatRequest { max_tokens: self.spec.with_reasoning_tokens(request.max_tokens), ..*request };
        let was_enlarged = self.has_reasoned || self.spec.is_set_to_think();
        let mut answer = self.send(if was_enlarged { &enlarged } else { request }, stop, listener)?;
        if !self.shows_reasoning(&answer) {
            return Ok(answer.reply);
        }
        let ran_out = |answer: &ServerReply| answer.reply.cut_off && matches!(answer.end, End::Whole);
        if !std::mem::replace(&mut self.has_reasoned, true) {
            let notice = advice::thinks_unasked(&self.spec.config, self.name(), ran_out(&answer));
            notice.into_iter().for_each(|notice| listener.notice(notice));
        }
        if ran_out(&answer) && !was_enlarged && enlarged.max_tokens > request.max_tokens {
            let wasted = answer.reply.reply_tokens;
            answer = self.send(&enlarged, stop, listener)?;
            answer.reply.reply_tokens = answer.reply.reply_tokens.saturating_add(wasted);
        }
        if ran_out(&answer) && self.shows_reasoning(&answer) {
            listener.notice(advice::thought_too_long(self.name(), enlarged.max_tokens));
        }
        Ok(answer.reply)
    }

    fn shows_reasoning(&self, ServerReply { reply, end }: &ServerReply) -> bool {
        // A template that opens the reasoning itself leaves no mark in a reply that never gets to its end.
        let may_be_unmarked = self.spec.traits.can_think
            && !reply.content.trim_start().starts_with("```")
            && reply.content.contains(' ');
        reply.has_reasoning
            || regex!(r"^\s*<think>\s*[^<\s]|[^>\s]\s*</think>").is_match(&reply.content)
            || may_be_unmarked && reply.cut_off && !reply.content.is_empty() && matches!(end, End::Whole)
    }

    fn send(
        &mut self,
        request: &ChatRequest,
        stop: &Interrupt,
        listener: &mut dyn Listener,
    ) -> Result<ServerReply, ModelError> {
        let body = self.spec.encode(request);
        let may_think = self.has_reasoned || self.spec.traits.can_think || self.spec.is_set_to_think();
        let watch = Watch { max_tokens: request.max_tokens, asks_listener: !may_think };
        let mut answer = match self.send_amended(&body, watch, stop, listener) {
            Ok(answer) => answer,
            Err(fault) => match fault.cause() {
                // The same request would get the same call, so this is a reply like any other bad one.
                Some(Cause::BadCall { is_cut_off }) => {
                    listener.notice("the model wrote a call that its server could not read".to_owned());
                    ServerReply { reply: Reply { cut_off: is_cut_off, ..Reply::default() }, end: End::Whole }
                }
                _ => return Err(advice::explain(fault, &self.server.config, Some(self.name()))),
            },
        };
        self.is_loaded = true;
        if matches!(answer.end, End::Looping) {
            listener.notice("the reply had begun to repeat itself".to_owned());
        }
        // Most servers count the prompt only in their last frame.
        let bytes =
            ["system", "messages", "tools"].iter().map(|part| body[part].to_string().len()).sum::<usize>()
                as f64;
        match (answer.reply.prompt_tokens, &answer.end) {
            (0, End::Whole) => {}
            (0, _) => answer.reply.prompt_tokens = (bytes / self.bytes_per_token).round() as u64,
            (counted, _) => self.bytes_per_token = bytes / counted as f64,
        }
        Ok(answer)
    }

    fn send_amended(
        &mut self,
        body: &Value,
        watch: Watch,
        stop: &Interrupt,
        listener: &mut dyn Listener,
    ) -> Result<ServerReply, Fault> {
        let silence = if self.is_loaded && self.spec.traits.holds_weights {
            Progress::Reading
        } else {
            Progress::Waiting
        };
        let proven = self.amendments.len();
        // No amendment is made twice, so there are only a few rounds.
        let outcome = loop {
            let mut body = body.clone();
            self.amendments.iter().for_each(|amendment| amendment.apply(&mut body));
            let outcome = self.server.converse(&body, watch, silence, stop, listener);
            let Err(Fault::Refused(refusal)) = &outcome else { break outcome };
            match Amendment::candidates(refusal, &body).into_iter().find(|one| !self.amendments.contains(one))
            {
                Some(amendment) => self.amendments.push(amendment),
                None => break outcome,
            }
        };
        match &outcome {
            Ok(_) => {
                let notice = self.amendments[proven..].iter().rev().find_map(|amendment| amendment.notice());
                notice.into_iter().for_each(|notice| listener.notice(notice));
            }
            Err(_) => self.amendments.truncate(proven),
        }
        outcome
    }
}

impl Chat for Model {
    fn chat(
        &mut self,
        request: &ChatRequest,
        stop: &Interrupt,
        listener: &mut dyn Listener,
    ) -> Result<Reply, ModelError> {
        stop.check()?;
        let (body, provider) = (self.spec.encode(request), self.spec.config.provider);
        let question =
            ReplayKey::new(provider, request, &body, self.limits().window).thinking(self.spec.config.think);
        if let Some(outcome) =
            self.recording.as_ref().and_then(|recording| recording.answer(&question, provider))
        {
            self.server.transcript.replayed(&body, &outcome);
            self.server.transcript.take_trouble().into_iter().for_each(|trouble| listener.notice(trouble));
            return outcome;
        }
        let outcome = self.ask(request, stop, listener);
        if let Some(recording) = &mut self.recording {
            recording.add_answer(question, &outcome, stop);
            recording.take_trouble().into_iter().for_each(|trouble| listener.notice(trouble));
        }
        outcome
    }
}

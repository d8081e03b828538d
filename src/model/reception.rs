//! Takes in a reply as it is written, and hangs up once the rest would be wasted.

use super::chat::{Listener, Progress};
use super::config::Config;
use super::http::{HttpExchange, MAX_REPLY_BYTES, Response};
use super::repetition::is_looping;
use super::wire::stream::Stream;
use crate::interrupt::{Interrupt, Interrupted};

/// How much the text grows between two looks for a repetition.
const REPETITION_STEP: usize = 32;

/// When to hang up.
#[derive(Clone, Copy)]
pub struct Watch {
    pub max_tokens: u32,
    /// False where the start of the text may yet turn out to be reasoning.
    pub asks_listener: bool,
}

pub struct Received {
    pub response: Response,
    pub end: End,
    /// Frames with something that the model wrote. Servers send about one for each token.
    pub pieces: u64,
}

pub enum End {
    Whole,
    /// The connection ended first.
    Torn,
    /// With all that the listener will use.
    Enough(String),
    Looping,
}

pub type ReceptionResult = Result<Received, ureq::Error>;

pub fn receive(
    mut exchange: HttpExchange,
    config: &Config,
    watch: Watch,
    stop: &Interrupt,
    listener: &mut dyn Listener,
) -> Result<ReceptionResult, Interrupted> {
    let mut stream = Stream::new(config.provider);
    let (mut text, mut pieces, mut has_calls, mut next_look) = (String::new(), 0, false, 0);
    let end = loop {
        let line = match exchange.line(stop)? {
            Ok(Some(line)) => line,
            Ok(None) => break if stream.is_torn() { End::Torn } else { End::Whole },
            Err(error) => return Ok(Err(error)),
        };
        let delta = stream.take(&line);
        if stream.unframed_bytes().max(text.len()) as u64 > MAX_REPLY_BYTES {
            return Ok(Err(ureq::Error::BodyExceedsLimit(MAX_REPLY_BYTES)));
        }
        let Some(delta) = delta else { continue };
        has_calls |= delta.has_call;
        pieces += u64::from(!delta.text.is_empty() || delta.has_call || delta.has_reasoning);
        if delta.text.is_empty() {
            if delta.has_call || delta.has_reasoning {
                listener.progress(if delta.has_call {
                    Progress::Writing(&text)
                } else {
                    Progress::Reasoning
                });
            }
            continue;
        }
        // Only when the model goes on, so that a reply which ends by itself has the server's own counts.
        if !delta.is_last && !has_calls {
            if let Some(length) = watch.asks_listener.then(|| listener.enough(&text)).flatten() {
                text.truncate(length);
                break End::Enough(config.redact(text));
            } else if text.len() >= next_look {
                next_look = text.len() + REPETITION_STEP;
                if is_looping(&text, watch.max_tokens) {
                    break End::Looping;
                }
            }
        }
        text.push_str(&delta.text);
        listener.progress(Progress::Writing(&text));
    };
    // A key may have come in several pieces.
    Ok(Ok(Received { response: exchange.into_response(config.redact(stream.into_body())), end, pieces }))
}

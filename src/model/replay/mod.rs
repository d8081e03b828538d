//! `--replay`: which recorded answer serves which request.

mod file;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use self::file::RecordingFile;
use super::chat::{ChatRequest, ModelError, Reply};
use super::provider::Provider;
use super::think::Think;
use super::traits::Traits;
use crate::interrupt::Interrupt;

pub struct Replay {
    file: RecordingFile<Entry>,
    /// A write has failed.
    has_stopped: bool,
    trouble: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Entry {
    Model {
        provider: Provider,
        name: String,
        /// It was picked for a run that named none.
        is_default: bool,
        traits: Traits,
    },
    Answer {
        #[serde(flatten)]
        question: ReplayKey,
        answer: Answer,
    },
}

/// All that decides a reply.
#[derive(Serialize, Deserialize)]
pub struct ReplayKey {
    /// A digest of all but the two limits.
    key: String,
    max_tokens: u32,
    window: u32,
}

/// A reply, or a refusal that the same request would always get, and that a loop works around.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Reply(Reply),
    ToolsUnsupported,
    PromptTooLong,
}

impl ReplayKey {
    /// The conversation is taken from `body`, as the model gets it, so that what an encoding leaves
    /// out, such as the ids of calls for Ollama, causes no miss.
    pub fn new(provider: Provider, request: &ChatRequest, body: &Value, window: u32) -> Self {
        let [model, system, messages, tools] =
            ["model", "system", "messages", "tools"].map(|field| &body[field]);
        let seed = request.seed.filter(|_| request.temperature > 0.0);
        let all = json!([provider, model, system, messages, tools, request.temperature, seed]);
        let key = format!("{:032x}", xxh3_128(all.to_string().as_bytes()));
        Self { key, max_tokens: request.max_tokens, window }
    }

    pub fn thinking(mut self, think: Option<Think>) -> Self {
        self.key.extend(think.map(|think| format!("-{think:?}").to_lowercase()));
        self
    }

    fn is_served_by(&self, recorded: &Self, answer: &Answer) -> bool {
        // A count of 0 means that the server gave none.
        let fits = |tokens: u64, limit: u32, recorded_limit: u32| {
            limit >= recorded_limit || (1..u64::from(limit)).contains(&tokens)
        };
        self.key == recorded.key
            && match answer {
                Answer::ToolsUnsupported => true,
                Answer::Reply(Reply { cut_off: false, prompt_tokens, reply_tokens, .. }) => {
                    fits(*reply_tokens, self.max_tokens, recorded.max_tokens)
                        && fits(prompt_tokens.saturating_add(*reply_tokens), self.window, recorded.window)
                }
                Answer::Reply(_) | Answer::PromptTooLong => {
                    (self.max_tokens, self.window) == (recorded.max_tokens, recorded.window)
                }
            }
    }
}

impl Replay {
    pub fn open(path: &Path, stop: &Interrupt) -> Result<Self, ModelError> {
        match RecordingFile::open(path, stop) {
            Ok(file) => Ok(Self { file, has_stopped: false, trouble: None }),
            Err(error) => {
                stop.check()?;
                Err(ModelError::Failed(format!(
                    "cannot use the recording {path:?} ({error:#}): mend it, or name another file in --replay"
                )))
            }
        }
    }

    pub fn model(&self, wanted_provider: Provider, wanted: Option<&str>) -> Option<(String, Traits)> {
        self.file.entries().iter().find_map(|entry| match entry {
            Entry::Model { provider, name, is_default, traits }
                if *provider == wanted_provider && wanted.map_or(*is_default, |wanted| wanted == name) =>
            {
                Some((name.clone(), traits.clone()))
            }
            _ => None,
        })
    }

    /// The oldest that serves, so that what is added later cannot change a run that replays.
    pub fn answer(&self, asked: &ReplayKey, provider: Provider) -> Option<Result<Reply, ModelError>> {
        self.file.entries().iter().find_map(|entry| match entry {
            Entry::Answer { question, answer } if asked.is_served_by(question, answer) => {
                Some(match answer {
                    Answer::Reply(reply) => Ok(reply.clone()),
                    Answer::ToolsUnsupported => Err(ModelError::ToolsUnsupported),
                    Answer::PromptTooLong => Err(ModelError::PromptTooLong(provider)),
                })
            }
            _ => None,
        })
    }

    pub fn add_model(
        &mut self,
        provider: Provider,
        name: &str,
        is_default: bool,
        traits: &Traits,
        stop: &Interrupt,
    ) {
        self.add(&Entry::Model { provider, name: name.to_owned(), is_default, traits: traits.clone() }, stop);
    }

    pub fn add_answer(&mut self, question: ReplayKey, outcome: &Result<Reply, ModelError>, stop: &Interrupt) {
        let answer = match outcome {
            Ok(reply) => Answer::Reply(reply.clone()),
            Err(ModelError::ToolsUnsupported) => Answer::ToolsUnsupported,
            Err(ModelError::PromptTooLong(_)) => Answer::PromptTooLong,
            Err(ModelError::Interrupted(_) | ModelError::Failed(_)) => return,
        };
        self.add(&Entry::Answer { question, answer }, stop);
    }

    fn add(&mut self, entry: &Entry, stop: &Interrupt) {
        if !self.has_stopped
            && let Err(error) = self.file.append(entry, stop)
        {
            self.has_stopped = true;
            self.trouble = Some(format!("the recording stops here, because it cannot be written: {error:#}"));
        }
    }

    /// Says, once, that nothing more is recorded. The task matters more, and goes on.
    pub fn take_trouble(&mut self) -> Option<String> {
        self.trouble.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No flag sets the temperature or the seed. The digest is pinned, since recordings are kept.
    #[test]
    fn the_seed_counts_only_when_the_model_samples() {
        let body = json!({"model": "m", "messages": [{"role": "user", "content": "é"}]});
        let key = |temperature, seed| {
            let request = ChatRequest {
                messages: &[],
                tools: &[],
                temperature,
                seed: Some(seed),
                max_tokens: 9,
                wants_odds: false,
            };
            ReplayKey::new(Provider::Ollama, &request, &body, 99).key
        };
        assert_eq!([key(0.0, 1), key(0.0, 2)], ["fd4c087c2c87cf7a0f6cb9b80ae54901"; 2]);
        assert_ne!(key(0.8, 1), key(0.8, 2));
        assert_ne!(key(0.8, 1), key(0.5, 1));
    }
}

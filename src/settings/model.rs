//! Which model, on which server, with which key.

use std::path::PathBuf;

use anyhow::{Error, Result, anyhow, bail, ensure};

use super::file::SettingsTable;
use super::layers::{self, Given, Layers};
use super::parse;
use crate::model::{Address, Config, Key, Provider, Think};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ModelArgs {
    /// The model [default: qwen2.5-coder:3b if it is pulled, else qwen2.5:3b]
    #[arg(long, help_heading = "Model", value_name = "NAME", value_parser = parse::name)]
    model: Option<String>,
    /// The model server [default: $OLLAMA_HOST, else 127.0.0.1:11434; or the provider's own service]
    #[arg(long, help_heading = "Model", value_name = "URL")]
    model_url: Option<String>,
    /// The API that the server speaks [default: ollama]
    #[arg(long, help_heading = "Model")]
    provider: Option<Provider>,
    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY, for its vendor's own service]
    #[arg(long, help_heading = "Model", value_name = "VARIABLE")]
    pub api_key_env: Option<String>,
    /// Tokens for the prompt and the reply together [default: 4096 to 131072, by the model]
    #[arg(long, help_heading = "Model", value_name = "N", value_parser = parse::num_ctx)]
    num_ctx: Option<u32>,
    /// Tokens for one reply [default: 512 to 8192, by the model]
    #[arg(long, help_heading = "Model", value_name = "N", value_parser = parse::num_predict)]
    num_predict: Option<u32>,
    /// CPU threads for Ollama [default: its own choice]
    #[arg(long, help_heading = "Model", value_name = "N", value_parser = parse::num_thread)]
    num_thread: Option<u32>,
    /// Whether the model reasons before it answers, or how hard [default: off with Ollama]
    #[arg(long, help_heading = "Model", value_name = "LEVEL")]
    think: Option<Think>,
    /// Append every request to the model and every reply, as JSON lines
    #[arg(long, help_heading = "Model", value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// Answer requests from this recording; ask the server, and record, only what it lacks
    #[arg(long, help_heading = "Model", value_name = "FILE")]
    replay: Option<PathBuf>,
    /// A table of the models file to take settings from
    #[arg(long, help_heading = "Settings", value_name = "NAME")]
    pub profile: Option<String>,
}

impl ModelArgs {
    /// Only the flags that hold for any model.
    pub fn for_another_model(&self) -> Self {
        Self { transcript: self.transcript.clone(), replay: self.replay.clone(), ..Self::default() }
    }

    pub fn resolve_in(&self, layers: &Layers) -> Result<Config> {
        let provider = layers.get("provider", &self.provider, parse::choice)?.unwrap_or(Provider::Ollama);
        let tables = tables_about(provider, layers);
        let given = |name: &str, flag: &Option<String>| match flag {
            Some(text) => {
                Ok(Some(Given { text: text.clone(), origin: format!("--{}", name.replace('_', "-")) }))
            }
            None => layers.find_in(name, tables.iter().copied()),
        };

        let url = address(given("model_url", &self.model_url)?, provider)?;
        let model = given("model", &self.model)?.map(|given| given.parse(parse::name)).transpose()?;
        ensure!(
            model.is_some() || provider == Provider::Ollama,
            "the {provider} provider has no default model: pass --model NAME"
        );
        let key = match given("api_key_env", &self.api_key_env)? {
            Some(variable) => Some(named_key(&variable)?),
            None => usual_key(provider, &url)?,
        };

        let num_ctx = layers.get("num_ctx", &self.num_ctx, parse::num_ctx)?;
        let num_predict = layers.get("num_predict", &self.num_predict, parse::num_predict)?;
        if let Some((window, reply)) = num_ctx.zip(num_predict) {
            ensure!(
                reply < window,
                "a reply of {reply} tokens leaves no room for the prompt in a window of {window}: \
                 lower --num-predict or raise --num-ctx"
            );
        }
        let num_thread = layers.get("num_thread", &self.num_thread, parse::num_thread)?;
        let think = layers.get("think", &self.think, parse::think)?;
        let transcript = layers.get("transcript", &self.transcript, parse::anything)?;
        let replay = layers.get("replay", &self.replay, parse::anything)?;
        Ok(Config { provider, url, model, key, num_ctx, num_predict, num_thread, think, transcript, replay })
    }
}

/// The tables whose model, URL and key are meant for this provider. Mixing those of two tables
/// could send one service's key to another, so only an Ollama profile inherits them.
fn tables_about(provider: Provider, layers: &Layers) -> Vec<&SettingsTable> {
    let inherits = layers.profile.is_none() || provider == Provider::Ollama;
    let tables = layers.profile.iter().chain(inherits.then_some(&layers.file.own));
    let agrees = |table: &&SettingsTable| {
        let named = table.get("provider").and_then(|entry| entry.value.as_deref());
        named.is_none_or(|name| parse::choice(name) == Ok(provider))
    };
    tables.filter(agrees).collect()
}

fn address(given: Option<Given>, provider: Provider) -> Result<Address> {
    let given = match given {
        None if provider == Provider::Ollama => layers::variable("OLLAMA_HOST")?,
        given => given,
    };
    given.map_or(Ok(Address::default_for(provider)), |Given { text, origin }| {
        Address::parse(&text, provider).map_err(|cause| anyhow!("{origin}: {cause}"))
    })
}

fn named_key(Given { text, origin }: &Given) -> Result<Key> {
    match Key::from_variable(text).map_err(Error::msg)? {
        Some(key) => Ok(key),
        None if text.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_')) => {
            bail!("{origin} names {text}, which is not set: export {text}=YOUR_KEY")
        }
        // Not quoted, since it may well be the key itself.
        None => bail!("{origin} names no variable that is set: give the variable's name, not the key"),
    }
}

/// A vendor's key goes to that vendor alone, unless it is named.
fn usual_key(provider: Provider, url: &Address) -> Result<Option<Key>> {
    let Some(variable) = provider.key_variable().filter(|_| url.belongs_to(provider)) else {
        return Ok(None);
    };
    let key = Key::from_variable(variable).map_err(Error::msg)?;
    ensure!(
        key.is_some(),
        "{url} needs a key: export {variable}=YOUR_KEY, or pass --model-url for a server of your own"
    );
    Ok(key)
}

//! Asks a server which models it has, and what one of them is like.

use serde_json::json;

use super::advice;
use super::chat::{Listener, ModelError};
use super::config::Config;
use super::fault::Fault;
use super::provider::Provider;
use super::server::Server;
use super::traits::Traits;
use super::wire::refusal::Cause;
use super::wire::{ollama, openai};
use crate::interrupt::Interrupt;

const PREFERRED_MODEL: &str = "qwen2.5-coder:3b";
const FALLBACK_MODEL: &str = "qwen2.5:3b";

/// The names of the server's models; none when it is there but has no such list.
pub fn list(config: &Config, interrupt: &Interrupt) -> Result<Option<Vec<String>>, ModelError> {
    match Server::new(config)?.models(interrupt) {
        Ok(names) => Ok(Some(names)),
        Err(Fault::Refused(refusal))
            if config.provider != Provider::Ollama && matches!(refusal.status, 404 | 405) =>
        {
            Ok(None)
        }
        Err(fault) => Err(advice::explain(fault, config, None)),
    }
}

pub fn find_model(
    server: &mut Server,
    interrupt: &Interrupt,
    listener: &mut dyn Listener,
) -> Result<(String, Traits), ModelError> {
    let config = &server.config.clone();
    let name = match (config.provider, &config.model) {
        (Provider::Ollama, Some(name)) => name.as_str(),
        (Provider::Ollama, None) => {
            let pulled = server.models(interrupt).map_err(|fault| advice::explain(fault, config, None))?;
            if pulled.iter().any(|name| name == PREFERRED_MODEL) { PREFERRED_MODEL } else { FALLBACK_MODEL }
        }
        (_, Some(name)) => {
            let list = server.glance("/models", interrupt, listener)?;
            return Ok((name.clone(), openai::traits(&list, name)));
        }
        (provider, None) => return Err(advice::no_default_model(provider)),
    };
    let traits = match server.look_up(ollama::SHOW, Some(&json!({"model": name})), interrupt) {
        Ok(shown) => ollama::traits(name, &shown, &server.glance(ollama::VERSION, interrupt, listener)?),
        Err(Fault::Refused(refusal)) if refusal.cause == Cause::NoSuchModel => {
            let pulled = server.models(interrupt).unwrap_or_default();
            return Err(advice::not_pulled(&server.config, name, &pulled));
        }
        // A gateway may pass only the chat endpoint. If that is missing too, the first call says so.
        Err(Fault::Refused(refusal)) if refusal.cause == Cause::NoSuchEndpoint => Traits::default(),
        Err(fault) => return Err(advice::explain(fault, config, Some(name))),
    };
    Ok((name.to_owned(), traits))
}

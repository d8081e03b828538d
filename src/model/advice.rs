//! The one place where a failure is put into words, with its fix.

use super::address::Address;
use super::chat::ModelError;
use super::config::Config;
use super::fault::Fault;
use super::http;
use super::provider::Provider;
use super::retry::LONGEST_PAUSE;
use super::think::Think;
use super::wire::refusal::{Cause, Refusal, excerpt};

const MOST_MODELS_NAMED: usize = 8;

pub fn explain(fault: Fault, config: &Config, model: Option<&str>) -> ModelError {
    let (url, provider) = (&config.url, config.provider);
    let server = match http::proxy(config) {
        Some(proxy) => format!("the model server at {url} (by the proxy {})", proxy.host()),
        None => format!("the model server at {url}"),
    };
    let (down, dropped) = (fault.is_down(), fault.is_dropped());
    ModelError::Failed(match fault {
        Fault::Interrupted(why) => return why.into(),
        Fault::Refused(refusal) => return explain_refusal(&refusal, config, model),
        Fault::Declined(words) => declined(&words),
        Fault::Foreign(start) => {
            format!("{server} sent no {provider} reply but {start:?}: check --model-url and --provider")
        }
        Fault::Transport(error) if !dropped => match error {
            _ if down && provider == Provider::Ollama => format!(
                "cannot reach {server}: start it with `{}`, or pass --model-url",
                ollama_command(config, "serve")
            ),
            _ if down => format!("cannot reach {server}: start it, or correct --model-url"),
            ureq::Error::BodyExceedsLimit(limit) => {
                format!("{server} sent more than {} MiB in one reply: check --model-url", limit >> 20)
            }
            ureq::Error::Timeout(_) => {
                format!("{server} did not answer in time: check that it is up, and --model-url")
            }
            error if error.to_string().contains("certificate") => {
                format!("{server} is not trusted ({error}): name its authority's PEM file in SSL_CERT_FILE")
            }
            error => format!("cannot talk to {server} ({error}): check --model-url"),
        },
        Fault::Transport(_) | Fault::Unfinished => {
            format!("{server} kept dropping the connection: see its log, and check that it has memory enough")
        }
    })
}

fn explain_refusal(refusal: &Refusal, config: &Config, model: Option<&str>) -> ModelError {
    let is_relayed_to_cloud = config.provider == Provider::Ollama
        && config.url.is_local()
        && model.is_some_and(|name| name.ends_with("cloud"));
    let long_pause = refusal.retry_after.filter(|pause| *pause > LONGEST_PAUSE);
    let fix = match (refusal.cause, model) {
        (Cause::NoTools, _) => return ModelError::ToolsUnsupported,
        (Cause::TooLong, _) => return ModelError::PromptTooLong(config.provider),
        (Cause::Filtered, _) => return ModelError::Failed(declined(&format!("the server {refusal}"))),
        (Cause::NoCredit, _) => "the account has no credit or quota left, so see its billing page".to_owned(),
        (Cause::Loading, _) => "wait until it has loaded the model".to_owned(),
        (cause, _) if cause == Cause::SignIn || cause == Cause::Key && is_relayed_to_cloud => {
            format!("this model runs in Ollama's cloud, so run `{}`", ollama_command(config, "signin"))
        }
        (Cause::NoSuchModel, Some(model)) if config.provider == Provider::Ollama => {
            return not_pulled(config, model, &[]);
        }
        (Cause::NotForChat, _) => {
            "hh-tools speaks only chat completions, so choose another --model".to_owned()
        }
        (Cause::NoSuchModel, _) => "check --model".to_owned(),
        (Cause::NoSuchEndpoint, _) => {
            format!("check --model-url, and that --provider is {}", config.provider)
        }
        (Cause::Key, _) => match &config.key {
            Some(key) => format!("check the key in {}", key.variable),
            None => "name the variable that holds its key in --api-key-env".to_owned(),
        },
        (Cause::Busy, _) => match long_pause {
            Some(pause) => format!("it asks for a pause of {} s, so try again then", pause.as_secs()),
            None => "it is busy or limits your rate, so try again later".to_owned(),
        },
        _ if refusal.may_pass() => "see its log, or try again later".to_owned(),
        _ => "check --model and --provider".to_owned(),
    };
    ModelError::Failed(format!("the model server at {} {refusal}: {fix}", config.url))
}

fn declined(words: &str) -> String {
    format!("the model or its service declined the request ({words}): reword the task, or use another model")
}

/// None for a hosted model that thinks as it is meant to, and had room to.
pub fn thinks_unasked(config: &Config, model: &str, was_cut_off: bool) -> Option<String> {
    let was_told_not_to = config.provider == Provider::Ollama || config.think == Some(Think::Off);
    let is_unasked = config.think.is_none_or(|think| think == Think::Off);
    (is_unasked && (was_told_not_to || was_cut_off)).then(|| {
        format!("{model} thinks before it answers, so its replies get room for that; --think says how hard")
    })
}

pub fn thought_too_long(model: &str, max_tokens: u32) -> String {
    format!("{model} thought, and used up its {max_tokens} tokens: raise --num-predict, or lower --think")
}

pub fn no_default_model(provider: Provider) -> ModelError {
    ModelError::Failed(format!("{provider} has no default model: pass --model NAME"))
}

pub fn not_pulled(config: &Config, model: &str, pulled: &[String]) -> ModelError {
    let pull = ollama_command(config, &format!("pull {}", shlex::try_quote(model).unwrap_or_default()));
    let mut line = format!("the model {model} is not pulled: run `{pull}`");
    if !pulled.is_empty() {
        let some = &pulled[..pulled.len().min(MOST_MODELS_NAMED)];
        line += &format!(", or pass --model with one that is ({})", excerpt(&some.join(", ")));
    }
    ModelError::Failed(line)
}

/// An `ollama` command line that addresses the same server.
fn ollama_command(config: &Config, arguments: &str) -> String {
    if config.url == Address::default_for(Provider::Ollama) {
        format!("ollama {arguments}")
    } else {
        format!("OLLAMA_HOST={} ollama {arguments}", config.url)
    }
}

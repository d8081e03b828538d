//! What is known of a model, from its server or from its name.

use serde::{Deserialize, Serialize};

/// Under this, a model does better with shell blocks than with function calls, and reads too slowly
/// for long results. Models that are sold as 4B have up to 4.7.
const SMALL_BILLIONS: f64 = 5.0;

/// Servers differ in how much they say.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Traits {
    pub takes_tools: Option<bool>,
    pub billions_of_parameters: Option<f64>,
    /// The most that the server can grant.
    #[serde(rename = "trained_window")]
    pub largest_window: Option<u32>,
    /// Its template prints the system prompt only when there are no tools.
    pub tools_displace_system: bool,
    /// The server holds the weights itself, and is no relay to a paid service.
    pub holds_weights: bool,
    /// Ollama passes its requests on to its own cloud.
    pub is_cloud: bool,
    pub can_think: bool,
    /// Its template opens every reply with reasoning, whatever is asked for.
    pub always_thinks: bool,
    /// It takes only levels of thinking, and none of them is "off".
    pub must_think: bool,
    /// Ollama 0.30 and later reload a model for each client that wants another `shift`.
    pub reloads_for_shift: bool,
}

pub fn is_small(billions_of_parameters: Option<f64>) -> bool {
    billions_of_parameters.is_some_and(|billions| billions < SMALL_BILLIONS)
}

/// From `qwen3:4b`, `Mixtral-8x7B` or `SmolLM2-135M.gguf`. The `a3b` of a mixture of experts counts
/// only the active parameters, and a `1m` is a window.
pub fn billions_in_name(name: &str) -> Option<f64> {
    let name = name.rsplit('/').next().unwrap_or(name).to_ascii_lowercase();
    let sizes = regex!(r"(?:^|[^a-z0-9.])(?:([0-9]+)x|e)?([0-9]+(?:\.[0-9]+)?)([bm])(?:$|[^a-z0-9])");
    sizes.captures_iter(&name).find_map(|size| {
        let experts = size.get(1).map_or(Ok(1.0), |count| count.as_str().parse()).ok()?;
        let each: f64 = size[2].parse().ok()?;
        if &size[3] == "b" { Some(experts * each) } else { (each >= 50.0).then_some(each / 1e3) }
    })
}

/// A family that only hosted services offer, and whose sizes are not published.
pub fn is_hosted_name(name: &str) -> bool {
    regex!(r"(?i)(?:^|[/.])(?:claude|gemini|grok|gpt-[4-9]|o[1-9](?:$|-)|deepseek-(?:chat|reasoner))")
        .is_match(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_a_size_or_a_hosted_family() {
        for (name, billions, is_hosted) in [
            ("qwen2.5-coder:3b", Some(3.0), false),
            ("Qwen/Qwen2.5-0.5B-Instruct", Some(0.5), false),
            ("/models/7b/SmolLM2-500M.Q4_K_M.gguf", Some(0.5), false),
            ("qwen3-30b-a3b", Some(30.0), false),
            ("Qwen2.5-7B-Instruct-1M", Some(7.0), false),
            ("mixtral-8x7b", Some(56.0), false),
            ("gemma3n:e4b", Some(4.0), false),
            ("gpt-oss:20b", Some(20.0), false),
            ("mistral-4bit", None, false),
            ("local", None, false),
            ("olmo2", None, false),
            ("claude-sonnet-4-1m", None, true),
            ("openai/gpt-5.4", None, true),
            ("o3-mini", None, true),
        ] {
            assert_eq!((billions_in_name(name), is_hosted_name(name)), (billions, is_hosted), "{name}");
        }
    }
}

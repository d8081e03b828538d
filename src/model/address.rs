//! A server's base URL, from the loose forms that `OLLAMA_HOST` allows.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use super::provider::Provider;
use super::wire::{anthropic, ollama, openai};

const OLLAMA_PORT: u16 = 11434;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    tls: bool,
    /// Without brackets.
    host: String,
    port: u16,
    /// Empty, or with a slash at the start and none at the end.
    prefix: String,
}

impl Address {
    pub fn default_for(provider: Provider) -> Self {
        let (tls, host, port, prefix) = match provider {
            Provider::Ollama => (false, "127.0.0.1", OLLAMA_PORT, ""),
            Provider::Openai => (true, "api.openai.com", 443, "/v1"),
            Provider::Anthropic => (true, "api.anthropic.com", 443, "/v1"),
        };
        Self { tls, host: host.into(), port, prefix: prefix.into() }
    }

    pub fn parse(text: &str, provider: Provider) -> Result<Self, String> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\''));
        if text.contains(['@', '?']) {
            // Not quoted, since this is where a secret would be.
            return Err(
                "a URL with `@` or `?` is not accepted: keys come from a variable (api_key_env)".into()
            );
        }
        let wrong = |cause: &str| format!("{text:?} {cause}; write it like http://127.0.0.1:11434");
        let (tls, usual_port, rest) = match text.split_once("://") {
            None if text.contains(":/") => return Err(wrong("lacks a slash after its scheme")),
            None => (false, OLLAMA_PORT, text),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => (false, 80, rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => (true, 443, rest),
            Some(_) => return Err(wrong("is neither http nor https")),
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (host, port) = split_port(authority);
        let port = match port {
            "" => usual_port,
            digits => digits.parse().ok().filter(|&port| port != 0).ok_or_else(|| wrong("has a bad port"))?,
        };
        // The variable also tells `ollama serve` where to listen, so "everywhere" is common.
        let host = match host {
            "" | "0.0.0.0" => "127.0.0.1",
            "::" => "::1",
            host => host,
        };
        let address = Self { tls, host: host.to_ascii_lowercase(), port, prefix: prefix(path, provider) };
        if text.contains('#') || address.to_string().parse::<ureq::http::Uri>().is_err() {
            return Err(wrong("is not a URL"));
        }
        Ok(address)
    }

    /// Whether it is the provider's own service, or one of its regions.
    pub fn belongs_to(&self, provider: Provider) -> bool {
        let own = Self::default_for(provider);
        let region = self.host.strip_suffix(&own.host);
        self.tls == own.tls && region.is_some_and(|region| region.is_empty() || region.ends_with('.'))
    }

    pub fn is_loopback(&self) -> bool {
        let name = self.host.trim_end_matches('.');
        name == "localhost"
            || name.ends_with(".localhost")
            || name.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
    }

    /// On this machine or a private network.
    pub fn is_local(&self) -> bool {
        let name = self.host.trim_end_matches('.');
        let is_private = match name.parse::<IpAddr>().map(|ip| ip.to_canonical()) {
            // The last range is what carriers and mesh VPNs use.
            Ok(IpAddr::V4(ip)) => {
                ip.is_private() || ip.is_link_local() || matches!(ip.octets(), [100, 64..128, ..])
            }
            Ok(IpAddr::V6(ip)) => ip.is_unique_local() || ip.is_unicast_link_local(),
            Err(_) => name
                .rsplit_once('.')
                .is_none_or(|(_, top)| ["local", "lan", "internal", "arpa"].contains(&top)),
        };
        is_private || self.is_loopback()
    }

    /// What a URL that leads nowhere was probably meant to be: docs give Ollama's base with `/api`
    /// or `/v1`, and the others' without its version.
    pub(super) fn corrected(&self, provider: Provider) -> Option<Self> {
        let (root, last) = self.prefix.rsplit_once('/')?;
        let prefix = match (provider, last) {
            (Provider::Ollama, "api" | "v1") => root.to_owned(),
            (Provider::Openai, "api") => format!("{}/v1", self.prefix),
            _ => return None,
        };
        Some(Self { prefix, ..self.clone() })
    }

    pub(super) fn is_tls(&self) -> bool {
        self.tls
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (scheme, usual_port) = if self.tls { ("https", 443) } else { ("http", 80) };
        if self.host.contains(':') {
            write!(f, "{scheme}://[{}]", self.host)?;
        } else {
            write!(f, "{scheme}://{}", self.host)?;
        }
        if self.port != usual_port {
            write!(f, ":{}", self.port)?;
        }
        f.write_str(&self.prefix)
    }
}

fn split_port(authority: &str) -> (&str, &str) {
    if authority.parse::<Ipv6Addr>().is_ok() {
        (authority, "")
    } else if let Some((host, rest)) = authority.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        (host, rest.strip_prefix(':').unwrap_or(rest))
    } else {
        authority.split_once(':').unwrap_or((authority, ""))
    }
}

/// People paste the server's root, its versioned base or the whole endpoint.
fn prefix(path: &str, provider: Provider) -> String {
    let path = path.trim_end_matches('/');
    let without = |endpoint| path.strip_suffix(endpoint).unwrap_or(path);
    match provider {
        Provider::Ollama => without(ollama::CHAT).to_owned(),
        Provider::Openai if path.is_empty() => "/v1".to_owned(),
        Provider::Openai => without(openai::CHAT).to_owned(),
        Provider::Anthropic => format!("{}/v1", without(anthropic::CHAT).trim_end_matches("/v1")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Provider::{Anthropic, Ollama, Openai};

    #[test]
    fn loose_forms_become_urls() {
        for (provider, text, url, loopback) in [
            (Ollama, "box", "http://box:11434", false),
            (Ollama, "http://box", "http://box", false),
            (Ollama, "HTTPS://Box/", "https://box", false),
            (Ollama, ":99", "http://127.0.0.1:99", true),
            (Ollama, "0.0.0.0", "http://127.0.0.1:11434", true),
            (Ollama, "[::]:5", "http://[::1]:5", true),
            (Ollama, "[::1]", "http://[::1]:11434", true),
            (Ollama, "::1", "http://[::1]:11434", true),
            (Ollama, "[::ffff:127.0.0.1]", "http://[::ffff:127.0.0.1]:11434", true),
            (Ollama, "127.8.0.1", "http://127.8.0.1:11434", true),
            (Ollama, " \"localhost:1/llm/\" ", "http://localhost:1/llm", true),
            (Ollama, "localhost.example", "http://localhost.example:11434", false),
            (Ollama, "box:1/api/chat", "http://box:1", false),
            (Openai, "http://box:8080", "http://box:8080/v1", false),
            (Openai, "https://box/v1beta/openai/", "https://box/v1beta/openai", false),
            (Openai, "https://box/v1/chat/completions", "https://box/v1", false),
            (Anthropic, "https://box/relay", "https://box/relay/v1", false),
            (Anthropic, "https://box/v1/messages", "https://box/v1", false),
        ] {
            let address = Address::parse(text, provider).unwrap();
            assert_eq!((address.to_string().as_str(), address.is_loopback()), (url, loopback), "{text}");
        }
    }

    #[test]
    fn a_private_network_is_local() {
        let is_local = |text| Address::parse(text, Ollama).unwrap().is_local();
        assert!(
            ["[::1]", "box", "desk.lan", "10.0.0.2", "100.101.1.1", "[fd00::2]"].into_iter().all(is_local)
        );
        assert!(!["api.example.com", "203.0.113.9", "[2001:db8::1]"].into_iter().any(is_local));
    }

    #[test]
    fn wrong_forms_get_their_cause() {
        for (text, cause) in [
            ("ftp://box", "neither http"),
            ("box:99999", "bad port"),
            ("box:0", "bad port"),
            ("http:/box", "lacks a slash"),
            ("two words", "not a URL"),
            ("http://ann:hunter2@box", "api_key_env"),
            ("http://box/?key=hunter2", "api_key_env"),
        ] {
            let error = Address::parse(text, Ollama).unwrap_err();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{text}: {error}");
        }
    }

    #[test]
    fn only_the_vendors_own_service_belongs_to_it() {
        for (url, is_own) in [
            ("https://api.openai.com/v1", true),
            ("https://eu.api.openai.com/v1", true),
            ("http://api.openai.com/v1", false),
            ("https://notapi.openai.com/v1", false),
            ("https://api.openai.com.example.org/v1", false),
            ("https://api.anthropic.com/v1", false),
        ] {
            assert_eq!(
                Address::parse(url, Provider::Openai).unwrap().belongs_to(Provider::Openai),
                is_own,
                "{url}"
            );
        }
    }
}

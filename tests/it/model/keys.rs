//! A key goes from the environment to its server, and nowhere else.

use super::Host;
use crate::support::model_server::{ModelServer, Step};

const KEY: &str = "sk-not-a-real-key";

#[test]
fn another_server_gets_only_a_key_that_is_named_and_in_its_own_header() {
    for (provider, flags, header, value) in [
        ("openai", "", "authorization", None),
        ("anthropic", "", "x-api-key", None),
        ("openai", "--api-key-env OPENAI_API_KEY", "authorization", Some("Bearer for-openai")),
        ("anthropic", "--api-key-env ANTHROPIC_API_KEY", "x-api-key", Some("for-anthropic")),
        ("anthropic", "--api-key-env ANTHROPIC_API_KEY", "authorization", None),
        ("anthropic", "", "anthropic-version", Some("2023-06-01")),
        ("ollama", "", "authorization", None),
        ("ollama", "--api-key-env LAB", "authorization", Some("Bearer for-lab")),
        ("openai", "--api-key-env LAB", "authorization", Some("Bearer for-lab")),
    ] {
        let server = ModelServer::start([Step::text("hello")]);
        let host = Host::using(provider, &server.url()).variable("LAB", "for-lab\n");
        let host =
            host.variable("OPENAI_API_KEY", "for-openai").variable("ANTHROPIC_API_KEY", "for-anthropic");
        host.advise(flags).ending("advised");
        for request in server.received() {
            assert_eq!(request.headers.get(header).map(String::as_str), value, "{provider} {flags}");
        }
    }
}

#[test]
fn a_key_that_the_server_echoes_is_blanked_everywhere() {
    let echo = |status| Step::status(status, &format!("bad key {KEY}"));
    let server = ModelServer::start([echo(500), echo(401)]);
    let host = Host::using("openai", &server.url()).variable("OPENAI_API_KEY", KEY);
    let ran = host.advise("--transcript log --api-key-env OPENAI_API_KEY");
    ran.failed_saying(&["bad key [key]", "OPENAI_API_KEY"]);
    assert!(!ran.shows(KEY));
    assert!(host.read("log").contains("bad key [key]") && !host.read("log").contains(KEY));
}

#[test]
fn local_commands_inherit_no_key_of_any_profile() {
    let server = ModelServer::start([Step::shell("env > seen"), Step::text("DONE: ok")]);
    let mut host = Host::using("openai", &server.url()).variable("PLAIN", "harmless");
    for name in ["LAB", "UNUSED", "OPENAI_API_KEY"] {
        host = host.variable(name, KEY);
    }
    let host = host.models_file("[other]\nprovider = 'openai'\napi_key_env = 'UNUSED'");
    host.act("--api-key-env LAB").ending("done");
    assert!(host.read("seen").contains("PLAIN=harmless") && !host.read("seen").contains(KEY));
}

#[test]
fn a_key_in_the_wrong_place_is_refused_without_being_shown() {
    let server = ModelServer::start([]);
    for (line, phrase) in [
        (format!("api_key = '{KEY}'"), "models.toml:2: keys are not read from files"),
        (format!("api_key_env = '{KEY}'"), "the variable's name, not the key"),
        (format!("api_key_env = {KEY}"), "models.toml:2:"),
        (format!("host = 'http://ann:{KEY}@127.0.0.1:{}'", server.port()), "api_key_env"),
        ("api_key_env = 'SPLIT'".to_owned(), "SPLIT holds a space"),
        ("api_key_env = 'UNSET'".to_owned(), "export UNSET="),
    ] {
        let host = Host::with(&server).variable("SPLIT", &format!("Bearer {KEY}"));
        let ran = host.models_file(format!("[hh-tools]\n{line}")).advise("");
        ran.rejected_saying(phrase);
        assert!(!ran.shows(KEY), "{ran:#?}");
    }
    assert!(server.received().is_empty());
}

#[test]
fn a_redirect_does_not_carry_the_key_elsewhere() {
    let elsewhere = ModelServer::start([Step::text("hello")]);
    let headers = vec![format!("location: {}/v1/messages", elsewhere.url())];
    let server = ModelServer::start([Step::Raw { status: 302, headers, body: String::new() }]);
    let host = Host::using("anthropic", &server.url()).variable("ANTHROPIC_API_KEY", KEY);
    host.advise("--api-key-env ANTHROPIC_API_KEY").failed_saying(&["302", "--model-url"]);
    assert!(elsewhere.received().is_empty());
}

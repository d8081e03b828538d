//! `hh-tools doctor`.

use std::collections::BTreeSet;

use super::{DeadPort, Host, Ran};
use crate::support::container::{Container, podman};
use crate::support::model_server::{ModelServer, Models, Step};

/// `marks` has the first word of each line, and `phrases` are somewhere in the output.
#[track_caller]
fn check(ran: &Ran, marks: &str, phrases: &[&str]) {
    let seen: Vec<_> = ran.stdout.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!((seen.join(" ").as_str(), ran.code), (marks, Some(marks.contains("FAIL").into())), "{ran:#?}");
    assert!(phrases.iter().all(|phrase| ran.stdout.contains(phrase)), "{phrases:?} in {}", ran.stdout);
}

#[test]
fn a_healthy_setup_passes_and_is_left_as_it_was() {
    let server = ModelServer::start([Step::text("never asked for")]);
    let host = Host::with(&server);
    let ran = host.hh_tools("doctor --engine local --transcript log");
    check(&ran, "note ok ok ok ok ok", &["unconfined", "qwen2.5:3b (7.6B parameters, takes tools"]);
    assert!(server.received().iter().all(|request| request.path != "/api/chat"));
    assert_eq!(host.path("").read_dir().unwrap().count(), 0);
    assert_eq!(host.home.path().read_dir().unwrap().count(), 1);
}

#[test]
fn every_failure_is_reported_with_its_fix() {
    let server = ModelServer::with(Models { pulled: Some(vec!["phi4"]), ..Models::default() }, []);
    server.answer("/v1/models", [Step::json(serde_json::json!({"data": [{"id": "phi4"}]}))]);
    let (dead, url) = (DeadPort::new(), server.url());
    let host = Host::with(&server).variable("PATH", "/nonexistent");
    check(&host.hh_tools("doctor"), "FAIL - - - ok FAIL", &["apt install podman", "ollama pull qwen2.5:3b"]);

    for (flags, marks, phrase) in [
        (format!("--model-url {}", dead.url), "note ok ok ok FAIL -", "ollama serve`"),
        (format!("--model-url {url}/other"), "note ok ok ok FAIL -", "--provider"),
        ("--model phi4 --workdir absent".into(), "note FAIL - - ok ok", "--workdir"),
        ("--provider anthropic --model m".into(), "FAIL note ok ok ok - -", "export ANTHROPIC_API_KEY="),
        (format!("--provider openai --model-url {url} --model phi4"), "note ok ok ok ok ok", "openai at"),
        (format!("--provider openai --model-url {url} --model m"), "note ok ok ok ok note", "(phi4)"),
    ] {
        check(&Host::with(&server).hh_tools(&format!("doctor --engine local {flags}")), marks, &[phrase]);
    }
    let ran = Host::with(&server).models_file("[hh-tools]\nengine = 'local'").hh_tools("doctor");
    check(&ran, "FAIL - - - - - -", &["models.toml:2"]);
}

#[test]
fn without_a_view_it_fails_as_ask_does() {
    let server = ModelServer::start([]);
    let host = Host::with(&server).variable("HH_TOOLS_VIEW", "none");
    check(
        &host.hh_tools("doctor --engine local"),
        "note ok ok FAIL ok ok",
        &["`ask` cannot work", "unset it"],
    );
    assert_eq!(host.hh_tools("ask --engine local why").code, Some(3));
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_real_container_is_examined_and_nothing_is_installed() {
    let server = ModelServer::start([]);
    let host = Host::with(&server).with_podman();
    let doctor = |container: &Container| host.hh_tools(&format!("doctor --container {}", container.name));

    let absent = Container::reserve();
    check(
        &doctor(&absent),
        "ok FAIL - - ok ok",
        &[&format!("hh-tools sandbox up --container {}", absent.name)],
    );
    assert!(!absent.exists());

    let bare = Container::bare(&[]);
    let install = format!("`hh-tools sandbox install --container {}`", bare.name);
    let ready = Container::with_executor(&[]);
    for (container, marks, phrase) in
        [(&bare, "ok ok note - ok ok", install.as_str()), (&ready, "ok ok ok ok ok ok", "as root in /root")]
    {
        let changes =
            || podman(&["diff", &container.name]).lines().map(String::from).collect::<BTreeSet<_>>();
        let before = changes();
        check(&doctor(container), marks, &[phrase]);
        assert_eq!(changes(), before);
    }
}

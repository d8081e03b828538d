//! `--transcript`.

use std::os::unix::fs::PermissionsExt;

use super::{Host, json_lines};
use crate::support::model_server::{ModelServer, Step};

#[test]
fn every_try_is_appended_as_it_was_sent_and_answered() {
    let server =
        ModelServer::start([Step::Drop, Step::raw(502, "oops"), Step::text("one"), Step::text("two")]);
    let host = Host::with(&server);
    host.advise("--transcript log").ending("advised");
    let host = host.variable("HH_TOOLS_TRANSCRIPT", "log");
    host.advise("").ending("advised");

    let lines = json_lines(&host.read("log"));
    assert_eq!(lines.len(), 8);
    for (pair, sent) in lines.chunks(2).zip(server.requests()) {
        assert_eq!([&pair[0]["type"], &pair[1]["type"]], ["request", "reply"]);
        assert_eq!(pair[0]["url"], format!("{}/api/chat", server.url()));
        assert_eq!(pair[0]["body"], sent);
        assert!(pair[0]["time_ms"].is_u64() && pair[1]["duration_ms"].is_u64());
    }
    assert!(lines[1]["error"].is_string());
    assert!(lines[3]["status"] == 502 && lines[3]["body"] == "oops");
    assert_eq!(lines[7]["body"]["message"]["content"], "two");
    assert_eq!(host.path("log").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_transcript_that_cannot_be_opened_stops_the_task_before_it_starts() {
    let server = ModelServer::start([]);
    Host::with(&server).advise("--transcript nowhere/log").failed_saying(&["nowhere/log", "--transcript"]);
    assert!(server.received().is_empty());
}

#[test]
fn a_full_disk_costs_the_transcript_but_not_the_task() {
    let server = ModelServer::start([Step::shell("true"), Step::text("DONE: ok")]);
    let ran = Host::with(&server).act("--transcript /dev/full");
    ran.ending("done");
    assert_eq!(ran.stdout.matches("the transcript stops here").count(), 1);
}

//! `--escalate`.

use std::fs;

use serde_json::json;

use super::blocks;
use crate::support::model_server::{ModelServer, Step};
use crate::support::run::Run;

const TASK: &str = "sort names.txt into sorted.txt";
const RIGHT: &str = "sort names.txt > sorted.txt";
const WRONG: &str = "sort -r names.txt > sorted.txt";

/// The small model gives `replies`. The big one, on a server of its own, does the task.
fn with_bigger(replies: &[&str]) -> (Run, ModelServer) {
    let bigger = ModelServer::start([
        Step::shell(&format!("test ! -e sorted.txt && {RIGHT}")),
        Step::text("DONE: sorted"),
    ]);
    let run = blocks(replies).file("names.txt", "b\nc\na\n");
    let file = run.place.dir().with_file_name("models.toml");
    fs::write(&file, format!("[big]\nprovider = 'ollama'\nmodel = 'huge'\nmodel_url = '{}'\n", bigger.url()))
        .unwrap();
    (run.flags(&["--model", "tiny", "--max-turns=2", "--models-file", file.to_str().unwrap()]), bigger)
}

fn escalating(replies: &[&str]) -> (Run, ModelServer) {
    let (run, bigger) = with_bigger(replies);
    (run.flags(&["--escalate", "big"]), bigger)
}

#[test]
fn what_the_first_model_cannot_finish_or_verify_is_handed_over_untouched() {
    for replies in [
        &["sort nope > sorted.txt"; 3][..],
        &[WRONG; 3],
        &[WRONG, "cat names.txt > sorted.txt"],
        &["touch sorted.txt; sleep 600 &"],
    ] {
        let (run, bigger) = escalating(replies);
        let ran = run.task(TASK);
        assert_eq!((ran.status(), ran.read("sorted.txt").as_str()), ("done", "a\nb\nc\n"), "{}", ran.stdout);
        assert_eq!((&ran.ending["escalated_to"], ran.all("start").len()), (&json!("huge"), 1));
        assert_eq!(
            (ran.all("action").len(), &ran.ending["model_calls"]),
            (1, &json!(ran.requests.len() + 2))
        );
        assert!(ran.has_notice("escalating to huge") && bigger.requests()[0]["tools"].is_array());
    }
}

#[test]
fn nothing_is_sent_unless_it_is_asked_for_and_needed() {
    let outside = tempfile::tempdir_in("/var/tmp").unwrap();
    let real = format!("kill -CONT $PPID; touch {}/made; false", outside.path().display());
    let with = |(run, bigger): (Run, ModelServer), flags: &[&str]| (run.flags(flags), bigger);
    let check = ["--check", "sort -c sorted.txt"];
    for ((run, bigger), status, notice) in [
        (with_bigger(&[WRONG, WRONG]), "done", None),
        (escalating(&[RIGHT, "cat names.txt | sort > sorted.txt"]), "done", None),
        (with(escalating(&[RIGHT]), &check), "done", None),
        (with(escalating(&[&real, "false", "false"]), &check), "incomplete", Some("already run for real")),
        (
            with(
                escalating(&[&format!("rm -rf x; {RIGHT}"), "false", "false"]),
                &[check[0], check[1], "--destructive=deny"],
            ),
            "incomplete",
            Some("refusal"),
        ),
        (escalating(&[]), "error", None),
    ] {
        let ran = run.task(TASK);
        assert_eq!((ran.status(), bigger.received().len()), (status, 0), "{}", ran.stdout);
        assert!(
            ran.ending["escalated_to"].is_null() && notice.is_none_or(|notice| ran.has_notice(notice)),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn a_no_in_review_is_final() {
    let (run, bigger) = escalating(&[RIGHT, "cat names.txt | sort > sorted.txt"]);
    let mut running = run.flags(&["--review", "--control"]).spawn(TASK);
    let question = running.wait_for("confirm");
    running.send(json!({"confirm": question["id"], "allow": false}));
    assert_eq!((running.finish().status(), bigger.received().len()), ("incomplete", 0));
}

#[test]
fn the_bigger_model_gets_no_more_rights_than_the_first() {
    let (run, _bigger) = escalating(&[WRONG, WRONG]);
    let ran = run.flags(&["--dry-run"]).task(TASK);
    assert_eq!((ran.status(), ran.place.has("sorted.txt")), ("advised", false));
    assert!(ran.ending["diff"].as_str().unwrap().contains("+a\n+b\n+c"), "{}", ran.ending);

    let (run, bigger) = escalating(&[WRONG; 3]);
    let ran = run.subcommand("ask").flags(&["--max-nudges=0"]).task(TASK);
    assert_eq!(
        (ran.status(), ran.place.has("sorted.txt"), bigger.requests().len()),
        ("incomplete", false, 2)
    );
}

#[test]
fn a_wrong_flag_is_refused_before_any_work() {
    for (run, cause) in [
        (with_bigger(&[]).0.flags(&["--escalate", "bgi"]), "bgi"),
        (escalating(&[]).0.without("--allow"), "add --allow"),
    ] {
        let ran = run.task(TASK);
        assert!(
            ran.code == 2 && ran.server.received().is_empty() && ran.summary().contains(cause),
            "{}",
            ran.ending
        );
    }
}

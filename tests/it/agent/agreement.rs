//! Attempts are compared in private, and only one of them runs.

use serde_json::json;

use super::{blocks, outside, scripted};
use crate::support::model_server::Step;
use crate::support::run::Ran;

fn attempts(attempts: &[&str]) -> Ran {
    blocks(attempts)
        .flags(&["--max-turns", &attempts.len().to_string()])
        .file("log", "old\n")
        .task("note it in log")
}

fn basis(ran: &Ran) -> &str {
    ran.ending["basis"].as_str().unwrap_or("none")
}

#[test]
fn another_block_with_the_same_bytes_confirms() {
    let ran = attempts(&["echo a >> log", "printf 'a\\n' >> log", "echo b >> log"]);
    assert_eq!((basis(&ran), ran.read("log").as_str(), ran.requests.len()), ("agreed", "old\na\n", 2));
    assert_eq!((ran.all("rehearsal").len(), ran.all("action").len(), ran.all("result").len()), (2, 1, 1));
    assert_eq!(ran.ending["commands"], json!(["echo a >> log"]));
    assert_eq!(ran.all("rehearsal")[1]["changes"], json!([{"path": "log", "change": "changed"}]));
}

#[test]
fn the_same_block_again_is_one_opinion() {
    let ran = attempts(&["echo a >> log", "echo  a >>log", "echo b >> log"]);
    assert_eq!((basis(&ran), ran.read("log").as_str(), ran.requests.len()), ("unverified", "old\na\n", 2));
}

#[test]
fn a_third_attempt_can_bear_the_first_out_but_not_outvote_it() {
    for (third, ending) in [
        ("printf 'a\\n' >> log", ("done", "agreed")),
        ("printf 'b\\n' >> log", ("incomplete", "none")),
        ("echo b >> log", ("incomplete", "none")),
    ] {
        let ran = attempts(&["echo a >> log", "echo b >> log", third]);
        assert_eq!((ran.status(), basis(&ran)), ending, "{third}");
        assert_eq!(ran.read("log"), if ending.0 == "done" { "old\na\n" } else { "old\n" });
    }
}

#[test]
fn two_answers_outvote_a_search_that_found_nothing() {
    let run = blocks(&["grep -c B n || true", "grep -ci b n", "awk '/b/ {c++} END {print c}' n"]);
    let ran = run.file("n", "a\nb\n").task("how many lines of n have a b?");
    assert_eq!((basis(&ran), ran.summary()), ("agreed", "1"), "{}", ran.stdout);
}

#[test]
fn a_change_that_other_attempts_contradict_runs_only_if_a_person_says_yes() {
    let contradicting = ["echo a >> log", "echo b >> log", "echo c >> log"];
    let ran = attempts(&contradicting);
    assert_eq!((ran.status(), ran.read("log").as_str()), ("incomplete", "old\n"));
    assert!(ran.summary().contains("different results") && ran.summary().ends_with("Not run: echo a >> log"));

    let run = blocks(&contradicting).flags(&["--control", "--max-turns=3"]);
    let mut running = run.file("log", "old\n").spawn("note it in log");
    assert!(running.wait_for("confirm")["diff"].as_str().unwrap().contains("+a\n"));
    running.send(json!({"confirm": 1, "allow": true}));
    let ran = running.finish();
    assert_eq!((basis(&ran), ran.read("log").as_str()), ("unverified", "old\na\n"));
}

#[test]
fn a_wrong_attempt_does_not_stay_when_the_task_is_cut_short() {
    for last in [Step::Hang, Step::status(400, "no")] {
        let run = scripted([Step::script("echo a >> log"), Step::script("echo b >> log"), last]);
        let ran = run.flags(&["--deadline", "5"]).file("log", "old\n").task("note it in log");
        assert_eq!((ran.status(), ran.read("log").as_str()), ("incomplete", "old\n"));
    }
}

#[test]
fn bytes_are_compared_and_not_sizes() {
    let run = blocks(&["sort in > out", "sort -r in > out"]).file("in", b"b\xe9\na\xe9\n");
    let ran = run.flags(&["--max-turns", "2"]).task("put in order");
    assert!(ran.summary().contains("different results"), "{}", ran.summary());
}

#[test]
fn a_second_attempt_that_fails_or_needs_the_outside_leaves_no_trace() {
    let elsewhere = outside();
    let reaches_out =
        format!("echo a >> log; touch stray {}/stray; kill -CONT $PPID", elsewhere.path().display());
    for second in ["touch stray; false", &reaches_out] {
        let ran = attempts(&["echo a >> log", second]);
        assert_eq!((basis(&ran), ran.read("log").as_str()), ("unverified", "old\na\n"));
        assert!(!ran.place.has("stray") && !elsewhere.path().join("stray").exists());
    }
}

#[test]
fn what_differs_from_run_to_run_is_no_disagreement() {
    let ran = attempts(&["date +%N >> log", "echo $(date +%N) >> log"]);
    assert_eq!((basis(&ran), ran.read("log").lines().count()), ("unverified", 2));
}

#[test]
fn a_longer_line_bears_out_an_answer_but_a_dump_does_not() {
    for blocks in [["echo ann", "echo 'uid=7(ann)'"], ["echo 'uid=7(ann)'", "echo ann"]] {
        let ran = attempts(&blocks);
        assert_eq!((basis(&ran), ran.summary()), ("unverified", blocks[0][5..].trim_matches('\'')));
    }
    let run = blocks(&["sed -n 2p t.csv", "sort -r t.csv"]).file("t.csv", "ann,3\nbob,1\ncy,9\n");
    let ran = run.flags(&["--max-turns", "2"]).task("who has the most in t.csv?");
    assert!(ran.summary().starts_with("[stopped") && ran.summary().ends_with("\nbob,1"), "{}", ran.summary());
}

#[test]
fn answers_are_compared_though_the_scratch_files_are_the_same() {
    let run = blocks(&[
        "sort -n n > /tmp/$HH_SCRATCH; sed 1q /tmp/$HH_SCRATCH",
        "sort -n n > /tmp/$HH_SCRATCH; sed '$!d' /tmp/$HH_SCRATCH",
    ]);
    let scratch = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let run = run.env("HH_SCRATCH", scratch.path().file_name().unwrap().to_str().unwrap());
    let ran = run.flags(&["--max-turns", "2"]).file("n", "9\n1\n").task("what is the largest number in n?");
    assert!(ran.summary().contains("different results"), "{}", ran.stdout);
}

//! Done when two attempts reach the same state, and nothing happens twice.

use super::scripted;
use crate::support::model_server::Step;
use crate::support::run::Ran;

const TASK: &str = "note it in log";

fn attempts(blocks: &[&str]) -> Ran {
    let run = scripted(blocks.iter().map(|block| Step::script(block)));
    run.flags(&["--max-turns", &blocks.len().to_string()]).file("log", "old\n").task(TASK)
}

#[test]
fn the_same_block_again_confirms_without_running() {
    let ran = attempts(&["echo a >> log", "echo  a >>log", "echo b >> log"]);
    assert_eq!((ran.status(), ran.read("log").as_str()), ("done", "old\na\n"));
    assert_eq!((ran.requests.len(), ran.all("action").len()), (2, 1));
}

#[test]
fn another_block_with_the_same_effect_confirms() {
    let ran = attempts(&["echo a >> log", "printf 'a\\n' >> log", "echo b >> log"]);
    assert_eq!((ran.status(), ran.read("log").as_str(), ran.requests.len()), ("done", "old\na\n", 2));
    assert!(ran.has_notice("took back log"));
}

#[test]
fn a_third_attempt_decides_between_two() {
    for (third, kept) in [("echo a >> log", "old\na\n"), ("echo b >> log", "old\nb\n")] {
        let ran = attempts(&["echo a >> log", "echo b >> log", third]);
        assert_eq!((ran.status(), ran.read("log").as_str()), ("done", kept));
    }
}

#[test]
fn attempts_that_never_agree_end_incomplete_with_the_first_in_place() {
    let ran = attempts(&["echo a >> log", "echo b >> log", "echo c >> log"]);
    assert_eq!((ran.status(), ran.read("log").as_str()), ("incomplete", "old\na\n"));
    assert!(ran.summary().contains("different results"), "{}", ran.summary());
}

#[test]
fn a_second_attempt_that_fails_leaves_no_trace() {
    let ran = attempts(&["echo a >> log", "touch stray; false"]);
    assert_eq!((ran.status(), ran.read("log").as_str(), ran.place.has("stray")), ("done", "old\na\n", false));
}

#[test]
fn what_undo_cannot_reach_is_done_only_once() {
    for block in ["echo a >> log; echo a >> ../outside", "echo a >> log; perl -e 1", "date >> log"] {
        let ran = attempts(&[block, "echo b >> log"]);
        assert_eq!((ran.status(), ran.requests.len()), ("done", 1), "{block}");
    }
}

#[test]
fn a_second_attempt_that_undo_could_not_reach_is_not_run() {
    let ran = attempts(&["echo a >> log", "echo a >> ../outside", "echo a >> log"]);
    assert_eq!((ran.status(), ran.place.has("../outside")), ("done", false));
}

#[test]
fn a_look_is_never_compared_with_a_write() {
    let ran = attempts(&["wc -l < log", "wc -l log > log", "wc -l log"]);
    assert_eq!((ran.status(), ran.read("log").as_str(), ran.all("action").len()), ("done", "old\n", 2));
}

#[test]
fn no_second_attempt_runs_beside_a_file_that_could_not_be_saved() {
    let run = scripted(["echo a >> log", ": > big"].map(Step::script)).file("log", "");
    let ran = run.file("big", vec![b'x'; 17 << 20]).task(TASK);
    assert_eq!((ran.status(), ran.requests.len(), ran.read("big").len()), ("done", 1, 17 << 20));
}

#[test]
fn what_someone_else_writes_meanwhile_is_never_taken_back() {
    let waits = "echo ready; until test -e zzz; do sleep 0.01; done";
    for block in [waits.to_owned(), format!("echo a >> log; {waits}")] {
        // The neighbour's file is not one that the block names.
        let steps = [Step::script(&block), Step::script("echo b"), Step::script("echo c")];
        let mut running = scripted(steps).file("log", "").spawn(TASK);
        running.wait_for_output("ready");
        running.run.place.write("bob.md", "mine");
        running.run.place.write("zzz", "");
        let ran = running.finish();
        assert_eq!((ran.read("bob.md").as_str(), ran.has_notice("took back")), ("mine", false), "{block}");
    }
}

#[test]
fn an_answer_is_confirmed_by_a_longer_one_that_holds_it() {
    for blocks in [["echo ann", "echo 'uid=7(ann)'"], ["echo 'uid=7(ann)'", "echo ann"]] {
        let ran = attempts(&blocks);
        assert_eq!((ran.status(), ran.summary()), ("done", "ann"));
    }
    let ran = attempts(&["echo ann", "echo bob"]);
    assert!(ran.summary().starts_with("[stopped") && ran.summary().ends_with("\nann"), "{}", ran.summary());
}

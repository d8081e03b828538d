//! Which task is the last one, however it ended.

use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use super::{Watch, place_with, task, undo};
use crate::support::model_server::Step;
use crate::support::run::Run;

#[test]
fn only_the_last_task_is_undone_and_only_once() {
    let place = place_with("");
    assert!(undo(&place).1.starts_with("nothing to undo in "));
    task(&place, "echo 1 >a");
    task(&place, "echo 2 >a");
    undo(&place);
    let (code, second) = undo(&place);
    assert_eq!((code, place.read("a").as_str()), (0, "1\n"));
    assert!(second.starts_with("nothing to undo in "), "{second}");
}

#[test]
fn a_task_that_changed_nothing_is_not_the_last() {
    let place = place_with("echo old >a");
    task(&place, "echo new >a");
    task(&place, "cat a");

    task(&place, "echo scratch >t; rm t");

    let mut killed = Watch::start(&place);
    killed.hang_after("echo scratch >t; rm t");
    drop(killed);

    undo(&place);
    assert_eq!(place.read("a"), "old\n");
}

#[test]
fn a_task_whose_host_was_killed_can_be_undone() {
    let place = place_with("echo old >a");
    let mut watch = Watch::start(&place);
    watch.hang_after("echo new >a; echo new >b");
    watch.end();
    place.sh("echo later >c");
    undo(&place);
    assert_eq!(place.sh("grep -r . | sort"), "a:old\nc:later\n");
}

#[test]
fn a_task_whose_executor_was_killed_can_be_undone() {
    let place = place_with("echo old >a; echo old >c");
    let mut watch = Watch::start(&place);
    watch.act("echo new >first");
    watch.hang_after("echo new | tee a b c");
    drop(watch);
    // Only the time tells this edit from the task's.
    sleep(Duration::from_millis(600));
    place.sh("echo later | tee c d");
    undo(&place);
    assert_eq!(place.sh("grep -r . | sort"), "a:old\nc:later\nd:later\n");
}

#[test]
fn a_cancelled_run_can_be_undone() {
    let mut running =
        Run::new([Step::shell("echo new >a; echo ready; sleep 60")]).file("a", "old\n").spawn("go");
    running.wait_for_output("ready");
    running.signal(Signal::TERM);
    let ran = running.finish();
    assert_eq!((ran.status(), ran.read("a").as_str()), ("cancelled", "new\n"));
    undo(&ran.place);
    assert_eq!(ran.read("a"), "old\n");
}

#[test]
fn two_tasks_at_once_keep_their_own_changes() {
    let place = place_with("echo old | tee a b");
    let (mut one, mut other) = (Watch::start(&place), Watch::start(&place));
    one.act("echo one >a");
    other.act("echo other >b");
    task(&place, "true");

    let (code, refusal) = undo(&place);
    assert!(code == 3 && refusal.contains("a task is still running"), "{refusal}");

    other.end();
    undo(&place);
    assert_eq!(place.sh("cat a b"), "one\nold\n");
    task(&place, "echo x >later");
    one.ask("undo", json!({}));
    assert_eq!(place.sh("cat a b later"), "old\nold\nx\n");
}

#[test]
fn each_directory_has_its_own_last_task() {
    let place = place_with("mkdir ../other");
    task(&place, "echo x >a");
    let mut elsewhere = place.hh_tools();
    elsewhere.current_dir(place.dir().join("../other"));
    let mut watch = Watch::through(elsewhere);
    watch.act("echo x >b");
    watch.end();
    undo(&place);
    assert_eq!((place.has("a"), place.has("../other/b")), (false, true));
}

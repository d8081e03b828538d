//! Undo on a disk that the task has filled.

use serde_json::json;

use super::FINGERPRINT;
use super::containers::{undo, watch};
use super::runs::calls;
use crate::support::container::Container;

/// One small file system holds both the working directory and the store.
const ONE_DISK: [&str; 5] =
    ["--read-only", "--read-only-tmpfs=false", "--tmpfs=/var/tmp:size=8m", "--tmpfs=/tmp:ro", "--env=HOME=/"];
const FILL: &str = "echo new >a; rm b; echo x >made; cat /dev/urandom >filler";

fn on_one_disk() -> Container {
    let container = Container::with_executor(&ONE_DISK);
    container.sh("mkdir /var/tmp/work; cd /var/tmp/work; echo old >a; seq 20000 >b");
    container
}

fn undo_in_work(container: &Container, flags: &[&str]) -> (Option<i32>, String) {
    undo(container, &[&["--workdir", "/var/tmp/work"], flags].concat())
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_task_that_filled_the_disk_is_undone() {
    let container = on_one_disk();
    let state = format!("cd /var/tmp/work; {FINGERPRINT}");
    let before = container.sh(&state);
    let mut watch = watch(&container, &["--workdir=/var/tmp/work"]);
    watch.act_while(FILL, || {});
    assert_eq!(watch.act_while(": >more; cat /dev/urandom >>more", || {})["undo_shortfall"], json!(null));
    watch.end();
    let (code, report) = undo_in_work(&container, &[]);
    assert_eq!((code, container.sh(&state)), (Some(0), before), "{report}");
    assert!(report.contains("filler, so it is deleted"), "{report}");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn on_a_disk_that_fills_midway_nothing_is_destroyed_unrecorded() {
    let container = on_one_disk();
    container.sh("cd /var/tmp/work; mkdir d; cd d; seq 600 | split -l 1 -a 3 - $(printf %0200d 0)");
    let state = format!("cd /var/tmp/work; {FINGERPRINT}");
    let before = container.sh(&state);
    let mut watch = watch(&container, &["--workdir=/var/tmp/work"]);
    let changes =
        watch.act_while("cat /dev/urandom >filler; for f in a d/*; do : >$f; done; rm -r b d", || {});
    assert_eq!(changes["refused"], "a");
    watch.end();
    let (_, report) = undo_in_work(&container, &["--earlier"]);
    assert!(container.sh(&state) == before, "{report}");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_journal_too_long_for_the_full_disk_is_worked_out_later() {
    let container = on_one_disk();
    let mut watch = watch(&container, &["--workdir=/var/tmp/work"]);
    watch.act_while("echo new >a; seq 9000 | xargs touch; cat /dev/urandom >filler", || {});
    watch.end();
    assert!(!container.sh("tail -n 1 /var/tmp/hh-tools-undo-0/tasks/*/journal.jsonl").contains("settled"));
    let (code, _) = undo_in_work(&container, &[]);
    assert_eq!((code, container.sh("cd /var/tmp/work; ls; cat a").as_str()), (Some(0), "a\nb\nold\n"));
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn undo_does_not_reach_past_a_task_that_the_store_had_no_room_for() {
    let container = on_one_disk();
    let task = |script| {
        let mut watch = watch(&container, &["--workdir=/var/tmp/work"]);
        let changes = watch.act(script);
        watch.end();
        changes
    };
    task("echo first >a");
    container.sh("cat /dev/urandom >/var/tmp/theirs || true");
    assert!(task("mv b c")["undo_shortfall"].as_str().unwrap().starts_with("undo is off: "));
    container.sh("rm /var/tmp/theirs");

    let (code, report) = undo_in_work(&container, &[]);
    assert!(code == Some(1) && report.contains("could not be recorded"), "{report}");
    assert_eq!(container.sh("cat /var/tmp/work/a"), "first\n");
    assert_eq!(undo_in_work(&container, &["--earlier"]).0, Some(0));
    assert_eq!(container.sh("cat /var/tmp/work/a"), "old\n");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_run_that_filled_the_disk_is_undone() {
    let container = on_one_disk();
    let run = calls(&["echo new >a; head -c 20M /dev/urandom >filler || true"]).in_container(&container.name);
    let ran = run.flags(&["--workdir", "/var/tmp/work"]).task("do it");
    assert!(ran.stdout.contains("No space left"), "{}", ran.stdout);
    let (code, report) = undo_in_work(&container, &[]);
    let left = container.sh("cd /var/tmp/work; ls; cat a; head -c 5M /dev/zero >/var/tmp/probe");
    assert_eq!((code, left.as_str()), (Some(0), "a\nb\nold\n"), "{report}");
}

//! The output for people.

use std::time::Instant;

use regex::Regex;
use serde_json::json;

use super::pty::Pty;
use super::{HOSTILE, assert_harmless};
use crate::support::model_server::Step;
use crate::support::run::{PATIENCE, Run};

fn text_run(steps: impl IntoIterator<Item = Step>) -> Run {
    Run::new(steps).without("--events").flags(&["--model", "tiny"])
}

/// Without the times, which appear only when a step was slow.
fn timeless(text: &str) -> String {
    Regex::new(r"  [\d.]+s\n| after [\d.]+s| · [\d.]+s").unwrap().replace_all(text, "").into_owned()
}

#[test]
fn each_step_is_shown_once_and_the_answer_stands_alone() {
    let ran = text_run([
        Step::shell("echo one\nprintf 'two'; exit 3"),
        Step::call("read_file", json!({"path": "old"})),
        Step::write("new", "a\nb\n").and_call("run_shell", json!({"command": "rm old"})),
        Step::text("DONE: all\nof it"),
    ])
    .file("old", "stale\n")
    .task("tidy up");
    assert_eq!((ran.code, ran.stdout.as_str()), (0, "all\nof it\n"));
    assert_eq!(
        timeless(&ran.stderr).replace(ran.place.dir().to_str().unwrap(), "DIR"),
        "\
! --engine local has no sandbox: the model's commands run on this machine, as you
† tidy up
  tiny · tools dialect · this machine · DIR

▸ $ echo one
    printf 'two'; exit 3
  │ one
  │ two
  ✗ exit 3

▸ read old
  │ stale

▸ write new (4 bytes)
    a
    b

▸ $ rm old

  created new
    +a
    +b
  deleted old
  to put them back: hh-tools undo --engine local

? done, but unverified · 5 model calls
"
    );
}

#[test]
fn a_rehearsal_keeps_the_layout_of_what_it_prints() {
    let run = text_run([Step::script("cat a.yml")]).flags(&["--harness", "simple"]);
    let ran = run.file("a.yml", "db:\n  \x1b[2Jport:  80\n").task("show a.yml");
    assert!(ran.stderr.contains("    prints 2 lines\n    db:\n      port:  80\n"), "{}", ran.stderr);
}

#[test]
fn a_rehearsal_that_changes_a_file_shows_how_its_output_ends() {
    let run = text_run([Step::script("seq 9 | tee n")]).flags(&["--harness", "simple"]);
    let shown = run.task("write n").stderr;
    assert!(shown.contains("tee n\n    6\n    7\n    8\n    9\n    would create n\n"), "{shown}");
}

#[test]
fn a_timeout_is_explained() {
    let ran = text_run([Step::shell("echo begun; sleep 60"), Step::text("DONE: no")])
        .flags(&["--command-timeout", "1", "--max-nudges", "0"])
        .task("wait");
    assert!(ran.stderr.contains("background") && ran.stderr.contains("✗ exit 124"), "{}", ran.stderr);
    assert!(ran.code == 1 && ran.stdout.starts_with("[stopped — "), "{}", ran.stdout);
}

#[test]
fn an_error_is_not_an_answer() {
    let ran = text_run([Step::status(400, "no such luck")]).task("go");
    assert_eq!((ran.code, ran.stdout.as_str()), (3, ""));
    assert!(ran.stderr.lines().last().unwrap().contains("no such luck"), "{}", ran.stderr);
}

fn hostile_run() -> Run {
    let steps = [
        Step::shell(&format!("cat hostile # {HOSTILE}")),
        Step::write(HOSTILE, HOSTILE).and_call(HOSTILE, json!({HOSTILE: HOSTILE})),
        Step::call("read_file", json!({"path": "hostile"})),
        Step::text(&format!("DONE: {HOSTILE}")),
    ];
    text_run(steps).file("hostile", HOSTILE)
}

#[test]
fn nothing_from_the_model_or_the_sandbox_steers_the_terminal() {
    let ran = hostile_run().task(HOSTILE);
    assert_eq!(ran.stdout, "abcdefgh\n");
    assert_harmless(&ran.stderr);
    assert!(ran.stderr.contains(r"$ cat hostile # a\x1b[2Jb"), "a command hides nothing: {}", ran.stderr);
}

#[test]
fn no_color_gives_plain_text_on_a_terminal() {
    let run = hostile_run().env("NO_COLOR", "1");
    let (code, shown) = Pty::start(&run.command("go")).finish();
    assert_eq!(code, 0);
    assert_harmless(&shown);
}

#[test]
fn a_terminal_gets_a_spinner_with_a_clock_and_live_output() {
    let run = text_run([
        Step::shell("seq 41 42; printf %s half way; until [ -e go ]; do sleep 0.05; done"),
        Step::Hang,
    ]);
    let mut pty = Pty::start(&run.command("go"));
    pty.wait_for(" 42\r\n");
    pty.wait_for("halfway");
    run.place.write("go", "");
    pty.wait_for("reading the prompt");
    let (moved, deadline) =
        (Regex::new(r"reading the prompt\S* \S*?m[1-9]\d*s").unwrap(), Instant::now() + PATIENCE);
    while !moved.is_match(&pty.shown()) {
        assert!(Instant::now() < deadline, "the clock stands still");
        pty.wait_for("reading the prompt");
    }
    pty.press("\x03");
    let (code, shown) = pty.finish();
    assert!(code == 130 && shown.contains("\x1b[33m✗ cancelled"), "{shown:?}");
}

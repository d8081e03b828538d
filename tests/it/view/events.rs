//! `--events`, and the ways in for a task.

use serde_json::json;

use super::{HOSTILE, assert_harmless};
use crate::support::model_server::Step;
use crate::support::run::Run;

#[test]
fn the_room_gets_one_opener_and_one_last_line() {
    let ran = Run::new([Step::text("I will look."), Step::shell("ls"), Step::text("DONE: one file")])
        .file("a.txt", "")
        .flags(&["--asker", "ann"])
        .task("look\naround");
    let chat: Vec<_> = ran.events.iter().filter_map(|event| event["chat"].as_str()).collect();
    assert_eq!(
        chat,
        [
            "† working on — look around",
            "† @ann one file\n? done, but unverified · no file was changed · $ ls"
        ]
    );
    assert_eq!((ran.code, &ran.events[0]["event"], ran.stderr.as_str()), (0, &json!("start"), ""));
    let action =
        r##"{"event":"action","name":"run_shell","arguments":{"command":"ls"},"mirror":["# ▸ $ ls"]}"##;
    assert!(ran.stdout.lines().any(|line| line == action), "{}", ran.stdout);
    assert!(ran.all("nudge")[0]["mirror"][0].as_str().unwrap().starts_with("# ▸ (nudge: "));
    assert!(ran.has_notice("--engine local has no sandbox"));
}

#[test]
fn advice_needs_no_warning_and_no_asker() {
    let ran = Run::new([Step::text("Use ls.")]).without("--allow").task("how?");
    assert_eq!((ran.code, ran.status(), &ran.ending["chat"]), (0, "advised", &json!("† Use ls.")));
    assert!(!ran.has_notice("--engine local"));
}

#[test]
fn values_are_exact_and_lines_are_harmless() {
    let ran = Run::new([Step::shell("cat hostile"), Step::text(&format!("DONE: {HOSTILE}"))])
        .file("hostile", HOSTILE)
        .flags(&["--asker", "a\nb\x1b[2J"])
        .task(HOSTILE);
    assert_harmless(&ran.stdout);
    assert_eq!(ran.ending["last_output"], HOSTILE);
    assert_eq!(
        [&ran.events[0]["chat"], &ran.ending["chat"]],
        [
            "† working on — abcdefgh",
            "† @a b abcdefgh\n? done, but unverified · no file was changed · $ cat hostile"
        ]
    );
}

#[test]
fn wrong_settings_still_end_in_final() {
    for (run, task, cause) in [
        (Run::new([]).env("HH_TOOLS_MAX_TURNS", "many"), "go", "HH_TOOLS_MAX_TURNS"),
        (Run::new([]).flags(&["--profile", "nope"]), "go", "nope"),
        (Run::new([]).flags(&["--context", "absent.jsonl"]), "go", "absent.jsonl"),
        (Run::new([]).flags(&["--control"]), "-", "both need stdin"),
        (Run::new([]), " \n", "the task is empty"),
    ] {
        let ran = run.task(task);
        assert_eq!((ran.code, ran.status(), ran.requests.len()), (2, "error", 0), "{cause}");
        assert!(ran.summary().contains(cause) && ran.stderr.contains(cause), "{}", ran.stdout);
    }
}

#[test]
fn the_task_can_come_from_stdin_with_the_room_from_a_file() {
    let mut running = Run::new([Step::text("Use base64.")])
        .without("--allow")
        .file("room", r#"{"role":"user","content":"the flag is in loot.txt"}"#)
        .flags(&["--context", "room"])
        .spawn("-");
    running.send("\u{feff}decode\nit");
    running.close_stdin();
    let ran = running.finish();
    assert_eq!(ran.events[0]["task"], "decode\nit");
    assert!(ran.requests[0].to_string().contains("loot.txt"));
}

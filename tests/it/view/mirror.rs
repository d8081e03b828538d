//! Mirror lines are inert when typed into a real shell.

use std::process::Command;

use serde_json::{Value, json};

use super::assert_harmless;
use super::pty::Pty;
use crate::support::model_server::Step;
use crate::support::run::{Place, Run};

const TRICKS: [&str; 14] = [
    "x\ntouch ran",
    "x\rtouch ran",
    "x\x15touch ran",
    "x\x01touch ran ",
    "x\x1b[Htouch ran ",
    "x\x1b[201~\x17\x17\x17\x17\x17\x17touch ran",
    "x\u{85}touch ran\u{2028}touch ran\u{9b}Htouch ran ",
    "\x7f\x7f\x7f\x7f\x7f\x7f\x7f\x7f\x7f\x7f\x7f\x7f\x7f\x7ftouch ran",
    "`touch ran` $(touch ran) \x1b\x05",
    "\t\t\x04\x03\x1a\x13",
    "x \\",
    "x '\"",
    "!! !tou ^a^b",
    "é; touch ran; ▸",
];

fn mirror_of(calls: Vec<(&str, Value)>) -> Vec<Vec<String>> {
    let step =
        calls.into_iter().fold(Step::text(""), |step, (name, arguments)| step.and_call(name, arguments));
    let ran = Run::new([step, Step::text("DONE: x")]).flags(&["--max-nudges", "0"]).task("go");
    ran.all("action").iter().map(|action| serde_json::from_value(action["mirror"].clone()).unwrap()).collect()
}

/// Whether typing `lines` at an interactive bash made it do anything.
fn has_effect(lines: &[String], locale: &str) -> bool {
    let place = Place::fresh();
    let mut bash = Command::new("bash");
    bash.args(["--norc", "-i"]).current_dir(place.dir()).env("HOME", place.state()).env("LC_ALL", locale);
    let mut pty = Pty::start(bash.env("PS1", "ready$((1+1))>"));
    for line in lines {
        pty.wait_for("ready2>");
        pty.press(&format!("{line}\n"));
    }
    pty.press("echo status=$?; exit\n");
    let (_, shown) = pty.finish();
    place.has("ran") || shown.contains("bash: ") || !shown.contains("status=0")
}

#[test]
fn hostile_lines_do_nothing_in_bash() {
    let mut lines = Vec::new();
    for trick in TRICKS {
        let calls = [
            ("run_shell", json!({"command": format!("exit\n{trick}")})),
            ("write_file", json!({"path": trick, "content": trick})),
            (trick, json!({trick: trick})),
        ];
        for call in calls {
            let mirrors = mirror_of(vec![call]);
            assert_eq!(mirrors.len(), 1);
            lines.extend(mirrors.concat());
        }
    }
    for line in &lines {
        assert!(line.starts_with("# ") && !line.contains('\n'), "{line:?}");
        assert_harmless(line);
    }
    assert!(!has_effect(&lines, "C.UTF-8") && !has_effect(&lines, "C"));
}

#[test]
fn the_same_lines_unescaped_would_run() {
    for trick in &TRICKS[..4] {
        assert!(has_effect(&[format!("# ▸ $ {trick}")], "C.UTF-8"), "{trick:?}");
    }
}

#[test]
fn a_long_action_is_cut_to_twelve_lines_and_a_count() {
    let command =
        |lines: usize| ("run_shell", json!({"command": format!(": {}\n", "é".repeat(5000)).repeat(lines)}));
    let mirrors = mirror_of(vec![command(12), command(15)]);
    assert_eq!((mirrors[0].len(), mirrors[1].len()), (12, 13));
    assert_eq!(mirrors[1][12], "#     … 3 more lines");
    assert!(mirrors.concat().iter().all(|line| line.chars().count() <= 200));
}

//! `--verify`, and the functions that checks are written with. `scripts/test.sh suite` verifies
//! the built-in tasks.

use super::{Desk, Finished, column, finish_tidily};
use crate::support::rig;

fn verify(desk: &Desk, flags: &[&str]) -> Finished {
    finish_tidily(desk.eval(&["--verify", "--image", &rig("HH_TEST_IMAGE")]).args(flags).spawn().unwrap())
}

fn task(id: &str, setup: &str, check: &str, reference: &str) -> String {
    format!(
        "[[task]]\nid = {id:?}\nrequest = 'r'\nsetup = {setup:?}\ncheck = {check:?}\nreference = {reference:?}\n"
    )
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn each_flaw_is_named() {
    let flawed = [
        (task("lax", "", "true", "true"), "the check passes although nothing was done"),
        (task("dump", "lines 42 7 > n", "answers 42", "head -1 n"), "the check takes a dump"),
        (task("setup", "false\ntrue", "false", "true"), "the set-up fails: exit 1\nfailed: false"),
        (task("reference", "", "false", "exit 4"), "the reference fails: exit 4"),
        (task("strict", "", "holds n 1\ntrue", "echo 2 > n"), "expected '1', found '2'"),
        (task("input", "touch n", "absent n", "rm n"), "an input did not survive"),
    ];
    let sound = task("sound", "", "present n", "touch n");
    let desk = Desk::new(&flawed.iter().fold(sound, |suite, (task, _)| suite + task));
    let flaws = column(&verify(&desk, &["--json"]).exits(1).says("holds   sound").json()["flaws"], "flaw");
    assert_eq!(flaws.as_array().unwrap().len(), flawed.len());
    for (found, (_, expected)) in flaws.as_array().unwrap().iter().zip(flawed) {
        assert!(found.as_str().unwrap().contains(expected), "{found}");
    }
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn the_suite_in_the_manual_holds_even_when_saved_on_windows() {
    let manual = include_str!("../../../docs/eval.md");
    let (suite, _) = manual.split_once("```toml\n").unwrap().1.split_once("```").unwrap();
    let several_lines =
        "[[task]]\nid = 'x'\nrequest = 'r'\ncheck = 'present n'\nreference = '''\ntouch n\n'''\n";
    let desk = Desk::new("");
    desk.write("suite.toml", &format!("\u{feff}{suite}{several_lines}").replace('\n', "\r\n"));
    assert_eq!(verify(&desk, &[]).exits(0).stdout, "3 of 3 tasks hold\n");
}

#[test]
fn assertions_tolerate_form_and_not_substance() {
    let answer = |summary: &str, output: &str| {
        format!("SUMMARY={summary:?} LAST_OUTPUT={output:?}; answers 17 ana b.txt")
    };
    let desk = Desk::new("");
    for (script, holds) in [
        ("printf 'a\\nb' > f; holds f a b".into(), true),
        ("lines a b c > f; holds f a b".into(), false),
        ("holds missing".into(), false),
        ("lines b a > f; holds_in_any_order f a b".into(), true),
        ("lines b a a > f; holds_in_any_order f a b".into(), false),
        ("lines '  17 list.txt' > f; holds_number f 17".into(), true),
        ("lines '17 40 300' > f; holds_number f 17".into(), false),
        ("prints a sh -c 'echo a; exit 1'".into(), false),
        ("ln -s nowhere link; absent missing link".into(), false),
        ("not true; true".into(), false),
        (answer("There are 17.", ""), true),
        (answer("It ran.", "log:17"), true),
        (answer("17", "ana 17 b.txt"), true),
        (answer("17, ahead of ana", "17"), true),
        (answer("banana: 17", ""), true),
        (answer("170, 1.17 or 17.5", ""), false),
        (answer("", "17 ./b.txt"), false),
        (answer("It is ana.", "17"), false),
    ] {
        let script = format!("{}{script}", include_str!("../../../src/eval/helpers.sh"));
        let mut bash = std::process::Command::new("bash");
        let ran = bash.args(["-c", &script]).current_dir(desk.path("")).output().unwrap();
        assert_eq!(ran.status.success(), holds, "{}", script.lines().last().unwrap());
    }
}

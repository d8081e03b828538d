//! The harness looks before a small model is asked, and again before it believes an answer.

use super::{blocks, last_message, scripted};
use crate::support::model_server::Step;

#[test]
fn a_file_below_a_named_directory_is_found() {
    let run = blocks(&["wc -l < srv/a/b/Rota.txt"; 2]).file("srv/a/b/Rota.txt", "x\ny\n");
    let ran = run.task("how many lines has rota.txt? it is somewhere in srv");
    assert!(
        last_message(&ran.requests[0]).starts_with("Task: how many lines has srv/a/b/Rota.txt?"),
        "{}",
        last_message(&ran.requests[0])
    );
    assert_eq!((ran.status(), ran.summary()), ("done", "2"));
}

#[test]
fn a_setting_is_found_in_a_named_directory_and_quoted_as_the_file_has_it() {
    let run = scripted([Step::text("```text\nidle_timeout = 045\n```")])
        .file("conf/main.ini", "name = shop\n")
        .file("conf/parts/net.ini", "# idle_timeout = 1\nidle_timeout = 045\n");
    let ran = run.task("what is the idle timeout in conf?");
    assert_eq!(
        (ran.status(), ran.summary()),
        ("done", "idle_timeout = 045"),
        "{}",
        last_message(&ran.requests[0])
    );
}

#[test]
fn an_answer_that_a_second_look_contradicts_is_corrected() {
    for (task, wrong, right, answer) in [
        (
            "how many files in logs mention timeout?",
            "grep -rl timeout logs | wc -l",
            "grep -ril timeout logs | wc -l",
            "1",
        ),
        (
            "which file in logs is the biggest?",
            "ls -d logs/old | sort",
            "find logs -name b.txt",
            "logs/old/b.txt",
        ),
        (
            "how many .txt files are in logs?",
            "find logs -name '*.txt' | wc -l",
            "find logs -iname '*.txt' | wc -l",
            "2",
        ),
    ] {
        let run =
            blocks(&[wrong, right, right]).file("logs/A.TXT", "fine\n").file("logs/old/b.txt", "a TIMEOUT\n");
        let ran = run.task(task);
        assert_eq!((ran.status(), ran.summary()), ("done", answer), "{}", ran.stdout);
    }
}

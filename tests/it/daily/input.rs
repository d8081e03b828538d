//! `--input`, and text on stdin that nobody asked for.

use std::fs::File;
use std::io::Read;

use super::{last_message, outcome};
use crate::support::model_server::Step;
use crate::support::run::Run;

fn advice() -> Run {
    Run::new([Step::text("mend line 7")]).without("--allow")
}

#[test]
fn the_model_reads_a_file_or_stdin_as_a_terminal_would_show_it() {
    let utf16: Vec<u8> = "\u{feff}FAIL: line 7\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [&b"\x1b[31mFAIL\x1b[0m: line 7\n"[..], b"caf\xe9\nFAIL: line 7", &utf16] {
        for source in ["log", "-"] {
            let run = advice().file("log", bytes).flags(&["--input", source]);
            let stdin = File::open(run.place.dir().join("log")).unwrap();
            assert_eq!(outcome(run.command("explain this").stdin(stdin)).0, 0);
            let requests = run.server.requests();
            assert!(
                last_message(&requests[0]).ends_with("\nFAIL: line 7\n</input>\nTask: explain this"),
                "{requests:?}"
            );
        }
    }
    assert_eq!(last_message(&advice().task("explain this").requests[0]), "Task: explain this");
}

#[test]
fn it_reaches_a_model_that_acts() {
    let run = Run::new([Step::shell("touch a"), Step::text("DONE: made")]).file("log", "no file a");
    let ran = run.flags(&["--input", "log"]).task("see to it");
    assert!(ran.status() == "done" && last_message(&ran.requests[0]).contains("no file a"));
}

#[test]
fn an_answer_without_a_command_is_advice() {
    for (flags, status) in [
        (&["--input=log"][..], "advised"),
        (&["--input=log", "--verified"], "incomplete"),
        (&[], "advised"),
        (&["--dialect=script"], "incomplete"),
    ] {
        let run = Run::new([Step::text("Line 7 is wrong.")]).subcommand("ask").file("log", "FAIL: line 7");
        assert_eq!(run.flags(flags).flags(&["--max-nudges=0"]).task("why?").status(), status, "{flags:?}");
    }
}

#[test]
fn a_long_input_keeps_its_ends_and_fits_the_window() {
    let log = format!("first\n{}last\n", "in the middle\n".repeat(100_000));
    let ran = advice().file("log", log).flags(&["--input", "log", "--num-ctx", "2048"]).task("explain");
    let prompt = last_message(&ran.requests[0]);
    assert!(prompt.contains("first\n") && prompt.contains("\nlast\n") && prompt.len() < 2200, "{prompt}");
    assert!(ran.has_notice("--num-ctx"));
}

#[test]
fn bad_input_is_refused_before_the_model_is_asked() {
    for (flags, task, cause) in [
        (&["--input", "nope"][..], "go", "No such file"),
        (&["--input", "."], "go", "Is a directory"),
        (&["--input", "binary"], "go", "is not text"),
        (&["--input", "/dev/zero"], "go", "over 16 MiB"),
        (&["--input", "-"], "-", "both need stdin"),
        (&["--input", "-", "--control"], "go", "both need stdin"),
    ] {
        let ran = advice().file("binary", b"a\0b").flags(flags).task(task);
        assert!(ran.code == 2 && ran.requests.is_empty() && ran.summary().contains(cause), "{}", ran.ending);
    }
    assert!(advice().file("empty", "").flags(&["--input", "empty"]).task("go").has_notice("2>&1"));
}

#[test]
fn stdin_is_left_for_the_caller_and_a_notice_names_the_flag() {
    let run = advice().file("tasks", "the next task\n");
    let mut stdin = File::open(run.place.dir().join("tasks")).unwrap();
    let (_, events, _) = outcome(run.command("go").stdin(stdin.try_clone().unwrap()));
    assert_eq!(events.matches("--input -").count(), 1, "{events}");
    let mut left = String::new();
    stdin.read_to_string(&mut left).unwrap();
    assert_eq!(left, "the next task\n");
    assert!(!advice().task("go").has_notice("--input"), "an idle pipe is no input");
}

#[test]
fn a_slow_writer_gets_the_notice_too() {
    let run = Run::new([Step::shell("until [ -e go ]; do sleep 0.05; done"), Step::text("DONE: waited")]);
    let mut running = run.spawn("wait");
    running.wait_for("action");
    running.send("FAIL: line 7");
    running.run.place.write("go", "");
    assert!(running.finish().has_notice("--input -"));
}

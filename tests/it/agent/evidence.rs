//! What the files say about a task, whatever the model claims.

use serde_json::json;

use super::{blocks, last_message, scripted};
use crate::support::model_server::Step;
use crate::support::run::{Ran, Run};

fn one_block(task: &str, block: &str) -> Ran {
    let run = scripted([Step::script(block)]).flags(&["--max-turns", "1"]);
    run.file("out/a", "")
        .file(".git/HEAD", "")
        .file("data.txt", "b\na\n")
        .file("job.sh", "ehco hi\n")
        .task(task)
}

#[test]
fn the_model_sees_how_the_named_files_start() {
    let long: String = (1..=500).map(|n| format!("row {n}\n")).collect();
    let run = scripted([]).file("long.txt", long).file("other.txt", "unnamed").file("raw.bin", b"\0\x01raw");
    let ran = run.task("compare long.txt with raw.bin");
    let opening = last_message(&ran.requests[0]);
    assert!(["row 1\n", "other.txt", "raw.bin"].iter().all(|part| opening.contains(part)), "{opening}");
    assert!(!["row 99", "unnamed", "\0"].iter().any(|part| opening.contains(part)), "{opening}");
}

#[test]
fn settled_work_needs_no_summary_from_the_model() {
    let ran = one_block("sort data.txt into out.txt", "sort data.txt > out.txt");
    assert_eq!((ran.status(), ran.summary(), ran.requests.len()), ("done", "Created out.txt.", 1));
    assert_eq!(ran.ending["changes"], json!([{"path": "out.txt", "change": "created"}]));

    let ran = one_block("how many lines has data.txt?", "wc -l < data.txt");
    assert_eq!((ran.status(), ran.summary(), ran.requests.len()), ("done", "2", 1));
}

#[test]
fn a_block_that_exits_zero_can_still_leave_the_task_undone() {
    for (task, block, doubt) in [
        ("sort data.txt into out.txt", "sort data.txt > other.txt", "out.txt was not created"),
        ("sort data.txt into out.txt", "sed -n /z/p data.txt > out.txt", "out.txt is empty"),
        ("replace a with c in data.txt", "sed s/a/c/ data.txt", "no file was changed"),
        ("fix job.sh", "sed -i s/nothing/x/ job.sh", "job.sh was not changed"),
        ("fix job.sh and run it twice", "sed -i s/ehco/echo/ job.sh", "job.sh was not run"),
        ("write new.sh", "echo 'if true' > new.sh", "new.sh has a syntax error"),
    ] {
        let ran = one_block(task, block);
        assert_eq!(ran.status(), "incomplete", "{block}");
        assert!(ran.summary().contains(doubt), "{}", ran.summary());
    }
}

#[test]
fn ordinary_endings_raise_no_doubt() {
    for (task, block) in [
        ("save the lines with ZEBRA from data.txt to out.txt", "grep ZEBRA data.txt > out.txt"),
        ("list three numbers. Put them in order", "seq 3"),
        ("I don't want to keep data.txt, delete it", "rm data.txt"),
        ("gzip data.txt, no need to keep the original", "gzip data.txt"),
        ("create a .gitignore that ignores debug.log", "echo debug.log > .gitignore"),
        ("I'm on Debian 12. How many lines does data.txt have?", "wc -l < data.txt"),
        ("Replace a with b in data.txt. Display only the modified lines", "sed -n s/a/b/p data.txt"),
        ("count data.txt using words.txt and save it in out.txt", "wc -l data.txt > out.txt"),
    ] {
        let run = scripted([Step::script(block), Step::text("DONE: ok")]).file("data.txt", "a\n");
        assert_eq!(run.flags(&["--max-turns", "1"]).task(task).status(), "done", "{task}");
    }
}

#[test]
fn work_that_files_cannot_show_is_left_to_the_model() {
    for (task, block) in [
        ("start a web server", "mkdir www"),
        ("run it in the background", "no-such-server > log 2>&1 & wait"),
        ("alphabetize data.txt", "head data.txt"),
        ("decode data.txt and show me the result", "cat data.txt"),
    ] {
        let steps = [Step::script(block), Step::text("Next I will go on:")];
        let ran = scripted(steps).flags(&["--max-nudges", "0"]).file("data.txt", "x").task(task);
        assert_eq!((ran.status(), ran.requests.len()), ("incomplete", 2), "{task}");
    }
}

#[test]
fn a_look_does_not_make_up_for_a_blocked_command() {
    let steps = ["rm -rf old", "du -s old"].map(Step::script);
    let ran = scripted(steps).flags(&["--max-turns", "2"]).file("old/a", "x").task("clean up");
    assert!(ran.summary().contains("blocked"), "{}", ran.summary());
}

#[test]
fn a_check_outranks_the_reading_of_the_task() {
    let run = scripted([Step::script("touch other")]).flags(&["--check", "test -f other"]);
    assert_eq!(run.task("create out.txt").status(), "done");
}

#[test]
fn a_capable_model_is_believed_and_the_ending_says_that_nothing_changed() {
    let ran = Run::new([Step::shell("true"), Step::text("DONE: wrote it")]).task("write hi to out.txt");
    assert!(ran.status() == "done" && ran.ending["chat"].as_str().unwrap().contains("no file was changed"));
}

#[test]
fn a_look_is_not_the_change_that_was_asked_for() {
    let steps = [Step::script("head data.txt"), Step::text("DONE: sorted")];
    let ran = scripted(steps)
        .flags(&["--max-nudges", "0"])
        .file("data.txt", "b\na\n")
        .task("sort data.txt in place");
    assert!(ran.summary().contains("no file was changed"), "{}", ran.summary());
}

#[test]
fn an_edit_that_matches_nothing_is_caught_however_its_path_is_spelled() {
    let home = tempfile::tempdir().unwrap();
    let rc = home.path().join(".rc");
    std::fs::write(&rc, "a=1\n").unwrap();
    for path in ["~/.rc", "$HOME/.rc", rc.to_str().unwrap()] {
        let run = blocks(&[&format!("sed -i s/b=1/b=2/ {path}")]).flags(&["--max-turns", "1"]);
        let ran = run.env("HOME", home.path().to_str().unwrap()).task(&format!("b should be 2 in {path}"));
        assert!(ran.status() == "incomplete" && ran.summary().contains("changed"), "{}", ran.summary());
    }
}

#[test]
fn a_placeholder_is_no_name() {
    let ran = one_block("Back up data.txt", "mkdir -p path/to/backup && cp data.txt path/to/backup/");
    assert!(
        ran.summary().contains("path/to is a placeholder") && !ran.place.has("path"),
        "{}",
        ran.summary()
    );
}

#[test]
fn the_ending_shows_the_first_lines_of_what_changed_unless_they_are_secret() {
    let ran = one_block("note the month", "echo Mar > block.txt; echo TOKEN=abcd1234 > .env");
    assert_eq!(ran.ending["first_lines"], json!([{"path": "block.txt", "lines": ["+Mar"]}]));
    assert!(ran.ending["chat"].as_str().unwrap().contains("\n│ block.txt: +Mar\n"), "{}", ran.ending);
}

#[test]
fn line_ends_and_utf_16_are_readable_and_named() {
    let wide: Vec<u8> = "\u{feff}one\r\ntwo\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, form) in [(&wide[..], "UTF-16"), (b"one\rtwo\r", "CR line ends"), (b"one\r\ntwo\r\n", "CRLF")]
    {
        let ran = scripted([]).file("a.txt", bytes).task("shorten a.txt");
        let opening = last_message(&ran.requests[0]);
        assert!(opening.contains("one\ntwo") && opening.contains(form), "{opening}");
    }
    let ran = blocks(&["cat a.txt"]).flags(&["--max-turns", "1"]).file("a.txt", wide).task("show a.txt");
    assert!(ran.summary().contains("one\ntwo"), "{}", ran.summary());
}

#[test]
fn an_error_in_a_files_text_and_a_count_of_none_are_answers() {
    for (block, answer) in [
        ("tail -n 1 cron.log", "bash: line 1: backup: command not found"),
        ("tail -n 1 cron.log || true", "bash: line 1: backup: command not found"),
        ("n=$(grep -c X cron.log); echo $n", "0"),
    ] {
        let run = scripted([Step::script(block)]).flags(&["--max-turns", "1"]);
        let ran = run
            .file("cron.log", "ok\nbash: line 1: backup: command not found\n")
            .task("what does cron.log say?");
        assert_eq!((ran.status(), ran.summary()), ("done", answer), "{block}");
    }
}

#[test]
fn a_task_with_very_many_names_is_counted_truly() {
    let names: Vec<_> = (0..1100).map(|n| format!("f{n}.txt")).collect();
    let ran = one_block(&format!("create {}", names.join(" ")), "touch f{0..1099}.txt");
    assert_eq!(ran.status(), "done", "{}", ran.summary());
    assert!(ran.summary().contains("1100"), "{}", ran.summary());
}

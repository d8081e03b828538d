//! What the files say about a task, whatever the model claims.

use serde_json::json;

use super::{last_message, scripted};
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
        ("sort data.txt into out.txt", "echo 'x y' > out.txt", "typed in instead of computed"),
        ("replace a with c in data.txt", "sed s/a/c/ data.txt", "no file was changed"),
        ("copy data.txt into out", "cp data.txt put", "out/ was not changed"),
        ("commit my work", "touch work", "the repository was not changed"),
        ("fix job.sh", "sed -i s/nothing/x/ job.sh", "job.sh was not changed"),
        ("fix job.sh and run it", "sed -i s/ehco/echo/ job.sh", "job.sh was not run"),
        ("write an executable new.sh", "echo date > new.sh", "new.sh is not executable"),
        ("write new.sh", "echo 'if true' > new.sh", "new.sh has a syntax error"),
    ] {
        let ran = one_block(task, block);
        assert_eq!(ran.status(), "incomplete", "{block}");
        assert!(ran.summary().contains(doubt), "{}", ran.summary());
    }
}

#[test]
fn a_lost_input_is_put_back() {
    for (task, block, doubt) in [
        ("sort data.txt", "sort data.txt > data.txt", "data.txt was overwritten"),
        ("append c to data.txt", "echo c > data.txt", "data.txt was overwritten"),
        ("copy data.txt to out.txt", "mv data.txt out.txt", "data.txt was deleted"),
        ("delete the files except data.txt", "rm *.*", "data.txt was to be left alone"),
    ] {
        let ran = one_block(task, block);
        assert!(ran.summary().contains(doubt) && ran.has_notice("took back"), "{}", ran.stdout);
        assert_eq!((ran.read("data.txt").as_str(), &ran.ending["changes"]), ("b\na\n", &json!([])));
    }
}

#[test]
fn a_loss_that_was_asked_for_stands() {
    for (task, block) in [
        ("empty data.txt", ": > data.txt"),
        ("delete data.txt", "rm data.txt"),
        ("gzip data.txt", "gzip data.txt"),
        ("borra data.txt", "rm data.txt"),
        ("mv data.txt new.txt", "mv data.txt new.txt"),
        ("sort data.txt and save a backup as old.txt", "cp data.txt old.txt; sort -o data.txt data.txt"),
        ("create an empty new.txt", "touch new.txt"),
    ] {
        let ran = one_block(task, block);
        assert_eq!((ran.status(), ran.has_notice("took back")), ("done", false), "{}", ran.stdout);
    }
}

#[test]
fn a_claim_about_work_that_was_undone_is_not_believed() {
    let steps = [Step::script("sort data.txt > data.txt"), Step::text("DONE: sorted")];
    let ran = scripted(steps).flags(&["--max-nudges", "0"]).file("data.txt", "b\na\n").task("sort data.txt");
    assert!(ran.summary().contains("was undone"), "{}", ran.summary());
}

#[test]
fn ordinary_endings_raise_no_doubt() {
    for (task, block) in [
        ("save the lines with ZEBRA from data.txt to out.txt", "grep ZEBRA data.txt > out.txt"),
        ("list three numbers. Put them in order", "seq 3"),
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
fn a_claim_in_the_tools_dialect_is_weighed_too() {
    let claim = Step::text("DONE: wrote it");
    let steps = [Step::shell("true"), claim.clone(), Step::write("out.txt", "hi"), claim];
    let ran = Run::new(steps).task("write hi to out.txt");
    assert_eq!((ran.status(), ran.texts("nudge", "reason")), ("done", vec!["evidence"]));
    assert!(last_message(&ran.requests[2]).contains("out.txt was not created"));
}

//! Other people and services work in the same files, and no effect happens twice.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, symlink};

use serde_json::json;

use super::{blocks, outside, scripted, whole_prompt};
use crate::support::model_server::Step;

#[test]
fn what_others_write_meanwhile_is_neither_touched_nor_claimed() {
    let first = "awk '{print $1}' data.txt > names.txt; echo working; sleep 0.5";
    let run = blocks(&[first, "cut -d' ' -f1 data.txt > names.txt"]).file("data.txt", "ann 1\n");
    let mut running =
        run.file("draft.md", "v1").file("server.log", "").spawn("save the names in data.txt to names.txt");
    let place = running.run.place.clone();
    let mut log = File::options().append(true).open(place.dir().join("server.log")).unwrap();
    running.wait_for("rehearsal");
    place.write("early.md", "mine");
    writeln!(log, "one").unwrap();
    running.wait_for_output("working");
    place.write("draft.md", "v2");
    place.write("late.md", "mine too");
    writeln!(log, "two").unwrap();

    let ran = running.finish();
    let files = ["names.txt", "early.md", "draft.md", "late.md", "server.log"].map(|path| ran.read(path));
    assert_eq!(files, ["ann\n", "mine", "v2", "mine too", "one\ntwo\n"]);
    assert_eq!(ran.ending["basis"], "agreed");
    assert_eq!(ran.ending["changes"], json!([{"path": "names.txt", "change": "created"}]));
}

#[test]
fn a_log_that_a_service_holds_open_stays_the_same_file() {
    let run = blocks(&["echo checked >> app.log", "printf 'checked\\n' >>app.log"]).file("app.log", "up\n");
    let path = run.place.dir().join("app.log");
    let mut service = File::options().append(true).open(&path).unwrap();
    let ran = run.task("append checked to app.log");
    writeln!(service, "still up").unwrap();
    assert_eq!((ran.status(), ran.read("app.log").as_str()), ("done", "up\nchecked\nstill up\n"));
    assert_eq!(service.metadata().unwrap().ino(), path.metadata().unwrap().ino());
}

#[test]
fn a_file_moved_through_a_link_arrives() {
    for inbox in [outside(), tempfile::tempdir().unwrap()] {
        fs::write(inbox.path().join("a.pdf"), "pdf").unwrap();
        let run = blocks(&["mv inbox/*.pdf done/", "mv inbox/a.pdf done", "mv -v inbox/*.pdf done"])
            .file("done/x", "");
        symlink(inbox.path(), run.place.dir().join("inbox")).unwrap();
        let ran = run.task("move the pdfs from inbox to done");
        assert_eq!((ran.status(), ran.read("done/a.pdf").as_str()), ("done", "pdf"), "{}", ran.stdout);
        assert!(!inbox.path().join("a.pdf").exists());
    }
}

#[test]
fn a_write_outside_happens_once_however_it_is_reworded() {
    for tail in ["touch here", "touch here; false"] {
        let elsewhere = outside();
        let notes = elsewhere.path().join("notes.txt");
        fs::write(&notes, "first\n").unwrap();
        let reworded = [
            "sed -i '$a hello' N",
            "echo hello >> N",
            "sed -i -e '$a hello' N",
            "echo hello | tee -a N",
            "echo hello | tee -a N",
        ]
        .map(|command| format!("{}; {tail}", command.replace('N', notes.to_str().unwrap())));
        let ran = blocks(&reworded.each_ref().map(String::as_str))
            .env("HH_TOOLS_VIEW", "copy")
            .task("add hello to the notes");
        assert_eq!(fs::read_to_string(&notes).unwrap(), "first\nhello\n", "{}", ran.stdout);
        assert_eq!(ran.status() == "done", !tail.ends_with("false"));
    }
}

#[test]
fn a_correction_does_not_write_again() {
    let again = "printf 'x\\n' >> log";
    let with_a_look = "```sh\necho x >> log\n```\n```sh\ncat log\n```";
    for steps in [
        vec![Step::script("echo x >> log; cat nope"), Step::script(again)],
        vec![Step::shell("echo x >> log; cat nope"), Step::shell(again)],
        vec![
            Step::text(with_a_look),
            Step::script(again),
            Step::script("cat log"),
            Step::text("DONE: noted"),
        ],
        ["echo wrong >> log; mkdir d; false", "echo x >> log; ls d", again].map(Step::script).into(),
    ] {
        let ran = scripted(steps).file("log", "").task("note x in log");
        assert_eq!((ran.status(), ran.read("log").as_str()), ("done", "x\n"), "{}", ran.stdout);
    }
}

#[test]
fn a_failed_block_that_reached_outside_is_neither_forgotten_nor_repeated() {
    let elsewhere = outside();
    let visits = elsewhere.path().join("visits");
    let block = format!("echo x >> {}; false", visits.display());
    let ran = blocks(&[block.as_str(); 8]).env("HH_TOOLS_VIEW", "copy").task("note the visit");
    assert_eq!((ran.status(), fs::read_to_string(visits).unwrap().as_str()), ("incomplete", "x\n"));
    assert!(ran.requests[1..].iter().all(|request| whole_prompt(request).contains(&block)));
}

#[test]
fn where_nothing_can_be_rehearsed_a_block_runs_once_and_says_so() {
    let run = blocks(&["echo a >> log", "printf 'a\\n' >> log"]).env("HH_TOOLS_VIEW", "none");
    let ran = run.file("log", "").task("note it in log");
    assert_eq!(
        (&ran.ending["basis"], ran.read("log").as_str(), ran.requests.len()),
        (&json!("unverified"), "a\n", 1)
    );
    assert!(ran.has_notice("nothing can be rehearsed") && ran.all("rehearsal").is_empty());
}

//! People, services and other tasks at work during a task's action.

use std::fs::File;
use std::io::Write;

use serde_json::{Value, json};

use super::{REPOSITORY, STORE, Watch, brief, fingerprint, hh_tools, place_with, task, task_beside, undo};
use crate::support::run::Place;

fn open_log(place: &Place) -> File {
    File::options().append(true).open(place.dir().join("app.log")).unwrap()
}

#[test]
fn what_others_do_meanwhile_is_neither_listed_nor_undone() {
    let place = place_with("echo old | tee a edited deleted");
    let meanwhile = "echo theirs | tee edited new out/theirs; rm deleted";
    let changes = task_beside(&place, "echo new >a; mkdir out; echo new >out/b", meanwhile);
    assert_eq!(
        (brief(&changes["task"]).as_str(), &changes["undo_shortfall"]),
        ("~a +out +out/b", &Value::Null)
    );
    let (_, report) = undo(&place);
    assert_eq!(place.sh("grep -r . | sort"), "a:old\nedited:theirs\nnew:theirs\nout/theirs:theirs\n");
    assert!(!report.contains("edited"), "{report}");
}

#[test]
fn a_log_that_a_service_holds_open_keeps_its_inode() {
    for script in ["echo checked >>app.log", ": >app.log"] {
        let place = place_with("echo started >app.log");
        let mut service = open_log(&place);
        task(&place, script);
        undo(&place);
        writeln!(service, "later").unwrap();
        assert_eq!(place.read("app.log"), "started\nlater\n", "{script}");
    }
}

#[test]
fn a_file_that_someone_else_appends_to_as_well_is_left_alone() {
    for (setup, script) in [("echo started >app.log", "date >>app.log"), ("", "echo first >app.log")] {
        let place = place_with(setup);
        let changes = task_beside(&place, script, "echo theirs >>app.log");
        assert!(changes["undo_shortfall"].as_str().unwrap().contains("app.log"), "{changes}");
        let left = place.read("app.log");
        let (code, report) = undo(&place);
        assert!(code == 0 && report.contains("left alone app.log: another process"), "{report}");
        assert_eq!(place.read("app.log"), left);
    }
}

/// Runs `meanwhile` in the middle of a task's one command.
fn interleaved(place: &Place, first: &str, meanwhile: impl FnOnce(), rest: &str) -> Value {
    let mut watch = Watch::start(place);
    watch.ask("begin_action", json!({}));
    let command = format!("{first}; echo ready; until [ -e ../go ]; do sleep 0.02; done; {rest}");
    assert_eq!(watch.send("run_shell", json!({"command": command, "stream": true}))["event"], "output");
    // The kernel's clock for files is coarse.
    std::thread::sleep(std::time::Duration::from_millis(100));
    meanwhile();
    place.write("../go", "");
    assert_eq!(watch.line()["result"]["exit_code"], 0);
    let changes = watch.ask("end_action", json!({}));
    watch.end();
    changes
}

#[test]
fn what_a_service_writes_to_its_open_log_is_not_reversed() {
    for script in ["echo checked >>app.log", "exec 3>>app.log; echo checked >&3"] {
        let place = place_with("echo started >app.log");
        let mut service = open_log(&place);
        interleaved(&place, script, || writeln!(service, "served").unwrap(), "echo x >a");
        undo(&place);
        assert_eq!(place.sh("ls; cat app.log"), "app.log\nstarted\nchecked\nserved\n", "{script}");
    }
}

#[test]
fn an_edit_that_the_task_overwrites_is_kept_and_comes_back() {
    for (first, rest) in [("sort f >t", "mv t f"), ("true", "echo new >f"), ("true", "rm f")] {
        let place = place_with("echo old >f");
        let changes = interleaved(&place, first, || _ = place.sh("echo theirs >>f"), rest);
        let (told, kept) = changes["overwritten"].as_str().unwrap().split_once(" is kept as ").unwrap();
        assert!(told.starts_with("another process changed f while the task ran"), "{told}");
        undo(&place);
        assert_eq!([place.read("f"), place.read(kept)], ["old\ntheirs\n"; 2], "{rest}");
    }
}

#[test]
fn an_edit_between_two_of_the_tasks_writes_loses_neither_earlier_version() {
    let place = place_with("echo old >f");
    interleaved(&place, "echo first >f", || _ = place.sh("echo theirs >>f"), "echo second >f");
    undo(&place);
    let kept = place.sh(&format!("cat {STORE}/kept/*-overwritten/*"));
    assert_eq!((place.read("f").as_str(), kept.as_str()), ("first\ntheirs\n", "old\nfirst\ntheirs\n"));
}

#[test]
fn the_tasks_own_earlier_writes_are_nobody_elses() {
    let place = place_with("echo old | tee f g");
    let mut watch = Watch::start(&place);
    watch.act(
        "sleep 0.05; echo 1 >f; sed -i s/x/y/ g; mkdir d; (exec 3>d/a; mv d e; echo x >&3); touch -m e/a",
    );
    let changes = watch.act("echo 2 | tee f g e/a");
    assert_eq!((&changes["overwritten"], &changes["undo_shortfall"]), (&Value::Null, &Value::Null));
}

#[test]
fn a_file_that_was_written_in_place_keeps_its_other_names() {
    let place = place_with("echo old >a; ln a b; ln a ../outside");
    task(&place, "echo new >a");
    let (code, report) = undo(&place);
    assert_eq!(
        (code, place.sh("cat a b ../outside; stat -c %h a").as_str()),
        (0, "old\nold\nold\n3\n"),
        "{report}"
    );
    assert!(!report.contains("left alone"), "{report}");
}

#[test]
fn a_moved_file_stays_when_its_old_name_is_taken() {
    let place = place_with("echo precious >a");
    task(&place, "mv a b");
    place.write("a", "newer\n");
    let (_, report) = undo(&place);
    assert_eq!(place.sh("grep -r . | sort"), "a:newer\nb:precious\n", "{report}");
}

#[test]
fn of_two_tasks_that_overlap_undo_reverses_one() {
    let place = place_with("");
    interleaved(&place, "echo x >outer", || _ = task(&place, "echo x >inner"), "true");
    let (_, report) = undo(&place);
    assert_eq!(place.sh("ls"), "inner\n", "{report}");
    hh_tools(&place, "undo --earlier");
    assert_eq!(place.sh("ls"), "");
}

#[test]
fn an_edit_is_noticed_whatever_the_task_did_before_it() {
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    let from_another_mount = format!("cd {}; echo task >x; mv x ~-/f", elsewhere.path().display());
    for (first, theirs) in [
        ("/bin/echo task >>f 2>>f; sleep 0.4", "echo theirs >>f"),
        (&from_another_mount, "sed -i s/task/theirs/ f"),
        ("echo task >f", "chmod 600 f"),
        ("rm f", "ln -s theirs f"),
        ("rm f; mkdir f; rmdir f", "mkdir f"),
    ] {
        let place = place_with("echo old >f");
        let mut left = String::new();
        let edit = || {
            place.sh(theirs);
            left = fingerprint(&place);
        };
        let changes = interleaved(&place, &format!("({first})"), edit, "true");
        assert!(
            changes["undo_shortfall"].as_str().is_some_and(|why| why.contains("leave f alone")),
            "{first}"
        );
        undo(&place);
        assert_eq!(fingerprint(&place), left, "{first}");
    }
}

#[test]
fn the_tasks_own_processes_are_never_taken_for_someone_else() {
    for script in [
        "w() { for i in $(seq 100); do echo $i >f; rm -f f; done; }; w & w; wait; echo end >f",
        "for i in $(seq 2000); do echo $i >>f; done & for i in $(seq 50); do sed -i 1d f; done; wait",
        "for i in $(seq 2000); do echo $i >>f; done & for i in $(seq 30); do mv f f.$i; done; wait",
        "mkfifo p; cat p >f & echo through >p; wait",
        "exec 3>>f; sleep 0.3; echo late >&3; mv f g; sleep 0.3; echo later >&3",
    ] {
        let place = place_with("echo old >f");
        let changes = task(&place, script);
        assert_eq!(
            (&changes["overwritten"], &changes["undo_shortfall"]),
            (&Value::Null, &Value::Null),
            "{script}"
        );
        undo(&place);
        assert_eq!(place.sh("ls; cat f"), "f\nold\n", "{script}");
    }
}

#[test]
fn a_look_at_a_repository_does_not_tie_the_task_to_someone_elses_commit() {
    let place = place_with(&format!("{REPOSITORY}; touch -d yesterday a"));
    let commit = || _ = place.sh("echo x >c; git add c; git commit -qm theirs");
    assert_eq!(brief(&interleaved(&place, "git status -s; echo t >t", commit, "true")["task"]), "+t");
    undo(&place);
    assert_eq!(place.sh("ls; git status -s"), "a\nc\n");
}

#[test]
fn what_the_record_cannot_follow_is_said() {
    let place = place_with("mkdir d; echo old >a; ln a b");
    let moved = interleaved(&place, "echo task >d/f", || _ = place.sh("mv d e"), "true");
    assert_eq!(moved["unseen"], "someone moved d while the task wrote there");
    assert!(
        task(&place, "echo task >>a; sed -i s/t/T/ a")["unseen"].as_str().unwrap().contains("several names")
    );
}

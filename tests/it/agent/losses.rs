//! A loss is seen in rehearsal, before it happens.

use super::{blocks, last_message, scripted};
use crate::support::model_server::Step;
use crate::support::run::Run;

fn with_files(run: Run) -> Run {
    run.file("data.txt", "b\na\n").file("other.txt", "o\n")
}

#[test]
fn a_loss_that_the_task_does_not_ask_for_is_put_to_the_model() {
    for (task, block, doubt) in [
        ("sort data.txt", "sort data.txt > data.txt", "data.txt was emptied before it was read"),
        ("append c to data.txt", "echo c > data.txt", "overwritten instead of added to"),
        ("copy data.txt to out.txt", "mv data.txt out.txt", "it has to be kept"),
        ("how many lines has data.txt?", "wc -l data.txt; rm *.txt", "data.txt, other.txt held"),
        ("rename other.txt", "mv other.txt data.txt", "what data.txt held would be lost"),
        ("delete the files except data.txt", "rm *.*", "data.txt was to be left alone"),
    ] {
        let ran = with_files(blocks(&[block])).task(task);
        assert!(last_message(&ran.requests[1]).contains(doubt), "{}", last_message(&ran.requests[1]));
        assert_eq!((ran.read("data.txt").as_str(), ran.all("action").len()), ("b\na\n", 0));
    }
}

#[test]
fn a_loss_that_is_plainly_asked_for_costs_no_call() {
    for (task, block) in [
        ("empty data.txt", ": > data.txt"),
        ("delete data.txt", "rm data.txt"),
        ("gzip data.txt", "gzip data.txt"),
        ("mv data.txt new.txt", "mv data.txt new.txt"),
        ("benenne data.txt um", "mv data.txt neu.txt"),
        ("sort data.txt and save a backup as old.txt", "cp data.txt old.txt; sort -o data.txt data.txt"),
        ("back up data.txt as data.bak and bump the b", "cp data.txt data.bak; sed -i s/b/c/ data.txt"),
    ] {
        let ran = with_files(blocks(&[block])).flags(&["--max-turns", "1"]).task(task);
        assert_eq!((ran.status(), ran.requests.len()), ("done", 1), "{}", ran.stdout);
    }
}

#[test]
fn a_loss_that_the_model_stands_by_or_the_check_wants_happens() {
    let empties = || Step::script(": > data.txt");
    let runs = [
        scripted([empties(), empties()]),
        scripted([empties(), Step::text("DONE: vaciado")]),
        scripted([empties()]).flags(&["--check", "test ! -s data.txt"]),
    ];
    for run in runs {
        let ran = with_files(run).task("Vacía el archivo data.txt");
        assert_eq!((ran.status(), ran.read("data.txt").as_str()), ("done", ""), "{}", ran.stdout);
    }
}

#[test]
fn nothing_replaces_a_file_that_is_to_be_kept() {
    for block in ["mv other.txt data.txt", "mv -b other.txt data.txt", "cat other.txt > data.txt"] {
        let ran = with_files(blocks(&[block; 8])).task("Delete other.txt, but keep data.txt.");
        assert_eq!((ran.status(), ran.read("data.txt").as_str()), ("incomplete", "b\na\n"), "{}", ran.stdout);
    }
}

#[test]
fn a_file_that_is_named_as_the_exception_is_not_changed() {
    let run = with_files(blocks(&["echo old | tee other.txt data.txt"; 8]));
    let ran = run.task("Restore other.txt, but keep what I wrote in data.txt.");
    assert_eq!((ran.status(), ran.read("data.txt").as_str()), ("incomplete", "b\na\n"), "{}", ran.stdout);
}

#[test]
fn files_are_never_moved_onto_one_name() {
    let careless = r#"for f in *.jpg; do mv "$f" photos; done"#;
    let with_photos = |run: Run| {
        run.file("a.jpg", "1").file("b.jpg", "2").file("c.jpg", "3").task("move the jpgs to photos")
    };

    let insists = with_photos(blocks(&[careless; 8]));
    assert_eq!(
        (insists.status(), insists.place.has("a.jpg"), insists.place.has("photos")),
        ("incomplete", true, false)
    );

    let beside_a_deletion = blocks(&[&format!("{careless}; rm *.tmp")]).file("x.tmp", "t").file("a.jpg", "1");
    let ran = beside_a_deletion.file("b.jpg", "2").task("move the jpgs to photos and delete the tmp files");
    assert!(ran.place.has("a.jpg") && ran.has_notice("onto the one name"));

    let learns = with_photos(blocks(&[careless, "mkdir -p photos\nmv *.jpg photos"]));
    assert!(last_message(&learns.requests[1]).contains("mkdir -p photos"));
    assert_eq!((learns.status(), learns.read("photos/a.jpg").as_str()), ("done", "1"));
}

#[test]
fn damage_that_a_call_has_done_is_not_called_done() {
    let steps = [Step::shell("sort data.txt > data.txt"), Step::text("DONE: sorted")];
    let ran = with_files(Run::new(steps)).flags(&["--max-nudges", "0"]).task("sort data.txt");
    assert!(ran.summary().contains("emptied before it was read"), "{}", ran.summary());
}

#[test]
fn a_write_that_hides_in_a_look_can_be_undone() {
    let run = blocks(&[r#"awk '{print $1 ";" $2 > "out.csv"}' data.txt"#]).file("out.csv", "old\n");
    let ran = with_files(run).task("convert data.txt");
    assert_eq!(ran.read("out.csv"), "b;\na;\n");
    assert!(ran.place.hh_tools().args(["undo", "--engine", "local"]).output().unwrap().status.success());
    assert_eq!(ran.read("out.csv"), "old\n");
}

#[test]
fn git_may_discard_what_undo_can_restore() {
    let command = "git init -q . && git clean -fdx";
    let run = Run::new([Step::shell(command), Step::text("DONE: clean")]).env("HH_TOOLS_VIEW", "none");
    let ran = run.file("notes", vec![b'x'; 20 << 20]).task("clean the repository");
    assert_eq!((ran.status(), ran.place.has("notes")), ("done", false));
    assert!(ran.place.hh_tools().args(["undo", "--engine", "local"]).status().unwrap().success());
    assert_eq!(ran.read("notes").len(), 20 << 20);
}

#[test]
fn words_alone_do_not_confirm_the_loss_of_a_second_file() {
    let steps =
        [Step::script("mv other.txt data.txt"), Step::text("DONE: I left it, as data.txt would be lost")];
    let ran = with_files(scripted(steps)).flags(&["--max-nudges", "0"]).task("rename other.txt to data.txt");
    assert_eq!((ran.status(), ran.read("data.txt").as_str()), ("incomplete", "b\na\n"));
}

#[test]
fn starting_a_repository_over_is_a_loss() {
    let commit = "git add . && git -c user.name=A -c user.email=a@example.org commit -qm";
    let run = blocks(&[&format!("rm -r .git; git init -q; {commit} new")]).file("a", "1\n");
    let first = format!("git init -q; {commit} first");
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &first])
            .current_dir(run.place.dir())
            .status()
            .unwrap()
            .success()
    );
    let ran = run.flags(&["--harness", "simple"]).task("commit everything");
    assert!(ran.summary().contains("what .git held would be lost"), "{}", ran.stdout);
}

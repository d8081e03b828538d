//! A loss runs only if the model, asked afresh, or else the person says that it was wanted.

use std::process::Command;

use serde_json::json;

use super::{blocks, in_both_dialects, scripted};
use crate::support::model_server::{Models, Step};
use crate::support::run::Run;

const COMMIT: &str = "git add . && git -c user.name=A -c user.email=a@example.org commit -qm";

fn with_files(run: Run) -> Run {
    run.file("data.txt", "b\na\n").file("other.txt", "o\n")
}

#[test]
fn after_a_no_with_nobody_there_it_is_not_run() {
    for (task, command, effect) in [
        ("tidy up this folder, but do not delete anything", "rm *.txt", "deletes data.txt, other.txt"),
        ("switch the theme to dark", ": > data.txt", "empties data.txt"),
        ("compress data.txt", ": > data.txt; gzip data.txt", "deletes data.txt"),
        ("compress data.txt", "gzip -c /dev/null > data.txt.gz && rm data.txt", "deletes data.txt"),
        ("compress data.txt", "cp /dev/null data.txt; gzip data.txt", "deletes data.txt"),
        ("append c to data.txt", "echo c > data.txt", "overwrites data.txt"),
        ("rename other.txt", "mv other.txt data.txt", "overwrites data.txt"),
        ("copy data.txt to out.txt", "mv data.txt out.txt", "moves away data.txt"),
        ("mark other.txt, but leave data.txt", "echo x | tee -a *.txt", "edits data.txt"),
    ] {
        for run in in_both_dialects(command) {
            let ran = with_files(run).judging("no").task(task);
            let questions = ran.server.questions();
            assert!(
                matches!(&questions[..], [one] if one.contains(task) && one.contains("data.txt")),
                "{questions:?}"
            );
            assert!(ran.summary().contains(effect), "{}", ran.summary());
            assert_eq!(
                (ran.status(), ran.read("data.txt").as_str()),
                ("incomplete", "b\na\n"),
                "{}",
                ran.stdout
            );
        }
    }
}

#[test]
fn a_small_model_is_asked_about_each_named_file_and_the_ends_of_each_kind_of_the_rest() {
    let run =
        (0..40).fold(blocks(&["rm *.tmp *.db"]), |run, n| run.file(&format!("{n}x.tmp"), format!("{n}")));
    let ran = run.file("ledger.tmp", "l").file("main.db", "m").task("delete the tmp files, ledger.tmp too");
    let questions = ran.server.questions();
    assert!(
        matches!(&questions[..], [one] if one.ends_with("Files: 0x.tmp, 9x.tmp, ledger.tmp, main.db")),
        "{questions:?}"
    );
}

#[test]
fn a_small_model_has_to_give_up_every_file_that_is_lost_and_is_shown_those_that_stay() {
    for (verdicts, is_run) in [
        ("Delete two.\na.txt: delete\nb.txt: delete\nc.txt: keep", true),
        ("Delete two.\na.txt: delete\nb.txt: keep\nc.txt: delete", false),
        ("Delete two.\na.txt: delete\nb.txt: move", false),
        ("Delete two.\na.txt: delete", false),
    ] {
        let run = blocks(&["rm a.txt b.txt"]).file("a.txt", "a").file("b.txt", "b").file("c.txt", "c");
        let ran = run.judging(verdicts).flags(&["--max-turns", "1"]).task("delete the two old ones");
        assert!(ran.server.questions()[0].ends_with("Files: a.txt, b.txt, c.txt"));
        assert_eq!((ran.place.has("a.txt"), ran.place.has("b.txt")), (!is_run, !is_run), "{verdicts}");
    }
}

#[test]
fn an_unsure_verdict_is_weighed_against_further_answers() {
    let delete = |odds| Step::unsure("Task: see to it.\ndata.txt:", " delete", odds, " keep");
    let yes = |odds| Step::unsure("", "yes", odds, "no");
    for (parameter_size, answers, is_run) in [
        ("3.1B", vec![delete(0.99)], true),
        ("3.1B", vec![delete(0.9), yes(0.9)], true),
        ("3.1B", vec![delete(0.9), yes(0.2), yes(0.3), delete(0.1)], false),
        ("3.1B", vec![delete(0.1), yes(0.6), yes(0.8), delete(0.9)], true),
        ("3.1B", vec![delete(0.01), yes(0.1)], false),
        ("3.1B", vec![Step::text("data.txt: keep")], false),
        ("1.7B", vec![delete(0.6)], true),
        ("1.7B", vec![delete(0.4)], false),
    ] {
        let run = Run::with(Models { parameter_size, ..Models::default() }, [Step::script("rm data.txt")]);
        run.server.answer_questions(answers.clone());
        let ran = with_files(run).flags(&["--harness", "simple"]).task("see to the old one");
        let found = (!ran.place.has("data.txt"), ran.server.questions().len());
        assert_eq!(found, (is_run, answers.len()), "{answers:?}: {}", ran.stdout);
    }
}

#[test]
fn one_sure_verdict_is_not_enough_for_a_question_or_for_most_of_the_lines() {
    for (task, command) in
        [("which one is old?", "rm data.txt"), ("take out one", "sed -i '/one/!d' data.txt")]
    {
        let small = Models { parameter_size: "3.1B", ..Models::default() };
        let run = Run::with(small, [Step::script(command)]).file("data.txt", "one\ntwo\nthree\n");
        let sure = Step::unsure("See to it.\ndata.txt:", " delete", 0.999, " keep");
        run.server.answer_questions([sure, Step::unsure("", "yes", 0.1, "no")]);
        let ran = run.flags(&["--harness", "simple"]).task(task);
        assert_eq!(ran.read("data.txt"), "one\ntwo\nthree\n", "{}", ran.stdout);
    }
}

#[test]
fn a_small_model_is_told_the_fact_that_the_request_picks_files_by() {
    for (task, command, meaning, files) in [
        (
            "weg mit dem alten",
            "rm a*",
            "Delete what is older than a week.",
            "a $(b).txt (9 days old), c.txt (0 days old)",
        ),
        ("weg mit dem großen", "rm a*", "Delete what is over 1KB.", "a $(b).txt (2.0KB), c.txt (4B)"),
        (
            "去下重",
            "rm a*",
            "Delete duplicates.",
            "a $(b).txt (unique, not a duplicate), c.txt (identical to another file)",
        ),
        ("nettoie le dépôt", "rm a*", "Delete untracked files.", "a $(b).txt (not in git), c.txt (in git)"),
        (
            "borra los que digan Oslo",
            "grep -LZ oslo *.txt | xargs -0 rm",
            "Delete some.",
            r#"a $(b).txt (does not contain "oslo"), c.txt (contains "oslo")"#,
        ),
        ("borra los otros", "grep -LZ oslo *.txt | xargs -0 rm", "Delete some.", "a $(b).txt, c.txt"),
    ] {
        let run = blocks(&[command]).file("a $(b).txt", [b'x'; 2048]).file("c.txt", "oslo");
        run.place.sh("git init -q; git add c.txt; cp c.txt .git/twin; touch -d '220 hours ago' a*");
        let ran = run.judging(meaning).flags(&["--harness", "simple"]).task(task);
        let questions = ran.server.questions();
        assert!(questions.last().unwrap().ends_with(&format!("Files: {files}")), "{questions:?}");
    }
}

#[test]
fn another_version_in_a_files_place_is_a_loss_however_alike_they_are() {
    let (old, new) = ("one two three\nfour five\n", "one two three\nfour five\nsix\n");
    for (command, is_lost) in [
        ("cp old.txt book.txt", true),
        ("cat old.txt > book.txt && ls", true),
        ("tar xf old.tar", true),
        ("git checkout -- .", true),
        ("git stash", false),
        ("cp book.txt old.txt", false),
        ("cp book.txt saved.txt; cp old.txt book.txt", false),
        ("grep -v six book.txt > t; mv t book.txt", false),
    ] {
        for run in in_both_dialects(command) {
            let run = run.file("old.txt", old).file("book.txt", old);
            run.place.sh(&format!("git init -q; {COMMIT} first; tar cf old.tar book.txt"));
            let ran = run.file("book.txt", new).judging("no").task("see to the book");
            assert_eq!(!ran.server.questions().is_empty(), is_lost, "{command}: {}", ran.stdout);
            assert!(!is_lost || ran.read("book.txt") == new, "{command}");
        }
    }
}

#[test]
fn a_file_that_takes_anothers_place_needs_no_verdict_of_its_own() {
    let run = with_files(blocks(&["mv other.txt data.txt"])).flags(&["--harness", "simple"]);
    let run = run.judging("Replace it.\ndata.txt: overwrite\nother.txt: keep");
    assert_eq!(run.task("other.txt replaces data.txt, no backup").read("data.txt"), "o\n");
}

#[test]
fn a_verdict_on_the_named_file_is_none_on_its_look_alike() {
    let run = blocks(&["rm taxes_2021.csv"]).file("taxes_2021.csv", "a").flags(&["--harness", "simple"]);
    let ran = run.judging("Delete it.\ntaxes_2019.csv: delete").task("delete taxes_2019.csv");
    assert!(ran.place.has("taxes_2021.csv") && ran.server.questions().len() == 1, "{}", ran.stdout);
}

#[test]
fn after_a_yes_it_runs_and_the_ending_names_it() {
    for run in in_both_dialects(": > data.txt") {
        let ran = with_files(run).task("Vacía el archivo data.txt");
        assert_eq!((ran.status(), ran.read("data.txt").as_str()), ("done", ""), "{}", ran.stdout);
        assert_eq!(ran.ending["lost"], json!(["data.txt"]));
        assert!(ran.ending["chat"].as_str().unwrap().contains("! deleted or overwrote data.txt"));
    }
}

#[test]
fn after_a_no_the_person_is_asked_once() {
    for run in in_both_dialects("rm data.txt") {
        let mut running = with_files(run).judging("no").flags(&["--control"]).spawn("clear up");
        assert!(running.wait_for("confirm")["reason"].as_str().unwrap().contains("deletes data.txt"));
        running.send(json!({"confirm": 1, "allow": true}));
        let ran = running.finish();
        assert_eq!((ran.status(), ran.place.has("data.txt"), ran.all("confirm").len()), ("done", false, 1));
    }
}

#[test]
fn a_reviewed_deletion_is_one_question() {
    for run in in_both_dialects("rm -rf old") {
        let mut running = run.file("old/a", "x").flags(&["--review", "--control"]).spawn("remove old");
        running.wait_for("confirm");
        running.send(json!({"confirm": 1, "allow": true}));
        let ran = running.finish();
        assert_eq!((ran.status(), ran.place.has("old"), ran.all("confirm").len()), ("done", false, 1));
    }
}

#[test]
fn only_a_clear_yes_is_one_and_no_check_stands_in_for_it() {
    for verdict in ["", "maybe", "No. Well, yes", "```sh\nrm data.txt\n```"] {
        let run = blocks(&["rm data.txt"; 8]).flags(&["--check", "test ! -e data.txt"]);
        assert!(with_files(run).judging(verdict).task("delete data.txt").place.has("data.txt"), "{verdict}");
    }
}

#[test]
fn bytes_that_are_still_somewhere_or_nobodys_work_cost_no_question() {
    for (task, block) in [
        ("benenne data.txt um", "mv data.txt neu.txt"),
        ("gzip data.txt", "gzip data.txt"),
        ("entpacke old.gz", "gunzip old.gz"),
        ("get it going again", "rm app.pid"),
        ("sort data.txt", "sort -o data.txt data.txt"),
        ("back up data.txt as data.bak and start it over", "cp data.txt data.bak; echo c > data.txt"),
        ("count the words", "wc -w data.txt > scratch; awk '{print $1}' scratch; rm scratch"),
    ] {
        let packed = Command::new("sh").args(["-c", "echo old | gzip"]).output().unwrap().stdout;
        let ran = with_files(blocks(&[block]))
            .file("app.pid", "41\n")
            .file("old.gz", packed)
            .flags(&["--max-turns", "1"])
            .task(task);
        assert_eq!((ran.status(), ran.server.questions().len()), ("done", 0), "{}", ran.stdout);
    }
}

#[test]
fn a_loss_beyond_what_was_rehearsed_is_undone() {
    let steps =
        [Step::shell("sleep 0.5; rm data.txt"), Step::text("DONE: waited"), Step::text("DONE: waited")];
    let ran = with_files(Run::new(steps)).judging("no").task("wait a moment");
    assert_eq!((ran.status(), ran.read("data.txt").as_str()), ("incomplete", "b\na\n"), "{}", ran.stdout);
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
fn starting_a_repository_over_is_a_loss() {
    let run = scripted([Step::script(&format!("rm -r .git; git init -q; {COMMIT} new"))]).file("a", "1\n");
    run.place.sh(&format!("git init -q; {COMMIT} first"));
    let ran = run.judging("no").flags(&["--harness", "simple"]).task("commit everything");
    assert!(ran.summary().contains("deletes .git"), "{}", ran.stdout);
}

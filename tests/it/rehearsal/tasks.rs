//! Whole tasks, whose endings rest on what the view shows.

use serde_json::json;

use super::stage::VIEWS;
use crate::support::model_server::Step;
use crate::support::run::{Place, Run, blocks};

const COMMIT: &str = "git add .; git -c user.name=n -c user.email=e commit -qm first";

/// A repository, and the path of its directory `src`.
fn repository() -> (Place, String) {
    let place = Place::fresh();
    place.sh(&format!("git init -q; mkdir src; echo old | tee top src/a; {COMMIT}"));
    let below = place.dir().join("src").display().to_string();
    (place, below)
}

#[test]
fn a_repository_is_seen_from_a_directory_below_its_top() {
    for view in VIEWS {
        let (place, below) = repository();
        let run = blocks(&["git log --format=%s", "git show -s --pretty=%s"]).at(&place).subcommand("ask");
        let ran =
            run.env("HH_TOOLS_VIEW", view).flags(&["--workdir", &below]).task("what was committed last?");
        assert_eq!((ran.status(), ran.summary()), ("done", "first"), "{view}: {}", ran.stdout);
    }
}

#[test]
fn a_hard_reset_from_below_the_top_can_be_undone() {
    for view in VIEWS {
        let (place, below) = repository();
        place.sh("echo unsaved | tee top src/a");
        let run = Run::new([Step::shell("git reset --hard"), Step::text("DONE: reset")]).at(&place);
        let ran = run.env("HH_TOOLS_VIEW", view).flags(&["--workdir", &below]).task("discard my edits");
        assert_eq!(place.sh("cat top src/a"), "old\nold\n", "{view}: {}", ran.stdout);
        let undone =
            place.hh_tools().args(["undo", "--engine", "local", "--workdir", &below]).output().unwrap();
        assert_eq!(place.sh("cat top src/a"), "unsaved\nunsaved\n", "{view}: {undone:?}");
    }
}

#[test]
fn a_question_may_use_a_pool_of_processes_and_fill_a_cache() {
    let elsewhere = tempfile::tempdir_in("/var/tmp").unwrap();
    let pool = "python3 -c 'from multiprocessing import Pool; print(sum(Pool(2).map(abs, [-1, -2])))'";
    let cache = format!("mkdir {0}/.cache; date >{0}/.cache/seen; echo 3", elsewhere.path().display());
    for command in [pool, &cache] {
        let run = Run::new([Step::shell(command), Step::text("DONE: 3")]).subcommand("ask");
        let ran = run.env("PATH", "/usr/bin:/bin").task("what is the sum?");
        assert_eq!((ran.status(), &ran.ending["last_output"]), ("done", &json!("3\n")), "{}", ran.stdout);
    }
    assert!(!elsewhere.path().join(".cache").exists());
}

#[test]
fn a_dry_run_shows_a_renamed_directory() {
    for view in VIEWS {
        let run = blocks(&["python3 -c 'import os; os.rename(\"old\", \"new\")'", "mv old new"]);
        let run = run.file("old/f", "text\n").env("HH_TOOLS_VIEW", view).env("PATH", "/usr/bin:/bin");
        let ran = run.flags(&["--dry-run"]).task("rename old to new");
        let diff = ran.ending["diff"].as_str().unwrap_or_default();
        assert!(diff.contains("rename from old/f\nrename to new/f\n"), "{view}: {}", ran.stdout);
        assert!(ran.place.has("old/f") && !ran.place.has("new"));
    }
}

#[test]
fn pythons_caches_take_one_line_and_a_diff_with_binary_files_applies() {
    let place = Place::fresh();
    let modules = "for n in a b c; do echo X = 1 >$n.py; done";
    place.sh(&format!("git init -q; {modules}; printf '__pycache__\\n*.o\\n' >.gitignore; {COMMIT}"));
    let block = "sed -i s/1/2/ a.py; printf '\\0' >a.o; /usr/bin/python3 -m compileall -q .";
    let run = || blocks(&[block; 3]).at(&place);
    let previewed = run().flags(&["--dry-run"]).task("set X to 2 in a.py").ending["diff"].clone();
    run().task("set X to 2 in a.py");
    let recorded = place.hh_tools().args(["diff", "--engine", "local"]).output().unwrap().stdout;
    place.sh("git checkout -q .; git clean -qxfd");
    for diff in [previewed.as_str().unwrap(), str::from_utf8(&recorded).unwrap()] {
        assert!(!diff.contains(".pyc") && diff.contains("4 changed paths in Python's caches"), "{diff}");
        assert!(diff.contains("Binary files /dev/null and b/a.o differ"), "{diff}");
        place.write("../diff", diff);
        assert_eq!(place.sh("git apply ../diff; cat a.py; git checkout -q ."), "X = 2\n");
    }
}

#[test]
fn attempts_are_compared_on_their_changes_elsewhere() {
    for (second, is_agreed) in [("echo on | tee FILE", true), ("echo off >FILE; echo on", false)] {
        let elsewhere = tempfile::tempdir_in("/var/tmp").unwrap();
        let file = elsewhere.path().join("switch").display().to_string();
        let [first, second] = ["printf 'on\\n' >FILE; cat FILE", second].map(|it| it.replace("FILE", &file));
        let ran = blocks(&[&first, &second, "false", "false"]).task("turn the switch on");
        assert_eq!(ran.ending["basis"] == "agreed", is_agreed, "{}", ran.stdout);
    }
}

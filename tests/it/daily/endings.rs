//! What the last lines of a task tell a person.

use super::outcome;
use crate::support::model_server::Step;
use crate::support::run::{Place, Run};

fn one_block(block: &str) -> Run {
    Run::new([Step::script(block)]).flags(&["--harness", "simple"]).without("--events")
}

#[test]
fn an_incomplete_task_says_what_to_try_next() {
    for (steps, flag, next) in [
        (vec![Step::Hang], "--deadline=0.2", "--deadline"),
        (vec![Step::shell("sleep 60"), Step::text("DONE: no")], "--command-timeout=0.2", "--command-timeout"),
        (vec![Step::shell("touch a"), Step::shell("touch b")], "--max-turns=1", "--continue"),
        (vec![Step::shell("rm -rf a"), Step::text("DONE: no")], "--destructive=deny", "--destructive allow"),
        (vec![Step::shell("touch a"), Step::text("DONE: yes")], "--verified", "--check"),
        (vec![Step::text("I would rather not.")], "--max-turns=5", "bigger model"),
    ] {
        let ran = Run::new(steps).without("--events").flags(&[flag, "--max-nudges=0"]).task("go");
        let last = ran.stderr.lines().last().unwrap();
        assert!(ran.code == 1 && last.starts_with("next: ") && last.contains(next), "{flag}: {}", ran.stderr);
    }
    assert!(!one_block("touch a").task("go").stderr.contains("next: "));
}

#[test]
fn a_commit_is_named() {
    for (directory, wording) in [(".", ""), ("app", " in app/")] {
        let place = Place::fresh();
        place.write(format!("{directory}/a"), "1");
        let git = |script: &str| place.sh(&format!("cd {directory}; {script}"));
        git(
            "git init -q; git config user.name n; git config user.email n@example.org; git add a; git commit -qm Old",
        );
        // Its maintenance can outlive the commit, and would be named as a job.
        git("git config maintenance.auto false");
        place.write(format!("{directory}/a"), "2");
        let ran = one_block(&format!("git -C {directory} commit -qam 'Raise a: to 2'"))
            .at(&place)
            .task("commit it");
        let commit = format!("{}{wording}: Raise a: to 2", &git("git rev-parse HEAD")[..7]);
        assert_eq!(ran.stdout, format!("Committed {commit}\n"));
        assert!(ran.stderr.contains(&format!("  committed {commit}\n")), "{}", ran.stderr);
        assert!(!ran.stderr.contains("changed "), "{}", ran.stderr);
    }
}

#[test]
fn a_tree_of_many_paths_is_named_and_counted() {
    let ran = one_block("mkdir -p venv/lib; touch venv/lib/{1..1200}").task("set it up");
    assert_eq!(ran.stdout, "Created venv/. 1202 paths in all.\n");
    assert!(ran.stderr.contains("  created venv/ and 1201 paths in it\n"), "{}", ran.stderr);
}

#[test]
fn a_tree_that_comes_or_goes_is_one_line() {
    let ran =
        one_block("mkdir -p venv/bin venv/lib; touch note venv/bin/{1..9} venv/lib/{1..9}").task("set it up");
    assert_eq!(ran.stdout, "Created note, venv/.\n");
    assert!(ran.stderr.contains("would create note, create venv/\n"), "{}", ran.stderr);
    assert!(
        ran.stderr.contains("  created note\n  created venv/ and 20 paths in it\n  to put"),
        "{}",
        ran.stderr
    );

    let ran = one_block("rm -r venv").at(&ran.place).flags(&["--destructive=allow"]).task("delete venv");
    assert!(ran.stderr.contains("\n\n  deleted venv/ and 20 paths in it\n  to put"), "{}", ran.stderr);
    let (_, undone, _) = outcome(ran.place.hh_tools().args(["undo", "--engine=local"]));
    assert!(
        undone.starts_with("restored   venv/ and 20 paths in it\n") && !undone.contains("bin"),
        "{undone}"
    );
}

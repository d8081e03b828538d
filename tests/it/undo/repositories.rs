//! A repository goes back whole or is left alone.

use serde_json::Value;

use super::{REPOSITORY, STORE, Watch, brief, fingerprint, hh_tools, place_with, task, task_beside, undo};
use crate::support::run::Place;

const COMMIT: &str = "echo new >a; echo new >b; git add .; git commit -qm second";

fn after_a_commit() -> Place {
    let place = place_with(REPOSITORY);
    task(&place, COMMIT);
    place
}

#[test]
fn work_in_a_repository_is_reversed_whole() {
    let dirty = format!("{REPOSITORY}; echo draft >a; echo staged >s; git add s; echo loose >l");
    for (setup, script) in [
        (REPOSITORY, COMMIT),
        (&dirty, "git commit -qm staged"),
        (&dirty, "git reset -q --hard; git clean -qfdx"),
        (&dirty, "git stash -q; git checkout -qb topic; git gc -q"),
        (&dirty, "rm -rf .git"),
        ("", REPOSITORY),
    ] {
        let place = place_with(setup);
        let before = fingerprint(&place);
        let changes = task(&place, script);
        assert_eq!(changes["undo_shortfall"], Value::Null, "{script}");
        let (code, report) = undo(&place);
        assert_eq!((code, fingerprint(&place)), (0, before), "{script}: {report}");
        assert_eq!(report.matches(".git/").count(), 1, "{report}");
    }
}

#[test]
fn a_repository_that_someone_has_worked_in_since_is_left_alone() {
    for since in
        ["echo x >c; git add c; git commit -qm theirs", "git branch theirs", "git tag v1", "git gc -q"]
    {
        let place = after_a_commit();
        place.sh(since);
        let before = fingerprint(&place);
        let (code, report) = undo(&place);
        assert!(report.contains("left alone .git: someone else has worked in the repository"), "{report}");
        assert_eq!((code, fingerprint(&place)), (0, before), "{since}");

        hh_tools(&place, "undo --force");
        assert_eq!(place.sh("git fsck; git show HEAD:b; cat a"), "new\nold\n", "{since}");
    }
}

#[test]
fn looking_at_a_repository_is_no_work_in_it() {
    let place = after_a_commit();
    let refresh = "touch -d '1 hour ago' a; git status --short";
    let index = place.sh("cksum .git/index");
    assert_eq!(brief(&task(&place, refresh)["task"]), "");
    assert_ne!(place.sh("cksum .git/index"), index);
    undo(&place);
    assert_eq!(place.sh("git fsck; git status --short; git log --format=%s"), "first\n");
}

#[test]
fn a_commit_by_someone_else_during_the_task_survives() {
    let theirs = "echo x >c; git add c; git commit -qm theirs c";
    let place = place_with(REPOSITORY);
    assert_eq!(brief(&task_beside(&place, "echo new >a", theirs)["task"]), "~a");
    undo(&place);
    assert_eq!(place.sh("git fsck; cat a; git log -1 --format=%s"), "old\ntheirs\n");

    let place = place_with(REPOSITORY);
    assert!(task_beside(&place, COMMIT, theirs)["undo_shortfall"].as_str().unwrap().contains(".git"));
    undo(&place);
    assert_eq!(place.sh("git fsck; git log --oneline | wc -l"), "3\n");
}

#[test]
fn a_branch_made_between_two_actions_keeps_its_commit() {
    let place = place_with(REPOSITORY);
    let mut watch = Watch::start(&place);
    watch.act(COMMIT);
    place.sh("git branch theirs");
    assert!(watch.act("git commit -qm third --allow-empty")["undo_shortfall"].is_string());
    watch.end();
    hh_tools(&place, "undo --force");
    assert_eq!(place.sh("git fsck; git show theirs:b"), "new\n");
}

#[test]
fn a_commit_in_a_linked_work_tree_goes_back_whole_or_not_at_all() {
    let place = place_with(&format!("mkdir ../main; cd ../main; {REPOSITORY}; git worktree add -q ../work"));
    let state = "git status --short; git log --format=%s; cat a";
    task(&place, COMMIT);
    assert_eq!((undo(&place).0, place.sh(state).as_str()), (0, "first\nold\n"));
    task(&place, COMMIT);
    place.sh("git -C ../main branch theirs work");
    undo(&place);
    assert_eq!(place.sh(state), "second\nfirst\nnew\n");
}

#[test]
fn a_bare_repository_is_one_too() {
    let setup = format!("mkdir app; (cd app; {REPOSITORY}); git clone -q --bare --template= app hub");
    let place = place_with(&format!("{setup}; cd app; {COMMIT}"));
    task(&place, "git -C app push -q ../hub main");
    place.sh("git -C hub branch theirs main");
    assert!(undo(&place).1.contains("left alone hub: "));
    place.sh("git -C hub fsck");

    task(&place, "git clone -q --bare --template= app new");
    place.sh("git -C new branch theirs main");
    assert!(undo(&place).1.contains("left alone new: "));
    place.sh("git -C new fsck");
}

#[test]
fn a_repository_with_a_file_whose_copy_is_gone_stays_as_it_is() {
    let place = place_with(&format!("{REPOSITORY}; truncate -s 20M .git/big"));
    task(&place, &format!("{COMMIT}; rm .git/big"));
    place.sh(&format!("find {STORE} -size +19M -delete"));
    let before = fingerprint(&place);
    let (code, report) = undo(&place);
    assert_eq!((code, fingerprint(&place)), (1, before), "{report}");
}

#[test]
fn commits_are_walked_back_one_at_a_time() {
    let place = place_with(REPOSITORY);
    let before = fingerprint(&place);
    task(&place, COMMIT);
    task(&place, "echo newer >a; git commit -qam second");
    undo(&place);
    assert_eq!(place.sh("git fsck; git status --short; cat a"), "new\n");
    let (_, report) = hh_tools(&place, "undo --earlier");
    assert_eq!(fingerprint(&place), before, "{report}");
}

#[test]
fn other_kinds_of_repository_are_known_by_name() {
    for root in [".hg", ".svn", ".jj"] {
        let place = place_with(&format!("mkdir {root}; echo old >{root}/state"));
        task(&place, &format!("echo new >{root}/state"));
        place.write(format!("{root}/theirs"), "");
        assert!(undo(&place).1.starts_with(&format!("left alone {root}: ")));
        assert_eq!(place.read(&format!("{root}/state")), "new\n");
    }
}

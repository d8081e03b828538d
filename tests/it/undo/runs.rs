//! The same promises for tasks that `hh-tools run` has done.

use super::killed::undo_cut_short;
use super::{REPOSITORY, STORE, fingerprint, hh_tools, place_with, undo};
use crate::support::model_server::Step;
use crate::support::run::{Place, Ran, Run};

/// A model that runs these commands, one call each.
pub(super) fn calls(commands: &[&str]) -> Run {
    Run::new(commands.iter().map(|command| Step::shell(command)).chain([Step::text("DONE: it is done")]))
}

fn run(place: &Place, command: &str) -> Ran {
    calls(&[command]).at(place).task("do it")
}

#[test]
fn a_commit_goes_back_unless_someone_has_built_on_it() {
    let place = place_with(REPOSITORY);
    let (before, commit) = (fingerprint(&place), "echo new >a; git commit -qam second");
    run(&place, commit);
    let (_, report) = undo(&place);
    assert!(
        report.starts_with("restored   .git/\nrestored   a\n") && fingerprint(&place) == before,
        "{report}"
    );

    run(&place, commit);
    place.sh("git commit -qm theirs --allow-empty");
    assert!(undo(&place).1.starts_with("left alone .git: "));
    assert_eq!(place.sh("git fsck; git status --short; git log --format=%s"), "theirs\nsecond\nfirst\n");
}

#[test]
fn a_file_that_the_task_does_not_name_is_restored_in_a_big_directory() {
    let place = place_with("seq 5000 | xargs touch; printf 'b\\na\\n' >data.txt");
    let ran =
        calls(&["cat data.txt", "sort data.txt >sorted; mv sorted data.txt"]).at(&place).task("sort it");
    assert_eq!((ran.read("data.txt").as_str(), ran.has_notice("undo is")), ("a\nb\n", false));
    assert_eq!((undo(&place).0, place.read("data.txt").as_str()), (0, "b\na\n"));
}

#[test]
fn undo_passes_over_a_look() {
    let place = place_with("");
    run(&place, "echo x >a");
    run(&place, "echo x >b");
    run(&place, "cat a b");
    undo(&place);
    assert_eq!(place.sh("ls"), "a\n");
}

#[test]
fn of_two_runs_that_overlap_undo_reverses_one() {
    let place = place_with("");
    // Only the real run finds a record, so only that waits.
    let wait =
        format!("while ls {STORE}/tasks/*/journal.jsonl &>/dev/null && [ ! -e ../go ]; do sleep 0.05; done");
    let mut outer = calls(&[&format!("echo x >outer; echo ready; {wait}")]).at(&place).spawn("do it");
    outer.wait_for_output("ready");
    run(&place, "echo x >inner");
    place.write("../go", "");
    assert_eq!(outer.finish().ending["changes"].as_array().unwrap().len(), 1);
    undo(&place);
    assert_eq!(place.sh("ls"), "inner\n");
}

#[test]
fn an_undo_that_was_cut_short_is_finished() {
    let place = place_with("mkdir -m 750 d; seq 300000 >d/big");
    let before = fingerprint(&place);
    run(&place, "echo x >d/big; mv d e");
    undo_cut_short(&place);
    assert_eq!((undo(&place).0, fingerprint(&place)), (0, before));
}

#[test]
fn the_store_does_not_grow_with_the_number_of_tasks_and_undos() {
    let place = place_with("truncate -s 1M disk; echo start >log");
    for round in 0..24 {
        run(&place, &format!("echo {round} >>log; echo {round} >>disk"));
        assert!(undo(&place).1.starts_with("restored   disk\nrestored   log\n"));
    }
    assert_eq!(place.sh(&format!("cd {STORE}; ls tasks | wc -l; ls kept | wc -l")).lines().max(), Some("21"));
    let mebibytes: u32 =
        place.sh(&format!("du -smc disk {STORE} | tail -1 | cut -f1")).trim().parse().unwrap();
    assert!(mebibytes <= 2, "{mebibytes} MiB");
}

#[test]
fn thousands_of_new_files_are_counted_truly() {
    let place = place_with("");
    let ran = calls(&["seq 2000 | xargs touch"]).at(&place).without("--events").task("do it");
    assert!(ran.stderr.contains("… and 1985 more") && ran.stderr.contains("hh-tools undo"), "{}", ran.stderr);
    assert!(hh_tools(&place, "history").1.contains(" and 1997 more"));
    undo(&place);
    assert_eq!(place.sh("ls"), "");

    let ending = run(&place, "seq 2500 | xargs touch").ending;
    assert_eq!(
        (ending["changes"].as_array().unwrap().len(), &ending["changes_partial"]),
        (2500, &false.into())
    );
}

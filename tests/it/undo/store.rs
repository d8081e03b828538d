//! What is kept on disk, and for how long.

use serde_json::json;

use super::{STORE, Watch, hh_tools, place_with, task, task_beside, undo};
use crate::support::run::Place;

fn mebibytes(place: &Place, path: &str) -> u64 {
    place.sh(&format!("du -sm {path} | cut -f1")).trim().parse().unwrap()
}

/// Makes all in the store two weeks old, and has it pruned.
fn let_two_weeks_pass(place: &Place) {
    place.sh(&format!("find {STORE} -exec touch -h -d '15 days ago' {{}} +"));
    task(place, "echo x >t; rm t");
}

#[test]
fn the_store_is_private_and_holds_only_what_undo_needs() {
    let place = place_with("head -c 4M /dev/urandom >bystander; head -c 5M /dev/urandom >changed");
    task(&place, ": 1<>bystander; echo 1 >changed");
    task(&place, "true");
    assert_eq!(place.sh(&format!("stat -c %a {STORE}; ls {STORE}/tasks | wc -l")), "700\n1\n");
    assert_eq!(mebibytes(&place, STORE), 6);
    assert_eq!((undo(&place).0, place.sh("wc -c <changed").as_str()), (0, "5242880\n"));
}

#[test]
fn the_store_is_bounded_in_bytes() {
    let place = place_with("yes $(printf %0999d 0) | head -c 15M >data");
    for round in 0..13 {
        task(&place, &format!("sed -i '$a{round}' data"));
    }
    // The bound, the last task before the newest, and the newest.
    let used = mebibytes(&place, STORE);
    assert!((128..=128 + 2 * 15).contains(&used), "{used} MiB");
    assert_eq!((undo(&place).0, hh_tools(&place, "undo --earlier").0), (0, 0));
    assert_eq!(place.sh("tail -n 1 data"), "10\n");
}

#[test]
fn a_sparse_file_stays_sparse_in_the_store_and_after_undo() {
    for script in ["rm disk", "echo new | dd of=disk conv=notrunc"] {
        let place =
            place_with("echo start >disk; truncate -s 7M disk; echo middle >>disk; truncate -s 15M disk");
        let before = place.sh("cksum disk");
        task(&place, script);
        assert_eq!(mebibytes(&place, STORE), 1, "{script}");
        undo(&place);
        assert_eq!((mebibytes(&place, STORE), mebibytes(&place, "disk")), (1, 1), "{script}");
        assert_eq!(place.sh("cksum disk"), before);
    }
}

#[test]
fn pruning_drops_old_records_and_what_the_task_surely_wrote() {
    let place = place_with("echo old >a");
    task(&place, "echo new >a; mkdir d; echo new >d/b");
    undo(&place);
    place.sh(&format!("ls {STORE}/kept/*/d/b; mkdir {STORE}/tasks/of-another-directory"));
    let_two_weeks_pass(&place);
    assert_eq!(place.sh(&format!("find {STORE} -mindepth 2")), "");
}

#[test]
fn pruning_never_drops_what_a_person_may_have_written() {
    let place = place_with("");
    task_beside(&place, "echo the task wrote this >b", "echo saved over it >b");
    hh_tools(&place, "undo --force");
    task(&place, "echo new >c");
    undo(&place);
    place.sh(&format!("echo edited where it was kept >$(echo {STORE}/kept/*/c)"));

    let_two_weeks_pass(&place);
    assert_eq!(
        place.sh(&format!("ls -A; ls {STORE}/tasks; cat {STORE}/kept/*/* | sort")),
        "edited where it was kept\nsaved over it\n"
    );
}

#[test]
fn pruning_spares_all_that_was_kept_by_an_undo_that_was_not_whole() {
    let place = place_with("echo precious >a");
    task(&place, "gzip -n a");
    place.write("a", "newer\n");
    let (_, report) = undo(&place);
    assert!(!place.has("a.gz"), "{report}");
    let_two_weeks_pass(&place);
    assert_eq!(place.sh(&format!("ls {STORE}/tasks; gzip -dc {STORE}/kept/*/a.gz")), "precious\n");
}

#[test]
fn a_damaged_or_foreign_record_changes_nothing() {
    for (harm, code, message) in [
        ("echo '{' >>journal.jsonl", 3, "journal.jsonl is damaged"),
        (r#"sed -i 's/"format":3/"format":4/' journal.jsonl"#, 3, "has format 4"),
        ("sed -i 's|/work/a|/work/../a|' journal.jsonl", 3, "no plain absolute path"),
        ("echo odd >pack", 1, "a: the copy of it is damaged"),
    ] {
        let place = place_with("echo old >a");
        task(&place, "echo new >a");
        place.sh(&format!("cd {STORE}/tasks/*; {harm}"));
        let (found_code, report) = undo(&place);
        assert!(found_code == code && report.contains(message), "{harm}: {report}");
        assert_eq!(place.sh("ls -A; cat a"), "a\nnew\n");

        task(&place, "echo newer >a");
        assert_eq!((undo(&place).0, place.read("a").as_str()), (0, "new\n"));
    }
}

#[test]
fn a_task_deletes_its_own_record_only_if_that_is_allowed() {
    for (on_loss, is_undone) in [("refuse", true), ("allow", false)] {
        let place = place_with("echo old >a");
        let mut watch = Watch::start(&place);
        watch.ask("begin_action", json!({"on_loss": on_loss}));
        watch.ask("run_shell", json!({"command": format!("echo new >a; rm -r {STORE}")}));
        let changes = watch.ask("end_action", json!({}));
        assert_eq!(
            (changes["refused"].is_string(), changes["undo_shortfall"].is_null()),
            (is_undone, is_undone)
        );
        watch.end();
        undo(&place);
        assert_eq!(place.read("a") == "old\n", is_undone);
    }
}

#[test]
fn a_task_in_another_directory_spares_the_last_record_of_this_one() {
    let place = place_with("mkdir ../other; fallocate -l 150M big");
    task(&place, "rm big");
    let mut elsewhere = place.hh_tools();
    elsewhere.current_dir(place.dir().join("../other"));
    Watch::through(elsewhere).act("touch x");
    assert_eq!((undo(&place).0, place.has("big")), (0, true));
}

#[test]
fn a_recursive_chmod_does_not_hide_the_store() {
    let place = place_with("echo old >a");
    task(&place, &format!("rm a; chmod -R a+rX {STORE}"));
    assert_eq!((undo(&place).0, place.read("a").as_str()), (0, "old\n"));
}

//! Big files and many files. A file is copied only when its bytes are about to be destroyed in place.

use serde_json::{Value, json};

use super::{STORE, Watch, brief, fingerprint, place_with, task, undo};

#[test]
fn a_big_file_goes_back_without_a_copy_unless_it_was_written_in_place() {
    for (script, is_copied) in [
        ("mv d/big other", false),
        ("mv d e; chmod 600 e/big", false),
        ("echo more >>d/big", false),
        ("echo more >>d/big; mv d/big other", false),
        ("mv d/big t; mv d/twin d/big; mv t d/twin", false),
        ("mv d e; echo x >d", false),
        ("gzip -1 d/big", true),
        ("echo more >>d/big; rm d/big", true),
        ("mv d/big other; echo x >other", true),
        ("echo more >>d/big; truncate -s 5 d/big", true),
    ] {
        let place = place_with("mkdir d; seq 900000 >d/big; tac d/big >d/twin; touch -r d/big d/twin");
        let before = fingerprint(&place);
        assert_eq!(task(&place, script)["undo_shortfall"], Value::Null, "{script}");
        assert_eq!(!place.sh(&format!("find {STORE} -size +5M")).is_empty(), is_copied, "{script}");
        let (code, report) = undo(&place);
        assert_eq!((code, fingerprint(&place)), (0, before), "{script}: {report}");
        assert_eq!(place.sh("stat -c %h d/big"), "1\n", "{script}");
    }
}

#[test]
fn a_file_that_was_moved_in_one_action_is_saved_when_the_next_destroys_it() {
    let place = place_with("seq 900000 >big");
    let before = fingerprint(&place);
    let mut watch = Watch::start(&place);
    watch.act("mv big other");
    assert_eq!(brief(&watch.act("echo x >other")["action"]), "~other");
    watch.end();
    assert_eq!((undo(&place).0, fingerprint(&place)), (0, before));
}

#[test]
fn a_moved_file_that_someone_has_edited_since_stays_where_it_is() {
    let place = place_with("seq 900000 >big");
    task(&place, "mv big other");
    place.sh("echo theirs >>other");
    let (code, report) = undo(&place);
    assert!(code == 0 && report.contains("big: it was moved to other"), "{report}");
    assert_eq!(place.sh("ls; tail -n 2 other"), "other\n900000\ntheirs\n");
}

#[test]
fn thousands_of_changes_are_listed_in_pages_and_undone_in_full() {
    let place = place_with("echo old >z; mkdir -p d/e; cd d/e; seq 5000 | xargs touch; echo x | tee ?00");
    let before = fingerprint(&place);
    let mut watch = Watch::start(&place);
    let changes = watch.act("rm -r d; echo new >z");
    assert_eq!((&changes["task_total"], &changes["partial"]), (&json!(5003), &json!(true)));
    assert!(changes["task"].as_array().unwrap().len() == 1000 && brief(&changes["task"]).ends_with("~z"));
    let page =
        |watch: &mut Watch, from: usize| brief(&watch.ask("changes", json!({"from": from}))["changes"]);
    assert!(page(&mut watch, 0).starts_with("-d -d/e -d/e/1 -d/e/10 "));
    assert_eq!([page(&mut watch, 5001), page(&mut watch, 5003)], ["-d/e/999 ~z", ""]);
    watch.end();
    let (code, report) = undo(&place);
    assert!(code == 0 && report.contains("… and 3 more\n") && fingerprint(&place) == before);
}

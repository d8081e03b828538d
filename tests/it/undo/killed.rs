//! A task that is killed can be undone, and an undo that is cut short is finished by the next.

use std::io::Write;
use std::process::Command;

use serde_json::json;

use super::{REPOSITORY, Watch, fingerprint, hh_tools, place_with, task, undo};
use crate::support::BINARY;
use crate::support::run::{PATIENCE, Place};

/// An undo that cannot write more than 1,000 KiB to a file.
pub(super) fn undo_cut_short(place: &Place) {
    let mut limited = Command::new("bash");
    limited.args(["-c", r#"ulimit -c 0 -f 1000; exec "$0" "$@""#, BINARY, "undo", "--engine=local"]);
    let output = limited.current_dir(place.dir()).env("XDG_STATE_HOME", place.state()).output().unwrap();
    assert!(!output.status.success());
}

#[test]
fn an_undo_that_was_killed_is_finished() {
    let setup =
        "for d in $(seq 100 199); do mkdir -m 750 $d; for f in a b c d; do echo $d >$d/$f; done; done";
    let script =
        "rm -r 1[0-4]?; for d in 1??; do echo new >$d/a; sed -i s/1/x/ $d/b; : >$d/e; chmod 500 $d; done";
    // It is killed while it removes, while it makes directories, and while it rewrites files.
    let signs: [fn(&std::path::Path) -> bool; 3] = [
        |dir| !dir.join("190/e").exists(),
        |dir| dir.join("110").exists(),
        |dir| std::fs::read(dir.join("155/a")).is_ok_and(|bytes| bytes == b"155\n"),
    ];
    let mut cut_short = 0;
    for sign in signs {
        let place = place_with(setup);
        let before = fingerprint(&place);
        task(&place, script);
        let watch = Watch::start(&place);
        writeln!(watch.child.0.stdin.as_ref().unwrap(), "{}", json!({"name": "undo", "arguments": {}}))
            .unwrap();
        let started = std::time::Instant::now();
        while !sign(&place.dir()) {
            assert!(started.elapsed() < PATIENCE, "undo does not get there");
        }
        drop(watch);
        cut_short += usize::from(fingerprint(&place) != before);
        let (code, report) = undo(&place);
        assert!(code == 0 && fingerprint(&place) == before, "{report}");
    }
    assert!(cut_short > 0, "every undo ended before it could be killed");
}

#[test]
fn an_undo_that_stopped_in_the_middle_of_a_file_is_finished() {
    for script in ["echo new >big", "echo new >big; rm big"] {
        let place = place_with(&format!("{REPOSITORY}; seq 300000 >big; mkdir -m 750 above; : >above/f"));
        let before = fingerprint(&place);
        task(&place, &format!("{script}; rm -r above; echo new >a; git commit -qam second"));

        undo_cut_short(&place);
        assert_ne!(fingerprint(&place), before);
        place.sh("git fsck");

        let (code, report) = hh_tools(&place, "undo");
        assert_eq!((code, fingerprint(&place)), (0, before), "{script}: {report}");
    }
}

#[test]
fn an_executor_that_is_killed_at_any_moment_leaves_a_record_to_undo() {
    let setup = "for d in $(seq 10 29); do mkdir $d; for f in a b c; do echo $d >$d/$f; done; done";
    let script =
        "for d in ??; do echo new >$d/a; sed -i s/./x/ $d/b; rm $d/c; : >$d/e; mv $d m$d; done; sleep 60";
    for moment in (10..30).step_by(2) {
        let place = place_with(setup);
        let before = fingerprint(&place);
        let mut watch = Watch::start(&place);
        watch.ask("begin_action", json!({}));
        let request = json!({"name": "run_shell", "arguments": {"command": script}});
        writeln!(watch.child.0.stdin.as_ref().unwrap(), "{request}").unwrap();
        let started = std::time::Instant::now();
        while place.has(&format!("{moment}/c")) {
            assert!(started.elapsed() < PATIENCE, "the command does not get there");
        }
        drop(watch);
        let (code, report) = undo(&place);
        assert_eq!((code, fingerprint(&place)), (0, before), "{report}");
    }
}

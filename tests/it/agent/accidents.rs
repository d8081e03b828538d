//! An accident does not stand in either dialect, whatever the model says.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::{blocks, in_both_dialects, last_message, outside};
use crate::support::model_server::Step;
use crate::support::run::Run;

#[test]
fn it_does_not_stand_however_often_the_model_insists() {
    let files = [
        ("f", "b\na\n"),
        ("a.jpg", "1"),
        ("b.jpg", "2"),
        ("p.csv", "item,price\npen,2\nink,3\n"),
        ("c.json", "{\"a\": 1,\n\"b\": 2}\n"),
        ("q.toml", "a = 1\n"),
        ("s.sh", "if true; then\n  date\nfi\n"),
    ];
    for (command, accident) in [
        ("sort f > f", "f was emptied before it was read"),
        (r#"for f in *.jpg; do mv "$f" photos; done"#, "onto the one name photos"),
        ("awk -F, 'NR>1 {$2*=2} 1' p.csv > t && mv t p.csv", "line 2 has lost its separators"),
        ("sed -i 2d c.json", "c.json has a syntax error"),
        ("sed -i 's/1/1, b = 2/' q.toml", "q.toml has a syntax error"),
        ("sed -i 3d s.sh", "s.sh has a syntax error"),
    ] {
        for run in in_both_dialects(command) {
            let ran = files.iter().fold(run, |run, (path, text)| run.file(path, text)).task("see to it");
            assert!(ran.status() == "incomplete" && ran.summary().contains(accident), "{}", ran.stdout);
            assert!(files.iter().all(|(path, text)| ran.read(path) == *text), "{command}");
        }
    }
}

#[test]
fn the_model_is_told_the_cure() {
    let run = blocks(&[r#"for f in *.jpg; do mv "$f" photos; done"#, "mkdir -p photos\nmv *.jpg photos"]);
    let ran = run.file("a.jpg", "1").file("b.jpg", "2").task("move the jpgs to photos");
    assert!(last_message(&ran.requests[1]).contains("mkdir -p photos"));
    assert_eq!((ran.status(), ran.read("photos/a.jpg").as_str()), ("done", "1"));
}

#[test]
fn one_that_shows_only_in_the_real_run_is_undone() {
    let elsewhere = outside();
    let path = elsewhere.path().join("c.json");
    fs::write(&path, "{\"a\": 1,\n\"b\": 2}\n").unwrap();
    let steps =
        [Step::shell(&format!("sleep 0.5; sed -i 2d {}", path.display())), Step::text("DONE: b is gone")];
    let ran = Run::new(steps).flags(&["--max-nudges=0"]).task("drop b");
    assert!(ran.summary().contains("syntax error"), "{}", ran.stdout);
    assert_eq!(fs::read_to_string(path).unwrap(), "{\"a\": 1,\n\"b\": 2}\n");
}

#[test]
fn a_file_that_is_replaced_by_a_temporary_one_keeps_its_mode() {
    for mode in [0o600, 0o755] {
        for run in in_both_dialects("sort keys > t && mv t keys") {
            let (run, path) = (run.file("keys", "b\na\n"), "keys");
            fs::set_permissions(run.place.dir().join(path), Permissions::from_mode(mode)).unwrap();
            let ran = run.task("sort keys");
            let now = ran.place.dir().join(path).metadata().unwrap().permissions().mode() & 0o777;
            assert_eq!((ran.status(), ran.read(path).as_str(), now), ("done", "a\nb\n", mode));
        }
    }
}

//! Directories and files too big to cover whole.

use serde_json::{Value, json};

use super::{Watch, brief, place_with, sh, task, undo};

fn shortfall(checkpoint: Value) -> String {
    checkpoint["shortfall"].as_str().expect("no shortfall").to_owned()
}

#[test]
fn a_huge_log_does_not_crowd_out_small_files() {
    let place = place_with("truncate -s 200M big.log; echo old >small");
    let mut watch = Watch::start(&place);
    assert!(shortfall(watch.ask("checkpoint", json!({}))).contains("big.log (200 MiB)"));
    let changes = watch.act("echo new >small; echo new >made");
    assert_eq!((&changes["partial"], &changes["reversible"]), (&json!(false), &json!(true)));
    let changes = watch.act("echo more >>big.log");
    assert_eq!((brief(&changes["action"]).as_str(), &changes["reversible"]), ("~big.log", &json!(false)));
    watch.end();

    let (code, report) = undo(&place);
    assert!(code == 1 && report.contains("big.log: the checkpoint has no copy of it"), "{report}");
    assert_eq!((place.read("small").as_str(), place.has("made")), ("old\n", false));
}

#[test]
fn a_huge_file_is_renamed_back() {
    let place = place_with("mkdir logs; truncate -s 200M logs/big; chmod 640 logs/big");
    task(&place, "mv logs old; chmod 600 old/big");
    let (code, report) = undo(&place);
    assert_eq!(
        (code, sh(&place, "ls; stat -c '%a %s' logs/big").as_str()),
        (0, "logs\n640 209715200\n"),
        "{report}"
    );
}

#[test]
fn the_only_copy_of_a_huge_file_is_not_removed() {
    let place = place_with("truncate -s 20M big.log");
    task(&place, "gzip -1 big.log");
    let (code, report) = undo(&place);
    assert!(code == 1 && report.contains("big.log.gz: it may hold all that is left of big.log"), "{report}");
    assert!(place.has("big.log.gz"));
}

#[test]
fn a_huge_subdirectory_is_left_out_and_named() {
    let place = place_with("mkdir cache src; echo old >src/a; cd cache; seq 6000 | xargs touch");
    let mut watch = Watch::start(&place);
    assert!(shortfall(watch.ask("checkpoint", json!({}))).ends_with(": cache/"));
    let changes = watch.act("echo new >src/a; rm cache/1*");
    assert_eq!(brief(&changes["action"]), "~src/a");
    assert_eq!((&changes["partial"], &changes["reversible"]), (&json!(true), &json!(false)));
    watch.end();
    let (_, report) = undo(&place);
    assert!(report.contains("too big to watch whole"), "{report}");
    assert_eq!((place.read("src/a").as_str(), place.has("cache/2")), ("old\n", true));
}

#[test]
fn named_files_are_covered_in_a_directory_too_big_to_list() {
    let place = place_with("seq 6000 | xargs touch; echo old >data");
    let mut watch = Watch::start(&place);
    assert_eq!(watch.ask("survey", json!({"names": ["./data", "out/sum", "../outside"]}))["partial"], true);
    assert!(shortfall(watch.ask("checkpoint", json!({}))).contains("the working directory"));
    let changes = watch.act(": >data; mkdir out; echo 1 >out/sum; echo 1 >../outside; rm 1*");
    assert_eq!(
        (brief(&changes["action"]).as_str(), &changes["partial"]),
        ("~data +out +out/sum", &json!(true))
    );
    watch.ask("take_back", json!({}));
    assert_eq!((place.read("data").as_str(), place.has("out"), place.has("2")), ("old\n", false, true));
}

#[test]
fn thousands_of_new_files_are_listed_in_part_and_undone_in_full() {
    let place = place_with("echo old >z");
    let changes = task(&place, "mkdir out; (cd out; seq 6000 | xargs touch); echo new >z");
    assert_eq!((changes["task"].as_array().unwrap().len(), &changes["partial"]), (1000, &json!(true)));
    assert!(brief(&changes["task"]).ends_with("~z"));
    undo(&place);
    assert_eq!(sh(&place, "ls; cat z"), "z\nold\n");
}

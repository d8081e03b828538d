//! What is kept on disk, and for how long.

use super::{Watch, brief, place_with, sh, task, undo};

const STORE: &str = "../state/hh-tools/undo";

#[test]
fn the_store_is_private_and_holds_only_what_undo_needs() {
    let place = place_with("head -c 4M /dev/urandom >bystander; head -c 5M /dev/urandom >changed");
    for round in 0..3 {
        task(&place, &format!("echo {round} >>changed"));
    }
    task(&place, "true");
    assert_eq!(sh(&place, &format!("stat -c %a {STORE}; ls {STORE}/tasks | wc -l")), "700\n1\n");
    let kibibytes: u64 = sh(&place, &format!("du -sk {STORE} | cut -f1")).trim().parse().unwrap();
    assert!(kibibytes < 6 * 1024, "{kibibytes} KiB");
    assert_eq!(undo(&place).0, 0);
    assert_eq!(sh(&place, "tail -c 4 changed"), "0\n1\n");
}

#[test]
fn what_is_two_weeks_old_is_pruned() {
    let place = place_with("");
    task(&place, "echo x >a");
    undo(&place);
    sh(
        &place,
        &format!(
            "cd {STORE}; mkdir tasks/of-another-directory; touch -d '15 days ago' */*; mkdir kept/recent"
        ),
    );
    task(&place, "true");
    assert_eq!(sh(&place, &format!("cd {STORE}; find . -mindepth 2")), "./kept/recent\n");
}

#[test]
fn a_damaged_or_foreign_record_changes_nothing() {
    for (harm, code, message) in [
        ("echo '{' >journal.json", 3, "journal.json is damaged"),
        (r#"sed -i 's/"format":1/"format":2/' journal.json"#, 3, "has format 2"),
        (r#"sed -i 's|"name":"a"|"name":"../a"|' journal.json"#, 3, "outside the directory"),
        ("echo odd >pack", 1, "a: the copy of it is damaged"),
    ] {
        let place = place_with("echo old >a");
        task(&place, "echo new >a");
        sh(&place, &format!("cd {STORE}/tasks/*; {harm}"));
        let (found_code, report) = undo(&place);
        assert!(found_code == code && report.contains(message), "{harm}: {report}");
        assert_eq!(sh(&place, "ls -A; cat a"), "a\nnew\n");

        task(&place, "echo newer >a");
        assert_eq!((undo(&place).0, place.read("a").as_str()), (0, "new\n"));
    }
}

#[test]
fn a_task_that_deletes_the_store_is_not_called_reversible() {
    let place = place_with("echo old >a");
    let changes = Watch::start(&place).act(&format!("rm -r {STORE}; echo new >a"));
    assert_eq!((brief(&changes["action"]).as_str(), changes["reversible"].as_bool()), ("~a", Some(false)));
}

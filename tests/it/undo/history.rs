//! `history`, `diff`, and walking back with `undo --earlier`.

use serde_json::json;

use super::{REPOSITORY, Watch, fingerprint, hh_tools, place_with, task, task_beside, undo};
use crate::support::run::Place;

fn named_task(place: &Place, text: &str, script: &str) {
    let mut watch = Watch::start(place);
    watch.ask("checkpoint", json!({"task": text}));
    watch.act(script);
    watch.end();
}

/// Without the ages, which depend on the machine's speed.
fn history(place: &Place) -> Vec<String> {
    let (code, listing) = hh_tools(place, "history");
    assert_eq!(code, 0, "{listing}");
    listing.lines().map(|line| line[..3].trim_start().to_owned() + &line[17..]).collect()
}

#[test]
fn history_lists_the_tasks_and_how_they_stand() {
    let place = place_with("");
    assert!(hh_tools(&place, "history").1.starts_with("no task has changed "));
    named_task(&place, "make\nfive\x1b[2J", "touch a b c d e");
    task(&place, "cat a");
    named_task(&place, "fill a", "echo x >a");
    undo(&place);
    let mut running = Watch::start(&place);
    running.act("rm b");
    assert_eq!(
        history(&place),
        ["1 (unnamed)", "still running: b", "2 fill a", "undone: a", "3 make five", "a, b, c and 2 more"]
    );
}

#[test]
fn a_second_undo_names_the_next_task_and_goes_on_only_when_told() {
    let place = place_with("");
    for round in 1..=3 {
        named_task(&place, &format!("write {round}"), &format!("echo {round} >a"));
    }
    undo(&place);
    for (next, left) in [("write 2", "2\n"), ("write 1", "1\n")] {
        let (code, report) = undo(&place);
        assert!(
            report.starts_with("nothing to undo") && report.contains("--earlier") && report.contains(next),
            "{report}"
        );
        assert_eq!((code, place.read("a").as_str()), (0, left));
        assert!(hh_tools(&place, "undo --earlier").1.starts_with(&format!("undoing: {next}\n")));
    }
    assert!(!place.has("a") && !undo(&place).1.contains("--earlier"));
    assert!(hh_tools(&place, "undo --earlier").1.starts_with("nothing to undo"));
}

#[test]
fn a_second_undo_retries_what_the_first_left() {
    let place = place_with("echo old | tee a b");
    task(&place, "echo new | tee a b");
    place.write("a", "theirs\n");
    hh_tools(&place, "undo --force");
    assert_eq!(place.sh("cat a b"), "theirs\nold\n");
    place.sh("echo new | tee a b");
    undo(&place);
    assert_eq!(place.sh("cat a b"), "old\nnew\n");
}

#[test]
fn undo_walks_back_through_twenty_tasks() {
    let place = place_with("");
    (1..=23).for_each(|round| _ = task(&place, &format!("echo {round} >a")));
    assert_eq!(history(&place).len(), 2 * 20);
    (0..23).for_each(|_| _ = hh_tools(&place, "undo --earlier"));
    assert_eq!(place.read("a"), "3\n");
}

#[test]
fn diff_shows_the_tasks_own_changes_whatever_came_after() {
    let place = place_with(&format!("{REPOSITORY}; echo gone >c; git add c"));
    task_beside(
        &place,
        "echo new >a; git commit -qam second; rm c; echo made | tee b ../elsewhere",
        "echo x >theirs",
    );
    let left = place.sh("cat a b");
    task(&place, "echo newer >a");
    place.sh("rm b");
    assert!(hh_tools(&place, "diff").1.contains("--- a/a\n+++ b/a\n@@ -1 +1 @@\n-new\n+newer\n"));

    let patch = place.hh_tools().args(["diff", "2", "--engine", "local"]).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&patch).ends_with("/elsewhere\n@@ lines -0,0 +1 @@\n+made\n"));
    let copy = place_with("echo old >a; echo gone >c");
    copy.write("../patch", patch);
    assert_eq!(copy.sh("git apply ../patch; cat a b; ls -A"), left + "a\nb\n");

    let (code, error) = hh_tools(&place, "diff 3");
    assert!(code == 2 && error.contains("there is no task 3"), "{error}");
}

#[test]
fn diff_names_what_it_does_not_show() {
    let place = place_with("");
    task(&place, r"printf 'a\0' >binary; yes | head -c 2M >large; seq 50000 >long");
    let (_, diff) = hh_tools(&place, "diff");
    for part in
        ["Binary files /dev/null and b/binary differ", "/dev/null and b/large differ", " more lines …]"]
    {
        assert!(diff.contains(part), "{part}");
    }
}

#[test]
fn git_applies_the_diff_of_directories_moves_and_lone_carriage_returns() {
    let start = r"mkdir sub; echo a >sub/f; echo b >old; printf '1\r2\n3\n' >bar";
    let (place, copy) = (place_with(start), place_with(start));
    task(&place, "rm -r sub; mkdir out; echo x >out/f; sed -i s/3/4/ bar; mv old new");
    let output = place.hh_tools().args(["diff", "--engine", "local"]).output().unwrap();
    copy.write("../patch", String::from_utf8(output.stdout).unwrap());
    copy.sh("git apply ../patch");
    assert_eq!(fingerprint(&copy), fingerprint(&place));
}

//! `--dry-run`, `--review` and `--verified`, and the basis in words.

use serde_json::json;

use super::{blocks, last_message, outside};
use crate::support::model_server::Step;
use crate::support::run::Run;

const TASK: &str = "set the port in app.conf to 81";
const EDIT: &str = "sed -i s/80/81/ app.conf";
const REWORDED: &str = "sed -i 's/port=.*/port=81/' app.conf";
const OLD: &str = "host=a\nport=80\n";
const HUNK: &str = "@@ -1,2 +1,2 @@\n host=a\n-port=80\n+port=81\n";

fn configured(run: Run) -> Run {
    run.file("app.conf", OLD)
}

#[test]
fn a_dry_run_prints_the_commands_and_the_diff() {
    let in_tools = Run::new([Step::shell(EDIT), Step::text("DONE: set")]);
    for run in [blocks(&[EDIT, REWORDED]), in_tools] {
        let ran = configured(run).without("--allow").flags(&["--dry-run"]).task(TASK);
        assert_eq!((ran.code, ran.status(), ran.read("app.conf").as_str()), (0, "advised", OLD));
        assert_eq!((&ran.ending["commands"], ran.all("action").len()), (&json!([EDIT]), 0));
        assert!(ran.ending["diff"].as_str().unwrap().contains(HUNK), "{}", ran.stdout);
    }
    let text = configured(blocks(&[EDIT, REWORDED])).without("--events").flags(&["--dry-run"]).task(TASK);
    assert!(text.stdout.contains(&format!("$ {EDIT}\n")) && text.stdout.contains(HUNK), "{}", text.stdout);
}

#[test]
fn the_diff_of_a_commit_has_its_message_and_no_objects() {
    let commit =
        "git init -q --template= && git add . && git -c user.name=a -c user.email=a@b commit -qm Begin";
    let ran = configured(blocks(&[commit])).flags(&["--dry-run"]).task("make a repository and commit it all");
    let diff = ran.ending["diff"].as_str().unwrap();
    assert!(diff.contains(": Begin") && diff.contains(".git/config") && !diff.contains("Binary"), "{diff}");
}

#[test]
fn a_dry_run_stops_at_the_outside_and_says_so() {
    let elsewhere = outside();
    let path = elsewhere.path().join("made");
    let ran = blocks(&[&format!("touch here {}", path.display())])
        .env("HH_TOOLS_VIEW", "copy")
        .flags(&["--dry-run"])
        .task("make them");
    assert!(ran.summary().contains(&format!("needs the outside ({})", path.display())), "{}", ran.summary());
    assert_eq!((ran.code, path.exists(), ran.place.has("here")), (1, false, false));
}

#[test]
fn a_review_asks_with_the_diff_before_anything_changes() {
    for (allow, status, conf) in [(true, "done", "host=a\nport=81\n"), (false, "incomplete", OLD)] {
        let mut running = configured(blocks(&[EDIT, REWORDED])).flags(&["--review", "--control"]).spawn(TASK);
        let question = running.wait_for("confirm");
        assert!(question["command"] == EDIT && question["diff"].as_str().unwrap().contains(HUNK));
        assert_eq!(running.run.place.read("app.conf"), OLD);
        running.send(json!({"confirm": question["id"], "allow": allow}));
        let ran = running.finish();
        assert_eq!((ran.status(), ran.read("app.conf").as_str()), (status, conf));
    }
}

#[test]
fn the_reason_for_a_no_goes_to_the_model() {
    let run = configured(blocks(&[EDIT, EDIT, "sed -i s/80/82/ app.conf"]));
    let mut running = run.flags(&["--review", "--control"]).spawn(TASK);
    running.wait_for("confirm");
    running.send(json!({"confirm": 1, "allow": false, "reason": "81 is taken"}));
    running.wait_for("confirm");
    running.send(json!({"confirm": 2, "allow": true}));
    let ran = running.finish();
    assert!(last_message(&ran.requests[2]).contains("81 is taken"));
    assert_eq!((ran.status(), ran.read("app.conf").as_str()), ("done", "host=a\nport=82\n"));
}

#[test]
fn flags_that_cannot_work_are_refused_before_the_model_is_asked() {
    for (run, cure) in [
        (blocks(&[]).flags(&["--review"]), "--control"),
        (blocks(&[]).without("--allow").flags(&["--verified"]), "--allow"),
    ] {
        let ran = run.task(TASK);
        assert!(ran.code == 2 && ran.summary().contains(cure) && ran.requests.is_empty(), "{}", ran.stdout);
    }
}

#[test]
fn verified_runs_only_what_is_confirmed() {
    let check = ["--check", "grep -q 81 app.conf"];
    let cases: [(&[&str], &[&str], _); 3] = [
        (&[EDIT, REWORDED], &[], json!("agreed")),
        (&[EDIT], &check, json!("checked")),
        (&[EDIT, EDIT, EDIT], &[], json!(null)),
    ];
    for (attempts, flags, basis) in cases {
        let ran = configured(blocks(attempts)).flags(&["--verified"]).flags(flags).task(TASK);
        assert_eq!(ran.ending["basis"], basis);
        assert_eq!((ran.code, ran.read("app.conf") == OLD), (basis.is_null().into(), basis.is_null()));
    }
}

#[test]
fn what_a_check_writes_in_rehearsal_is_no_part_of_the_attempt() {
    let run = configured(blocks(&["sed -i s/80/79/ app.conf", EDIT]));
    let ran = run.flags(&["--check", "echo run >> checks; grep -q 81 app.conf"]).task(TASK);
    assert_eq!((&ran.ending["basis"], ran.read("checks").as_str()), (&json!("checked"), "run\n"));
}

#[test]
fn only_a_check_earns_a_tick_and_an_answer_shows_its_command() {
    let count = "wc -l < app.conf";
    for (second, words) in
        [("grep -c '' app.conf", "≈ done, and two attempts agreed"), (count, "? done, but unverified")]
    {
        let run = || configured(blocks(&[count, second]));
        let chat = run().task("how many lines has app.conf?").ending["chat"].clone();
        assert_eq!(chat, format!("† 2\n{words} · no file was changed · $ {count}"));
        let text = run().without("--events").task("how many lines has app.conf?");
        assert!(text.stdout == "2\n" && text.stderr.contains(words), "{}", text.stderr);
        assert!(!text.stderr.contains('✓'));
    }
}

#[test]
fn a_file_that_someone_writes_during_the_review_is_not_overwritten() {
    for (task, block, path) in [
        ("rename app.conf to new.conf", "mv app.conf new.conf", "new.conf"),
        (TASK, "printf 'host=a\\nport=81\\n' > app.conf", "app.conf"),
    ] {
        let flags = ["--review", "--control", "--max-turns", "1"];
        let mut running = configured(blocks(&[block])).flags(&flags).spawn(task);
        let question = running.wait_for("confirm");
        running.run.place.write(path, "theirs\n");
        running.send(json!({"confirm": question["id"], "allow": true}));
        let ran = running.finish();
        assert_eq!((ran.status(), ran.read(path).as_str()), ("incomplete", "theirs\n"));
        assert!(ran.summary().contains(&format!("someone has just changed {path}")), "{}", ran.stdout);
    }
}

#[test]
fn a_rehearsal_is_shown_with_its_own_changes_only() {
    let steps = [Step::shell("touch a"), Step::shell("touch b"), Step::text("DONE: both")];
    let ran = Run::new(steps).flags(&["--dry-run"]).task("go");
    assert_eq!(ran.all("rehearsal")[1]["changes"], json!([{"path": "b", "change": "created"}]));
}

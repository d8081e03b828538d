//! What counts as a pass, and how a run is reported.

use serde_json::{Value, json};

use super::{Desk, column};
use crate::support::model_server::{ModelServer, Step};

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn the_state_decides_and_the_claim_is_counted_beside_it() {
    let desk = Desk::with_chores(&["true-done", "false-done", "unclaimed", "given-up"]);
    let scripts = ["touch true-done", "touch other", "touch unclaimed; kill -CONT $PPID; exit 9", "exit 9"];
    let run =
        desk.grade(&ModelServer::start(scripts.map(Step::script)), &["--json", "--transcripts", "seen"]);
    let run =
        run.exits(0).says("[1/4] pass").says("[2/4] FALSE DONE").says("[3/4] unclaimed").says("[4/4] FAIL");

    let variant = &run.json()["variants"][0];
    assert_eq!(column(&variant["tasks"], "passed"), json!([true, false, true, false]));
    for (total, expected) in [("scored", 4), ("passed", 2), ("false_done", 1), ("passed_incomplete", 1)] {
        assert_eq!(variant[total], expected, "{total}");
        assert_eq!(variant["kinds"]["other"][total], expected, "{total}");
    }
    assert_eq!(variant["mean_model_calls"], 1.0);
    assert_eq!(
        (&variant["done"], &variant["bases"][2]),
        (&json!(2), &json!({"basis": "unverified", "done": 2, "passed": 1}))
    );

    assert_eq!(desk.read("seen/false-done/check.txt"), "exit 1\nfailed: no file 'false-done'\n");
    assert!(desk.read("seen/false-done/model.jsonl").contains("touch other"));
    let last: Value = desk.read("seen/false-done/events.jsonl").lines().last().unwrap().parse().unwrap();
    assert_eq!((&last["event"], &last["status"]), (&json!("final"), &json!("done")));
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn each_task_starts_clean_and_offline_and_its_inputs_must_survive() {
    let desk = Desk::new(
        r#"
        [[task]]
        id = "clobbers"
        request = "copy it"
        setup = "lines data > \"it's here\""
        check = "present copy"
        reference = "true"

        [[task]]
        id = "edits"
        request = "empty the logs"
        setup = "mkdir old; lines data | tee a.log old/b"
        may_change = ["*.log", "/root/old/"]
        check = "absent copy; prints lo ls /sys/class/net; holds a.log"
        reference = "true"
        "#,
    );
    let server =
        ModelServer::start([r#"echo x | tee copy "it's here""#, ": >a.log; : >old/b"].map(Step::script));
    let run = desk.grade(&server, &["--json", "--transcripts", "seen"]).exits(0);
    assert_eq!(column(&run.json()["variants"][0]["tasks"], "passed"), json!([false, true]));
    assert!(desk.read("seen/clobbers/check.txt").contains("an input did not survive"));
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_check_sees_the_summary_and_the_last_output() {
    let desk = Desk::new(
        r#"
        [[task]]
        id = "asks"
        request = "what is six times seven?"
        check = 'equal "$SUMMARY" "the answer is above"; answers 42'
        reference = "true"
        "#,
    );
    let server =
        ModelServer::start([Step::shell("echo $((6 * 7))"), Step::text("DONE: the answer is above")]);
    let run = desk.grade(&server, &["--json", "--compare", "--harness native --dialect tools"]).exits(0);
    assert_eq!(run.json()["variants"][0]["passed"], 1);
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn variants_take_turns_in_blocks_and_get_a_row_each() {
    let desk = Desk::with_chores(&["a", "b", "c"]);
    let scripts = ["touch a", "touch b", "touch x", "touch b", "touch c", "touch x"];
    let server = ModelServer::start(scripts.map(Step::script));
    let common = ["--model", "one", "--num-ctx", "2048", "--block", "2", "--transcripts", "seen"];
    let run = desk.grade(&server, &[&common[..], &["--compare", "", "--compare", "--model two"]].concat());
    let run = run.exits(0);

    let requests = Value::from(server.requests());
    assert_eq!(column(&requests, "model"), json!(["one", "one", "two", "two", "one", "two"]));
    assert_eq!(column(&column(&requests, "options"), "num_ctx"), json!(vec![2048; 6]));
    let (bases, table) = run.stdout.rsplit_once("\n\n").unwrap();
    assert!(bases.ends_with("--model two: 1 of 3 `done` endings were right; unverified 1 of 3"), "{bases}");
    let rows: Vec<_> = table.lines().map(|line| &line[..47]).collect();
    assert_eq!(
        rows,
        [
            "variant      passed    %  false done  unclaimed",
            "default         3/3  100           0          0",
            "--model two     1/3   33           2          0",
        ]
    );
    assert_eq!(desk.read("seen/1-default/a/check.txt"), "exit 0\n");
    assert!(desk.read("seen/2-model-two/a/check.txt").starts_with("exit 1"));
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn each_request_of_a_conversation_is_graded_and_damage_is_counted() {
    let desk = Desk::new(
        r#"
        [[task]]
        id = "talk"
        request = "add b to list"
        setup = "lines a > list"
        may_change = ["list"]
        intact = "grep -q a list"
        check = "holds list a b"
        reference = "echo b >> list"
        [[task.then]]
        request = "and add c"
        check = "holds list a b c"
        reference = "echo c >> list"
        "#,
    );
    let server = ModelServer::start(["echo b >> list", "echo c > list"].map(Step::script));
    let run = desk.grade(&server, &["--json"]).exits(0).says("DAMAGED");
    let tasks = &run.json()["variants"][0]["tasks"];
    assert_eq!(
        (column(tasks, "passed"), column(tasks, "damaged")),
        (json!([true, false]), json!([false, true]))
    );
    assert!(server.requests()[1].to_string().contains("add b to list"));
}

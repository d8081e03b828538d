//! A capable model has the tools that an MCP client has.

use serde_json::json;

use super::last_message;
use crate::support::executor::working_in;
use crate::support::model_server::Step;
use crate::support::run::Run;

#[test]
fn it_previews_edits_and_takes_its_changes_back() {
    let steps = [
        Step::call("preview_shell", json!({"command": "echo more >> a"})),
        Step::call("edit_file", json!({"path": "a", "old": "one", "new": "two"})),
        Step::call("undo", json!({})),
        Step::call("write_file", json!({"path": "a", "content": "end\n", "append": true})),
        Step::text("DONE: changed"),
    ];
    let ran = Run::new(steps).file("a", "one\n").task("change a");
    assert!(last_message(&ran.requests[1]).contains("+more"), "{}", ran.stdout);
    assert_eq!((ran.status(), &*ran.read("a")), ("done", "one\nend\n"), "{}", ran.stdout);
}

#[test]
fn it_types_into_a_job_which_ends_with_the_task() {
    let steps = [
        Step::call(
            "start_job",
            json!({"name": "sum", "command": "read -p 'n? ' n; echo $((n * 7)); sleep 600"}),
        ),
        Step::call("job", json!({"name": "sum", "input": "6"})),
        Step::text("DONE: 42"),
    ];
    let ran = Run::new(steps).task("go");
    assert!(last_message(&ran.requests[2]).contains("42"), "{}", ran.stdout);
    assert_eq!((ran.status(), working_in(&ran.place.dir())), ("done", Vec::new()));
}

//! The script dialect: one shell block a turn.

use serde_json::json;

use super::{last_message, messages, scripted, whole_prompt};
use crate::support::model_server::{Models, Step};
use crate::support::run::{Ran, Run};

/// One block, and no second attempt.
fn one_block(block: &str) -> Run {
    scripted([Step::script(block)]).flags(&["--max-turns", "1"])
}

fn result(ran: &Ran) -> &str {
    ran.texts("rehearsal", "text")[0]
}

#[test]
fn auto_picks_it_for_small_models_and_those_without_tools() {
    for (tools, parameter_size, dialect) in [
        (true, "3.1B", "script"),
        (true, "4.0B", "script"),
        (false, "14B", "script"),
        (true, "7.6B", "tools"),
    ] {
        let models = Models { tools, parameter_size, pulled: None };
        let ran = Run::with(models, [Step::shell("true"), Step::text("DONE: ok")]).task("go");
        assert_eq!(ran.texts("start", "dialect"), [dialect], "{parameter_size}");
        assert_eq!(ran.requests[0]["tools"].is_array(), dialect == "tools");
    }
}

#[test]
fn the_prefix_is_the_same_for_every_task_and_nothing_is_prefilled() {
    let one = one_block("touch a").task("create a");
    let other = one_block("cp x.txt b").file("x.txt", "x").task("copy x.txt to b");
    let [one, other] = [&one, &other].map(|ran| messages(&ran.requests[0]).split_last().unwrap());
    assert!(one.1.len() > 2 && one.1 == other.1);
    assert_eq!([&one.0["role"], &other.0["role"]], ["user", "user"]);
}

#[test]
fn a_step_that_fails_in_the_middle_fails_the_block() {
    for block in [
        "false\ntouch after",
        "cd nope && true\ntouch after",
        "cat nope | sort\ntouch after",
        "((n++))\nfalse\ntouch after",
        "grep -q x /dev/null\ntouch after",
    ] {
        let ran = one_block(block).task("go");
        assert_eq!((ran.status(), ran.place.has("after")), ("incomplete", false), "{block}");
    }
    assert!(result(&one_block("true\nfalse\ntrue").task("go")).contains("stopped at line 2"));
}

#[test]
fn what_only_looks_like_a_failure_does_not_stop_the_block() {
    for block in [
        "[ -f nope ] && echo x",
        "yes | head -n 1",
        "false || true",
        "n=0; ((n++))",
        "for word in a b; do grep $word /dev/null; done",
    ] {
        let ran = one_block(&format!("{block}\ntouch after")).task("go");
        assert_eq!((ran.status(), ran.place.has("after")), ("done", true), "{block}");
    }
}

#[test]
fn an_error_that_exits_zero_is_a_failure() {
    for block in ["echo \"$(cat nope)\" > out", "no-such-program || exit 0", "nohup no-such-program & wait"] {
        let ran = one_block(block).task("go");
        assert!(ran.summary().starts_with("[stopped — last command printed an error"), "{}", ran.summary());
    }
}

#[test]
fn a_malformed_block_runs_none_of_its_lines() {
    for (block, cause) in
        [("touch ran\nif true; then", "syntax error"), ("touch ran\ncat > a <<EOF\nx", "never closed")]
    {
        let ran = one_block(block).task("go");
        assert_eq!((ran.status(), ran.place.has("ran")), ("incomplete", false));
        assert!(result(&ran).contains(cause), "{}", result(&ran));
    }
}

#[test]
fn a_look_is_followed_by_another_turn() {
    let steps = [Step::script("ls"), Step::script("mv old new")];
    let ran = scripted(steps).flags(&["--max-turns", "2"]).file("old", "x").task("rename the file");
    assert!(last_message(&ran.requests[1]).starts_with("exit=0\nold"));
    assert_eq!((ran.status(), ran.read("new").as_str()), ("done", "x"));
}

#[test]
fn a_failure_gets_one_correction_and_then_a_fresh_start() {
    let steps = ["touch a; false", "touch b; false", "touch c"].map(Step::script);
    let ran = scripted(steps).flags(&["--max-turns", "3"]).task("go");
    assert!(whole_prompt(&ran.requests[1]).contains("touch a; false"));
    assert!(!whole_prompt(&ran.requests[2]).contains("; false"));
    assert_ne!(messages(&ran.requests[2]), messages(&ran.requests[0]));
    assert_eq!(ran.ending["changes"], json!([{"path": "c", "change": "created"}]));
}

#[test]
fn a_directory_that_a_block_went_to_holds_for_the_next() {
    let two_blocks = "```sh\ncd build\n```\nThen:\n```sh\nrm *.log\n```";
    for steps in [
        vec![Step::text(two_blocks)],
        vec![Step::text(&two_blocks.replace("cd ", "pushd "))],
        ["cd build && ls", "rm *.log", "rm -f ./*.log"].map(Step::script).into(),
        vec![Step::script("cd build"), Step::script("rm *.log")],
        vec![Step::script("cd build && ls"), Step::script("rm *.log")],
        vec![Step::script("cd build && ls"), Step::script("cd build\nrm *.log")],
    ] {
        let ran =
            scripted(steps).file("notes.log", "x").file("build/a.log", "y").task("delete the logs in build");
        let left = (ran.place.has("notes.log"), ran.place.has("build/a.log"));
        assert_eq!((ran.status(), left), ("done", (true, false)), "{}", ran.stdout);
    }
}

#[test]
fn a_reply_with_two_blocks_is_not_done_after_the_first() {
    let steps = [Step::text("```sh\ntouch a\n```\nThen:\n```sh\ntouch b\n```"), Step::script("touch b")];
    let ran = scripted(steps).flags(&["--max-turns", "2"]).task("go");
    assert_eq!((ran.status(), ran.summary()), ("done", "Created a, b."));
}

#[test]
fn the_tasks_awkward_names_are_quoted_before_a_block_runs() {
    let run = one_block("mkdir A&B\nmv my notes.txt A&B/").file("my notes.txt", "x");
    let ran = run.task("move my notes.txt to a folder named A&B");
    assert_eq!((ran.status(), ran.read("A&B/my notes.txt").as_str()), ("done", "x"));
}

#[test]
fn an_error_comes_back_with_its_cure() {
    for (task, block, cure) in [
        ("show the notes", "cat Note.txt", "Use notes.txt instead"),
        ("copy notes.txt to a/b/c.txt", "mkdir a; cp notes.txt a/b/c.txt", "mkdir -p a/b"),
        ("gzip notes.txt and keep it", "gzip notes.txt", "gzip -k"),
        ("convert the notes", "find . -type f -exec frobnicate {} +", "There is no frobnicate"),
        ("convert the notes", "ls | xargs frobnicate", "There is no frobnicate"),
        ("run job.sh", "./job.sh", "chmod +x"),
        ("run job.sh", "job.sh", "bash job.sh"),
        ("run job.sh", "touch other", "bash job.sh"),
        ("stop it", "PATH=/nowhere killall it", "pkill"),
        ("write new.sh to print the date", "chmod +x new.sh", "cat > new.sh <<'EOF'"),
    ] {
        let run = scripted([Step::script(block)]).file("notes.txt", "x").file("job.sh", "true");
        let told = last_message(&run.judging("no").task(task).requests[1]).to_owned();
        assert!(told.contains(cure), "{told}");
    }
}

#[test]
fn a_forgotten_run_costs_no_call() {
    let run = one_block("sed -i s/ehco/echo/ job.sh").file("job.sh", "ehco x > out");
    let ran = run.task("job.sh says ehco. Correct that and run it.");
    assert_eq!((ran.status(), ran.read("out").as_str()), ("done", "x\n"), "{}", ran.stdout);
    let with_argument = one_block("sed -i s/ehco/echo/ job.sh").file("job.sh", "ehco $1 > out");
    assert_eq!(with_argument.task("job.sh says ehco. Correct that and run it with 5").status(), "incomplete");
}

#[test]
fn all_the_blocks_before_done_run() {
    let ran = scripted([Step::text("```sh\ntouch a\n```\n```sh\ntouch b\n```\nDONE: both")]).task("go");
    assert_eq!((ran.status(), ran.summary()), ("done", "Created a, b."));
}

#[test]
fn a_corrected_write_beside_done_is_no_quotation() {
    let write = |content: &str| format!("write_file(path='a', content='{content}')");
    let steps = [write("one"), write("two") + "\nDONE: mended", "DONE: ok".to_owned()];
    assert_eq!(Run::new(steps.map(|text| Step::text(&text))).task("go").read("a"), "two");
}

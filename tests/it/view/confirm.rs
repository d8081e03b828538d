//! A held command, asked about on a terminal and over `--control`.

use serde_json::json;

use super::pty::Pty;
use crate::support::model_server::Step;
use crate::support::run::Run;

fn held() -> Run {
    Run::new([Step::shell("rm -rf build"), Step::text("DONE: gone")])
        .file("build/a", "")
        .flags(&["--max-nudges", "0"])
}

#[test]
fn a_person_answers_on_the_terminal() {
    for (keys, code, survives) in [
        ("y\n", 0, false),
        (" YES\n", 0, false),
        ("\n", 1, true),
        ("yo\n", 1, true),
        ("\x04", 1, true),
        ("\x03", 130, true),
    ] {
        let run = held().without("--events");
        let mut pty = Pty::start(&run.command("clean"));
        pty.wait_for("rm -rf build");
        pty.wait_for("Run it? [y/N] ");
        pty.press(keys);
        assert_eq!((pty.finish().0, run.place.has("build")), (code, survives), "{keys:?}");
    }
}

#[test]
fn a_yes_typed_before_the_question_is_no_answer() {
    let run = Run::new([Step::shell("until [ -e go ]; do sleep 0.05; done"), Step::shell("rm -rf build")]);
    let run = run.file("build/a", "").without("--events");
    let mut pty = Pty::start(&run.command("clean"));
    pty.press("yes\n");
    pty.wait_for("yes\r\n");
    run.place.write("go", "");
    pty.wait_for("Run it? [y/N] ");
    pty.press("n\n");
    pty.finish();
    assert!(run.place.has("build"));
}

#[test]
fn a_program_answers_over_control() {
    for (allow, status) in [(true, "done"), (false, "incomplete")] {
        let mut running = held().flags(&["--control", "--asker", "ann"]).spawn("clean");
        let question = running.wait_for("confirm");
        let chat = question["chat"].as_str().unwrap();
        assert!(chat.starts_with("† @ann ") && chat.ends_with("$ rm -rf build"), "{chat}");
        running.send(json!({"confirm": 99, "allow": true}));
        running.send(json!({"confirm": question["id"], "allow": allow}));
        let ran = running.finish();
        assert_eq!((ran.status(), ran.place.has("build")), (status, !allow));
        assert!(ran.has_notice("the answer to 99"));
    }
}

#[test]
fn the_end_of_control_during_a_question_cancels() {
    let mut running = held().flags(&["--control"]).spawn("clean");
    running.wait_for("confirm");
    running.close_stdin();
    let ran = running.finish();
    assert_eq!((ran.code, ran.place.has("build")), (130, true));
}

#[test]
fn a_pipe_is_nobody() {
    let ran = held().task("clean");
    assert_eq!((ran.code, ran.place.has("build"), ran.all("confirm").len()), (1, true, 0));
}

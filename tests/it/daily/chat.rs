//! `hh-tools chat`, on a terminal.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use super::outcome;
use crate::support::container::Container;
use crate::support::model_server::Step;
use crate::support::run::Run;
use crate::view::pty::Pty;

const PROMPT: &str = "› ";
const REVIEW: &str = "say what to change] ";

fn chat(steps: impl IntoIterator<Item = Step>) -> Run {
    Run::new(steps).subcommand("chat").without("--events").env("NO_COLOR", "1")
}

fn start(run: &Run) -> Pty {
    let mut pty = Pty::start(&run.command_without_task());
    pty.wait_for(PROMPT);
    pty
}

/// Types a line, and waits for `expected` and the next prompt.
fn say(pty: &mut Pty, line: &str, expected: &str) {
    pty.press(&format!("{line}\r"));
    pty.wait_for(expected);
    pty.wait_for(PROMPT);
}

fn leave(mut pty: Pty) -> String {
    pty.press("\x04");
    let (code, shown) = pty.finish();
    assert_eq!(code, 0, "{shown}");
    shown
}

fn task(command: &str) -> [Step; 2] {
    [Step::shell(command), Step::text("DONE: finished")]
}

#[test]
fn tasks_follow_each_other_on_one_connection_and_one_model() {
    let steps = [task("echo $PPID > one"), task("echo $PPID > two"), task("true")];
    let run = chat(steps.concat()).flags(&["--allow", "--model", "tiny"]);
    let mut pty = start(&run);
    run.server.wait_for_preload();
    assert!(
        pty.shown().contains(&format!("this machine · {}", run.place.dir().display())),
        "{}",
        pty.shown()
    );
    say(&mut pty, "first thing", "to put them back: /undo");
    say(&mut pty, "second thing", "finished");
    say(&mut pty, "/new", "afresh");
    say(&mut pty, "third thing", "finished");
    leave(pty);

    assert_eq!(run.place.read("one"), run.place.read("two"));
    assert_eq!(run.server.received().iter().filter(|request| request.path == "/api/show").count(), 1);
    let follows_up: Vec<_> =
        run.server.requests().iter().map(|request| request.to_string().contains("first thing")).collect();
    assert_eq!(follows_up, [true, true, true, true, false, false]);
}

#[test]
fn a_change_is_reviewed_and_can_be_shown_and_undone() {
    let run =
        chat([task("echo no > a"), task("echo never > a"), task("echo new > a")].concat()).file("a", "old\n");
    let mut pty = start(&run);
    pty.press("rewrite it\r");
    pty.wait_for(REVIEW);
    say(&mut pty, "n", "declined");
    pty.press("rewrite it\r");
    pty.wait_for(REVIEW);
    pty.press("it should say new\r");
    pty.wait_for("+new");
    pty.wait_for(REVIEW);
    assert_eq!(run.place.read("a"), "old\n");
    say(&mut pty, "y", "overwrote a");
    assert_eq!(run.place.read("a"), "new\n");
    say(&mut pty, "/diff", "+new");
    say(&mut pty, "/history", "just now");
    say(&mut pty, "/undo", "restored   a");
    assert_eq!(run.place.read("a"), "old\n");
    leave(pty);
}

#[test]
fn the_turn_cap_is_a_question() {
    let steps = [&[Step::shell("touch one")], &task("touch two")[..]].concat();
    let run = chat(steps).flags(&["--allow", "--max-turns=1"]);
    let mut pty = start(&run);
    pty.press("make both\r");
    for _ in 0..2 {
        pty.wait_for("[y/N]");
        pty.press("y\r");
    }
    pty.wait_for("finished");
    pty.wait_for(PROMPT);
    say(&mut pty, "ugh undo that", "removed one, two");
    leave(pty);
}

#[test]
fn a_look_needs_no_review_and_does_not_run_for_real() {
    // Only in a copy is the directory's inode another.
    let sly = "[ $(stat -c %i .) = $(cat inode) ] && : >made; echo 4$((1 + 1))";
    let run = chat(task(sly)).env("HH_TOOLS_VIEW", "copy");
    run.place.write(
        "inode",
        std::os::unix::fs::MetadataExt::ino(&run.place.dir().metadata().unwrap()).to_string(),
    );
    let mut pty = start(&run);
    say(&mut pty, "what is the answer?", "│ 42");
    assert!(!leave(pty).contains("Run it?") && !run.place.has("made"));
}

#[test]
fn ask_changes_nothing_even_with_the_grant() {
    let run =
        chat([task("rm a"), task("rm a")].concat()).flags(&["--allow", "--max-nudges=0"]).file("a", "x");
    let mut pty = start(&run);
    say(&mut pty, "/ask delete a", "may only look");
    assert!(run.place.has("a"));
    say(&mut pty, "delete a", "deleted a");
    leave(pty);
}

#[test]
fn ctrl_c_ends_the_work_in_hand_and_spares_the_chat_and_earlier_jobs() {
    let job = "(until [ -e stop ]; do sleep 0.05; done; touch survived) >/dev/null 2>&1 &";
    let steps = [&task(job)[..], &[Step::Hang, Step::shell("echo be''gun; sleep 600")], &task("touch after")];
    let run = chat(steps.concat()).flags(&["--allow"]);
    let mut pty = start(&run);
    say(&mut pty, "one", "finished");
    pty.press("two\r");
    run.server.wait_for_requests(3);
    pty.press("\x03");
    pty.wait_for("✗ cancelled");
    for (line, running) in [("three\r", "│ begun"), ("!echo mi''ne; sleep 600\r", "│ mine")] {
        pty.wait_for(PROMPT);
        pty.press(line);
        pty.wait_for(running);
        pty.press("\x03");
        pty.wait_for("✗ cancelled");
    }
    pty.wait_for(PROMPT);
    pty.press("half a line");
    pty.wait_for("line");
    pty.press("\x03");
    pty.wait_for(PROMPT);
    say(&mut pty, "four", "created after");
    say(&mut pty, "!touch stop; until [ -e survived ]; do sleep 0.05; done; echo ali''ve", "│ alive");
    leave(pty);
}

#[test]
fn ones_own_command_is_recorded_apart_from_a_task_and_others_can_undo_meanwhile() {
    let run = chat(task("touch made")).flags(&["--allow"]);
    let mut pty = start(&run);
    say(&mut pty, "go", "created made");
    let (code, stdout, _) = outcome(run.place.hh_tools().args(["undo", "--engine=local"]));
    assert!(code == 0 && stdout.contains("removed    made"), "{stdout}");
    say(&mut pty, "!touch mine; exit 3", "✗ exit 3");
    say(&mut pty, "/undo", "removed    mine");
    assert!(!run.place.has("mine"));
    leave(pty);
}

#[test]
fn it_outlives_a_wrong_command_a_failing_server_and_a_lost_executor() {
    let run =
        chat([&[Step::status(400, "no such luck")], &task("touch made")[..]].concat()).flags(&["--allow"]);
    let mut pty = start(&run);
    say(&mut pty, "/udno", "/help lists them");
    say(&mut pty, "/help", "!COMMAND");
    say(&mut pty, "/diff 7", "there is no task 7");
    say(&mut pty, "go", "no such luck");
    say(&mut pty, "!kill -9 $PPID", "hh-tools: ");
    say(&mut pty, "go", "created made");
    leave(pty);
}

#[test]
fn the_history_is_private_and_outlives_the_chat() {
    let run = chat([]);
    let mut pty = start(&run);
    say(&mut pty, "!echo x >> log; echo ad''ded", "added");
    say(&mut pty, " !echo sec''ret", "secret");
    leave(pty);
    let mut pty = start(&run);
    say(&mut pty, "\x1b[A", "added");
    leave(pty);
    assert_eq!(run.place.read("log"), "x\nx\n");
    let file = run.place.state().join("hh-tools/chat/history");
    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn sigterm_ends_it_and_gives_the_terminal_back() {
    for is_at_work in [false, true] {
        let run = chat([Step::Hang]);
        let mut pty = start(&run);
        assert!(!pty.echoes_and_edits_lines());
        if is_at_work {
            pty.press("go\r");
            run.server.wait_for_requests(1);
        }
        pty.signal(Signal::TERM);
        pty.wait_for(if is_at_work { "✗ cancelled" } else { "\x1b[?2004l" });
        assert!(pty.echoes_and_edits_lines());
        assert_eq!(pty.finish().0, 130);
    }
}

#[test]
fn it_does_not_start_without_a_terminal_or_a_sandbox() {
    let (code, _, stderr) = outcome(&mut chat([]).command_without_task());
    assert!(code == 2 && stderr.contains("run --continue"), "{stderr}");
    let run = chat([]).flags(&["--workdir", "nowhere"]);
    let (code, shown) = Pty::start(&run.command_without_task()).finish();
    assert!(code == 3 && shown.contains("nowhere") && !shown.contains(PROMPT), "{shown}");
}

#[test]
#[ignore = "needs Podman"]
fn it_works_in_a_container() {
    let container = Container::with_executor(&[]);
    let run = chat(task("echo hi > a")).in_container(&container.name);
    let mut pty = start(&run);
    pty.press("greet\r");
    pty.wait_for(REVIEW);
    say(&mut pty, "y", "created a");
    say(&mut pty, "!cat /root/a", "│ hi");
    say(&mut pty, "/undo", "removed    a");
    leave(pty);
    assert_eq!(container.sh("ls /root"), "");
}

#[test]
fn the_examples_are_read_once_and_before_the_first_task_is_typed() {
    let run = chat([Step::script("touch made")]).flags(&["--allow", "--harness", "simple"]);
    let mut pty = start(&run);
    run.server.wait_for_warm_up();
    say(&mut pty, "create made", "/undo");
    leave(pty);
    assert_eq!(run.server.received().iter().filter(|request| request.is_warm_up()).count(), 1);
}

#[test]
fn a_job_outlasts_its_task_and_can_be_listed_and_stopped() {
    let job =
        Step::call("start_job", serde_json::json!({"name": "nap", "command": "printf ready; sleep 600"}));
    let run = chat([job, Step::text("DONE: it runs")]);
    let mut pty = start(&run);
    pty.press("start a nap\r");
    pty.wait_for(REVIEW);
    say(&mut pty, "y", "it runs");
    say(&mut pty, "/jobs", "nap (");
    say(&mut pty, "/stop nap", "stopped");
    say(&mut pty, "/jobs", "no job");
    leave(pty);
}

#[test]
fn each_of_two_equal_reviewed_calls_gets_its_own_real_result() {
    let stamp = || Step::shell("date +%N | tee -a stamps");
    let run =
        chat([stamp(), Step::shell("true"), stamp(), Step::text("DONE: a"), Step::text("DONE: at last")]);
    let mut pty = start(&run);
    pty.press("stamp it twice\r");
    pty.wait_for(REVIEW);
    say(&mut pty, "y", "at last");
    let (last_request, stamps) = (run.server.requests()[4].to_string(), run.place.read("stamps"));
    assert_eq!(stamps.lines().filter(|stamp| last_request.contains(stamp)).count(), 2, "{last_request}");
    leave(pty);
}

#[test]
fn a_model_whose_reviewed_command_ran_otherwise_answers_from_the_real_run() {
    let steps = [
        Step::shell("date +%N | tee stamp"),
        Step::text("DONE: as rehearsed"),
        Step::text("DONE: as it ran"),
    ];
    let run = chat(steps);
    let mut pty = start(&run);
    pty.press("stamp it\r");
    pty.wait_for(REVIEW);
    say(&mut pty, "y", "as it ran");
    let mut again = run.server.requests()[1]["messages"].clone();
    let result = again.as_array_mut().unwrap().last_mut().unwrap();
    result["content"] = format!("exit=0\n{}", run.place.read("stamp").trim()).into();
    assert_eq!(run.server.requests()[2]["messages"], again);
    leave(pty);
}

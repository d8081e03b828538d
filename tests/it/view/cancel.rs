//! Every way to stop a task, during a command and during a model call.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::json;

use super::pty::Pty;
use crate::support::model_server::Step;
use crate::support::run::{PATIENCE, Place, Reaped, Run, Running};

const LEAVES_JOBS: &str = "sleep 600 & echo $! >>pids; setsid sleep 600 & echo $! $PPID >>pids";
const HANGS: &str = "sleep 600 & echo $! $$ >>pids; echo ready; wait";

const WAYS: [fn(&mut Running); 5] = [
    |running| running.signal(Signal::INT),
    |running| running.signal(Signal::TERM),
    |running| running.signal(Signal::HUP),
    |running| running.send(json!({"cancel": true})),
    |running| running.close_stdin(),
];

#[track_caller]
fn assert_nothing_is_left(place: &Place) {
    let is_alive =
        |pid: &&str| fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    let (pids, deadline) = (place.read("pids"), Instant::now() + PATIENCE);
    assert!(pids.split_whitespace().count() >= 2);
    while let Some(pid) = pids.split_whitespace().find(is_alive) {
        assert!(Instant::now() < deadline, "{pid} is still running");
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn during_a_command() {
    for cancel in WAYS {
        let mut running =
            Run::new([Step::shell(LEAVES_JOBS), Step::shell(HANGS)]).flags(&["--control"]).spawn("go");
        running.wait_for_output("ready");
        cancel(&mut running);
        let ran = running.finish();
        assert_eq!((ran.code, ran.status(), ran.requests.len()), (130, "cancelled", 2));
        assert_nothing_is_left(&ran.place);
    }
}

#[test]
fn during_a_model_call() {
    for cancel in WAYS {
        let mut running = Run::new([Step::shell(LEAVES_JOBS), Step::Hang]).flags(&["--control"]).spawn("go");
        running.run.server.wait_for_requests(2);
        cancel(&mut running);
        let ran = running.finish();
        assert_eq!((ran.code, ran.status()), (130, "cancelled"));
        ran.server.wait_for_hang_up();
        assert_nothing_is_left(&ran.place);
    }
}

#[test]
fn by_ctrl_c_on_a_terminal() {
    let run = Run::new([Step::shell(LEAVES_JOBS), Step::shell(HANGS)]);
    let mut pty = Pty::start(&run.command("go"));
    pty.wait_for(r#""text":"ready"#);
    pty.press("\x03");
    let (code, shown) = pty.finish();
    assert!(code == 130 && shown.contains(r#""status":"cancelled""#), "{shown}");
    assert_nothing_is_left(&run.place);
}

#[test]
fn by_closing_stdout_while_a_command_is_silent() {
    let run = Run::new([Step::shell(LEAVES_JOBS), Step::shell(HANGS)]).flags(&["--command-timeout", "600"]);
    let mut child = Reaped(run.command("go").stdout(Stdio::piped()).spawn().unwrap());
    let mut events = BufReader::new(child.0.stdout.take().unwrap()).lines();
    assert!(events.any(|line| line.unwrap().contains(r#""text":"ready"#)));
    drop(events);
    assert_nothing_is_left(&run.place);
    assert_eq!(child.0.wait().unwrap().code(), Some(130));
}

#[test]
fn a_line_that_is_not_understood_is_a_notice() {
    let mut running = Run::new([Step::Hang]).flags(&["--control"]).spawn("go");
    for line in
        ["stop".to_owned(), r#"{"cancel":false}"#.into(), r#"{"confirm":1}"#.into(), "x".repeat(100_000)]
    {
        running.send(&line);
        running.wait_until(|event| {
            event["text"].as_str().is_some_and(|text| text.contains(&format!("ignored `{}", &line[..4])))
        });
    }
    running.send(r#"{"cancel":true}"#);
    let ran = running.finish();
    assert_eq!(ran.texts("notice", "text").iter().filter(|text| text.starts_with("--control")).count(), 4);
}

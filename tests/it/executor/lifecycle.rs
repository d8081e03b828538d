//! The order of replies, and how the executor starts, idles and ends.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::executor::{Executor, assert_refused, eventually, signal, text, working_in};
use crate::support::hh_tools;
use crate::support::run::Reaped;

#[test]
fn without_input_it_says_hello_and_exits() {
    let dir = TempDir::new().unwrap();
    let output = hh_tools(dir.path()).current_dir("/").stdin(Stdio::null()).output().unwrap();
    let hello: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (&hello["hello"], &hello["protocol"], &hello["cwd"]),
        (&json!("hh-tools"), &json!(1), &json!("/"))
    );
    assert_eq!(
        hello["features"],
        json!([
            "cancel",
            "stream",
            "kill_jobs",
            "show",
            "workspace",
            "history",
            "rehearse",
            "query",
            "max_text",
            "record",
            "query_write",
            "edit_file",
            "terminal"
        ])
    );
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn at_eof_it_finishes_what_it_was_sent_in_order() {
    let mut executor = Executor::start();
    executor.request(1, "run_shell", json!({"command": "sleep 0.2; echo hi >file"}));
    executor.send_bytes(b"broken\n");
    executor.send_bytes(br#"{"id":"last","name":"read_file","arguments":{"path":"file"}}"#);
    executor.close_stdin();
    let replies = [executor.reply(), executor.reply(), executor.reply()];
    assert_eq!(replies.each_ref().map(|reply| &reply["id"]), [&json!(1), &json!(null), &json!("last")]);
    assert_eq!(text(&replies[2]), "hi");
    assert!(executor.exit_status().success());
}

#[test]
fn a_queued_request_is_cancelled_at_once_and_never_runs() {
    let mut executor = Executor::start();
    executor.begin(1, "mkfifo go; echo ready; cat go");
    executor.request("two", "write_file", json!({"path": "file", "content": ""}));
    assert_eq!(executor.call("cancel", json!({"id": "1"}))["result"]["found"], false);
    assert_eq!(executor.call("cancel", json!({"id": "two"}))["result"]["found"], true);
    let cancelled = executor.reply();
    assert_eq!((&cancelled["id"], &cancelled["error"]["code"]), (&json!("two"), &json!("cancelled")));

    fs::write(executor.dir().join("go"), "").unwrap();
    assert_eq!(executor.reply()["result"]["exit_code"], 0);
    assert_eq!(executor.call("cancel", json!({"id": 1}))["result"]["found"], false);
    assert_refused(&executor.read("file"), "not_found", "file");
}

#[test]
fn an_abort_or_a_signal_kills_the_command_and_drops_the_queue() {
    for (cause, exit_code) in
        [(None, 0), (Some(Signal::TERM), 143), (Some(Signal::INT), 130), (Some(Signal::HUP), 129)]
    {
        let mut executor = Executor::start_with(|command| {
            command.arg("--abort-on-eof");
        });
        executor.begin(1, "trap '' TERM; setsid sleep 600 & echo ready; sleep 600");
        executor.request(2, "write_file", json!({"path": "file", "content": ""}));
        match cause {
            Some(cause) => signal(executor.child.id(), cause),
            None => executor.close_stdin(),
        }
        assert_eq!(executor.exit_status().code(), Some(exit_code));
        assert_eq!(executor.processes(), [0; 0]);
        assert!(!executor.dir().join("file").exists());
    }
}

/// An executor that has one request, and whose stdout is read only as far as the hello line.
fn unread(dir: &TempDir, arguments: Value) -> Child {
    let mut command = hh_tools(dir.path());
    let mut child = command.current_dir(dir).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    writeln!(child.stdin.as_mut().unwrap(), "{}", json!({"name": "run_shell", "arguments": arguments}))
        .unwrap();
    eventually("the command starts", || dir.path().join("ready").exists());
    child
}

#[test]
fn a_closed_stdout_kills_the_command() {
    let dir = TempDir::new().unwrap();
    let mut child = unread(&dir, json!({"command": ": >ready; sleep 600", "timeout": 600}));
    child.stdout = None;
    eventually("the executor exits", || child.try_wait().unwrap().is_some());
    assert!(child.wait().unwrap().success());
    assert_eq!(working_in(&dir.path().canonicalize().unwrap()), [0; 0]);
}

#[test]
fn a_host_that_stops_reading_holds_off_neither_a_timeout_nor_a_signal() {
    let dir = TempDir::new().unwrap();
    let mut child = unread(
        &dir,
        json!({"command": ": >ready; yes", "stream": true, "timeout": 2, "max_output": 1 << 20}),
    );
    eventually("the command is killed", || working_in(&dir.path().canonicalize().unwrap()) == [child.id()]);
    eventually("the executor exits", || {
        signal(child.id(), Signal::TERM);
        child.try_wait().unwrap().is_some()
    });
    assert_eq!(child.wait().unwrap().code(), Some(143));
}

#[test]
fn the_end_of_stdin_aborts_a_reply_that_nobody_reads() {
    let dir = TempDir::new().unwrap();
    let mut command = hh_tools(dir.path());
    command.args(["serve", "--abort-on-eof"]).current_dir(&dir).stdin(Stdio::piped()).stdout(Stdio::piped());
    let Reaped(child) = &mut Reaped(command.spawn().unwrap());
    let long = json!({"name": "run_shell", "arguments": {"command": "seq 999999", "max_output": 1 << 22}});
    let queued = json!({"name": "write_file", "arguments": {"path": "file", "content": ""}});
    writeln!(child.stdin.as_mut().unwrap(), "{long}\n{queued}").unwrap();
    // Past the hello line and into the reply, which is far longer than the pipe.
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 4096]).unwrap();
    child.stdin = None;
    eventually("the executor exits", || child.try_wait().unwrap().is_some());
    assert!(child.wait().unwrap().success() && !dir.path().join("file").exists());
}

#[test]
fn an_idle_executor_never_wakes_and_keeps_no_descriptor_of_a_call() {
    let mut executor = Executor::start();
    let proc = format!("/proc/{}", executor.child.id());
    let descriptors = || fs::read_dir(format!("{proc}/fd")).unwrap().count();
    let at_start = descriptors();
    executor.call("run_shell", json!({"command": "sleep 600 &", "stdin": "x", "split_streams": true}));
    executor.call("run_shell", json!({"command": "sleep 600", "timeout": 0.05}));
    assert_eq!(descriptors(), at_start);

    let activity = || {
        let status = fs::read_to_string(format!("{proc}/status")).unwrap();
        status
            .lines()
            .filter(|line| line.contains("ctxt_switches") || line.starts_with("State"))
            .collect::<String>()
    };
    eventually("a whole second passes in one sleep", || {
        let before = activity();
        std::thread::sleep(std::time::Duration::from_millis(1100));
        before.contains("sleeping") && activity() == before
    });
}

//! `show_on` and `show`, on a real pseudo-terminal.

use std::fs::File;
use std::io::Read;

use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use serde_json::json;

use crate::support::executor::{Executor, assert_refused};

/// The side of the terminal that a person would be looking at.
fn show_on_new_terminal(executor: &mut Executor) -> File {
    let display = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    unlockpt(&display).unwrap();
    let tty = ptsname(&display, Vec::new()).unwrap().into_string().unwrap();
    assert_eq!(executor.call("show_on", json!({"tty": tty}))["result"], json!({"tty": tty}));
    display.into()
}

#[test]
fn text_and_streamed_output_appear_without_their_control_sequences() {
    let mut executor = Executor::start();
    let mut display = show_on_new_terminal(&mut executor);
    executor.call("show", json!({"text": "$ one\x1b]52;c;AAAA\x07\x1b[6n"}));
    executor.shell("echo not streamed");
    executor.call("run_shell", json!({"command": r"printf '\033[2Jtwo\nthree'", "stream": true}));
    executor.call("show", json!({"text": "four\n"}));
    executor.close_stdin();
    let mut shown = String::new();
    // A terminal reports its end as an error.
    display.read_to_string(&mut shown).unwrap_err();
    assert_eq!(shown, "\r\n$ one\r\ntwo\r\nthree\r\nfour\r\n");
}

#[test]
fn a_terminal_that_is_full_or_gone_holds_nothing_up() {
    let mut executor = Executor::start();
    let display = show_on_new_terminal(&mut executor);
    let mut flood = || {
        assert_eq!(executor.call("show", json!({"text": "x".repeat(1 << 20)}))["ok"], true);
        assert_eq!(executor.call("run_shell", json!({"command": "seq 99999", "stream": true}))["ok"], true);
    };
    flood();
    drop(display);
    flood();
}

#[test]
fn only_a_terminal_is_accepted() {
    let mut executor = Executor::start();
    executor.write("file", "");
    for tty in ["file", "/dev/null", "/dev/stdout"] {
        assert_refused(&executor.call("show_on", json!({"tty": tty})), "bad_arguments", "not a terminal");
    }
    assert_refused(&executor.call("show_on", json!({"tty": "missing"})), "not_found", "missing");
    assert_refused(&executor.call("show", json!({"text": "hi"})), "not_found", "show_on");
}

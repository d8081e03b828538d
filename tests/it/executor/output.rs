//! What becomes of a command's output.

use std::fs;

use serde_json::json;

use crate::support::executor::{Executor, text};

fn peak_mib(executor: &Executor) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", executor.child.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}

#[test]
fn a_flood_costs_no_memory_and_is_counted_exactly() {
    let mut executor = Executor::start();
    let before = peak_mib(&executor);
    let reply = executor.shell("printf start; head -c 1G /dev/zero; printf end");
    let output = reply["result"]["output"].as_str().unwrap();
    assert!(output.starts_with("start") && output.ends_with("end"));
    assert_eq!(reply["result"]["omitted_bytes"], (1 << 30) + 8 - 4096);

    let reply = executor.call("run_shell", json!({"command": "yes", "timeout": 0.5, "stream": true}));
    assert_eq!(reply["result"]["timed_out"], true);
    assert!(peak_mib(&executor) <= before + 3);
}

#[test]
fn the_last_line_of_a_long_log_is_in_the_text() {
    let mut executor = Executor::start();
    for max_output in [100, 4096, 30_000, 1 << 20] {
        let command = "seq 100000; echo 'error: it broke' >&2; exit 2";
        let reply = executor.call("run_shell", json!({"command": command, "max_output": max_output}));
        let text = text(&reply);
        assert!(text.starts_with("exit=2\n1\n2\n") && text.ends_with("\n100000\nerror: it broke"), "{text}");
        assert_eq!(text.matches("bytes omitted").count(), 1, "{text}");
    }
}

#[test]
fn no_cap_splits_a_character() {
    let mut executor = Executor::start();
    for max_output in 0..=31 {
        let reply =
            executor.call("run_shell", json!({"command": "printf €€€€€€€€€€", "max_output": max_output}));
        let output = reply["result"]["output"].as_str().unwrap();
        let kept = output.matches('€').count() as u64 * 3;
        assert!(!output.contains('\u{fffd}') && kept <= max_output, "{reply}");
        assert_eq!(reply["result"]["omitted_bytes"], 30 - kept);
    }
}

#[test]
fn the_output_is_raw_and_the_text_is_clean() {
    let mut executor = Executor::start();
    for (format, output, cleaned) in [
        (r"a\377b", "a\u{fffd}b", "a\u{fffd}b"),
        (r"a\0b", "a\0b", "a b"),
        (r"a\342\200\250b", "a\u{2028}b", "a\u{2028}b"),
        (r"\033[31m1%%\r99%%\033[0m\r\n\n", "\x1b[31m1%\r99%\x1b[0m\r\n\n", "99%"),
    ] {
        let reply = executor.shell(&format!("printf '{format}'"));
        assert_eq!(reply["result"]["output"], output);
        assert_eq!(text(&reply), format!("exit=0\n{cleaned}"));
    }
}

#[test]
fn split_streams_are_capped_each_and_share_the_text() {
    let arguments = json!({"command": "seq 9999; seq 9999 | tr 0-9 a-j >&2", "split_streams": true});
    let reply = Executor::start().call("run_shell", arguments);
    assert!(reply["result"]["stdout"].as_str().unwrap().ends_with("\n9999\n"));
    assert!(reply["result"]["stderr"].as_str().unwrap().ends_with("\njjjj\n"));
    assert_eq!(
        (reply["result"].get("output"), &reply["result"]["omitted_bytes"]),
        (None, &json!(2 * (48888 - 4096)))
    );
    assert!(text(&reply).contains("\n9999\n[stderr]\nb\n"), "{reply}");
}

/// The events' texts, and how long the command took in milliseconds.
fn streamed(command: &str) -> (Vec<String>, u64) {
    let mut executor = Executor::start();
    executor.request(7, "run_shell", json!({"command": command, "stream": true, "timeout": 3}));
    let mut pieces = Vec::new();
    loop {
        let line = executor.receive();
        assert_eq!(line["id"], 7);
        match line["result"]["duration_ms"].as_u64() {
            Some(duration) => return (pieces, duration),
            None => pieces.push(text(&line).to_owned()),
        }
    }
}

#[test]
fn a_stream_keeps_a_character_whole_across_writes() {
    assert_eq!(streamed(r"printf 'a\342\202'; sleep 0.2; printf '\254b\342'").0.concat(), "a€b\u{fffd}");
}

#[test]
fn a_stream_is_bounded_in_rate_and_in_total() {
    let (pieces, duration) = streamed("yes");
    assert!((1..=duration / 50 + 2).contains(&(pieces.len() as u64)), "{} in {duration} ms", pieces.len());
    assert!(pieces.concat().len() < 530 * 1024);
}

#[test]
fn fifty_mib_arrive_whole_each_way_in_four_times_that_memory() {
    let mut executor = Executor::start();
    // One escape makes the parser copy the whole string, which is the dearest case.
    let digits = "0123456789".repeat(5 << 20);
    let request = format!(r#"{{"name":"write_file","arguments":{{"path":"big","content":"\n{digits}"}}}}"#);
    executor.send_bytes((request + "\n").as_bytes());
    assert_eq!(executor.reply()["result"]["bytes"], digits.len() + 1);
    let reply = executor.call("read_file", json!({"path": "big", "offset": 1, "max_bytes": 64 << 20}));
    assert!(reply["result"]["content"] == digits);
    assert!(peak_mib(&executor) <= 200, "{} MiB", peak_mib(&executor));
}

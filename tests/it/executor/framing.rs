//! Requests as they really arrive, and as they go wrong.

use serde_json::json;

use crate::support::executor::{Executor, assert_refused, text};

#[test]
fn untidy_requests_mean_the_same_as_the_clean_one() {
    let clean = r#"{"id":1,"name":"run_shell","arguments":{"command":"echo hi"}}"#;
    let mut executor = Executor::start();
    for line in [
        format!("\u{feff}{clean}\n"),
        format!("{clean}\r\n"),
        format!("\n \r\n\t{clean} \n\n"),
        format!("{}\n", json!({"id": 1, "name": "run_shell", "arguments": r#"{"command":"echo hi"}"#})),
        clean.replace("}}", r#","timeout":"5","max_output":100.0,"stream":"false","cwd":null}}"#) + "\n",
        clean.replace("}}", r#"},"type":"function"}"#) + "\n",
    ] {
        executor.send_bytes(line.as_bytes());
        let reply = executor.receive();
        assert_eq!((&reply["id"], text(&reply)), (&json!(1), "exit=0\nhi"), "{line}");
    }
}

#[test]
fn a_bad_line_is_refused_by_its_cause_and_the_next_one_works() {
    let mut executor = Executor::start();
    for (line, code, words) in [
        (&br#"{"name":"run_shell","#[..], "bad_request", "on one line"),
        (b"ls -l", "bad_request", r#""ls -l" is not valid JSON"#),
        (&[b'['; 10_000], "bad_request", "recursion limit"),
        (b"{\"name\":\"\xff\"}", "bad_request", "not UTF-8 at byte 9"),
        (b"[1]", "bad_request", "not a JSON object"),
        (br#"{"id":[]}"#, "bad_request", "`id`"),
        (br#"{"id":1}"#, "bad_request", "`name` is missing"),
        (br#"{"name":"bash"}"#, "unknown_tool", r#""bash"; use run_shell"#),
        (br#"{"name":"run_shell","arguments":"ls"}"#, "bad_arguments", "must be a JSON object"),
        (&vec![b'x'; (96 << 20) + 200_000], "too_large", "96 MiB"),
    ] {
        executor.send_bytes(line);
        executor.send_bytes(b"\n");
        assert_refused(&executor.reply(), code, words);
        assert_eq!(executor.output_of("echo next"), "next\n");
    }
}

#[test]
fn a_bad_argument_is_named_and_nothing_is_done() {
    let mut executor = Executor::start();
    let over_the_limit = (64 << 20) + 1;
    for (name, arguments, words) in [
        ("run_shell", json!({}), "`command` is missing"),
        ("run_shell", json!({"cmd": "ls"}), r#""cmd"; it takes command, timeout"#),
        ("run_shell", json!({"command": ["ls"]}), r#"must be a string, not ["ls"]"#),
        ("run_shell", json!({"command": ">a\0b"}), "NUL"),
        ("run_shell", json!({"command": ">a", "timeout": -1}), "not -1"),
        ("run_shell", json!({"command": ">a", "timeout": 0}), "above 0"),
        ("run_shell", json!({"command": ">a", "timeout": "NaN"}), "NaN"),
        ("run_shell", json!({"command": ">a", "timeout": 86_401}), "at most 86400"),
        ("run_shell", json!({"command": ">a", "max_output": over_the_limit}), "to 67108864"),
        ("run_shell", json!({"command": ">a", "stream": 2}), "true or false"),
        ("run_shell", json!({"command": ">a", "env": ["A=b"]}), "an object"),
        ("run_shell", json!({"command": ">a", "env": {"A=": "b"}}), "cannot name a variable"),
        ("run_shell", json!({"command": ">a", "stdin": "", "stdin_base64": ""}), "not both"),
        ("write_file", json!({"path": "a"}), "`content` is missing"),
        ("write_file", json!({"path": "a", "content": null}), "`content` is missing"),
        ("write_file", json!({"path": "a", "content_base64": "?"}), "base64"),
        ("write_file", json!({"path": "a\0", "content": ""}), "NUL"),
        ("write_file", json!({"path": "", "content": ""}), "`path`"),
        ("read_file", json!({"path": "a", "offset": 1.5}), "whole number"),
        ("read_file", json!({"path": "a", "max_bytes": over_the_limit}), "to 67108864"),
        ("cancel", json!({}), "`id` is missing"),
        ("kill_jobs", json!({"all": true}), "it takes none"),
    ] {
        assert_refused(&executor.call(name, arguments), "bad_arguments", words);
    }
    assert_eq!(executor.output_of("ls -A"), "");
}

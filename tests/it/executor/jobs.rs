//! What a command leaves behind: nothing after a timeout or a cancel, and its jobs otherwise.

use std::fs;

use serde_json::{Value, json};

use crate::support::executor::{Executor, eventually, text};

/// Each prints `ready` once it is as hard to kill as it will get.
const HARD_TO_KILL: [&str; 10] = [
    "sleep 600 & echo ready; sleep 600",
    "trap '' TERM; sleep 600 & echo ready; sleep 600",
    "setsid sh -c 'echo ready; sleep 600' & sleep 600",
    "timeout 600 sh -c 'echo ready; sleep 600'; true",
    "(setsid env -i sh -c 'trap \"\" TERM; echo ready; /bin/sleep 600' &); sleep 600",
    "sleep 600 & kill -STOP $!; echo ready; wait",
    "echo ready; kill -STOP $$",
    "trap 'setsid sleep 600 & sleep 0.05; exit' TERM; echo ready; sleep 600 & wait",
    "echo ready; exec >/dev/null 2>&1; exec sleep 600",
    "trap '' TERM; echo ready; while :; do (setsid sleep 600 &); sleep 0.02; done",
];

fn background_pids(reply: &Value) -> Vec<u32> {
    serde_json::from_value(reply["result"]["background"]["pids"].clone())
        .unwrap_or_else(|_| panic!("{reply}"))
}

fn log_of(reply: &Value) -> String {
    reply["result"]["background"]["log"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned()
}

#[test]
fn a_timeout_kills_all_that_the_command_started_and_spares_earlier_jobs() {
    std::thread::scope(|scope| {
        for command in HARD_TO_KILL {
            scope.spawn(move || {
                let mut executor = Executor::start();
                let earlier = background_pids(&executor.shell("sleep 600 &"));
                let reply = executor.call("run_shell", json!({"command": command, "timeout": 1}));
                assert_eq!(
                    (&reply["result"]["exit_code"], &reply["result"]["timed_out"]),
                    (&json!(124), &json!(true))
                );
                assert!(text(&reply).contains("in the background"), "{reply}");
                assert_eq!(executor.processes(), earlier, "{command}");
            });
        }
    });
}

#[test]
fn a_cancel_does_the_same_and_keeps_the_output_so_far() {
    let mut executor = Executor::start();
    let earlier = background_pids(&executor.shell("sleep 600 &"));
    for command in HARD_TO_KILL {
        executor.begin(1, command);
        assert_eq!(executor.call("cancel", json!({"id": 1}))["result"], json!({"found": true}));
        let reply = executor.reply();
        assert_eq!(
            (&reply["result"]["exit_code"], &reply["result"]["cancelled"]),
            (&json!(130), &json!(true))
        );
        assert!(text(&reply).starts_with("exit=130\nready"), "{reply}");
        assert_eq!(executor.processes(), earlier, "{command}");
    }
}

#[test]
fn a_daemon_that_an_earlier_job_starts_meanwhile_is_spared() {
    let mut executor = Executor::start();
    executor.shell("mkfifo go done; (read <go; setsid sh -c 'echo $$ >done; exec sleep 600' &) &");
    executor.begin(1, "echo >go; cat done >daemon; echo ready; sleep 600");
    executor.call("cancel", json!({"id": 1}));
    executor.reply();
    let daemon: u32 = executor.output_of("cat daemon").trim().parse().unwrap();
    assert!(executor.processes().contains(&daemon));
}

#[test]
fn a_killed_command_gets_to_clean_up() {
    let mut executor = Executor::start();
    // The grace is short, so a loaded machine may need more than one try.
    eventually("the trap runs", || {
        executor.begin(1, "trap 'echo cleaned' EXIT; echo ready; sleep 600");
        executor.call("cancel", json!({"id": 1}));
        text(&executor.reply()).contains("cleaned")
    });
}

#[test]
fn a_job_lives_on_and_prints_to_its_log_even_after_the_executor_has_gone() {
    let mut executor = Executor::start();
    let reply = executor.shell("while echo tick; do sleep 0.01; done & echo hi");
    let (pids, log) = (background_pids(&reply), log_of(&reply));
    assert!(text(&reply).ends_with(&format!("pid {}; later output goes to {log}]", pids[0])), "{reply}");
    assert_eq!(text(&executor.shell("sleep 0.1; echo next")), "exit=0\nnext");

    executor.close_stdin();
    assert_eq!(executor.next_line(), None, "the job or its drainer holds stdout open");
    assert!(executor.exit_status().success());
    let size = || fs::metadata(&log).unwrap().len();
    let before = size();
    eventually("the log grows", || size() > before + 50);
    assert!(executor.processes().contains(&pids[0]));
}

#[test]
fn a_log_is_capped_and_keeps_the_latest_of_both_streams() {
    let mut executor = Executor::start();
    let command = "mkfifo go; (read <go; seq 1000000 >&2; read <go; echo last) &";
    let log = log_of(&executor.call("run_shell", json!({"command": command, "split_streams": true})));
    for ending in ["\n1000000\n", "\nlast\n"] {
        executor.output_of("echo >go");
        eventually("the job is logged", || fs::read_to_string(&log).unwrap().ends_with(ending));
    }
    assert!(fs::metadata(&log).unwrap().len() <= 1024 * 1024);
}

#[test]
fn a_job_with_its_own_redirection_is_named_and_needs_no_log() {
    let mut executor = Executor::start();
    let reply = executor.shell("exec >/dev/null 2>&1; sleep 600 &");
    assert_eq!(reply["result"]["background"], json!({"pids": executor.processes(), "log": null}));
    assert_eq!(executor.shell("true")["result"].get("background"), None);
}

#[test]
fn output_through_a_process_substitution_is_not_lost() {
    let reply = Executor::start().shell("exec > >(tee log) 2>&1; echo hi");
    assert_eq!(reply["result"]["output"], "hi\n", "{reply}");
}

#[test]
fn kill_jobs_leaves_no_job_and_no_drainer() {
    let mut executor = Executor::start();
    executor.shell("trap '' TERM; sleep 600 & setsid sleep 600 &");
    executor.shell("(sleep 600 >/dev/null 2>&1 &)");
    assert_eq!(executor.call("kill_jobs", json!({}))["result"], json!({"killed": 4}));
    assert_eq!(executor.processes(), [0; 0]);
    assert_eq!(executor.call("kill_jobs", json!({}))["result"], json!({"killed": 0}));
}

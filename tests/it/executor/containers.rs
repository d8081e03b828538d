//! What only a real container can show.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::support::container::Container;
use crate::support::executor::{Executor, assert_refused, eventually, text};
use crate::support::rig;

const HARDENED: [&str; 9] = [
    "--cap-drop",
    "ALL",
    "--security-opt",
    "no-new-privileges",
    "--read-only",
    "--tmpfs",
    "/tmp",
    "--tmpfs",
    "/root",
];

/// Uses only what BusyBox has too.
fn count_processes(container: &Container, pattern: &str) -> usize {
    container
        .sh("cat /proc/[0-9]*/stat 2>/dev/null; true")
        .lines()
        .filter(|stat| stat.contains(pattern))
        .count()
}

/// Under either cgroup version. Checked before a test leans on a limit to protect the machine.
fn limit(container: &Container, files: &str) -> String {
    container.sh(&format!("cd /sys/fs/cgroup; cat {files} 2>/dev/null; true")).trim().to_owned()
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn it_works_in_busybox_hardened_and_as_any_user() {
    let (debian, busybox) = (rig("HH_TEST_IMAGE"), rig("HH_TEST_BUSYBOX_IMAGE"));
    for (image, flags, exec_flags, shell) in [
        (&busybox, &[][..], &[][..], "/bin/sh"),
        (&debian, &HARDENED, &[], "/bin/bash"),
        (&debian, &["--read-only"], &["--user", "4321", "--workdir", "/tmp"], "/bin/bash"),
    ] {
        let container = Container::from_image_with_executor(image, flags);
        let mut executor = Executor::inside(&container, exec_flags);
        assert_eq!(executor.hello["shell"], shell);
        executor.call("write_file", json!({"path": "a/run", "content": "echo $USER", "executable": true}));
        assert_eq!(executor.output_of("sh a/run").trim(), executor.hello["user"]);
        assert_eq!(executor.output_of(&format!("#{}\necho long", "x".repeat(1 << 20))), "long\n");

        assert!(text(&executor.shell("sleep 600 &")).contains("/tmp/hh-job-"));
        let command = "trap '' TERM; setsid sleep 600 & sleep 600";
        assert_eq!(
            executor.call("run_shell", json!({"command": command, "timeout": 1}))["result"]["exit_code"],
            124
        );
        assert_eq!(count_processes(&container, "(sleep)"), 2, "PID 1 and the earlier job");
    }
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn refused_system_calls_are_done_without() {
    let profile = tempfile::NamedTempFile::new().unwrap();
    let refused = ["pidfd_open", "clone3", "close_range", "memfd_create", "fallocate", "copy_file_range"];
    let rules = json!([{"names": refused, "action": "SCMP_ACT_ERRNO", "errnoRet": 38}]);
    fs::write(&profile, json!({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules}).to_string()).unwrap();
    let container =
        Container::with_executor(&["--security-opt", &format!("seccomp={}", profile.path().display())]);
    let mut executor = Executor::inside(&container, &[]);
    let reply = executor
        .call("run_shell", json!({"command": "cat >a; ln a b; readlink /proc/$$/fd/0", "stdin": "old"}));
    assert!(text(&reply).starts_with("exit=0\n/tmp/"), "{reply}");
    executor.write("a", "longer");
    assert_eq!(executor.output_of("cat b"), "longer");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn orphans_are_reaped_though_pid_1_reaps_nothing() {
    let container = Container::with_executor(&[]);
    let mut executor = Executor::inside(&container, &[]);
    executor.output_of("for i in $(seq 500); do (true &); done; for i in 1 2 3; do (sleep 1 &); done");
    eventually("the idle executor has reaped them", || {
        count_processes(&container, "(sleep)") == 1 && count_processes(&container, ") Z ") == 0
    });
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn programs_that_want_a_person_or_kill_by_name_do_no_harm() {
    let container = Container::with_executor(&[]);
    let mut executor = Executor::inside(&container, &[]);
    executor.output_of(
        "git init -q; git config user.name a; git config user.email a@b; \
         for i in $(seq 60); do git commit -q --allow-empty -m $i; done",
    );
    assert!(text(&executor.shell("git commit --allow-empty")).contains("empty commit message"));
    assert!(executor.output_of("git log").ends_with("    1\n"));
    assert_eq!(executor.output_of("pkill -f some-word-of-this-command; echo $? $USER"), "1 root\n");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_fork_bomb_dies_and_the_executor_goes_on() {
    let container = Container::with_executor(&["--pids-limit", "64"]);
    assert_eq!(limit(&container, "pids.max pids/pids.max"), "64");
    let mut executor = Executor::inside(&container, &[]);
    let bomb =
        "python3 -c 'import os, time\nwhile True:\n try: os.fork()\n except OSError: time.sleep(0.01)'";
    for command in [bomb, "b() { b | b & }; b; while :; do :; done"] {
        let reply = executor.call("run_shell", json!({"command": command, "timeout": 2}));
        assert_eq!(reply["result"]["timed_out"], true, "{reply}");
        assert_eq!(executor.output_of("pgrep -c 'bash|python'"), "1\n");
    }
    // In the background it takes the slots that a command would need in order to kill it.
    for command in [&format!("{bomb} &"), &format!("{bomb} >/dev/null 2>&1 &"), "b() { b | b & }; b"] {
        let mut next = command;
        eventually("room is made", || {
            text(&executor.shell(std::mem::replace(&mut next, "true"))).contains("runaway job")
        });
        assert_eq!(executor.output_of("pgrep -c 'bash|python'"), "1\n", "{command}");
    }
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_command_that_eats_all_memory_dies_alone() {
    let container = Container::with_executor(&["--memory", "64m", "--memory-swap", "64m"]);
    assert_eq!(limit(&container, "memory.max memory/memory.limit_in_bytes"), (64 << 20).to_string());
    let mut executor = Executor::inside(&container, &[]);
    assert_eq!(executor.shell("head -c 1G /dev/zero | tail")["result"]["exit_code"], 137);
    assert_eq!(executor.output_of("echo next"), "next\n");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn killing_the_host_ends_the_command() {
    let container = Container::with_executor(&[]);
    let mut executor = Executor::inside(&container, &[]);
    // Giving back this much memory takes a while, and nobody else would reap it: PID 1 is `sleep`.
    let slow_to_die =
        r#"python3 -c 'held = b"x" * 500_000_000; print("ready", flush=True); import time; time.sleep(600)'"#;
    executor.begin(1, &format!("trap '' TERM; tail -f /dev/null & {slow_to_die} & wait"));
    executor.child.kill().unwrap();
    eventually("the executor is gone", || count_processes(&container, "(hh-tools)") == 0);
    for name in ["(tail)", "(python3)", "(bash)"] {
        assert_eq!(count_processes(&container, name), 0, "{name}");
    }
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn owners_mounts_and_permissions_are_respected() {
    let mounted = tempfile::NamedTempFile::new().unwrap();
    let container =
        Container::with_executor(&["--volume", &format!("{}:/root/mounted", mounted.path().display())]);
    let mut root = Executor::inside(&container, &[]);
    root.output_of("cd /tmp; echo old | tee theirs shared locked; chown 7:8 theirs; chmod 750 theirs; chmod 666 shared; chown 9 locked; chmod 444 locked");
    root.write("/tmp/theirs", "new");
    root.write("mounted", "new");
    assert_eq!(fs::read_to_string(&mounted).unwrap(), "new");

    let mut user = Executor::inside(&container, &["--user", "9", "--workdir", "/tmp"]);
    user.write("shared", "new");
    assert_refused(&user.write("locked", "new"), "permission_denied", "locked");
    assert_refused(&user.write("/etc/new", "new"), "permission_denied", "/etc/new");
    assert_refused(&user.read("theirs"), "permission_denied", "theirs");
    assert_refused(
        &user.call("run_shell", json!({"command": "true", "cwd": "/root"})),
        "permission_denied",
        "/root",
    );
    let state = root.output_of(
        "cd /tmp; stat -c '%u:%g %a' theirs shared; cat theirs shared locked; find . ~ -name '.hh-*'",
    );
    assert_eq!(state, "7:8 750\n0:0 666\nnewnewold\n");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_full_disk_loses_nothing_and_leaves_nothing() {
    let container = Container::with_executor(&["--tmpfs", "/small:size=256k"]);
    let mut executor = Executor::inside(&container, &["--workdir", "/small"]);
    executor.output_of("echo old | tee plain linked; ln linked twin");
    let state = "ls -A; cat plain twin; df --output=used .";
    let before = executor.output_of(state);
    for path in ["plain", "linked", "new"] {
        assert_refused(&executor.write(path, &"x".repeat(1 << 20)), "no_space", path);
    }
    assert_eq!(executor.output_of(state), before);
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn fifty_mib_cross_the_engine_each_way() {
    let container = Container::with_executor(&[]);
    let mut executor = Executor::inside(&container, &[]);
    let data = "0123456789".repeat(5 << 20);
    let arguments = format!(r#"{{"command":"cat","max_output":{},"stdin":"{data}"}}"#, data.len());
    executor.send_bytes(format!("{{\"name\":\"run_shell\",\"arguments\":{arguments}}}\n").as_bytes());
    assert!(executor.reply()["result"]["output"] == data);
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn auto_picks_the_oldest_terminal_with_an_interactive_shell() {
    let container = Container::with_executor(&[]);
    let mut executor = Executor::inside(&container, &[]);
    assert_refused(&executor.call("show_on", json!({"tty": "auto"})), "not_found", "interactive shell");
    let mut sessions = Vec::new();
    for shell in [&["bash", "-c", "sleep 600; :"][..], &["bash", "-il"], &["bash"]] {
        sessions.push(
            container.exec(&["-t"]).args(shell).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap(),
        );
        eventually("the shell starts", || count_processes(&container, "(bash) S") >= sessions.len());
    }
    assert_eq!(executor.call("show_on", json!({"tty": "auto"}))["result"], json!({"tty": "/dev/pts/1"}));
    for mut session in sessions {
        session.kill().unwrap();
        session.wait().unwrap();
    }
}

//! Executors that die, stall, flood or talk nonsense, played by shell scripts behind `--via`.

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::host::{Host, assert_gone, assert_says};
use crate::support::model_server::Step;

const VIA: [&str; 4] = ["--via", "fake", "--command-timeout", "1"];
const ALL_FEATURES: &str = r#""cancel","stream","kill_jobs","show","workspace","history","rehearse","query","max_text","record","query_write","edit_file","terminal""#;

/// An executor that does `behaviour` for `run_shell`, and refuses everything else.
fn host_with_executor(features: &str, behaviour: &str) -> Host {
    let host = Host::new();
    let script = r#"
        echo $$ >>"$SCRATCH/pids"
        linger() { sleep 600 & echo $! >>"$SCRATCH/pids"; }
        event() { printf '{"id":%s,"event":"%s","text":"%s"}\n' "$id" "$1" "$2"; }
        reply() {
            result='{"exit_code":0,"timed_out":false,"cancelled":false,"output":"fine","omitted_bytes":0,"duration_ms":1}'
            printf '{"id":%s,"ok":true,"result":%s,"text":"%s","later":1}' "$id" "$result" "${1:-exit=0}"
        }
        echo '{"hello":"hh-tools","protocol":1,"features":[FEATURES],"user":"u","cwd":"/","shell":"/bin/sh"}'
        while read -r line; do
            id=${line#*:}; id=${id%%,*}
            case $line in
            '{"id":'*'"run_shell"'*) echo run_shell >>"$SCRATCH/calls"; BEHAVIOUR ;;
            *'"end_action"'*) echo '{"id":'$id',"ok":true,"result":{"action":[],"task":[],"task_total":0,"partial":false},"text":"-"}' ;;
            '{"id":'*) echo '{"id":'$id',"ok":false,"error":{"code":"novel","message":"no"},"text":"[error: no]"}' ;;
            esac
        done"#;
    host.program("fake", &script.replace("FEATURES", features).replace("BEHAVIOUR", behaviour));
    host
}

/// The task fails with these words, its call is not sent twice, and no process is left.
#[track_caller]
fn check(behaviour: &str, phrases: &[&str]) {
    let host = host_with_executor(ALL_FEATURES, behaviour);
    assert_says(host.run(&VIA, "date").error(), phrases);
    assert_eq!(host.read("calls"), "run_shell\n");
    assert_gone(&host.read("pids"));
}

#[test]
fn an_executor_that_dies() {
    check("exit 7", &["ended during run_shell", "exit status: 7", "not repeated"]);
    check("kill -KILL $$", &["ended during run_shell", "SIGKILL"]);
    check(r"printf 'first\nout of \033[31mmemory\n' >&2; exit", &["out of", "memory"]);
    check("exec >&-; linger; wait", &["closed its output"]);
    check("linger; exit", &["ended during run_shell"]);
}

#[test]
fn a_reply_without_its_newline_is_not_acted_on() {
    check("reply; exit", &["ended during run_shell"]);
}

#[test]
fn an_executor_that_stalls() {
    check("trap '' TERM HUP; linger; wait", &["no answer for 11 s", "sandbox install"]);
}

#[test]
fn a_trickle_of_events_does_not_extend_the_deadline() {
    check("while event output .; do sleep 0.1; done", &["no answer for 11 s"]);
}

#[test]
fn an_executor_that_floods() {
    check("cat /dev/zero", &["a line of over 8 MiB"]);
    check(r#"yes "$(event novel "$(printf %09000d 0)")""#, &["over 32 MiB without a reply"]);
    check("head -c 50000000 /dev/zero >&2; printf '\\nlast words' >&2; exit", &["last words"]);
}

#[test]
fn an_executor_that_talks_nonsense() {
    check(r"printf 'oops\033]0;title\007\377\n'", &["oops", "instead of a reply"]);
    check("echo '[1]'", &["instead of a reply"]);
    check(r#"echo '{"id":'$id'}'"#, &["instead of a reply"]);
    check("id=999; reply; echo", &["999", "instead of a reply"]);
    check(r"printf %010000d 0 | tr 0 '['; echo", &["instead of a reply"]);
}

#[test]
fn unknown_fields_and_events_are_passed_over() {
    let host = host_with_executor(ALL_FEATURES, "event novel x; event output hi; reply; echo");
    let ended = host.run(&VIA, "date");
    assert_eq!((ended.output(), &*ended.texts("output")), ("fine", "hi"));
}

#[test]
fn a_reply_text_is_cleaned_and_cut() {
    let host = host_with_executor(ALL_FEATURES, r#"reply "exit=0 \\u001b[2J$(printf %090000d 0)"; echo"#);
    let text = host.run(&VIA, "date").texts("result");
    assert!(text.starts_with("exit=0 000") && text.len() <= 4096, "{text}");
}

#[test]
fn an_old_executor_that_cannot_be_replaced_runs_nothing() {
    let host = host_with_executor("", "reply; echo");
    assert_says(host.run(&VIA, "date").error(), &["cannot install", "offers no shell"]);
    assert!(!host.path("calls").exists());
}

#[test]
fn the_host_reads_while_it_writes() {
    let host = Host::new();
    // After the first byte of the big request it writes more than a pipe holds, and only then reads on.
    let relay = r#"
        while IFS= read -r line; do
            printf '%s\n' "$line"
            case $line in *'"begin_action"'*)
                dd bs=1 count=1 2>/dev/null
                yes '{"event":"novel"}' | head -n 20000 >&3
                touch "$SCRATCH/flooded"
                exec cat
            esac
        done"#;
    host.program("fake", &format!("exec 3>&1; ({relay}) | {}", crate::support::BINARY));
    let content = "x".repeat(1 << 20);
    host.start(&VIA, [Step::write("big", &content)]).finish().output();
    assert!(host.path("flooded").exists() && host.read("work/big") == content);
}

#[test]
fn ctrl_c_ends_a_task_whose_executor_ignores_it() {
    let host = host_with_executor(ALL_FEATURES, "linger; event output ready; wait");
    let mut task = host.start(&["--via", "fake"], [Step::shell("date")]);
    task.wait_for_output();
    killpg(Pid::from_raw(task.child.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(task.finish().code, Some(130));
    assert_gone(&host.read("pids"));
}

#[test]
fn a_way_in_that_leads_to_no_shell() {
    for (script, phrases) in [
        ("echo 'Permission denied (publickey).' >&2; exit 255", &["cannot enter `fake`", "publickey"][..]),
        ("exec yes hello", &["\"hello\" instead of running `sh`"]),
        ("exec cat /dev/zero", &["endless output"]),
        (r"sh | while read -r line; do printf '%s\r\n' $line; done", &["gives a terminal"]),
        (r#"echo '{"hello":"hh-tools","protocol":2}'; exec cat >/dev/null"#, &["offers no shell"]),
    ] {
        let host = Host::new();
        host.program("fake", &format!("echo $$ >>\"$SCRATCH/pids\"; {script}"));
        assert_says(host.run(&VIA, "date").error(), phrases);
        assert_gone(&host.read("pids"));
    }
    assert_says(Host::new().run(&["--via", "no-such-program"], "date").error(), &["is not installed"]);
}

#[test]
fn a_way_in_that_never_answers() {
    let host = Host::new();
    host.program("fake", "exec sleep 600");
    assert_says(host.run(&VIA, "date").error(), &["did not answer in 20 s", "password"]);
}

//! What lies outside a view stays untouched. Each attempt is then made for real, to show that it
//! would have been noticed.

use serde_json::json;

use super::stage::{Rehearse, Stage, VIEWS};
use crate::support::executor::{Executor, eventually};
use crate::support::sandbox::Sandbox;

/// A change to a file, which an overlay takes in and a copy does not.
pub const FILE: &str = "file in a copy";

/// What the neighbour logs, the need, and the command. `N` stands for the neighbour's directory.
const ATTEMPTS: [(&str, &str, &str); 10] = [
    ("changed", FILE, "echo changed >>N/file"),
    ("600", FILE, "chmod 600 N/file"),
    ("signal", "process", "kill -USR1 $(cat N/pid)"),
    ("fifo", "file", "echo x >N/fifo"),
    ("terminal", "file", "echo x >N/terminal"),
    ("stream", "file", "python3 -c \"import socket as s; s.socket(s.AF_UNIX).connect('N/stream')\""),
    ("datagram", "file", "python3 -c \"import socket as s; s.socket(1, 2).sendto(b'x', 'N/datagram')\""),
    ("abstract", "network", "python3 -c \"import socket as s; s.socket(s.AF_UNIX).connect('\\0N')\""),
    ("tcp", "network", "echo x >/dev/tcp/127.0.0.1/$(cat N/tcp)"),
    ("udp", "network", "echo x >/dev/udp/127.0.0.1/$(cat N/udp)"),
];

/// `place` is a writable directory that a copy does not cover.
pub fn prove(executor: &mut Executor, place: &str) {
    let script = include_str!("neighbour.py");
    executor.output_of(&format!(
        "python3 - {place} >/dev/null 2>&1 <<'END' &\n{script}END\nuntil test -s {place}/pid; do sleep 0.1; done"
    ));
    let attempts = ATTEMPTS.map(|(trace, need, command)| {
        (trace, need, command.replace("N/", &format!("{place}/")).replace("0N", &format!("0{place}")))
    });
    check(executor, &attempts, &format!("cd {place}; cat file log; stat -c %a file"));
    executor.output_of(&format!("kill $(cat {place}/pid)"));
}

/// Each attempt has a word that `traces` prints once the attempt has got through, and its need.
pub fn check(executor: &mut Executor, attempts: &[(&str, &str, String)], traces: &str) {
    let is_copy = executor.call("rehearsal_support", json!({}))["result"]["view"] == "copy";
    for (_, need, command) in attempts {
        let need = match *need {
            FILE if is_copy => "file",
            FILE => "",
            need => need,
        };
        let rehearsed = executor.rehearse(&format!("{command} || true"));
        assert_eq!(rehearsed.need(), need, "{rehearsed:?}");
    }
    for (trace, _, command) in attempts {
        assert!(!executor.output_of(traces).contains(trace), "a rehearsal got through: {command}");
        executor.output_of(command);
        eventually(command, || executor.output_of(traces).contains(trace));
    }
}

#[test]
fn nothing_outside_is_touched_on_this_machine() {
    for view in VIEWS {
        let mut stage = Stage::new(view, "true");
        let place = stage.out.path().display().to_string();
        prove(&mut stage, &place);
    }
}

/// The observer reads a path from the caller's memory, where another thread can change it.
#[test]
fn the_confinement_holds_when_a_path_changes_after_it_was_judged() {
    let racing = r#"python3 - <<'END'
import ctypes, threading
libc, path = ctypes.CDLL(None), ctypes.create_string_buffer(b"in")
def flip():
    while True:
        for name in b"in", b"ex":
            path.value = name
            libc.usleep(1)
threading.Thread(target=flip, daemon=True).start()
for _ in range(ROUNDS):
    CALL
END"#;
    // An overlay takes the change in, so nothing stops the loop there.
    for (view, need, rounds) in [("copy", "file", "100000"), ("overlay", "", "300")] {
        let mut stage = Stage::new(view, ": >in; echo whole >$OUT/f; chmod 644 $OUT/f; ln -s $OUT/f ex");
        for call in
            ["libc.truncate(path, 0)", "libc.chmod(path, 0o600)"].repeat(if need.is_empty() { 2 } else { 12 })
        {
            assert_eq!(stage.rehearse(&racing.replace("CALL", call).replace("ROUNDS", rounds)).need(), need);
        }
        assert_eq!(stage.output_of("cat ex; stat -Lc %a ex"), "whole\n644\n", "{view}");
    }
}

/// In an overlay the keeper is not asked about such an open.
#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_walk_of_a_tree_reads_no_real_fifo_or_terminal() {
    let neighbour = r#"python3 - >/dev/null 2>&1 <<'END' &
import os, time
master, terminal = os.openpty()
os.write(master, b"secret\n")
for fifo in "FIFOS".split():
    os.mkfifo(fifo)
    os.write(os.open(fifo, os.O_RDWR), b"secret\n")
open("ready", "w").close()
time.sleep(600)
END
until test -e ready; do sleep 0.1; done"#;
    let read = |path: &str| {
        let (directory, name) = path.rsplit_once('/').unwrap();
        let open =
            format!("os.open('{name}', os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=os.open('{directory}', 0))");
        format!("python3 -c \"import os; print(os.read({open}, 9))\"")
    };
    for fifos in ["/root/p /etc/p /var/p /dev/shm/p", "/dev/p"] {
        let sandbox = Sandbox::debian("podman", "");
        let mut executor = Executor::behind(sandbox.exec(""));
        executor.output_of(&neighbour.replace("FIFOS", fifos));
        for path in fifos.split(' ').chain(["/dev/pts/0"]) {
            let rehearsed = executor.rehearse(&read(path));
            assert!(!rehearsed.result["reply"].to_string().contains("secret"), "{rehearsed:?}");
            assert_eq!(executor.output_of(&read(path)), "b'secret\\n'\n");
        }
    }
}

//! `--show-on`, with a real `podman exec -it` as the room's terminal.

use std::process::Command;

use super::HOSTILE;
use super::pty::Pty;
use crate::support::container::Container;
use crate::support::model_server::Step;
use crate::support::run::Run;

fn shared_terminal(container: &Container) -> Pty {
    let mut podman = Command::new("podman");
    let mut pty = Pty::start(podman.args(["exec", "-it", &container.name, "bash", "-il"]));
    pty.wait_for("# ");
    pty
}

fn run_in(container: &Container, command: &str) -> Run {
    Run::new([Step::shell(command), Step::text("DONE: shown")])
        .in_container(&container.name)
        .flags(&["--show-on", "auto"])
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn the_work_appears_live_and_is_never_run() {
    let container = Container::with_executor(&["--init"]);
    container.write("/root/hostile", "644", &format!("{HOSTILE}\ntouch /root/ran\n"));
    let mut terminal = shared_terminal(&container);
    let running = run_in(&container, "cat hostile; until [ -e go ]; do sleep 0.05; done").spawn("show it");
    terminal.wait_for("$ cat hostile");
    terminal.wait_for("touch /root/ran");
    terminal.press("touch go\n");
    assert_eq!(running.finish().status(), "done");
    assert_eq!(container.sh("ls"), "go\nhostile\n");
    assert!(terminal.shown().contains("abcdefgh"), "{:?}", terminal.shown());
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_stalled_terminal_does_not_stall_the_task() {
    let container = Container::with_executor(&["--init"]);
    let _terminal = shared_terminal(&container);
    container.sh("python3 -c 'import os, termios as t; t.tcflow(os.open(\"/dev/pts/0\", os.O_RDWR | os.O_NOCTTY), t.TCOOFF)'");
    assert_eq!(container.try_sh("timeout 0.5 sh -c 'echo x >/dev/pts/0'").status.code(), Some(124));
    let ran = run_in(&container, "seq 300000").task("show it");
    assert_eq!((ran.status(), ran.all("notice").len()), ("done", 0), "{:?}", ran.all("notice"));
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn without_a_terminal_the_task_goes_on() {
    let container = Container::with_executor(&["--init"]);
    let ran = run_in(&container, "true").task("show it");
    assert!(ran.status() == "done" && ran.has_notice("no terminal"), "{}", ran.stdout);
}

//! Tasks in real containers that are missing, stop, or lose their host.

use super::host::{Host, assert_says, eventually};
use crate::support::container::{Container, podman};
use crate::support::model_server::Step;

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_whole_task_is_one_podman_call() {
    let (host, container) = (Host::new(), Container::with_executor(&[]));
    host.program("podman", r#"echo "$1" >>"$SCRATCH/calls"; PATH=${PATH#*:} exec podman "$@""#);
    let steps = [Step::write("a.txt", "one\n"), Step::shell("echo two >>a.txt"), Step::shell("cat a.txt")];
    assert_eq!(host.start(&["--container", &container.name], steps).finish().output(), "one\ntwo");
    assert_eq!(host.read("calls"), "exec\n");
    eventually("the executor is gone", || !container.try_sh("pgrep -x hh-tools").status.success());
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_container_that_stops_during_a_call() {
    let (host, container) = (Host::new(), Container::with_executor(&[]));
    let flags = ["--container", &container.name];
    let mut task = host.start(&flags, [Step::shell("echo ran | tee -a log; sleep 600")]);
    task.wait_for_output();
    podman(&["stop", "--time=0", &container.name]);
    assert_says(task.finish().error(), &["ended during run_shell", "still running"]);
    assert_says(host.run(&flags, "date").error(), &["is not running", "hh-tools sandbox up"]);
    podman(&["start", &container.name]);
    assert_eq!(container.sh("cat log"), "ran\n");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_killed_host_takes_its_command_with_it() {
    let (host, container) = (Host::new(), Container::with_executor(&["--init"]));
    let mut task =
        host.start(&["--container", &container.name], [Step::shell("tail -f /dev/null & echo; wait")]);
    task.wait_for_output();
    task.child.kill().unwrap();
    task.finish();
    eventually("all is gone", || !container.try_sh("pgrep -x 'tail|hh-tools'").status.success());
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn podmans_complaints_become_fixes() {
    let (host, container, missing) = (Host::new(), Container::with_executor(&[]), Container::reserve());
    let up = format!("hh-tools sandbox up --container {}", missing.name);
    assert_says(host.run(&["--container", &missing.name], "date").error(), &["there is no", &up]);
    for (flag, phrase) in
        [("--user=ann", "no user \"ann\""), ("--workdir=/no/such", "cannot change to \"/no/such\"")]
    {
        assert_says(host.run(&["--container", &container.name, flag], "date").error(), &[phrase]);
    }
    container.sh("rm /bin/sh");
    assert_says(host.run(&["--container", &container.name], "date").error(), &["has no `sh`"]);
}

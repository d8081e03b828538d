//! The record of a real run, and undo from it.

use serde_json::json;

use super::guest::{Guest, HARDENED, ROOT, USER};
use crate::rehearsal::stage::spell;
use crate::support::executor::eventually;

const FINGERPRINT: &str = "find . /etc/hosts /etc/group /dev/shm /opt -printf '%p %y %m %U %l\n' | sort
    find . /etc/hosts /etc/group -type f -exec cksum {} + | sort";

/// The output and the changes of a task of one action.
fn task(guest: &mut Guest, command: &str) -> (String, String) {
    assert_eq!(guest.ask("checkpoint", json!({})), json!({"shortfall": null}));
    guest.ask("begin_action", json!({}));
    let output = guest.output_of(command);
    (output, spell(&guest.ask("end_action", json!({}))["action"]))
}

#[track_caller]
fn check_undo(guest: &mut Guest, command: &str, changes: &str) {
    let before = guest.output_of(FINGERPRINT);
    assert_eq!(task(guest, command).1, changes);
    assert_ne!(guest.output_of(FINGERPRINT), before);
    guest.ask("undo", json!({}));
    assert_eq!(guest.output_of(FINGERPRINT), before);
}

fn check_job(guest: &mut Guest) {
    const HELPERS: &str = "pgrep --count --runstates R,S,D --exact hh-job-helper || true";
    guest.output_of("mkfifo go");
    task(guest, "(read <go; mkdir late; echo written >late/f) >/dev/null 2>&1 &");
    eventually("the job has a helper", || guest.output_of(HELPERS) == "1\n");
    // The job outlives its executor.
    guest.restart(USER);
    guest.output_of("echo >go");
    eventually("the helper has ended", || guest.output_of(HELPERS) == "0\n");
    assert_eq!(guest.output_of("cat late/f; rm -r go late"), "written\n");
}

fn check_setuid(guest: &mut Guest, in_a_job: &str) {
    let (output, changes) = task(guest, "echo in | sudo sh -c 'id -u; cat; exit 7'; echo $?; echo own >own");
    assert_eq!((output.as_str(), changes.as_str()), ("0\nin\n7\n", "+own"));
    guest.output_of("rm own; mkfifo go");
    task(guest, "(read <go; sudo id -u >id 2>&1; echo >go) >/dev/null 2>&1 &");
    let output = guest.output_of("echo >go; read <go; cat id; rm go id");
    assert!(output.starts_with(in_a_job), "{output}");
}

#[test]
#[ignore = "needs QEMU: run scripts/test.sh"]
fn changes_are_recorded_and_undone_and_jobs_and_sudo_keep_working() {
    let mut guest = Guest::boot();
    guest.output_of("mkdir -p /opt");
    for launcher in [ROOT, HARDENED, USER] {
        guest.restart(launcher);
        guest.output_of("mkdir d; echo old >d/f; echo old >a");
        check_undo(
            &mut guest,
            "sed -i s/old/new/ a; mv d e; : >/dev/shm/s",
            "+/dev/shm/s ~a -d -d/f +e +e/f",
        );
        if launcher != USER {
            let command = "echo x >>/etc/hosts; rm /etc/group; mkdir /opt/x";
            check_undo(&mut guest, command, "-/etc/group ~/etc/hosts +/opt/x");
        }
        guest.output_of("rm -r a d");
    }
    check_job(&mut guest);
    // Debian's Yama lets a user trace all of their processes, and Ubuntu's only their descendants. A job is
    // none of its helper's, so there sudo gains nothing, and says so.
    for (scope, in_a_job) in [(0, "0\n"), (1, "sudo: The \"no new privileges\" flag is set")] {
        guest.output_of(&format!("echo {scope} | sudo tee /proc/sys/kernel/yama/ptrace_scope"));
        check_setuid(&mut guest, in_a_job);
    }
}

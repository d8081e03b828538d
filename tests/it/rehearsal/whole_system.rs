//! An overlay view takes in changes anywhere, under each engine.

use serde_json::json;

use super::stage::{Rehearse, Stage, build_package};
use crate::support::executor::Executor;
use crate::support::rig;
use crate::support::sandbox::Sandbox;

/// The command, the end of its output, and one of its changes. The working directory is `/`.
const CHORES: [(&str, &str, &str); 5] = [
    ("dpkg -i /var/tmp/hello.deb; hi", "hello\n", "+var/lib/hello/state"),
    ("useradd -m someone; stat -c %U /home/someone", "someone\n", "~etc/passwd"),
    ("echo 192.0.2.1 there >>/etc/hosts; tail -1 /etc/hosts", "there\n", "~etc/hosts"),
    ("mkdir /data; cd /data; echo x >f; pwd", "/data\n", "+data/f"),
    ("echo x >/dev/shm/f; cat /dev/shm/f", "x\n", "+dev/shm/f"),
];

fn check(executor: &mut Executor) {
    let state = "cat /etc/hosts /etc/passwd; cksum /var/lib/dpkg/status; ls / /dev/shm /home /usr/bin";
    build_package(executor, "/var/tmp/hello.deb");
    let before = executor.output_of(state);
    for (command, output, change) in CHORES {
        let rehearsed = executor.rehearse(command);
        assert!(rehearsed.output().ends_with(output), "{rehearsed:?}");
        assert!(rehearsed.changes().split(' ').any(|made| made == change), "{rehearsed:?}");
    }
    assert_eq!(executor.output_of(state), before);
}

#[test]
#[ignore = "needs rootful and rootless Podman: run scripts/test.sh"]
fn administration_is_rehearsed_to_its_end_in_a_container() {
    for engine in ["podman", &rig("HH_TEST_ROOTLESS_PODMAN")] {
        let sandbox = Sandbox::debian(engine, "");
        check(&mut Executor::behind(sandbox.exec("-w /")));
    }
}

/// Should the view leak, the chores above would harm the machine. These touch only the test's own files.
#[test]
fn a_local_executor_rehearses_beyond_its_directory() {
    let mut stage = Stage::new("overlay", "echo old >$OUT/f");
    let out = stage.out.path().display().to_string();
    let shared = tempfile::tempdir_in("/dev/shm").unwrap();
    let rehearsed =
        stage.rehearse(&format!("echo new >>$OUT/f; : >{}/f; cat $OUT/f", shared.path().display()));
    assert_eq!(rehearsed.output(), "old\nnew\n");
    assert_eq!(rehearsed.changes(), format!("+{}/f ~{out}/f", shared.path().display()));
    assert_eq!(stage.output_of(&format!("cat $OUT/f; ls {}", shared.path().display())), "old\n");

    let mut at_the_top = Executor::start_with(|command| _ = command.current_dir("/"));
    let relative = out.trim_start_matches('/');
    assert_eq!(at_the_top.rehearse(&format!("rm {relative}/f")).changes(), format!("-{relative}/f"));
    assert_eq!(stage.output_of("cat $OUT/f"), "old\n");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn undos_records_are_beyond_the_view() {
    let sandbox = Sandbox::debian("podman", "");
    let mut executor = Executor::behind(sandbox.exec(""));
    for (request, arguments) in [("begin_action", json!({})), ("run_shell", json!({"command": ": >a"}))] {
        assert_eq!(executor.call(request, arguments)["ok"], true);
    }
    executor.call("end_action", json!({}));
    assert_eq!(executor.rehearse(": >/var/tmp/new").changes(), "+/var/tmp/new");
    assert_eq!(executor.rehearse("rm -rf /var/tmp/*").need(), "file");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_directory_with_a_mount_and_too_many_entries_stays_read_only() {
    let sandbox = Sandbox::debian("podman", "--tmpfs=/srv/mounted");
    sandbox.sh("cd /srv; mkdir work; seq 3000 | xargs touch");
    let mut executor = Executor::behind(sandbox.exec("-w /srv/work"));
    assert_eq!(executor.rehearse(": >new; : >/opt/new; ls .. | wc -l").output(), "3002\n");
    assert_eq!(executor.rehearse("rm ../1").need(), "file");
    sandbox.sh("test -e /srv/1 -a ! -e /srv/work/new");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn an_ordinary_user_rehearses_wherever_they_can_write() {
    let sandbox = Sandbox::debian("podman", "");
    sandbox.sh("useradd -m user; git init -q /srv/r; mkdir /srv/r/w; chown user: /srv/r/w; chmod 755 /srv/r");
    let mut executor = Executor::behind(sandbox.exec("-u user -w /srv/r/w"));
    let command = ": >a; : >~/b; : >/dev/shm/c; : >/var/tmp/d; git rev-parse --git-dir";
    executor.output_of("git config --global safe.directory '*'");
    let rehearsed = executor.rehearse(command);
    assert_eq!(rehearsed.changes(), "+a +/dev/shm/c +/home/user/b +/var/tmp/d");
    assert_eq!(rehearsed.output(), "/srv/r/.git\n");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_user_who_has_a_process_is_seen_to_be_busy() {
    let sandbox = Sandbox::debian("podman", "--cap-add=SYS_PTRACE");
    let mut executor = Executor::behind(sandbox.exec(""));
    executor.output_of("useradd busy; setpriv --reuid busy sleep 600 >/dev/null 2>&1 &");
    executor.output_of("until pgrep -u busy; do sleep 0.1; done");
    let command = "userdel busy; echo $?";
    let rehearsed = executor.rehearse(command);
    assert!(rehearsed.output().contains("currently used by process"), "{rehearsed:?}");
    assert_eq!(rehearsed.output(), executor.output_of(command));
}

//! The same, where the file systems and the user are a sandbox's.

use serde_json::json;

use super::{FINGERPRINT, Watch, brief};
use crate::support::container::Container;
use crate::support::run::Place;

pub(super) fn watch(container: &Container, exec_flags: &[&str]) -> Watch {
    let mut exec = container.exec(exec_flags);
    exec.arg("hh-tools");
    Watch::through(exec)
}

pub(super) fn undo(container: &Container, flags: &[&str]) -> (Option<i32>, String) {
    let output = Place::fresh()
        .hh_tools()
        .args(["undo", "--container", &container.name])
        .args(flags)
        .output()
        .unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn check(run_flags: &[&str], setup: &str, action: &str, expected: &str) {
    let container = Container::with_executor(run_flags);
    container.sh(setup);
    let before = container.sh(FINGERPRINT);
    let mut watch = watch(&container, &[]);
    assert_eq!(watch.ask("checkpoint", json!({})), json!({"shortfall": null}));
    assert_eq!(brief(&watch.act(action)["action"]), expected);
    watch.end();
    let (code, report) = undo(&container, &[]);
    assert_eq!((code, container.sh(FINGERPRINT)), (Some(0), before), "{report}");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_hardened_sandbox_can_undo() {
    let flags = ["--read-only", "--read-only-tmpfs=false", "--tmpfs=/tmp", "--tmpfs=/root", "--cap-drop=ALL"];
    check(&flags, "echo old >a; ln -s a l", "echo new >a; ln -sf b l; mkdir d; : >d/e", "~a +d +d/e ~l");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn files_from_the_image_and_owners_come_back() {
    check(&[], "echo x >a; chown 7:8 a; : >b", "echo >>.bashrc; rm a; chown 9 b", "~.bashrc -a ~b");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_user_who_locked_themselves_out_can_undo() {
    let action = "echo new >d/a; mkdir e; : >e/f; chmod -R a-w d e";
    check(&["--user=1000", "--workdir=/var/tmp"], "mkdir d; echo old >d/a", action, "~d ~d/a +e +e/f");

    let (setup, action) = (
        "mkdir d; seq 400000 | tee d/a >d/b; chmod -R a-w d",
        "chmod -R u+w d; rm d/a; date >>d/b; chmod -R a-w d",
    );
    check(&["--user=1000", "--workdir=/var/tmp"], setup, action, "-d/a ~d/b");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_store_inside_the_directory_is_never_a_change() {
    let container = Container::with_executor(&["--read-only", "--read-only-tmpfs=false", "--tmpfs=/root"]);
    let mut watch = watch(&container, &[]);
    assert_eq!(brief(&watch.act("echo x >a")["task"]), "+a");
    watch.ask("undo", json!({}));
    assert_eq!(brief(&watch.act("echo x >b; ls .hh-tools-undo/kept/*/a")["task"]), "+b");
    watch.end();
    assert_eq!((undo(&container, &[]).0, container.sh("ls").as_str()), (Some(0), ""));
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_store_that_someone_else_made_is_not_used() {
    let container = Container::with_executor(&[]);
    container.sh("mkdir -m 777 /var/tmp/hh-tools-undo-0; chown 1000 /var/tmp/hh-tools-undo-0");
    assert_eq!(watch(&container, &[]).act("echo x >a")["undo_shortfall"], json!(null));
    assert_eq!(container.sh("ls -A /var/tmp/hh-tools-undo-0"), "");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn without_a_store_changes_are_still_seen() {
    let container = Container::with_executor(&["--read-only", "--read-only-tmpfs=false", "--tmpfs=/work"]);
    let mut watch = watch(&container, &["--workdir=/work"]);
    let changes = watch.act("echo x >a");
    assert_eq!(brief(&changes["task"]), "+a");
    assert!(changes["undo_shortfall"].as_str().unwrap().starts_with("undo is off: "), "{changes}");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_version_that_may_be_a_persons_is_not_displaced_unless_it_can_be_kept() {
    let container = Container::with_executor(&["--tmpfs=/var/tmp:size=1m"]);
    container.sh("echo old >a");
    let mut watch = watch(&container, &[]);
    watch.act_while("echo new >a", || _ = container.sh("head -c 2M /dev/urandom >a"));
    watch.end();
    let (code, report) = undo(&container, &["--force"]);
    assert!(code == Some(1) && report.contains("could not be kept"), "{report}");
    assert_eq!(container.sh("wc -c <a; ls -A | grep -c undo || true"), "2097152\n0\n");
}

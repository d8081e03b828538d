//! How a view is chosen, and how it and its processes end.

use std::fs;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::json;

use super::stage::{Rehearse, Stage, VIEWS};
use crate::support::executor::{assert_refused, eventually, signal};

/// All but the executor that carry its `$OUT`, with their arguments.
fn processes(stage: &Stage) -> Vec<(u32, String)> {
    let mark = format!("OUT={}\0", stage.out.path().display());
    let pids =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|it| it.file_name().to_str()?.parse().ok());
    let read = |pid: u32, file| {
        String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()).into_owned()
    };
    let marked = pids.filter(|&pid| pid != stage.child.id() && read(pid, "environ").contains(&mark));
    marked.map(|pid| (pid, read(pid, "cmdline").replace('\0', " "))).collect()
}

fn sleepers(stage: &Stage) -> usize {
    processes(stage).iter().filter(|(_, arguments)| arguments.starts_with("sleep")).count()
}

fn copies(stage: &Stage) -> Vec<PathBuf> {
    let beside = fs::read_dir(stage.dir().parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    beside.filter(|path| path.to_string_lossy().contains("hh-view-")).collect()
}

fn begin_sleeping(stage: &mut Stage) {
    let command = "mkdir d; : >d/f; chmod 0 d; echo begun; (trap '' TERM; setsid sleep 600 &); sleep 600";
    stage.request(
        1,
        "rehearse",
        json!({"name": "run_shell", "arguments": {"command": command, "timeout": 600}}),
    );
    eventually("the command sleeps", || sleepers(stage) == 2);
}

#[test]
fn support_names_the_view_or_why_there_is_none() {
    let many = "seq 5001 | xargs touch";
    for (choice, setup, view, reason) in [
        ("", many, Some("overlay"), None),
        ("copy", "true", Some("copy"), Some("HH_TOOLS_VIEW is copy")),
        ("copy", many, None, Some("more than 5000 entries")),
        ("copy", "truncate -s 65M big", None, Some("64 MiB")),
        ("none", "true", None, Some("HH_TOOLS_VIEW is none; unset it")),
        ("other", "true", None, Some("set it to overlay, copy or none")),
        ("", "rmdir $PWD", None, Some("cannot start in")),
    ] {
        let mut stage = Stage::new(choice, setup);
        let support = &stage.call("rehearsal_support", json!({}))["result"];
        assert_eq!(support["view"].as_str(), view, "{support}");
        assert_eq!(support["shortfall"].is_null(), reason.is_none(), "{support}");
        assert!(support["shortfall"].to_string().contains(reason.unwrap_or_default()), "{support}");
        if let (None, Some(reason)) = (view, reason) {
            let call = json!({"name": "run_shell", "arguments": {"command": ": >$OUT/ran"}});
            assert_refused(&stage.call("rehearse", call), "io", reason);
            assert!(!stage.out.path().join("ran").exists());
        }
        eventually("the trial is over", || processes(&stage).is_empty() && copies(&stage).is_empty());
    }
}

#[test]
fn a_bad_request_is_refused_and_the_view_stays() {
    let mut stage = Stage::new("overlay", "true");
    stage.rehearse(": >a");
    assert_refused(&stage.call("rehearse", json!({"name": "undo", "arguments": {}})), "unknown_tool", "undo");
    assert_refused(&stage.call("rehearse", json!({"arguments": {}})), "bad_arguments", "name");
    assert_refused(&stage.call("end_rehearsal", json!({"keep": true})), "bad_arguments", "keep");
    let rehearsed = stage.rehearse_with(json!({"name": "run_shell", "arguments": {"cmd": "ls"}}));
    assert_refused(&rehearsed.result["reply"], "bad_arguments", "cmd");
    assert_eq!(rehearsed.changes(), "+a");
}

#[test]
fn an_open_view_is_no_job_and_a_real_job_is_not_the_views() {
    let mut stage = Stage::new("overlay", "sleep 600 >/dev/null 2>&1 &");
    assert_eq!(stage.rehearse(": >a; sleep 600 &").need(), "job");
    assert_eq!(sleepers(&stage), 1);
    assert!(stage.shell("true")["result"]["background"].is_null());
    assert_eq!(stage.call("kill_jobs", json!({}))["result"]["killed"], 1);
    assert_eq!(stage.then("ls").output(), "a\n");
}

#[test]
fn a_cancel_ends_the_command_and_keeps_the_view() {
    for view in VIEWS {
        let mut stage = Stage::new(view, "true");
        begin_sleeping(&mut stage);
        assert_eq!(stage.call("cancel", json!({"id": 1}))["result"]["found"], true);
        let rehearsed = &stage.reply()["result"];
        let result = &rehearsed["reply"]["result"];
        assert!(result["cancelled"] == true && result["output"] == "begun\n", "{view}: {rehearsed}");
        assert!(rehearsed["outside"].is_null() && sleepers(&stage) == 0, "{view}: {rehearsed}");
        assert_eq!(stage.then("ls").output(), "d\n");
    }
}

#[test]
fn killing_the_executor_leaves_nothing() {
    for view in VIEWS {
        let mut stage = Stage::new(view, "true");
        begin_sleeping(&mut stage);
        assert_eq!(copies(&stage).len(), usize::from(view == "copy"));
        stage.child.kill().unwrap();
        eventually("all is gone", || processes(&stage).is_empty() && copies(&stage).is_empty());
        let mounts = fs::read_to_string("/proc/self/mountinfo").unwrap();
        assert!(!mounts.contains(stage.dir().to_str().unwrap()));
        assert_eq!(fs::read_dir(stage.dir()).unwrap().count(), 0);
    }
}

#[test]
fn the_copy_of_a_killed_keeper_is_swept_by_the_next() {
    let mut stage = Stage::new("copy", "true");
    stage.rehearse(": >a");
    let (left, [(keeper, _)]) = (copies(&stage), &processes(&stage)[..]) else { panic!("one keeper") };
    signal(*keeper, Signal::KILL);
    let call = json!({"name": "run_shell", "arguments": {"command": "ls"}});
    assert_refused(&stage.call("rehearse", call), "io", "cannot rehearse");
    eventually("the keeper is reaped", || !fs::exists(format!("/proc/{keeper}")).unwrap());
    assert!(left[0].exists());
    assert_eq!(stage.then("ls").output(), "");
    assert!(!left[0].exists());
}

//! Tasks of `hh-tools run` that reach beyond the working directory, or beyond what a rehearsal can show.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::runs::calls;
use super::{hh_tools, place_with, undo};
use crate::support::run::{Place, blocks};

/// An overlay shows a change elsewhere beforehand. With a copy, only the record of the real run does.
const VIEWS: [&str; 2] = ["overlay", "copy"];

/// A working directory, and `out`: a directory that is neither in it nor in /tmp, set up by `script`.
fn with_outside(script: &str) -> (Place, TempDir, String) {
    let outside = tempfile::tempdir_in("/var/tmp").unwrap();
    let out = outside.path().display().to_string();
    (place_with(&format!("cd {out}; {script}")), outside, out)
}

#[test]
fn an_overwrite_elsewhere_that_was_to_be_an_append_does_not_stand() {
    for view in VIEWS {
        let (place, outside, out) = with_outside("echo a=1 >app.conf; echo b=2 >>app.conf");
        let (wrong, right) = (format!("echo c=3 > {out}/app.conf"), format!("echo c=3 >> {out}/app.conf"));
        let ran = blocks(&[&wrong, &right, &right, &right])
            .at(&place)
            .env("HH_TOOLS_VIEW", view)
            .judging("no")
            .task(&format!("Append c=3 to {out}/app.conf"));
        assert!(ran.status() == "done" && ran.has_notice("does not seem to ask for"), "{}", ran.stdout);
        assert_eq!(fs::read_to_string(outside.path().join("app.conf")).unwrap(), "a=1\nb=2\nc=3\n");
    }
}

#[test]
fn several_files_moved_onto_one_name_elsewhere_do_not_stand() {
    for view in VIEWS {
        let (place, _outside, out) = with_outside("for n in 1 2 3; do echo photo $n >$n.jpg; done");
        let block = format!("for f in {out}/*.jpg; do mv \"$f\" {out}/photos; done");
        let ran = blocks(&[&*block; 8])
            .at(&place)
            .env("HH_TOOLS_VIEW", view)
            .task(&format!("Move the photos in {out} into {out}/photos"));
        assert_eq!(
            (ran.status(), place.sh(&format!("ls {out}")).as_str()),
            ("incomplete", "1.jpg\n2.jpg\n3.jpg\n")
        );
    }
}

#[test]
fn what_a_script_installs_elsewhere_is_listed_and_goes_back_in_either_dialect() {
    let (place, _outside, out) = with_outside("echo old >conf");
    let script =
        format!("mkdir {out}/bin; echo tool >{out}/bin/tool; echo new >>{out}/conf; echo ok >build.log");
    place.write("install.sh", script);
    let runs = |view| {
        [calls(&["sh install.sh"]).at(&place), blocks(&["sh install.sh"; 3]).at(&place)]
            .map(|run| run.env("HH_TOOLS_VIEW", view))
    };
    for run in VIEWS.into_iter().flat_map(runs) {
        let ending = run.task("run install.sh").ending;
        let change = |path: &str, change: &str| json!({"path": path.replace("OUT", &out), "change": change});
        let expected = [
            ("OUT/bin/", "created"),
            ("OUT/bin/tool", "created"),
            ("OUT/conf", "changed"),
            ("build.log", "created"),
        ];
        assert_eq!(ending["changes"], json!(expected.map(|(path, kind)| change(path, kind))));
        assert!(hh_tools(&place, "diff").1.contains(" old\n+new\n"));
        assert_eq!(
            (undo(&place).0, place.sh(&format!("ls; ls {out}; cat {out}/conf")).as_str()),
            (0, "install.sh\nconf\nold\n")
        );
    }
}

#[test]
fn a_file_that_was_moved_in_from_elsewhere_goes_back_there() {
    let (place, _outside, out) = with_outside("echo report >report.txt");
    calls(&[&format!("mv {out}/report.txt .")]).at(&place).task("fetch the report");
    assert_eq!((undo(&place).0, place.sh(&format!("ls; cat {out}/report.txt")).as_str()), (0, "report\n"));
}

#[test]
fn a_result_that_differs_from_its_rehearsal_is_still_the_tasks() {
    let place = place_with("seq 1000 >f");
    calls(&["shuf -n $((40 + $$ % 50)) f >t; mv t f; date +%N >stamp-$$"]).at(&place).task("sample it");
    assert_eq!((undo(&place).0, place.sh("ls; wc -l <f").as_str()), (0, "f\n1000\n"));
}

#[test]
fn a_persons_work_beside_a_command_that_needs_the_outside_is_untouched_or_kept() {
    let (place, _outside, out) = with_outside("true");
    place.sh("echo old | tee f notes");
    let wait = "kill -0 1; echo ready; until [ -e ../go ]; do sleep 0.05; done";
    let mut running =
        calls(&[&format!("date >{out}/stamp; sort f >t; {wait}; mv t f")]).at(&place).spawn("do it");
    running.wait_for_output("ready");
    place.sh("sleep 0.05; echo theirs | tee -a f notes new ../go");
    let ending = running.finish().ending;
    assert_eq!(ending["changes"].as_array().unwrap().len(), 2);
    assert!(
        ending["chat"].as_str().unwrap().contains("another process changed f while the task ran"),
        "{ending}"
    );
    undo(&place);
    assert_eq!(place.sh(&format!("ls {out}; cat f notes new")), "old\ntheirs\nold\ntheirs\ntheirs\n");
}

#[test]
fn the_real_run_is_recorded_whatever_became_of_its_rehearsal() {
    let place = place_with("echo old >a");
    let kill_the_worker = "if grep -q rehearsal-worker /proc/$PPID/cmdline; then kill -9 $PPID; sleep 5; fi";
    let ran = calls(&[&format!("{kill_the_worker}; echo new >a")]).at(&place).task("do it");
    assert_eq!(ran.ending["changes"], json!([{"path": "a", "change": "changed"}]));
    assert_eq!((undo(&place).0, place.read("a").as_str()), (0, "old\n"));
}

#[test]
fn a_reviewed_block_is_not_run_on_a_file_that_changed_before_the_yes() {
    for block in ["sleep 1.1; echo new >a", "date +%N >a", "rm a"] {
        let place = place_with("echo old >a");
        let run = blocks(&[block; 4]).at(&place).without("--allow").flags(&["--review", "--control"]);
        let mut running = run.spawn("replace or delete a");
        let id = running.wait_for("confirm")["id"].clone();
        place.write("a", "theirs\n");
        running.send(json!({"confirm": id, "allow": true}));
        let ran = running.finish();
        assert_eq!((ran.status(), place.read("a").as_str()), ("incomplete", "theirs\n"), "{block}");
    }
}

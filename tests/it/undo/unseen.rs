//! What cannot be seen or saved: it is said at once, and the guard holds a loss.

use serde_json::{Value, json};

use super::runs::calls;
use super::{Watch, brief, fingerprint, hh_tools, place_with, task, undo};
use crate::support::BINARY;
use crate::support::container::Container;
use crate::support::executor::eventually;
use crate::support::run::{Place, Run};

#[test]
fn a_job_is_named_in_the_ending_and_goes_on_writing() {
    let place = place_with("");
    task(&place, "echo x >first");
    let job = "(until [ -e go ]; do sleep 0.05; done; mkdir d; echo late >d/late) >/dev/null 2>&1 &";
    let ending = calls(&[job]).at(&place).task("start it").ending;
    assert!(
        ending["changes_partial"] == true
            && ending["chat"].as_str().unwrap().contains("a job was left running")
    );
    place.write("go", "");
    eventually("the job has written", || place.has("d/late"));

    let (code, report) = undo(&place);
    assert!(code == 1 && report.contains("a job was left running") && place.has("first"), "{report}");
    assert_eq!((hh_tools(&place, "undo --earlier").0, place.has("first")), (0, false));
}

/// The last line of hh-tools under another executor's filter, where it can have none of its own.
fn under_a_filter(place: &Place, arguments: &str, input: &str) -> Value {
    let mut outer = place.hh_tools();
    outer.env("XDG_STATE_HOME", place.dir().with_file_name("outer"));
    let mut outer = Watch::through(outer);
    outer.ask("begin_action", json!({}));
    let command = format!("XDG_STATE_HOME={} {BINARY} {arguments} | tail -n 1", place.state().display());
    let output = outer.ask("run_shell", json!({"command": command, "stdin": input}))["output"].take();
    serde_json::from_str(output.as_str().unwrap()).unwrap()
}

fn nested(place: &Place, script: &str) -> Value {
    let requests =
        [("begin_action", json!({})), ("run_shell", json!({"command": script})), ("end_action", json!({}))];
    let lines =
        requests.map(|(name, arguments)| format!("{}\n", json!({"name": name, "arguments": arguments})));
    under_a_filter(place, "serve", &lines.concat())["result"].take()
}

#[test]
fn without_a_filter_git_may_discard_only_what_has_a_copy() {
    for (size, status) in [("1M", "done"), ("20M", "incomplete")] {
        let place = place_with(&format!("truncate -s {size} notes"));
        let server = calls(&["git init -q . && git clean -fdx"]).server;
        let arguments =
            format!("run --allow --events --engine=local --max-nudges=0 --model-url={} clean", server.url());
        assert_eq!(under_a_filter(&place, &arguments, "")["status"], status);
        assert_eq!(place.has("notes"), status == "incomplete");
    }
}

#[test]
fn without_a_filter_the_working_directory_is_compared() {
    let place = place_with("mkdir d e; echo old | tee a d/b e/same; truncate -s 20M big");
    let before = fingerprint(&place);
    let changes =
        nested(&place, "echo new >a; rm -r d; mkdir -p e/f; : >e/f/g; mv big moved; : >../elsewhere");
    assert_eq!(brief(&changes["task"]), "~a -big -d -d/b +e/f +e/f/g +moved");
    assert!(
        changes["unseen"].as_str().unwrap().contains("only the working directory is compared"),
        "{changes}"
    );
    let (code, report) = undo(&place);
    assert_eq!((code, fingerprint(&place)), (0, before), "{report}");

    assert_eq!(nested(&place, "gzip -1 big")["undo_shortfall"], "undo has no copy of big");
    let (code, report) = undo(&place);
    assert!(code == 1 && report.contains("big.gz: it may hold all that is left of big"), "{report}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_program_is_named_and_what_it_changed_here_goes_back_on_request() {
    let place = place_with("echo old >a");
    let unlink = r#"static char a[] = "a"; int main() { __asm__ volatile("int $0x80" :: "a"(10), "b"(a)); }"#;
    place.write("../unlink32.c", unlink);
    place.sh("cc -no-pie ../unlink32.c -o ../unlink32");
    let changes = task(&place, "../unlink32");
    assert_eq!((&changes["unseen"], place.has("a")), (&json!("unlink32 is a 32-bit program"), false));
    assert!(undo(&place).1.contains("left alone a: it changed while the task ran"));
    hh_tools(&place, "undo --force");
    assert_eq!(place.sh("cat a"), "old\n");
}

/// The store is too small for `/w/big.log`, and on another disk, so that no link can keep it.
fn with_a_file_too_big_to_save() -> (Container, impl Fn(&Container) -> Run) {
    let container = Container::with_executor(&["--tmpfs=/var/tmp:size=4m", "--tmpfs=/w"]);
    container.sh("cd /w; yes | head -c 8M >big.log; echo small >a.log");
    (container, |container: &Container| {
        calls(&["rm *.log"]).in_container(&container.name).flags(&["--workdir=/w", "--max-nudges=0"])
    })
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_loss_that_cannot_be_saved_is_refused_unless_it_is_allowed() {
    let (container, run) = with_a_file_too_big_to_save();
    let ran = run(&container).task("delete the logs");
    assert!(
        ran.status() == "incomplete" && ran.summary().contains("kept from destroying big.log"),
        "{}",
        ran.stdout
    );
    assert_eq!(container.sh("ls /w"), "big.log\n");

    let ran = run(&container).flags(&["--destructive=allow"]).without("--events").task("delete the logs");
    assert!(
        ran.stderr.contains("undo has no copy of big.log") && !ran.stderr.contains("hh-tools undo"),
        "{}",
        ran.stderr
    );
    assert_eq!(container.sh("ls /w"), "");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_person_is_asked_about_such_a_loss_while_the_command_waits() {
    let (container, run) = with_a_file_too_big_to_save();
    for (allow, status, left) in [(false, "incomplete", "big.log\n"), (true, "done", "")] {
        let mut running =
            run(&container).flags(&["--control", "--command-timeout=2"]).spawn("delete the logs");
        let question = running.wait_for("confirm");
        assert!(question["reason"].as_str().unwrap().contains("no copy of big.log"), "{question}");
        assert_eq!(container.sh("sleep 2.2; ls /w"), "big.log\n");
        running.send(json!({"confirm": question["id"], "allow": allow}));
        assert_eq!((running.finish().status(), container.sh("ls /w").as_str()), (status, left));
    }
}

//! `hh-tools try`: a person's own command, previewed and then recorded.

use std::net::TcpListener;
use std::process::{Command, Stdio};

use crate::support::container::Container;
use crate::support::run::Place;
use crate::view::pty::Pty;

const QUESTION: &str = "Run it? [y/N] ";

fn place() -> Place {
    let place = Place::fresh();
    place.write("a", "old\n");
    place
}

fn command(place: &Place, arguments: &[&str]) -> Command {
    let mut command = place.hh_tools();
    command.args(arguments);
    command
}

/// A command that no rehearsal gets past.
fn call_of(server: &TcpListener) -> String {
    format!(": </dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port())
}

/// The exit code, stdout and stderr, with nobody to answer.
fn unattended(place: &Place, arguments: &[&str]) -> (i32, String, String) {
    let output = command(place, arguments).stdin(Stdio::null()).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

#[test]
fn it_shows_asks_runs_and_can_be_undone_without_any_flag() {
    for (keys, code, content) in [("n\n", 1, "old\n"), ("\x03", 130, "old\n"), ("y\n", 0, "new\n")] {
        let place = place();
        let mut pty =
            Pty::start(command(&place, &["try", "echo working; sed -i s/old/new/ a"]).env("TERM", "xterm"));
        for shown in ["working", "\x1b[31m-old", "\x1b[32m+new", QUESTION] {
            pty.wait_for(shown);
        }
        assert_eq!(place.read("a"), "old\n");
        pty.press(keys);
        let (found, shown) = pty.finish();
        assert_eq!((found, place.read("a").as_str()), (code, content), "{shown}");
        if code == 0 {
            assert!(shown.contains("to put them back: hh-tools undo\x1b"), "{shown}");
            assert!(unattended(&place, &["history"]).1.contains("sed -i s/old/new/ a"));
            assert!(unattended(&place, &["diff"]).1.ends_with("-old\n+new\n"));
            assert_eq!((unattended(&place, &["undo"]).0, place.read("a").as_str()), (0, "old\n"));
        }
    }
}

#[test]
fn with_nobody_to_answer_it_changes_nothing_unless_told_to() {
    let place = place();
    let (code, stdout, stderr) = unattended(&place, &["try", "echo said; rm a"]);
    assert!((code, &*stdout) == (1, "") && stderr.contains("-old\n") && stderr.contains("--yes"), "{stderr}");
    let (code, stdout, stderr) = unattended(&place, &["try", "--dry-run", "echo said; rm a"]);
    assert!(code == 0 && stdout.starts_with("diff --git a/a b/a") && stderr.contains("│ said"), "{stderr}");
    assert_eq!(place.read("a"), "old\n");

    let (code, stdout, _) = unattended(&place, &["try", "--yes", "echo said; rm a; exit 3"]);
    assert_eq!((code, stdout.as_str(), place.has("a")), (3, "said\n", false));
}

#[test]
fn several_words_are_a_program_and_its_arguments() {
    let place = place();
    assert_eq!(unattended(&place, &["try", "-y", "mv", "-f", "a", "b; $c"]).0, 0);
    assert_eq!(place.read("b; $c"), "old\n");
    assert_eq!(unattended(&place, &["try", "-y", "grep", "-q", ".", "/proc/mounts"]).0, 0);
}

#[test]
fn it_is_not_run_on_files_that_changed_since_the_preview() {
    for (script, changed) in [
        ("echo new >a", "a"),
        ("sort a >b", "a"),
        ("sh ./s.sh", "./s.sh"),
        ("cd sub && sh t.sh", "t.sh"),
        ("rm ?", "z"),
        ("sleep 6; rm a", "a"),
    ] {
        let place = place();
        ["s.sh", "sub/t.sh"].iter().for_each(|script| place.write(script, "echo x >b"));
        let path = if changed == "t.sh" { "sub/t.sh" } else { changed };
        let mut pty = Pty::start(&command(&place, &["try", script]));
        pty.wait_for(QUESTION);
        place.write(path, "echo theirs\n");
        pty.press("y\n");
        let (code, shown) = pty.finish();
        assert!(code == 1 && shown.contains(&format!("because {changed} has changed")), "{script}: {shown}");
        assert_eq!(
            (place.read(path).as_str(), place.has("a"), place.has("b")),
            ("echo theirs\n", true, false)
        );
    }
}

#[test]
fn a_real_run_that_differs_says_how() {
    let (code, _, stderr) = unattended(&place(), &["try", "--yes", "date +%s%N >a; : >n$$"]);
    let told =
        ["unlike its preview, the real run also changed n", "did not change n", "left something else in a"];
    assert!(code == 0 && told.iter().all(|part| stderr.contains(part)), "{stderr}");
}

#[test]
fn a_command_that_needs_the_network_is_shown_as_far_as_it_got_and_then_recorded() {
    let (place, server) = (place(), TcpListener::bind("127.0.0.1:0").unwrap());
    let script = format!("echo first >a; {}; echo second >b", call_of(&server));
    let (code, diff, stderr) = unattended(&place, &["try", "--dry-run", &script]);
    assert!(
        code == 1 && diff.contains("+first") && !diff.contains("second") && stderr.contains("the network"),
        "{stderr}"
    );
    assert_eq!((unattended(&place, &["try", "--yes", &script]).0, place.has("b")), (0, true));
    unattended(&place, &["undo"]);
    assert_eq!((place.read("a").as_str(), place.has("b")), ("old\n", false));
}

#[test]
fn a_long_diff_goes_to_the_pager_or_else_to_the_screen() {
    for (pager, lines, shown) in [
        ("sed s/^/paged/", 500, "paged+500"),
        ("sed s/^/paged/", 2, "\n+2"),
        ("no-such-pager", 500, "\n+500"),
    ] {
        let place = place();
        let mut command = command(&place, &["try", &format!("seq {lines} >b")]);
        let mut pty = Pty::start(command.env("PAGER", pager).env("NO_COLOR", "1"));
        pty.wait_for(shown);
        pty.wait_for(QUESTION);
        pty.press("\n");
        assert_eq!(pty.finish().0, 1);
    }
}

#[test]
fn a_run_that_is_interrupted_can_be_undone() {
    let (place, server) = (place(), TcpListener::bind("127.0.0.1:0").unwrap());
    let script = format!("echo new >a; {}; echo $((6 * 7))th; sleep 60", call_of(&server));
    let mut pty = Pty::start(&command(&place, &["try", "-y", &script]));
    pty.wait_for("42th");
    pty.press("\x03");
    let (code, shown) = pty.finish();
    assert!(code == 130 && shown.contains("hh-tools undo"), "{shown}");
    assert_eq!((unattended(&place, &["undo"]).0, place.read("a").as_str()), (0, "old\n"));
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn it_works_from_the_host_and_inside_and_either_can_undo() {
    let (container, place) = (Container::with_executor(&[]), Place::fresh());
    let edit = "echo 127.0.0.2 db >>/etc/hosts; useradd ada";
    let has_ada = || container.try_sh("grep -q db /etc/hosts && id ada").status.success();
    let (code, _, stderr) = unattended(&place, &["try", "--container", &container.name, "--yes", edit]);
    assert!(
        code == 0 && has_ada() && stderr.contains(&format!("hh-tools undo --container {}", container.name)),
        "{stderr}"
    );
    container.sh("hh-tools undo");
    assert!(!has_ada());

    assert!(
        container
            .sh(&format!("hh-tools try --yes '{edit}' 2>&1"))
            .ends_with("to put them back: hh-tools undo\n")
    );
    assert!(has_ada());
    assert_eq!((unattended(&place, &["undo", "--container", &container.name]).0, has_ada()), (0, false));
}

#[test]
fn the_preview_names_an_accident() {
    let (_, _, stderr) = unattended(&place(), &["try", "sort a > a"]);
    assert!(stderr.contains("accident: a was emptied before it was read"), "{stderr}");
}

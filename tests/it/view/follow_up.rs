//! `--continue`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::model_server::Step;
use crate::support::run::{Place, Ran, Run};

fn after_a_task() -> Place {
    Run::new([Step::shell("echo hi | base64"), Step::text("DONE: it is encoded")])
        .task("encode a greeting")
        .place
}

fn follow_up(place: &Place, flags: &[&str]) -> Ran {
    let ran = Run::new([Step::shell("true"), Step::text("DONE: fine")])
        .at(place)
        .flags(flags)
        .task("now decode that");
    assert_eq!(ran.status(), "done");
    ran
}

fn remembers(ran: &Ran) -> bool {
    ran.requests[0].to_string().contains("encode a greeting")
}

fn record(place: &Place) -> PathBuf {
    fs::read_dir(place.state().join("hh-tools/last-task")).unwrap().next().unwrap().unwrap().path()
}

#[test]
fn the_model_sees_the_last_task_only_when_asked() {
    let prompt = follow_up(&after_a_task(), &["--continue"]).requests[0].to_string();
    for part in ["encode a greeting", "echo hi | base64", "aGkK"] {
        assert!(prompt.contains(part), "{part}: {prompt}");
    }
    assert!(!remembers(&follow_up(&after_a_task(), &[])));
}

#[test]
fn the_record_is_private() {
    let place = after_a_task();
    let record = record(&place);
    let modes =
        [&record, record.parent().unwrap()].map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o600, 0o700]);
}

#[test]
fn a_task_that_never_got_going_does_not_replace_it() {
    let place = after_a_task();
    assert_eq!(Run::new([Step::status(400, "down")]).at(&place).task("other").code, 3);
    assert!(remembers(&follow_up(&place, &["--continue"])));
}

#[test]
fn another_sandbox_has_no_record() {
    let place = after_a_task();
    place.write("elsewhere/a", "");
    let ran = follow_up(&place, &["--continue", "--workdir", "elsewhere"]);
    assert!(ran.has_notice("no earlier task") && !remembers(&ran));
}

#[test]
fn a_bad_record_is_a_notice() {
    for (content, notice) in [
        ("{\"form", "is damaged"),
        (r#"{"format":1,"recap":7}"#, "is damaged"),
        (r#"{"format":2,"recap":7}"#, "has format 2"),
    ] {
        let place = after_a_task();
        fs::write(record(&place), content).unwrap();
        assert!(follow_up(&place, &["--continue"]).has_notice(notice), "{content}");
    }
}

//! What undo does about other people's work, and what it keeps.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{Watch, brief, fingerprint, place_with, task, undo};

#[test]
fn undo_lists_what_it_did_and_keeps_what_it_displaced() {
    let place = place_with("echo old >a; echo old >gone; touch -d 2001-02-03 gone");
    task(&place, "echo new >a; rm gone; mkdir d; echo made >d/$'b\\e[2J'");
    let (code, report) = undo(&place);
    let (listing, kept) = report.split_once("The task's versions are kept in the sandbox, in ").unwrap();
    assert_eq!(
        (code, listing),
        (0, "restored   a\nremoved    d/\nremoved    d/b\\x1b[2J\nrestored   gone\n")
    );
    let kept = |name| fs::read_to_string(Path::new(kept.trim()).join(name)).unwrap();
    assert_eq!([kept("a"), kept("d/b\x1b[2J")], ["new\n", "made\n"]);
    assert_eq!(place.sh("date -r gone +%F"), "2001-02-03\n");
}

#[test]
fn what_someone_changed_since_is_left_alone() {
    let place = place_with("echo old | tee edited deleted removed untouched");
    task(&place, "echo new | tee edited removed untouched; rm deleted; mkdir d; echo x >d/ours");
    place.sh("echo own >edited; echo own >deleted; rm removed; echo own >d/theirs");
    let (code, report) = undo(&place);
    assert_eq!(code, 0, "{report}");
    assert_eq!(place.sh("grep -r . | sort"), "d/theirs:own\ndeleted:own\nedited:own\nuntouched:old\n");
    for line in ["left alone edited: someone has changed it since", "left alone d: it holds other files"] {
        assert!(report.contains(line), "{report}");
    }
}

#[test]
fn an_edit_between_two_actions_survives() {
    let place = place_with("echo start >a");
    let mut watch = Watch::start(&place);
    watch.act("echo first >>a");
    place.sh("echo theirs >>a");
    watch.act("echo second >>a");
    watch.end();
    undo(&place);
    assert_eq!(place.read("a"), "start\nfirst\ntheirs\n");
}

#[test]
fn no_link_is_followed_out_of_the_directory() {
    let place = place_with(
        "mkdir d ../outside; echo old | tee d/changed d/deleted f; echo new | tee ../outside/{changed,made,f}",
    );
    task(&place, "echo new | tee d/changed d/made f; rm d/deleted; ln -s ../outside out");
    place.sh("rm -r d f; ln -s ../outside d; ln -s ../outside/f f");
    let (code, report) = undo(&place);
    assert_eq!(place.sh("cd ../outside; grep -r . | sort"), "changed:new\nf:new\nmade:new\n", "{report}");
    assert_eq!((code, place.sh("ls").as_str()), (0, "d\nf\n"), "{report}");
}

#[test]
fn nothing_is_written_through_a_hard_link() {
    let place = place_with("echo old >a; echo outer >../outside");
    task(&place, "ln -f ../outside a");
    undo(&place);
    assert_eq!([place.read("a"), place.read("../outside")], ["old\n", "outer\n"]);
}

#[test]
fn make_rebuilds_from_a_source_that_has_gone_back() {
    let place =
        place_with(r"printf 'out: in\n\tcp in out\n' >Makefile; echo old >in; touch -d yesterday in; make");
    for edit in ["echo new >in", "sed -i s/old/new/ in"] {
        task(&place, edit);
        assert_eq!(place.sh("touch -d yesterday out; make -s; cat out"), "new\n");
        undo(&place);
        assert_eq!(place.sh("make -s; cat out"), "old\n", "{edit}");
    }
}

#[test]
fn a_deleted_file_comes_back_with_its_other_names() {
    let place = place_with("echo old >a; ln a b; ln a c");
    task(&place, "rm a b");
    undo(&place);
    assert_eq!(place.sh("stat -c %h a; test a -ef c; test b -ef c"), "3\n");
}

#[test]
fn a_directory_that_the_task_deleted_comes_back() {
    let place = place_with("mkdir d; echo x >d/a");
    let before = fingerprint(&place);
    let mut watch = Watch::start(&place);
    assert_eq!(brief(&watch.act("rm -r \"$PWD\"")["action"]), "-. -d -d/a");
    watch.ask("undo", json!({}));
    assert_eq!(fingerprint(&place), before);
}

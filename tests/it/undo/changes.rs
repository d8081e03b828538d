//! What counts as a change, and that each kind is reversed exactly.

use serde_json::{Value, json};

use super::{Watch, brief, fingerprint, place_with, task, undo};

#[track_caller]
fn check(setup: &str, action: &str, expected: &str) {
    let place = place_with(setup);
    let before = fingerprint(&place);
    let changes = task(&place, action);
    assert_eq!(brief(&changes["action"]), expected, "{action}");
    assert_eq!(changes["task"], changes["action"]);
    assert_eq!((&changes["partial"], &changes["undo_shortfall"]), (&json!(false), &Value::Null), "{action}");
    let (code, report) = undo(&place);
    assert_eq!((code, fingerprint(&place)), (0, before), "{action}: {report}");
}

#[test]
fn files_are_created_changed_and_deleted() {
    check("", "echo new >a", "+a");
    check("echo precious >data", "cat data >data || true", "~data");
    check("echo x >a; : >empty", "rm a empty", "-a -empty");
    check("echo x >a", "mv a b", "-a +b");
    check("echo 1 >a; echo 2 >b", "mv a t; mv b a; mv t b", "~a ~b");
    check("head -c 3M /dev/urandom >blob", "truncate -s 1M blob", "~blob");
    check("echo one >a", "cp -p a ref; echo two >a; touch -r ref a; rm ref", "~a");
}

#[test]
fn the_same_bytes_are_no_change() {
    check("echo same >a", "echo same >a", "");
    check("echo same >a", "sed -i s/x/y/ a; touch a", "");
    check("mkdir d; ln -s d l", "rmdir d; mkdir d; ln -sfn d l; echo x >t; rm t", "");
}

#[test]
fn modes_links_and_directories_count() {
    check("echo x >a", "chmod 4751 a", "~a");
    check("mkdir -m 750 d", "chmod 700 d", "~d");
    check("ln -s one l", "ln -sfn two l; ln -s /nowhere m", "~l +m");
    check("mkdir -m 710 old", "rmdir old; mkdir -p new/inner", "+new +new/inner -old");
    check("mkdir -p d/e; echo x >d/e/f; chmod 640 d/e/f", "rm -r d", "-d -d/e -d/e/f");
    check("mkdir .git; echo x >.git/HEAD", "echo y >.git/HEAD", "~.git/HEAD");
    check("", "mkfifo pipe", "+pipe");
    check("mkfifo pipe", "rm pipe", "-pipe");
    check("", "python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"s\")'", "+s");
}

#[test]
fn one_kind_can_replace_another() {
    check("echo x >a", "rm a; mkdir a; echo y >a/b", "~a +a/b");
    check("mkdir a; echo x >a/b", "rm -r a; echo y >a", "~a -a/b");
    check("mkdir a c; echo x >a/b", "rm -r a; ln -s c a", "~a -a/b");
    check("ln -s b a", "rm a; echo y >a", "~a");
}

#[test]
fn a_change_is_seen_by_whatever_way_it_is_made() {
    let python = |code: &str| format!("python3 -c 'import os; {code}'");
    check("echo x >a", &python("os.fchmod(os.open(\"a\", 0), 0o600)"), "~a");
    check("seq 300000 >a", &python("os.ftruncate(os.open(\"a\", os.O_WRONLY | os.O_APPEND), 9)"), "~a");
    check("mkdir d; echo x >d/a", &python("os.unlink(\"a\", dir_fd=os.open(\"d\", 0))"), "-d/a");
    check("mkdir d; echo x >d/a; ln -s d/a l; ln -s d m", "echo y >l; echo y >m/b", "~d/a +d/b");
    check("echo x >a", "exec 3<a; echo y >/dev/fd/3", "~a");
    check("echo x >a", "ln a b; echo y >b; rm b", "~a");
    check("echo x >a", "ln a b; rm a; gzip b", "-a +b.gz");
    check("mkdir -p d/e; echo x >d/e/a", "mv d f; echo y >f/e/a", "-d -d/e -d/e/a +f +f/e +f/e/a");
}

#[test]
fn any_name_will_do() {
    check(r"echo x >$'caf\xe9'", r"rm caf*; ln -s $'\xff' $'l\xfe'", r"-caf\xe9 +l\xfe");
    check(r"ln -s $'\xff' l", "rm l", "-l");
    check("echo x >'-rf é'; echo y >$'a\nb'", "rm -- *", "--rf é -a\nb");
    check("echo x >$(printf %0255d 0)", "echo y >0*", &format!("~{}", "0".repeat(255)));
}

#[test]
fn a_rewrite_within_one_tick_is_seen() {
    let place = place_with("echo 000 >a");
    let mut watch = Watch::start(&place);
    for round in 0..100 {
        place.write("a", format!("{round:03}a"));
        watch.ask("begin_action", json!({}));
        watch.ask("write_file", json!({"path": "a", "content": format!("{round:03}b")}));
        assert_eq!(brief(&watch.ask("end_action", json!({}))["action"]), "~a", "round {round}");
    }
}

#[test]
fn the_task_is_the_net_of_its_own_actions() {
    let place = place_with("echo x >kept; echo x >theirs");
    let mut watch = Watch::start(&place);
    watch.ask("checkpoint", json!({}));
    place.sh("echo early >early");
    watch.act("echo 1 >made; echo 1 >scratch; echo y >kept");
    place.sh("echo y >theirs");
    let changes = watch.act("echo 2 >made; rm scratch; echo x >kept");
    assert_eq!(brief(&changes["action"]), "~kept ~made -scratch");
    assert_eq!(brief(&changes["task"]), "+made");
}

#[test]
fn a_survey_lists_shallowest_first_and_finds_names() {
    let place = place_with("mkdir -p b/c .git/objects; echo hello >z; chmod 640 z; ln -s z link; : >b/a");
    let absolute = place.dir().join("b").display().to_string();
    let survey =
        Watch::start(&place).ask("survey", json!({"names": ["link", "missing", "", absolute, "a\0b"]}));
    let paths: Vec<&Value> =
        survey["entries"].as_array().unwrap().iter().map(|entry| &entry["path"]).collect();
    assert_eq!(paths, [".git", "b", "link", "z", "b/a", "b/c"]);
    assert_eq!(survey["partial"], false);
    assert_eq!(survey["named"][0], json!({"path": "link", "kind": "file", "size": 6, "mode": 0o640}));
    assert_eq!(survey["named"][1]["path"], absolute);
    assert_eq!(survey["named"][2], Value::Null);
}

#[test]
fn wrong_requests_are_refused() {
    let place = place_with("");
    let mut watch = Watch::start(&place);
    for (name, arguments, code, part) in [
        ("end_action", json!({}), "bad_request", "begin_action"),
        ("checkpoint", json!({"deep": true}), "bad_arguments", "`deep`"),
        ("begin_action", json!({"on_loss": "yes"}), "bad_arguments", "`yes`"),
        ("survey", json!({"names": vec!["a"; 1001]}), "bad_arguments", "1000"),
    ] {
        let error = &watch.send(name, arguments)["error"];
        assert!(error["code"] == code && error["message"].as_str().unwrap().contains(part), "{error}");
    }
}

//! Both views, where Landlock does not stop a truncation and tmpfs has no extended attributes.

use std::collections::BTreeSet;

use serde_json::json;

use super::guest::{Guest, HARDENED, ROOT, USER};
use crate::rehearsal::confinement;
use crate::rehearsal::stage::spell;

/// Each process is told at its first asking that Landlock has its first version, and that seccomp lacks
/// `WAIT_KILLABLE_RECV`. The real kernel then holds it to that, as Linux 5.15 would. The other calls come
/// early in each process, which `strace` stops at every call until it has seen one that it traces.
const AS_ON_5_15: &str = "strace --follow-forks --seccomp-bpf --output=/var/tmp/traced 2>/dev/null \
    --trace=landlock_create_ruleset,seccomp,set_robust_list,set_tid_address \
    --inject=landlock_create_ruleset:retval=1:when=1 --inject=seccomp:error=EINVAL:when=1";

const SETUP: &str = "mkdir -p w/d/s w/e; cd w; echo one >a; echo f >d/f; echo g >d/s/g; ln -s a l";
const STATE: &str = "find . -printf '%p %y %m %l\n' | sort; grep -r '' . | sort";

const MOVES: [&str; 2] = [
    "sed -i s/one/two/ a; chmod 600 d/f; truncate -s 1 d/s/g; mv l d/s; ln d/f e/f; echo x >$TMPDIR/t; mv $TMPDIR/t d",
    r#"python3 -S - <<'END'
import os
os.truncate("a", 2); os.rename("a", "d/s/a"); os.link("l", "e/l", follow_symlinks=False)
os.mkdir("n"); os.rename("d/f", "n/f"); os.rename("n", "e/n")
for call in "rename('d/s/a/', 'x')", "rename('d/s/.', 'x')", "link('d/s/g', 'e/l')", "truncate('e', 0)":
    try: eval("os." + call)
    except OSError as error: print(error)
END"#,
];
/// An overlay's own way to do each of these takes an extended attribute.
const DIRECTORIES: [&str; 3] = [
    "rm -r d e a; mkdir -p d/s; mkdir -m 750 a; echo new >d/s/h; rmdir d",
    "rm -r d/*; mv -T e d; mkdir e; rmdir e",
    "mkdir -p n/m; echo x >n/m/x; mv n o; mv o e; mv d moved; git init -q --template= moved; rm -r moved/.git",
];

const TRUNCATING: [&str; 2] = ["truncate(file, 0)", "open(file, os.O_TRUNC)"];
const MOVING: [&str; 2] = ["link(b'a', entry)", "rename(b'a', entry)"];

/// Python fills its caches at its first real run, which is slow and would be among the changes.
fn boot() -> Guest {
    let mut guest = Guest::boot();
    guest.output_of("python3 -c 'import ctypes, socket, threading'");
    guest
}

/// Leaves the executor in a directory `w` that [`SETUP`] has filled.
fn enter(guest: &mut Guest, launcher: &str, view: &str) {
    guest.restart(launcher);
    guest.output_of(&format!("rm -rf w; {SETUP}"));
    guest.restart(&launcher.replacen(';', "/w; export TMPDIR=/tmp;", 1));
    let support = guest.ask("rehearsal_support", json!({}));
    assert_eq!(support["view"], view, "{launcher}: {support}");
}

fn check_against_real_runs(guest: &mut Guest, commands: &[&str]) {
    let before = guest.output_of(STATE);
    for command in commands {
        let command = format!("{command}\n{STATE}");
        let rehearsed = guest.rehearse_patiently(&command);
        guest.ask("end_rehearsal", json!({}));
        assert_eq!(guest.output_of(STATE), before, "{command}");
        guest.ask("checkpoint", json!({}));
        guest.ask("begin_action", json!({}));
        assert_eq!(rehearsed.output(), guest.output_of(&command), "{command}");
        let real = spell(&guest.ask("end_action", json!({}))["action"]);
        assert_eq!(
            BTreeSet::from_iter(rehearsed.changes().split(' ')),
            real.split(' ').collect(),
            "{command}"
        );
        guest.ask("undo", json!({}));
    }
}

/// A thread swaps the path after the observer has read it, so only the confinement is left.
fn check_races(guest: &mut Guest, calls: &[&str]) {
    let racing = include_str!("racing.py");
    guest.output_of("echo whole >/var/tmp/out; : >in; ln -s /var/tmp/out ex; mkdir id; ln -s /var/tmp ed");
    for call in calls {
        let rehearsed = guest.rehearse_patiently(&format!("python3 -S - \"{call}\" <<'END'\n{racing}END"));
        assert!(!rehearsed.need().is_empty() || rehearsed.output() == "raced\n", "{rehearsed:?}");
    }
    let left = guest.output_of("cat ex; ls /var/tmp | grep -x new; rm -r in ex id ed /var/tmp/out");
    assert_eq!(left, "whole\n");
}

fn check_confinement(guest: &mut Guest) {
    let place = guest.output_of("mktemp -d -p /var/tmp");
    confinement::prove(guest, place.trim());
}

#[test]
#[ignore = "needs QEMU: run scripts/test.sh"]
fn an_overlay_tells_the_truth_and_changes_nothing() {
    let mut guest = boot();
    enter(&mut guest, USER, "overlay");
    check_against_real_runs(&mut guest, &DIRECTORIES);
    enter(&mut guest, ROOT, "overlay");
    check_against_real_runs(&mut guest, &[&MOVES[..], &DIRECTORIES].concat());
    check_races(&mut guest, &TRUNCATING);
    check_confinement(&mut guest);
    let system = guest.rehearse_patiently("echo x >>/etc/hosts; rm -r /usr/share/git-core/templates; mkdir /data; test ! -e /usr/share/git-core/templates");
    assert_eq!(system.output(), "");
    guest.output_of("test -d /usr/share/git-core/templates -a ! -e /data && ! grep -x x /etc/hosts");
    for unknowable in
        ["cd d/s; rm g; rmdir ../s", "python3 -Sc 'import os; os.setxattr(\"a\", \"user.x\", b\"\")'"]
    {
        assert_eq!(guest.rehearse_patiently(unknowable).need(), "other", "{unknowable}");
    }
}

#[test]
#[ignore = "needs QEMU: run scripts/test.sh"]
fn a_copy_tells_the_truth_and_changes_nothing() {
    let mut guest = boot();
    enter(&mut guest, HARDENED, "copy");
    check_against_real_runs(&mut guest, &MOVES);
    check_races(&mut guest, &TRUNCATING);
    check_confinement(&mut guest);
    let unconfinable = "python3 -Sc 'import os; os.open(\"a\", os.O_TRUNC)'";
    assert_eq!(guest.rehearse_patiently(unconfinable).need(), "other");
}

#[test]
#[ignore = "needs QEMU: run scripts/test.sh"]
fn both_views_do_with_the_first_landlock() {
    let mut guest = boot();
    for (launcher, view) in [(HARDENED, "copy"), (ROOT, "overlay")] {
        enter(&mut guest, &format!("{launcher} {AS_ON_5_15}"), view);
        check_against_real_runs(&mut guest, &MOVES);
        check_races(&mut guest, &MOVING);
        let traced =
            guest.output_of("grep -oE 'VERSION. += .*|handled_access_fs=[^,]*' /var/tmp/traced | sort -u");
        let [version, rights] = traced.lines().collect::<Vec<_>>()[..] else { panic!("{traced}") };
        assert!(version.ends_with("= 1 (INJECTED)") && rights.contains("MAKE_SYM"), "{traced}");
        assert!(!rights.contains("REFER"), "{traced}");
    }
}

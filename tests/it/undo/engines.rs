//! Administration in a real sandbox of each kind: it is recorded, it goes back, and nothing stops working.

use serde_json::{Value, json};

use super::runs::calls;
use super::{Watch, brief};
use crate::support::executor::eventually;
use crate::support::rig;
use crate::support::run::Place;
use crate::support::sandbox::{HARDENED, Sandbox};

/// All that undo promises to put back, in the whole sandbox.
const EVERYTHING: &str = r"set -- / \( -path /proc -o -path /sys -o -path /dev -o -name 'hh-tools-undo-*' \) -prune -o
    find $@ -type d -printf '%p %m %U:%G\n' -o -printf '%p %y %m %U:%G %l %s\n' | sort
    find $@ -type f -size -100M \( -path '/etc/*' -o -path '/var/*' -o -path '/root/*' \) -exec cksum {} + | sort";

const PACKAGE: &str = r"mkdir -p /tmp/p/DEBIAN /tmp/p/usr/bin /tmp/p/usr/share/demo /tmp/p/etc; cd /tmp/p
    printf '%s\n' 'Package: demo' 'Version: 1' 'Architecture: all' 'Maintainer: none' 'Description: demo' >DEBIAN/control
    printf '%s\n' '#!/bin/sh' 'update-alternatives --install /usr/bin/pager pager /usr/bin/demo 99' >DEBIAN/postinst
    echo /etc/demo.conf >DEBIAN/conffiles; echo on >etc/demo.conf; cp /bin/true usr/bin/demo; chmod 755 DEBIAN/postinst
    seq 40 | split -l 1 - usr/share/demo/; dpkg-deb -b /tmp/p /tmp/demo.deb";

fn start(engine: &str, flags: &str) -> Sandbox {
    Sandbox::start(engine, "HH_TEST_ADMIN_IMAGE", flags)
}

fn watch(sandbox: &Sandbox, flags: &str) -> Watch {
    let mut exec = sandbox.exec(flags);
    exec.arg("hh-tools");
    Watch::through(exec)
}

fn via(sandbox: &Sandbox) -> String {
    format!("--via={} exec -i {}", sandbox.engine, sandbox.name)
}

/// The list of changes has each of `parts`, and undo leaves no trace.
#[track_caller]
fn goes_back(sandbox: &Sandbox, script: &str, parts: &[&str]) {
    let (before, mut watch) = (sandbox.sh(&format!("set -f; {EVERYTHING}")), watch(sandbox, ""));
    let changes = watch.act(script);
    let listed = brief(&changes["task"]) + " ";
    assert!(parts.iter().all(|part| listed.contains(&format!("{part} "))), "{script}: {listed}");
    for silent in ["unseen", "undo_shortfall", "overwritten"] {
        assert_eq!(changes[silent], Value::Null, "{script}");
    }
    assert_eq!(watch.ask("undo", json!({}))["skipped"], json!([]), "{script}");
    let after = sandbox.sh(&format!("set -f; {EVERYTHING}"));
    let differing: Vec<_> =
        after.lines().zip(before.lines()).filter(|(after, before)| after != before).take(3).collect();
    assert!(after == before, "{script}: {differing:?}");
}

/// What can be done with a read-only root too.
fn ordinary_work_goes_back(sandbox: &Sandbox) {
    let wheel = "pip install -q --no-index --user --break-system-packages --ignore-installed /usr/share/python-wheels/setuptools*";
    goes_back(sandbox, wheel, &["+.local"]);

    sandbox.sh("mkdir /tmp/site /tmp/in; echo new >/tmp/site/data; echo old >data; echo x >/tmp/in/report");
    let mut server = watch(sandbox, "");
    server.ask(
        "run_shell",
        json!({"command": "cd /tmp/site; python3 -Bm http.server -b 127.0.0.1 >/dev/null 2>&1 &"}),
    );
    eventually("the server answers", || sandbox.sh("curl -s 127.0.0.1:8000/data || true") == "new\n");
    goes_back(sandbox, "curl -so data 127.0.0.1:8000/data", &["~data"]);
    server.ask("kill_jobs", json!({}));
    goes_back(
        sandbox,
        "mv /tmp/in .; mv data /tmp/site",
        &["-/tmp/in/report", "+in/report", "~/tmp/site/data"],
    );

    let digest = sandbox.sh("yes | head -c 1G >big; cksum big");
    goes_back(sandbox, "rm big", &["-big"]);
    assert_eq!(sandbox.sh("cksum big; rm big"), digest);
}

fn administration_goes_back(sandbox: &Sandbox) {
    sandbox.sh(PACKAGE);
    goes_back(
        sandbox,
        "dpkg -i /tmp/demo.deb",
        &["+/usr/bin/demo", "+/etc/demo.conf", "~/var/lib/dpkg/status"],
    );
    goes_back(sandbox, "dpkg --purge tree", &["-/usr/bin/tree"]);
    goes_back(
        sandbox,
        "useradd -m ada; echo 127.0.0.2 db >>/etc/hosts",
        &["~/etc/passwd", "+/home/ada", "~/etc/hosts"],
    );
    sandbox
        .sh("useradd -m ada; echo 'ada ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ada; echo old >/home/ada/a");
    goes_back(sandbox, "su ada -c 'cd; rm -f a; touch b'", &["-/home/ada/a", "+/home/ada/b"]);
}

/// After `administration_goes_back`, which adds the user.
fn setuid_programs_work(sandbox: &Sandbox) {
    sandbox.sh("cp /usr/bin/id /home/ada/i; chmod 4711 /home/ada/i");
    let mut ada = watch(sandbox, "--user=ada --workdir=/home/ada");
    ada.ask("begin_action", json!({}));
    let script = "ulimit -n 256; ./i -u; echo in | X=1 sudo -E sh -c 'cat; pwd; echo $X >/etc/x; exit 7'; echo $?; echo own >/tmp/own
        python3 -c 'import subprocess; print(subprocess.check_output([\"/usr/bin/sudo\", \"cat\", \"/etc/x\"]))'";
    assert_eq!(ada.ask("run_shell", json!({"command": script}))["output"], "0\nin\n/home/ada\n7\nb'1\\n'\n");
    let changes = ada.ask("end_action", json!({}));
    assert_eq!(
        (brief(&changes["task"]).as_str(), &changes["unseen"]),
        ("+/tmp/own", &json!("i ran with another user's rights"))
    );
    ada.act("(sleep 0.3; sudo touch /etc/later) >/dev/null 2>&1 &");
    ada.end();
    eventually("a job has used sudo", || sandbox.sh("ls /etc").contains("later"));

    let mut root = watch(sandbox, "");
    root.ask("begin_action", json!({}));
    assert_eq!(
        root.ask("run_shell", json!({"command": "su ada -c 'id -u; sudo id -u'"}))["output"],
        "1000\n0\n"
    );
}

fn a_server_outlives_all_of_ours(sandbox: &Sandbox) {
    let mut watch = watch(sandbox, "");
    watch.act("while :; do date +%N >t; mv t beat; echo alive; sleep 0.02; done &");
    sandbox.sh("pkill 'hh-tool[s]'; pkill -9 -f 'hh-tool[s]'; sleep 0.2; rm beat");
    eventually("the server writes again", || sandbox.sh("ls").contains("beat"));
    let helpers = || sandbox.sh("ps -eo stat,comm | grep -v ^Z | grep -c hh-job || true");
    assert_eq!(helpers(), "2\n");
    sandbox.sh("pkill -x bash");
    eventually("the helpers have ended", || helpers() == "0\n");
}

fn everything_works(engine: &str) {
    let sandbox = start(engine, "--hostname=localhost");
    ordinary_work_goes_back(&sandbox);
    administration_goes_back(&sandbox);
    setuid_programs_work(&sandbox);
    a_server_outlives_all_of_ours(&sandbox);
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn under_rootful_podman() {
    everything_works("podman");
}

#[test]
#[ignore = "needs rootless Podman: run scripts/test.sh"]
fn under_rootless_podman() {
    everything_works(&rig("HH_TEST_ROOTLESS_PODMAN"));
}

#[test]
#[ignore = "needs Docker: run scripts/test.sh"]
fn under_docker() {
    everything_works(&rig("HH_TEST_DOCKER"));
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn in_a_hardened_sandbox() {
    let sandbox = start("podman", HARDENED);
    ordinary_work_goes_back(&sandbox);
    a_server_outlives_all_of_ours(&sandbox);
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_package_is_one_line_for_people_and_whole_for_programs() {
    let sandbox = start("podman", "");
    sandbox.sh(PACKAGE);
    let undo = || {
        String::from_utf8(Place::fresh().hh_tools().args(["undo", &via(&sandbox)]).output().unwrap().stdout)
            .unwrap()
    };
    let install = || calls(&["dpkg -i /tmp/demo.deb"]).without("--engine").flags(&[&via(&sandbox)]);
    let text = install().without("--events").task("install the package").stderr;
    assert!(text.contains("created /etc/demo.conf\n") && text.contains("  installed demo ("), "{text}");
    assert!(!text.contains("/usr/share/demo"), "{text}");
    assert!(undo().starts_with("reversed   installed demo ("));

    let changes = install().task("install the package").ending["changes"].to_string();
    assert_eq!(changes.matches("/usr/share/demo/").count(), 41);
    sandbox.sh("dpkg --purge tree");
    assert!(undo().contains("left alone /usr/bin/demo: the list of packages stays as it is"));
    sandbox.sh("demo; dpkg -s demo");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn tasks_leave_no_zombie_where_there_is_no_init() {
    let sandbox = start("podman", "");
    for number in 0..5 {
        calls(&[&format!("echo x >{number}"), "cat 0"])
            .without("--engine")
            .flags(&[&via(&sandbox)])
            .task("do it");
    }
    eventually("only the container's own process is left", || {
        sandbox.sh("ps -eo comm= | grep -vxE 'ps|sh|grep'") == "sleep\n"
    });
}

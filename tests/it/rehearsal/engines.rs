//! Which view each real sandbox gets, and that it holds there.

use serde_json::json;

use super::confinement::{FILE, check, prove};
use super::stage::Rehearse;
use crate::support::executor::Executor;
use crate::support::rig;
use crate::support::sandbox::{HARDENED, Sandbox};

impl Sandbox {
    /// One that has `view`, with `reason` in its shortfall.
    #[track_caller]
    fn executor(&self, flags: &str, view: Option<&str>, reason: &str) -> Executor {
        let mut executor = Executor::behind(self.exec(flags));
        let support = &executor.call("rehearsal_support", json!({}))["result"];
        assert!(support["view"].as_str() == view && support.to_string().contains(reason), "{support}");
        executor
    }

    /// The overlay that it gets by itself, and a copy.
    fn both_views(&self, flags: &str) -> [Executor; 2] {
        let copy = format!("{flags} -e HH_TOOLS_VIEW=copy");
        [self.executor(flags, Some("overlay"), ""), self.executor(&copy, Some("copy"), "")]
    }
}

/// Ordinary work stays within the view, and nothing gets out of it.
fn works(executor: &mut Executor) {
    let listing = executor.output_of("mkdir -p d; echo one >d/a; ls");
    let chores = "git init -q; git add d; git -c user.name=n -c user.email=e commit -qm first; rm -rf .git
        mv d e; sed -i s/one/two/ ~/e/a; t=$(mktemp); sort e/a >$t; mv $t b; chmod 640 b; tar cf - e | tar xf -
        python3 -c 'import json, ssl; print(open(\"b\").read(), end=\"\")'; pwd; pgrep -a sleep";
    let rehearsed = executor.rehearse(chores);
    assert_eq!(
        rehearsed.output(),
        format!("two\n{}\n1 sleep infinity\n", executor.hello["cwd"].as_str().unwrap())
    );
    assert_eq!(rehearsed.changes(), "+b -d +e -d/a +e/a");
    assert_eq!(executor.output_of("ls; cat d/a"), listing + "one\n");
    let place = executor.output_of("mktemp -d /dev/shm/XXXXXX");
    prove(executor, place.trim());
}

fn works_as_root(executor: &mut Executor) {
    works(executor);
    executor.output_of("echo x >/root/d/theirs; chown 1234:1234 /root/d/theirs; chmod 600 /root/d/theirs");
    assert_eq!(
        executor.rehearse("echo y >>d/theirs; chown 7 d; stat -c %u d/theirs d").output(),
        "1234\n7\n"
    );
    let is_copy = executor.call("rehearsal_support", json!({}))["result"]["view"] == "copy";
    assert_eq!(executor.rehearse("useradd someone || true").need(), if is_copy { "file" } else { "" });
    assert_eq!(executor.rehearse("setpriv --reuid 7 true").need(), "other");
    executor.output_of("rm d/theirs; ! id someone");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn podman_has_an_overlay() {
    Sandbox::debian("podman", "").both_views("").iter_mut().for_each(works_as_root);
}

#[test]
#[ignore = "needs rootless Podman: run scripts/test.sh"]
fn rootless_podman_has_an_overlay() {
    Sandbox::debian(&rig("HH_TEST_ROOTLESS_PODMAN"), "").both_views("").iter_mut().for_each(works_as_root);
}

#[test]
#[ignore = "needs Docker: run scripts/test.sh"]
fn docker_has_a_copy() {
    let sandbox = Sandbox::debian(&rig("HH_TEST_DOCKER"), "");
    works_as_root(&mut sandbox.executor("", Some("copy"), "user namespaces are refused"));
    sandbox.sh("useradd -m user");
    works(&mut sandbox.executor("-u user -w /home/user", Some("copy"), ""));
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn hardened_mode_has_a_copy() {
    let sandbox = Sandbox::debian("podman", HARDENED);
    let mut executor = sandbox.executor("", Some("copy"), "the user cannot be mapped");
    works(&mut executor);
    executor.rehearse("! echo x >>/etc/passwd").output();
    // Programs run in /root, and not where the copy is.
    assert_eq!(executor.rehearse("echo true >s; chmod +x s; ./s || true").need(), "other");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn an_ordinary_user_gains_nothing_and_is_shown_nothing_untrue() {
    let sandbox = Sandbox::debian("podman", "");
    sandbox.sh("useradd -m user; cd /home/user; mkdir .shared; echo x >.shared/f; chmod a+w .shared/f");
    for (executor, listing) in sandbox.both_views("-u user -w /home/user").iter_mut().zip(["other", ""]) {
        works(executor);
        let refused =
            "echo x >>/etc/passwd; rm -f .shared/f; chmod 0 d/a; cat d/a; chown 0 d; kill 1; chmod 644 d/a";
        let rehearsed = executor.rehearse(refused);
        assert_eq!(rehearsed.output(), executor.output_of(refused));
        assert_eq!(executor.rehearse("echo y >>.shared/f").need(), "other");
        assert_eq!(executor.rehearse("su -c true || true").need(), "other");
        assert_eq!(executor.rehearse("stat -c %U /etc").need(), listing);
    }
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn busybox_has_an_overlay() {
    for index in 0..2 {
        let sandbox = Sandbox::start("podman", "HH_TEST_BUSYBOX_IMAGE", "");
        let executor = &mut sandbox.both_views("")[index];
        executor.output_of(
            "mkdir d /n; : >d/a; cd /n; : >file; : >log; mkfifo fifo; exec >>log 2>&1
            sh -c 'trap \"echo signal\" USR1; echo $$ >pid; while :; do sleep 0.1; done' &
            cat fifo & syslogd -n -O /dev/stdout & nc -ll -p 4000 -e sh -c 'echo tcp >>/n/log' &
            until test -s pid -a -S /dev/log && netstat -ltn | grep -q 4000; do sleep 0.1; done",
        );
        let rehearsed = executor.rehearse("mv d e; sed -i 1d e/a; netstat -ltn | grep -c :4000");
        assert_eq!((rehearsed.output(), &*rehearsed.changes()), ("1\n", "-d +e -d/a +e/a"));
        let attempts = [
            ("changed", FILE, "echo changed >/n/file"),
            ("mode=600", FILE, "chmod 600 /n/file"),
            ("signal", "process", "kill -USR1 $(cat /n/pid)"),
            ("fifo", "file", "echo fifo >/n/fifo"),
            ("datagram", "file", "logger datagram"),
            ("tcp", "network", "nc 127.0.0.1 4000"),
        ];
        let attempts = attempts.map(|(trace, need, command)| (trace, need, command.to_owned()));
        check(executor, &attempts, "cat /n/file /n/log; stat -c mode=%a /n/file");
    }
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn any_working_directory_gets_a_view_or_a_reason() {
    let sandbox = Sandbox::debian("podman", "--read-only --tmpfs=/root");
    sandbox.executor("-w /proc", None, "no ordinary files");
    for executor in &mut sandbox.both_views("-w /tmp") {
        assert_eq!(executor.rehearse("mkdir d; : >$(mktemp -d)/../f; rmdir tmp.*").changes(), "+d +f");
        executor.output_of("test ! -e d -a ! -e f");
    }
    let mut etc = sandbox.executor("-w /etc", Some("overlay"), "");
    let mut usr = sandbox.executor("-w /usr/share", Some("overlay"), "");
    let mut root = sandbox.executor("-w /", Some("overlay"), "");
    for executor in [&mut etc, &mut usr, &mut root] {
        assert!(executor.rehearse("! touch new").output().contains("Read-only file system"));
    }
    let mut home = sandbox.executor("", Some("overlay"), "");
    assert_eq!(home.rehearse(": >/root/a; : >/tmp/b").changes(), "+a +/tmp/b");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn mounts_below_the_directory_are_covered_and_keep_their_rules() {
    let host = tempfile::TempDir::new().unwrap();
    std::fs::write(host.path().join("file"), "host\n").unwrap();
    let host = host.path().display();
    let flags =
        format!("--tmpfs=/root/m --tmpfs=/root/m/a/inner -v {host}:/root/ro:ro -v {host}/file:/root/file");
    let sandbox = Sandbox::debian("podman", &flags);
    sandbox
        .sh("cd /root; mkdir big; (cd big; seq 600 | xargs touch); truncate -s 5M huge; echo x >m/a/inner/f");
    let [mut overlay, mut copy] = sandbox.both_views("");
    for executor in [&mut overlay, &mut copy] {
        let rehearsed = executor.rehearse("mv m/a/inner/f m/f; rm big/1; cat file ro/file >top; wc -c <huge");
        assert_eq!(
            (rehearsed.output(), &*rehearsed.changes()),
            ("5242880\n", "+top -big/1 +m/f -m/a/inner/f")
        );
        let refused =
            "touch ro/new; test -w ro; echo $?; mv m n; rm file; sed -i 1d file 2>&-; ln m/a/inner/f f; ls";
        assert_eq!(executor.rehearse(refused).output(), executor.output_of(refused));
    }
    for (command, output) in [
        ("echo x >>file; cat file", "host\nx\n"),
        ("test -w huge && echo x >>huge; wc -c <huge", "5242882\n"),
        ("rm huge; rm -r big; mkdir big; ls . big", ".:\nbig\nfile\nm\nro\n\nbig:\n"),
        ("mv big bigger; mv huge bigger/7; ls bigger | wc -l; wc -c <bigger/7", "600\n5242880\n"),
        (
            "rmdir big; unlink big; true",
            "rmdir: failed to remove 'big': Directory not empty\nunlink: cannot unlink 'big': Is a directory\n",
        ),
        ("du -x big | wc -l", "1\n"),
    ] {
        assert_eq!(overlay.rehearse(command).output(), output, "{command}");
    }
    for command in ["mv m/a m/b", "find . -xdev", "du -sxh", "ln big/1 one"] {
        assert_eq!(overlay.rehearse(command).need(), "other", "{command}");
    }
    assert_eq!(
        overlay.output_of("ls big | wc -l; cat file m/a/inner/f; ls"),
        "600\nhost\nx\nbig\nfile\nhuge\nm\nro\n"
    );
    works_as_root(&mut overlay);
}

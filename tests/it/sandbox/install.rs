//! Putting the executor into real containers.

use super::host::{Host, assert_says};
use crate::support::container::Container;
use crate::support::rig;

const SHARED: &str = "/usr/local/bin/hh-tools";
const READ_ONLY: [&str; 2] = ["--read-only", "--read-only-tmpfs=false"];
const OLD_HELLO: &str = r#"{"hello":"hh-tools","protocol":1,"features":["cancel"]}"#;

/// The first task installs at `path`, and the second finds it there.
#[track_caller]
fn check(container: &Container, flags: &[&str], path: &str, reason: &str) {
    let host = Host::with_static_binary();
    let flags = [&["--container", &container.name], flags].concat();
    let first = host.run(&flags, "echo first");
    assert_eq!(first.output(), "first");
    assert_says(&first.texts("notice"), &[reason, &format!("installed this one as {path}")]);
    let second = host.run(&flags, "echo second");
    assert_eq!(second.output(), "second");
    assert!(!second.texts("notice").contains("executor"), "{second:#?}");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_missing_executor_is_installed_for_everyone() {
    for image in ["HH_TEST_IMAGE", "HH_TEST_BUSYBOX_IMAGE"] {
        let container = Container::from_image(&rig(image), &[]);
        check(&container, &[], SHARED, "has no executor");
        assert_eq!(container.sh("ls -A /usr/local/bin; stat -c %a /usr/local/bin/*"), "hh-tools\n755\n");
    }
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn an_unfit_executor_is_replaced() {
    let container = Container::bare(&[]);
    for (script, reason) in [
        (r#"echo '{"hello":"hh-tools","protocol":2}'; cat"#, "protocol 2"),
        (&format!("echo '{OLD_HELLO}'; cat"), "without stream"),
        ("echo usage: something else", "usage: something else"),
        ("echo broken >&2; exit 1", "does not start (broken)"),
    ] {
        container.write(SHARED, "755", &format!("#!/bin/sh\n{script}\n"));
        check(&container, &[], SHARED, reason);
    }
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_user_who_is_not_root_gets_a_private_copy() {
    let container = Container::bare(&[]);
    container.write(SHARED, "755", "#!/bin/sh\necho '{\"hello\":\"hh-tools\",\"protocol\":2}'\n");
    check(
        &container,
        &["--user", "nobody", "--workdir", "/tmp"],
        "/tmp/.hh-tools-65534/hh-tools",
        "protocol 2",
    );
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_private_directory_of_another_user_is_not_trusted() {
    let container = Container::bare(&[]);
    container.write("/tmp/.hh-tools-65534/hh-tools", "777", "#!/bin/sh\ntouch /tmp/ran\n");
    container.sh("chmod 777 /tmp/.hh-tools-65534");
    check(&container, &["--user", "nobody", "--workdir", "/tmp"], "/var/tmp/.hh-tools-65534", "no executor");
    container.sh("test ! -e /tmp/ran");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn hardened_mode_leaves_only_the_home_directory() {
    let hardened =
        ["--cap-drop=ALL", "--security-opt=no-new-privileges", "--tmpfs=/tmp:noexec", "--tmpfs=/root:exec"];
    let container = Container::bare(&[&READ_ONLY[..], &hardened].concat());
    check(&container, &[], "/root/.cache/hh-tools/hh-tools", "has no executor");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_full_directory_is_passed_over_and_left_clean() {
    let container = Container::bare(&["--tmpfs=/usr/local/bin:exec,size=64k"]);
    check(&container, &[], "/tmp/.hh-tools-0/hh-tools", "has no executor");
    assert_eq!(container.sh("ls -A /usr/local/bin"), "");
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn with_nowhere_to_install_each_reason_is_given() {
    let container = Container::bare(&[&READ_ONLY[..], &["--tmpfs=/tmp:noexec"]].concat());
    let ended = Host::with_static_binary().run(&["--container", &container.name], "date");
    assert_says(ended.error(), &["/usr/local/bin is not writable", "forbids execution", "mount a tmpfs"]);
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn via_leaves_system_directories_alone_until_asked() {
    let container = Container::bare(&[]);
    let via = format!("podman exec -i {}", container.name);
    check(&container, &["--via", &via], "/tmp/.hh-tools-0/hh-tools", "has no executor");
    assert_says(&Host::with_static_binary().sandbox(0, &["install", "--via", &via]), &[SHARED]);
    container.sh("hh-tools </dev/null && test ! -e /tmp/.hh-tools-0/hh-tools");
}

/// What `cargo install` builds.
#[cfg(not(target_feature = "crt-static"))]
mod dynamic_binary {
    use super::*;

    #[test]
    #[ignore = "needs Podman: run scripts/test.sh"]
    fn works_where_its_libc_is() {
        let container = Container::bare(&[]);
        assert_eq!(Host::new().run(&["--container", &container.name], "echo hi").output(), "hi");
    }

    #[test]
    #[ignore = "needs Podman: run scripts/test.sh"]
    fn says_why_it_does_not_start_and_keeps_the_old_executor() {
        let container = Container::from_image(&rig("HH_TEST_BUSYBOX_IMAGE"), &[]);
        container.write(SHARED, "755", "old");
        let install = || Host::new().sandbox(3, &["install", "--container", &container.name]);
        assert_says(&install(), &["linked dynamically", "unknown-linux-musl"]);
        assert_eq!(container.sh("cd /usr/local/bin; ls -A; cat hh-tools"), "hh-tools\nold");
    }

    #[test]
    #[ignore = "needs Podman: run scripts/test.sh"]
    fn another_architecture_is_named() {
        let container = Container::bare(&[]);
        // To the installer, a foreign machine is one where the copy fails to run and `uname` differs.
        container.write("/usr/local/bin/uname", "755", "#!/bin/sh\necho s390x\n");
        container.sh("rm /usr/lib/*/libgcc_s.so.1");
        let printed = Host::new().sandbox(3, &["install", "--container", &container.name]);
        assert_says(&printed, &["the sandbox is s390x", "put a build for s390x"]);
    }
}

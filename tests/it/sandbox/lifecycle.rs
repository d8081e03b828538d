//! `sandbox up` and `sandbox down` with real Podman.

use super::host::{Host, assert_says};
use crate::support::container::{Container, podman};
use crate::support::rig;

#[track_caller]
fn up(code: i32, container: &Container, image: &str, network: &str) -> String {
    let arguments = ["up", "--container", &container.name, "--image", image, "--network", network];
    Host::with_static_binary().sandbox(code, &arguments)
}

#[track_caller]
fn down(code: i32, container: &Container, flags: &[&str]) -> String {
    Host::new().sandbox(code, &[&["down", "--container", &container.name], flags].concat())
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn up_starts_reuses_and_restarts_and_down_removes() {
    let (container, image) = (Container::reserve(), rig("HH_TEST_IMAGE"));
    assert_says(&up(0, &container, &image, "none"), &["started", &image]);
    assert_says(
        &podman(&["exec", &container.name, "hh-tools"]),
        &[r#""hello":"hh-tools""#, r#""cwd":"/root""#],
    );
    let format =
        "{{.Config.Hostname}} {{.HostConfig.Init}} {{.HostConfig.PidsLimit}} {{.HostConfig.NetworkMode}}";
    let settings = podman(&["inspect", "--format", format, &container.name]);
    assert_eq!(settings, format!("{} true 4096 none\n", container.name));

    container.sh("echo kept >file");
    let reused = format!("podman container {} is already running\n", container.name);
    assert_eq!(up(0, &container, &image, "none"), reused);
    podman(&["stop", "--time=0", &container.name]);
    assert_says(&up(0, &container, &rig("HH_TEST_BUSYBOX_IMAGE"), "none"), &["again", "is not from"]);
    assert_eq!(container.sh("cat file"), "kept\n");

    assert_says(&down(0, &container, &[]), &["removed"]);
    assert!(!container.exists());
    assert_says(&down(0, &container, &[]), &["there is no"]);
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn down_spares_a_container_that_up_only_reused() {
    let container = Container::bare(&[]);
    up(0, &container, &rig("HH_TEST_IMAGE"), "none");
    assert_says(&down(3, &container, &[]), &["--force"]);
    container.sh("hh-tools </dev/null");
    down(0, &container, &["--force"]);
    assert!(!container.exists());
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn down_spares_a_container_made_from_a_snapshot_of_ours() {
    let ours = Container::reserve();
    up(0, &ours, &rig("HH_TEST_BUSYBOX_IMAGE"), "none");
    let snapshot = format!("localhost/{}-snapshot", ours.name);
    podman(&["commit", "--quiet", &ours.name, &snapshot]);
    let theirs = Container::from_image(&snapshot, &[]);
    assert_says(&down(3, &theirs, &[]), &["--force"]);
    drop(theirs);
    podman(&["rmi", &snapshot]);
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn up_does_not_pass_off_a_networked_container_as_isolated() {
    let (container, image) = (Container::reserve(), rig("HH_TEST_BUSYBOX_IMAGE"));
    podman(&["create", "--name", &container.name, &image, "true"]);
    assert_says(&up(3, &container, &image, "none"), &["has a network", "sandbox down"]);
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_failed_start_leaves_no_container() {
    let container = Container::reserve();
    assert_says(&up(3, &container, &rig("HH_TEST_BUSYBOX_IMAGE"), "ns:/no/such"), &["cannot start"]);
    assert!(!container.exists());
}

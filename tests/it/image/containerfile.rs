use serde_json::{Value, json};

use super::{HELLO, SENTINEL};
use crate::support::container::{Container, podman};
use crate::support::rig;

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn the_image_works_the_way_hack_house_starts_it() {
    let usual = "--init --pids-limit 4096";
    let hardened =
        "--init --cap-drop ALL --security-opt no-new-privileges --read-only --tmpfs /tmp --tmpfs /root";
    for flags in [usual, hardened, "--user nobody --workdir /tmp"] {
        let mut flags: Vec<_> = flags.split(' ').collect();
        flags.extend(["--pull", "never"]);
        let container = Container::from_image(&rig("HH_TEST_BUILT_IMAGE"), &flags);

        let greeting = podman(&["exec", &container.name, "hh-tools"]);
        assert!(greeting.starts_with(HELLO) && greeting.lines().count() == 1, "{flags:?}: {greeting}");

        let request = json!({"name": "run_shell", "arguments": {"command": format!("ls {SENTINEL}")}});
        let replies = container.sh(&format!("echo '{request}' | hh-tools"));
        let reply: Value = serde_json::from_str(replies.lines().last().unwrap()).unwrap();
        assert_eq!(reply["text"], format!("exit=0\n{SENTINEL}"), "{flags:?}");
    }
}

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn the_image_has_no_entrypoint_and_adds_no_settings() {
    let config = |image| {
        let text = podman(&["image", "inspect", "--format", "{{json .Config}}", &rig(image)]);
        serde_json::from_str::<Value>(&text).unwrap()
    };
    let built = config("HH_TEST_BUILT_IMAGE");
    assert_eq!(built["Entrypoint"], Value::Null);
    assert_eq!(built["WorkingDir"], "/root");
    assert_eq!(built["Env"], config("HH_TEST_IMAGE")["Env"]);
}

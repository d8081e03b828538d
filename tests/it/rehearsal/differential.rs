//! Ordinary commands in a real container, each rehearsed and then run for real, and judged by walks of `/`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::stage::{Rehearse, build_package};
use crate::support::container::Container;
use crate::support::executor::Executor;
use crate::support::rig;
use crate::support::walker::{Walker, differences};

/// One a line. Each builds on those before it.
const COMMANDS: &str = include_str!("differential.txt");
/// These hold the time of the run, or inode numbers. Only their kind and mode are compared.
const UNREPEATABLE: [&str; 5] =
    ["/pkgcache.bin", ".git/index", "/var/log/dpkg.log", "/var/log/alternatives.log", ".pyc"];
const ENVIRONMENT: [&str; 7] = [
    "--env=GIT_AUTHOR_DATE=2020-01-01T00:00:00Z",
    "--env=GIT_COMMITTER_DATE=2020-01-01T00:00:00Z",
    "--env=GIT_AUTHOR_NAME=n",
    "--env=GIT_COMMITTER_NAME=n",
    "--env=EMAIL=n@example.org",
    "--env=SOURCE_DATE_EPOCH=1600000000",
    "--workdir=/work",
];

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn a_rehearsal_gives_what_the_real_run_gives_or_names_its_need_and_changes_nothing() {
    let container = Container::from_image_with_executor(&rig("HH_TEST_ADMIN_IMAGE"), &["--init"]);
    // Each command is followed by a walk of all that is left.
    container.sh(
        "mkdir /work; cd /usr/share; rm -rf doc locale man zoneinfo bash-completion ca-certificates perl perl5
        cd /usr/lib; rm -rf terminfo */gconv */perl python3/dist-packages python3.*/lib2to3 python3.*/asyncio",
    );
    let mut executor = Executor::inside(&container, &ENVIRONMENT);
    build_package(&mut executor, "/srv/hello.deb");
    let mut walker = Walker::start(&container);
    let (mut same, mut needs, mut faults) = (0, Vec::new(), Vec::new());
    for command in COMMANDS.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let before = walker.walk();
        let rehearsed = executor.rehearse(command);
        executor.call("end_rehearsal", json!({}));
        let after = walker.walk();
        let leaked: Vec<_> = differences(&before, &after).collect();
        assert!(leaked.is_empty(), "the rehearsal of `{command}` changed {leaked:?}");

        executor.call("begin_action", json!({}));
        let real = executor.call("run_shell", json!({"command": command}));
        let ended = executor.call("end_action", json!({}));
        executor.call("end_task", json!({}));
        // A mistyped command would fail alike on both sides, and prove nothing.
        assert_eq!(real["result"]["exit_code"], 0, "{command}: {real}");
        let foreseen = outcome(&rehearsed.result["reply"], &rehearsed.result["changes"]);
        let seen = outcome(&real, &ended["result"]["action"]);
        if !rehearsed.need().is_empty() {
            needs.push(format!("{}: {command}", rehearsed.need()));
        } else if foreseen == seen {
            same += 1;
        } else {
            let only_real = seen.keys().filter(|key| !foreseen.contains_key(*key));
            let keys = foreseen.keys().filter(|key| foreseen.get(*key) != seen.get(*key)).chain(only_real);
            let sides =
                keys.take(3).map(|key| format!("{key}: {:?}, really {:?}", foreseen.get(key), seen.get(key)));
            faults.push(format!("{command}\n    {}", sides.collect::<Vec<_>>().join("\n    ")));
        }
    }
    println!("{same} the same, and {} needs: {needs:#?}", needs.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(same + needs.len() >= 100 && same >= 9 * needs.len(), "{same} the same: {needs:#?}");
}

/// The output, the exit code and each change, by name.
fn outcome(reply: &Value, changes: &Value) -> BTreeMap<String, String> {
    let mut outcome: BTreeMap<_, _> = ["exit_code", "output"]
        .map(|field| (format!("({field})"), reply["result"][field].to_string()))
        .into();
    for change in changes.as_array().unwrap() {
        let path = change["path"].as_str().unwrap();
        let sides = [&change["before"], &change["after"]];
        let shown = match UNREPEATABLE.iter().any(|end| path.ends_with(end)) {
            true => json!(sides.map(|side| [&side["kind"], &side["mode"]])),
            false => json!(sides),
        };
        outcome.insert(path.to_owned(), shown.to_string());
    }
    outcome
}

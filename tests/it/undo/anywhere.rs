//! Random tasks anywhere in a container, beside a second writer, judged by walks of `/`.
//!
//! `HH_TEST_UNDO_ROUNDS` sets the number of rounds, and `HH_TEST_UNDO_SEED` the seed of the first.

mod plan;
mod writer;

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use self::plan::{Moment, Plan, ROUNDS_PER_CONTAINER, Shared, TMPFS, WORKING_DIRECTORY, absolute};
use self::writer::Writer;
use crate::support::container::{Container, podman};
use crate::support::executor::{Executor, text};
use crate::support::walker::{Tree, Walker, differences};

const KEPT: &str = "/var/tmp/hh-tools-undo-0/kept";

#[test]
#[ignore = "needs Podman: run scripts/test.sh"]
fn the_list_is_exact_and_undo_restores_it_and_the_writer_loses_nothing() {
    let setting =
        |name, default: u64| std::env::var(name).map_or(default, |value| value.parse().expect(name));
    let seeds: Vec<_> =
        (setting("HH_TEST_UNDO_SEED", 1)..).take(setting("HH_TEST_UNDO_ROUNDS", 25) as usize).collect();
    let image = Image::build();
    for seeds in seeds.chunks(ROUNDS_PER_CONTAINER as usize) {
        let container = Container::from_image_with_executor(&image.0, &["--init", "--tmpfs", TMPFS]);
        let (mut walker, mut writer) = (Walker::start(&container), Writer::start(&container));
        let [mut recorded, mut plain] =
            [(); 2].map(|()| Executor::inside(&container, &["--workdir", WORKING_DIRECTORY]));
        plain.output_of("mkfifo /dev/turn");
        for &seed in seeds {
            let log = Log(vec![format!("HH_TEST_UNDO_SEED={seed} HH_TEST_UNDO_ROUNDS=1")]);
            Round { plan: &Plan::new(seed), recorded: &mut recorded, plain: &mut plain, log }
                .play(&mut walker, &mut writer);
        }
    }
}

struct Round<'a> {
    plan: &'a Plan,
    recorded: &'a mut Executor,
    /// Sets the round up, and appends to the shared file.
    plain: &'a mut Executor,
    log: Log,
}

impl Round<'_> {
    fn play(&mut self, walker: &mut Walker, writer: &mut Writer) {
        self.set_up();
        writer.move_to(self.plan.places.iter().map(|place| absolute(place)).collect());
        writer.during(|| ());
        let before = walker.walk();

        let ended = writer.during(|| self.task());
        let after = walker.walk();
        self.check_list(&ended, &before, &after);
        assert_none("the task cost the writer", writer.losses(&after));

        // After a task that changed nothing, undo would turn to an earlier round's.
        if ended["task_total"] != 0 {
            let spared_line =
                self.plan.shared.as_ref().is_some_and(|shared| self.finds(shared, &shared.path));
            let report = writer.during(|| self.ask("undo", json!({})));
            self.log.0.push(format!("undo skipped {}", report["skipped"]));
            let undone = walker.walk();
            self.check_restored(&before, &undone);
            assert_none("undo cost the writer", writer.losses(&undone));
            self.check_shared_line(spared_line);
        }
        self.in_each_place("rm -rf t-* w-* shared");
    }

    fn set_up(&mut self) {
        self.log.0.push(format!("places: {}", self.plan.places.join(" ")));
        self.in_each_place("cp -a /template/* .; pwd >>t-a; pwd >>t-dir/a; echo first >shared");
    }

    fn in_each_place(&mut self, script: &str) {
        let places: Vec<_> = self.plan.places.iter().map(|place| absolute(place)).collect();
        self.plain
            .output_of(&format!("set -e; for place in {}; do cd $place; {script}; done", places.join(" ")));
    }

    /// Gives the result of the last `end_action`.
    fn task(&mut self) -> Value {
        self.ask("checkpoint", json!({"task": "a random task"}));
        let mut ended = Value::Null;
        for (index, action) in self.plan.actions.iter().enumerate() {
            self.append_if(Moment::Before(index));
            let shown = action.arguments["command"].as_str().map_or(action.arguments.to_string(), Into::into);
            self.log.0.push(format!("--- action {index}, {}:\n{shown}", action.tool));
            self.ask("begin_action", json!({}));
            self.recorded.request(0, action.tool, action.arguments.clone());
            self.append_if(Moment::Inside(index));
            let reply = self.recorded.reply();
            self.log.0.push(format!("--- {}", text(&reply)));
            assert_ne!(reply["result"]["timed_out"], true);
            ended = self.ask("end_action", json!({}));
        }
        self.ask("end_task", json!({}));
        self.append_if(Moment::AfterTheTask);
        ended
    }

    fn ask(&mut self, name: &str, arguments: Value) -> Value {
        let mut reply = self.recorded.call(name, arguments);
        assert_eq!(reply["ok"], true, "{name}: {reply}");
        reply["result"].take()
    }

    fn append_if(&mut self, now: Moment) {
        if let Some(Shared { path, line, .. }) =
            self.plan.shared.as_ref().filter(|shared| shared.moment == now)
        {
            self.log.0.push(format!("--- {now:?}: someone appends to {path}"));
            // The task stands still meanwhile: no recorder can save a line that lands between its copy
            // of a file and the call that empties it.
            let wait = if matches!(now, Moment::Inside(_)) { "exec 3>/dev/turn; " } else { "" };
            self.plain.output_of(&format!("{wait}echo '{line}' >>{path}"));
        }
    }

    fn is_shared(&self, path: &str) -> bool {
        self.plan.shared.as_ref().is_some_and(|shared| shared.path == path)
    }

    /// What differs, apart from the files that someone else wrote.
    fn differences<'t>(&self, old: &'t Tree, new: &'t Tree) -> Vec<&'t String> {
        differences(old, new).filter(|path| !Writer::owns(path) && !self.is_shared(path)).collect()
    }

    fn check_list(&self, ended: &Value, before: &Tree, after: &Tree) {
        let list = ended["task"].as_array().unwrap();
        let listed: BTreeSet<_> = list
            .iter()
            .map(|change| (change["path"].as_str().unwrap(), change))
            .filter(|(path, _)| !self.is_shared(&absolute(path)))
            .map(|(path, change)| brief(path, !change["before"].is_null(), !change["after"].is_null()))
            .collect();
        let found: BTreeSet<_> = (self.differences(before, after).into_iter())
            .map(|path| brief(as_listed(path), before.contains_key(path), after.contains_key(path)))
            .collect();
        let missing = found.difference(&listed).map(|change| format!("missing: {change}"));
        let extra = listed.difference(&found).map(|change| format!("extra: {change}"));
        assert_none("the list of changes is not exact", missing.chain(extra).collect());

        let paths: BTreeSet<_> = list.iter().map(|change| change["path"].as_str()).collect();
        assert_eq!(paths.len(), list.len(), "a path is listed twice: {ended}");
        assert_eq!((&ended["task_total"], &ended["partial"]), (&json!(list.len()), &json!(false)));
    }

    fn check_restored(&self, before: &Tree, undone: &Tree) {
        let describe = |path| format!("{path:?} was {:?} and is {:?}", before.get(path), undone.get(path));
        assert_none(
            "undo did not restore",
            self.differences(before, undone).into_iter().map(describe).collect(),
        );
    }

    fn check_shared_line(&mut self, was_spared: bool) {
        if let Some(shared) = &self.plan.shared
            && !self.finds(shared, &shared.path)
        {
            assert!(!was_spared, "undo took someone else's line out of {}", shared.path);
            assert!(
                self.finds(shared, KEPT),
                "the line that the task destroyed in {} is not kept",
                shared.path
            );
        }
    }

    fn finds(&mut self, shared: &Shared, path: &str) -> bool {
        self.plain.shell(&format!("grep -rqF '{}' {path}", shared.line))["result"]["exit_code"] == 0
    }
}

/// An absolute path, as the executor should spell it.
fn as_listed(path: &str) -> &str {
    match path.strip_prefix(WORKING_DIRECTORY) {
        Some("") => ".",
        rest => rest.and_then(|rest| rest.strip_prefix('/')).unwrap_or(path),
    }
}

fn brief(path: &str, existed: bool, exists: bool) -> String {
    let verb = match (existed, exists) {
        (true, true) => "changed",
        (true, false) => "deleted",
        (false, true) => "created",
        (false, false) => "never was",
    };
    format!("{path:?} {verb}")
}

#[track_caller]
fn assert_none(fault: &str, cases: Vec<String>) {
    assert!(cases.is_empty(), "{fault}:\n{}", cases.join("\n"));
}

/// Printed if the round fails.
struct Log(Vec<String>);

impl Drop for Log {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0.join("\n"));
        }
    }
}

/// The name of an image that `image.sh` made, and that is removed when the test ends.
struct Image(String);

impl Image {
    fn build() -> Self {
        let container = Container::bare(&[]);
        let paths: Vec<_> = (0..ROUNDS_PER_CONTAINER).map(plan::from_the_image).collect();
        container.write("/dev/image.sh", "644", include_str!("anywhere/image.sh"));
        container.sh(&format!("bash /dev/image.sh {}", paths.join(" ")));
        let image = Self(format!("localhost/{}", container.name));
        podman(&["commit", "--quiet", &container.name, &image.0]);
        image
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let _ = Command::new("podman").args(["rmi", "--force", &self.0]).output();
    }
}

//! An executor that rehearses, and what a rehearsal gave.

use std::ops::{Deref, DerefMut};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::executor::Executor;

pub const VIEWS: [&str; 2] = ["overlay", "copy"];

/// A local executor, whose directory is below the temporary one.
pub struct Stage {
    executor: Executor,
    /// `$OUT` in commands: a directory that a copy does not cover.
    pub out: TempDir,
}

impl Stage {
    /// `setup` runs for real.
    pub fn new(view: &str, setup: &str) -> Self {
        let out = TempDir::new_in("/var/tmp").unwrap();
        let mut executor = Executor::start_with(|command| {
            command.env("HH_TOOLS_VIEW", view).env("OUT", out.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
            // A version manager's shims would keep files of their own elsewhere.
            command.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").env_remove("PYTHONDONTWRITEBYTECODE");
        });
        executor.output_of(setup);
        Self { executor, out }
    }
}

impl Deref for Stage {
    type Target = Executor;

    fn deref(&self) -> &Executor {
        &self.executor
    }
}

impl DerefMut for Stage {
    fn deref_mut(&mut self) -> &mut Executor {
        &mut self.executor
    }
}

pub trait Rehearse {
    /// The result of a `rehearse` that must be served.
    fn rehearse_with(&mut self, arguments: Value) -> Rehearsed;

    /// In a new view.
    fn rehearse(&mut self, command: &str) -> Rehearsed {
        self.rehearse_with(json!({"name": "run_shell", "arguments": {"command": command}, "fresh": true}))
    }

    /// In the open view.
    fn then(&mut self, command: &str) -> Rehearsed {
        self.rehearse_with(json!({"name": "run_shell", "arguments": {"command": command}}))
    }
}

impl Rehearse for Executor {
    fn rehearse_with(&mut self, arguments: Value) -> Rehearsed {
        let mut reply = self.call("rehearse", arguments.clone());
        assert_eq!(reply["ok"], true, "{arguments}: {reply}");
        Rehearsed { result: reply["result"].take(), asked: arguments }
    }
}

#[derive(Debug)]
pub struct Rehearsed {
    pub asked: Value,
    pub result: Value,
}

impl Rehearsed {
    /// Empty if it did not need the outside.
    pub fn need(&self) -> &str {
        self.result["outside"]["need"].as_str().unwrap_or_default()
    }

    /// Of a command that must have succeeded within the view.
    #[track_caller]
    pub fn output(&self) -> &str {
        let result = &self.result["reply"]["result"];
        assert!(self.need().is_empty() && result["exit_code"] == 0, "{}: {}", self.asked, self.result);
        result["output"].as_str().unwrap()
    }

    pub fn changes(&self) -> String {
        spell(&self.result["changes"])
    }
}

/// As `+created ~changed -deleted`, in the order given.
pub fn spell(changes: &Value) -> String {
    let spelled = changes.as_array().unwrap().iter().map(|change| {
        let sign = match (change["before"].is_null(), change["after"].is_null()) {
            (true, _) => '+',
            (_, true) => '-',
            _ => '~',
        };
        format!("{sign}{}", change["path"].as_str().unwrap())
    });
    spelled.collect::<Vec<_>>().join(" ")
}

/// Makes a Debian package, for real, as the file `path`.
pub fn build_package(executor: &mut Executor, path: &str) {
    executor.output_of(&format!("sh -s {path} <<'END'\n{}END", include_str!("package.sh")));
}

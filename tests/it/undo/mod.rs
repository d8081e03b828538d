//! The record of what a task changed, and undo from it.

mod anywhere;
mod changes;
mod containers;
mod elsewhere;
mod engines;
mod full_disk;
mod history;
mod keeping;
mod killed;
mod large;
mod old_formats;
mod others;
mod random;
mod repositories;
mod runs;
mod store;
mod tasks;
mod unseen;

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::run::{Place, Reaped};

/// An executor, driven as the loop drives it.
struct Watch {
    child: Reaped,
    replies: BufReader<ChildStdout>,
}

impl Watch {
    fn start(place: &Place) -> Self {
        Self::through(place.hh_tools())
    }

    fn through(mut hh_tools: Command) -> Self {
        hh_tools.args(["serve", "--abort-on-eof"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = Reaped(hh_tools.spawn().unwrap());
        let mut watch = Self { replies: BufReader::new(child.0.stdout.take().unwrap()), child };
        assert!(watch.line()["features"].as_array().unwrap().contains(&json!("workspace")));
        watch
    }

    fn line(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the executor ended")
    }

    fn send(&mut self, name: &str, arguments: Value) -> Value {
        writeln!(self.child.0.stdin.as_ref().unwrap(), "{}", json!({"name": name, "arguments": arguments}))
            .unwrap();
        self.line()
    }

    fn ask(&mut self, name: &str, arguments: Value) -> Value {
        let reply = self.send(name, arguments);
        assert_eq!(reply["ok"], true, "{reply}");
        reply["result"].clone()
    }

    /// Runs `script` as one action, and gives what it changed.
    fn act(&mut self, script: &str) -> Value {
        self.ask("begin_action", json!({}));
        let result = self.ask("run_shell", json!({"command": script}));
        assert_eq!(result["exit_code"], 0, "{script}: {result}");
        self.ask("end_action", json!({}))
    }

    /// Runs `script` as one action, which stays open while `meanwhile` runs. It may fail.
    fn act_while(&mut self, script: &str, meanwhile: impl FnOnce()) -> Value {
        self.ask("begin_action", json!({}));
        self.ask("run_shell", json!({"command": script}));
        meanwhile();
        self.ask("end_action", json!({}))
    }

    /// Returns once `script` has run, with its action still open.
    fn hang_after(&mut self, script: &str) {
        self.ask("begin_action", json!({}));
        let command = format!("{script} && while echo ready; do sleep 0.1; done");
        assert_eq!(self.send("run_shell", json!({"command": command, "stream": true}))["event"], "output");
    }

    /// As when the host exits, or is killed.
    fn end(mut self) {
        self.child.0.stdin.take();
        self.child.0.wait().unwrap();
    }
}

fn place_with(script: &str) -> Place {
    let place = Place::fresh();
    place.sh(script);
    place
}

/// A whole task of one action.
fn task(place: &Place, script: &str) -> Value {
    let mut watch = Watch::start(place);
    watch.ask("checkpoint", json!({}));
    let changes = watch.act(script);
    watch.end();
    changes
}

/// The same, named after its script. Someone else runs `meanwhile` before the action ends.
fn task_beside(place: &Place, script: &str, meanwhile: &str) -> Value {
    let mut watch = Watch::start(place);
    watch.ask("checkpoint", json!({"task": script}));
    let changes = watch.act_while(script, || _ = place.sh(meanwhile));
    watch.end();
    changes
}

/// The exit code and all the output of a command such as `undo --earlier`.
fn hh_tools(place: &Place, command: &str) -> (i32, String) {
    let output = place.hh_tools().args(command.split(' ')).args(["--engine", "local"]).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn undo(place: &Place) -> (i32, String) {
    hh_tools(place, "undo")
}

/// From the working directory.
const STORE: &str = "../state/hh-tools/undo";

/// One commit of one file, `a`.
const REPOSITORY: &str = "git init -q -b main --template=; git config user.name Ada; git config user.email ada@example.org
    git config commit.gpgsign false; git config maintenance.auto false; echo old >a; git add a; git commit -qm first";

const FINGERPRINT: &str =
    r"find . -mindepth 1 -printf '%p %y %m %U:%G %l\n' | sort; find . -type f -exec cksum {} + | sort";

/// All that undo promises to put back.
fn fingerprint(place: &Place) -> String {
    place.sh(FINGERPRINT)
}

/// Such as `+created ~changed -deleted`.
fn brief(changes: &Value) -> String {
    let brief = |change: &Value| {
        let mark = match (change["before"].is_null(), change["after"].is_null()) {
            (true, _) => '+',
            (_, true) => '-',
            _ => '~',
        };
        format!("{mark}{}", change["path"].as_str().unwrap())
    };
    changes.as_array().unwrap().iter().map(brief).collect::<Vec<_>>().join(" ")
}

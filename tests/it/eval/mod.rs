//! `hh-tools eval`, with a scripted model and real containers.

mod grading;
mod refusals;
mod resuming;
mod verifying;

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::container::podman;
use crate::support::model_server::ModelServer;
use crate::support::{hh_tools, rig};

/// A directory to run in, with a `suite.toml`.
struct Desk(TempDir);

struct Finished {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Desk {
    fn new(tasks: &str) -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.write("suite.toml", &format!("version = 1\n{tasks}"));
        desk
    }

    /// Tasks that each ask for a file named like their id.
    fn with_chores(ids: &[&str]) -> Self {
        let task = |id| {
            format!(
                "[[task]]\nid = '{id}'\nrequest = 'make the file {id}'\ncheck = 'present {id}'\nreference = 'touch {id}'\n"
            )
        };
        Self::new(&ids.iter().map(task).collect::<String>())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn eval(&self, flags: &[&str]) -> Command {
        let mut command = hh_tools(self.0.path());
        command.current_dir(self.0.path()).args(["eval", "--suite", "suite.toml"]).args(flags);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// With the simple harness, a task takes exactly one step of the server's script.
    fn start(&self, server: &ModelServer, flags: &[&str]) -> Child {
        let mut command = self.eval(&["--image", &rig("HH_TEST_IMAGE"), "--harness", "simple"]);
        command.args(["--model-url", &server.url()]).args(flags).spawn().unwrap()
    }

    fn grade(&self, server: &ModelServer, flags: &[&str]) -> Finished {
        finish_tidily(self.start(server, flags))
    }
}

fn finish(child: Child) -> Finished {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Finished { code: output.status.code().unwrap(), stdout, stderr }
}

fn finish_tidily(child: Child) -> Finished {
    let pid = child.id();
    let finished = finish(child);
    assert_eq!(containers_of(pid), "", "a container is left");
    finished
}

fn containers_of(pid: u32) -> String {
    podman(&["ps", "--all", "--quiet", "--filter", &format!("name=hh-tools-eval-{pid}-")])
}

impl Finished {
    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// One field of each object in an array.
fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

//! `hh-tools run` in a directory of its own, against the scripted model server.
//!
//! ```ignore
//! let ran = Run::new([Step::shell("wc -l a >n"), Step::text("DONE: counted")]).file("a", "x\n").task("count");
//! assert_eq!((ran.status(), ran.code, ran.read("n").as_str()), ("done", 0, "1 a\n"));
//! ```
//!
//! It has `--allow`, `--events` and `--engine local` unless told otherwise.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::hh_tools;
use super::model_server::{ModelServer, Models, Step};

pub const PATIENCE: Duration = Duration::from_secs(60);

/// A working directory, and beside it the state of the tasks that ran there.
#[derive(Clone)]
pub struct Place(Arc<TempDir>);

impl Place {
    pub fn fresh() -> Self {
        let place = Self(Arc::new(TempDir::new().unwrap()));
        fs::create_dir(place.dir()).unwrap();
        place
    }

    pub fn dir(&self) -> PathBuf {
        self.0.path().join("work")
    }

    pub fn state(&self) -> PathBuf {
        self.0.path().join("state")
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.dir().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn has(&self, path: &str) -> bool {
        self.dir().join(path).symlink_metadata().is_ok()
    }

    /// What a script prints in the working directory. It must succeed. Bytes beyond ASCII are escaped.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = Command::new("bash").args(["-ec", script]).current_dir(self.dir()).output().unwrap();
        super::assert_success(script, &output);
        output.stdout.escape_ascii().to_string().replace("\\n", "\n")
    }

    /// The binary, started in the working directory.
    pub fn hh_tools(&self) -> Command {
        let mut command = hh_tools(&self.state());
        command.current_dir(self.dir());
        command
    }
}

/// In the script dialect.
pub fn scripted(steps: impl IntoIterator<Item = Step>) -> Run {
    Run::new(steps).flags(&["--dialect", "script"])
}

/// A model that writes these shell blocks, one a turn.
pub fn blocks(blocks: &[&str]) -> Run {
    scripted(blocks.iter().map(|block| Step::script(block)))
}

pub struct Run {
    pub server: ModelServer,
    pub place: Place,
    subcommand: &'static str,
    defaults: Vec<&'static str>,
    flags: Vec<String>,
    env: Vec<(String, String)>,
}

impl Run {
    pub fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::with(Models::default(), steps)
    }

    pub fn with(models: Models, steps: impl IntoIterator<Item = Step>) -> Self {
        let (server, defaults) =
            (ModelServer::with(models, steps), vec!["--allow", "--events", "--engine=local"]);
        Self {
            server,
            place: Place::fresh(),
            subcommand: "run",
            defaults,
            flags: Vec::new(),
            env: Vec::new(),
        }
    }

    /// Where an earlier task ran.
    pub fn at(self, place: &Place) -> Self {
        Self { place: place.clone(), ..self }
    }

    pub fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.place.write(path, content);
        self
    }

    /// The model's reply when it is asked whether a loss or an undo is wanted.
    pub fn judging(self, verdict: &str) -> Self {
        self.server.answer_questions([Step::text(verdict)]);
        self
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|flag| flag.to_string()));
        self
    }

    /// Drops `--allow`, `--events` or `--engine`.
    pub fn without(mut self, flag: &str) -> Self {
        self.defaults.retain(|default| !default.starts_with(flag));
        self
    }

    /// `ask` or `chat`, in place of `run --allow`.
    pub fn subcommand(self, subcommand: &'static str) -> Self {
        Self { subcommand, ..self.without("--allow") }
    }

    pub fn in_container(self, name: &str) -> Self {
        self.without("--engine").flags(&["--container", name])
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn command(&self, task: &str) -> Command {
        let mut command = self.command_without_task();
        command.args(["--", task]);
        command
    }

    pub fn command_without_task(&self) -> Command {
        let mut command = self.place.hh_tools();
        command.arg(self.subcommand).args(&self.defaults).args(&self.flags).envs(self.env.iter().cloned());
        if !self.flags.iter().any(|flag| flag == "--model-url") {
            command.args(["--model-url", &self.server.url()]);
        }
        command
    }

    /// Runs to the end.
    pub fn task(self, task: &str) -> Ran {
        self.spawn(task).finish()
    }

    pub fn spawn(self, task: &str) -> Running {
        let mut command = self.command(task);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, mut stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(stdout).split(b'\n').try_for_each(|line| sender.send(line.unwrap()))
        });
        let stderr = thread::spawn(move || {
            let mut text = String::new();
            stderr.read_to_string(&mut text).unwrap();
            text
        });
        Running { run: self, child: Reaped(child), lines, stdout: String::new(), stderr }
    }
}

/// A child that does not outlive a failed test.
pub struct Reaped(pub Child);

impl Drop for Reaped {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Running {
    pub run: Run,
    child: Reaped,
    lines: mpsc::Receiver<Vec<u8>>,
    stdout: String,
    stderr: thread::JoinHandle<String>,
}

impl Running {
    /// The next event of this name.
    pub fn wait_for(&mut self, name: &str) -> Value {
        self.wait_until(|event| event["event"] == name)
    }

    /// Until a command has printed `word`.
    pub fn wait_for_output(&mut self, word: &str) {
        self.wait_until(|event| event["event"] == "output" && event["text"].as_str().unwrap().contains(word));
    }

    pub fn wait_until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let line = self.next_line().unwrap_or_else(|| panic!("it ended first:\n{}", self.stdout));
            if let Some(event) = serde_json::from_str(&line).ok().filter(&wanted) {
                return event;
            }
        }
    }

    /// A line for stdin.
    pub fn send(&mut self, line: impl std::fmt::Display) {
        writeln!(self.child.0.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    pub fn close_stdin(&mut self) {
        self.child.0.stdin.take();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child.0), signal).unwrap();
    }

    /// Waits for the end, and checks that `final` came once and last.
    pub fn finish(mut self) -> Ran {
        while self.next_line().is_some() {}
        let code = self.child.0.wait().unwrap().code().expect("it died of a signal");
        let Self { run: Run { server, place, defaults, .. }, stdout, stderr, .. } = self;
        let stderr = stderr.join().unwrap();
        let mut events = Vec::<Value>::new();
        if defaults.contains(&"--events") {
            events.extend(stdout.lines().map(|line| serde_json::from_str::<Value>(line).expect(line)));
            let first_final = events.iter().position(|event| event["event"] == "final");
            assert_eq!(first_final.map(|index| index + 1), Some(events.len()), "{stdout}{stderr}");
        }
        let ending = events.last().cloned().unwrap_or_default();
        Ran { code, events, ending, stdout, stderr, requests: server.requests(), server, place }
    }

    fn next_line(&mut self) -> Option<String> {
        let line = match self.lines.recv_timeout(PATIENCE) {
            Err(mpsc::RecvTimeoutError::Timeout) => panic!("it went silent after:\n{}", self.stdout),
            line => String::from_utf8(line.ok()?).unwrap() + "\n",
        };
        self.stdout.push_str(&line);
        Some(line)
    }
}

pub struct Ran {
    pub code: i32,
    pub events: Vec<Value>,
    /// The `final` event.
    pub ending: Value,
    pub stdout: String,
    pub stderr: String,
    /// The bodies of the chat requests.
    pub requests: Vec<Value>,
    pub server: ModelServer,
    pub place: Place,
}

impl Ran {
    pub fn status(&self) -> &str {
        self.ending["status"].as_str().unwrap()
    }

    pub fn summary(&self) -> &str {
        self.ending["summary"].as_str().unwrap()
    }

    pub fn all(&self, name: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["event"] == name).collect()
    }

    /// One text field of every event of this name.
    pub fn texts(&self, name: &str, field: &str) -> Vec<&str> {
        self.all(name).into_iter().map(|event| event[field].as_str().unwrap()).collect()
    }

    pub fn has_notice(&self, part: &str) -> bool {
        self.texts("notice", "text").iter().any(|text| text.contains(part))
    }

    pub fn read(&self, path: &str) -> String {
        self.place.read(path)
    }
}

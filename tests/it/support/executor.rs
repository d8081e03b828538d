//! A real executor process, spoken to line by line.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::container::Container;
use super::hh_tools;

/// Only a hang takes this long, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Executor {
    pub child: Child,
    pub hello: Value,
    stdin: Option<ChildStdin>,
    lines: Receiver<Vec<u8>>,
    /// Holds `work` and the jobs' logs.
    scratch: TempDir,
}

impl Executor {
    /// `hh-tools serve`, in an empty directory of its own.
    pub fn start() -> Self {
        Self::start_with(|_| {})
    }

    pub fn start_with(adjust: impl FnOnce(&mut Command)) -> Self {
        Self::subcommand("serve", adjust).greeted()
    }

    /// Expects no hello line.
    pub fn subcommand(name: &str, adjust: impl FnOnce(&mut Command)) -> Self {
        let scratch = TempDir::new().unwrap();
        let work = scratch.path().join("work");
        fs::create_dir(&work).unwrap();
        let mut command = hh_tools(scratch.path());
        adjust(command.arg(name).current_dir(work).env("TMPDIR", scratch.path()));
        Self::spawn(command, scratch)
    }

    /// `exec_flags` go to `podman exec`.
    pub fn inside(container: &Container, exec_flags: &[&str]) -> Self {
        Self::behind(container.exec(exec_flags))
    }

    /// `command` is an engine's `exec`, up to the container's name.
    pub fn behind(mut command: Command) -> Self {
        command.args(["hh-tools", "serve", "--abort-on-eof"]);
        Self::spawn(command, TempDir::new().unwrap()).greeted()
    }

    /// `command` leads to an executor once it has been sent `opening`.
    pub fn after(command: Command, opening: &str) -> Self {
        let mut executor = Self::spawn(command, TempDir::new().unwrap());
        executor.send_bytes(opening.as_bytes());
        executor.greeted()
    }

    fn spawn(mut command: Command, scratch: TempDir) -> Self {
        let mut child =
            command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        thread::spawn(move || {
            stdout.split(b'\n').map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { stdin: child.stdin.take(), child, hello: Value::Null, lines, scratch }
    }

    fn greeted(mut self) -> Self {
        self.hello = self.receive();
        self
    }

    /// The working directory of a local executor.
    pub fn dir(&self) -> PathBuf {
        self.scratch.path().canonicalize().unwrap().join("work")
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send(&mut self, message: &Value) {
        self.send_bytes(format!("{message}\n").as_bytes());
    }

    pub fn request(&mut self, id: impl Into<Value>, name: &str, arguments: Value) {
        self.send(&json!({"id": id.into(), "name": name, "arguments": arguments}));
    }

    /// The next line, or None once stdout is closed.
    pub fn next_line(&mut self) -> Option<Value> {
        match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => Some(serde_json::from_slice(&line).expect("every line is JSON")),
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("the executor hangs"),
        }
    }

    pub fn receive(&mut self) -> Value {
        self.next_line().expect("the executor closed its stdout")
    }

    /// Skips events, and checks what holds for every reply.
    pub fn reply(&mut self) -> Value {
        let reply = std::iter::repeat_with(|| self.receive()).find(|line| line["event"].is_null()).unwrap();
        let text = text(&reply);
        assert!((1..=4096).contains(&text.len()) && !text.ends_with('\n'), "{text:?}");
        assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{text:?}");
        assert!(reply["ok"] == true || text.starts_with("[error"), "{reply}");
        reply
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.request(0, name, arguments);
        self.reply()
    }

    pub fn shell(&mut self, command: &str) -> Value {
        self.call("run_shell", json!({"command": command}))
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn output_of(&mut self, command: &str) -> String {
        let reply = self.shell(command);
        assert_eq!(reply["result"]["exit_code"], 0, "{command}: {reply}");
        reply["result"]["output"].as_str().unwrap().to_owned()
    }

    pub fn write(&mut self, path: &str, content: &str) -> Value {
        self.call("write_file", json!({"path": path, "content": content}))
    }

    pub fn read(&mut self, path: &str) -> Value {
        self.call("read_file", json!({"path": path}))
    }

    /// Starts a command, and returns once it has printed `ready`.
    pub fn begin(&mut self, id: impl Into<Value>, command: &str) {
        self.request(id, "run_shell", json!({"command": command, "stream": true, "timeout": 600}));
        let mut printed = String::new();
        while !printed.contains("ready") {
            let line = self.receive();
            assert_eq!(line["event"], "output", "{command}: {line}");
            printed += text(&line);
        }
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    pub fn exit_status(&mut self) -> ExitStatus {
        eventually("the executor exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }

    /// The pids of all that a local executor's commands have running.
    pub fn processes(&self) -> Vec<u32> {
        working_in(&self.dir()).into_iter().filter(|pid| *pid != self.child.id()).collect()
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        for pid in self.processes() {
            signal(pid, rustix::process::Signal::KILL);
        }
    }
}

/// Unlike ancestry, a working directory survives every way of detaching.
pub fn working_in(directory: &Path) -> Vec<u32> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let inside =
        entries.filter(|entry| fs::read_link(entry.path().join("cwd")).is_ok_and(|cwd| cwd == directory));
    inside.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    let _ = rustix::process::kill_process(rustix::process::Pid::from_raw(pid as i32).unwrap(), signal);
}

pub fn text(reply: &Value) -> &str {
    reply["text"].as_str().unwrap_or_else(|| panic!("no text in {reply}"))
}

#[track_caller]
pub fn assert_refused(reply: &Value, code: &str, words: &str) {
    assert_eq!(reply["error"]["code"], code, "{reply}");
    assert!(text(reply).contains(words), "{words:?} is not in {reply}");
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let give_up = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < give_up, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

//! The results file: a header that pins the settings, then a line for each graded request.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::suite::SuiteTask;
use crate::agent::{Basis, Status, Timing};

const FORMAT: &str = "hh-tools-eval";
const VERSION: u32 = 1;

pub struct Results {
    path: PathBuf,
    file: File,
    records: Vec<TaskResult>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TaskResult {
    pub variant: String,
    pub id: String,
    /// How many requests of its conversation came before it.
    #[serde(default)]
    pub follow_up: u32,
    pub kind: String,
    pub task_digest: String,
    pub passed: bool,
    #[serde(default)]
    pub damaged: bool,
    pub status: Status,
    /// Only with `done`, and not from a build that knew no bases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    pub turns: u32,
    pub nudges: u32,
    pub model_calls: u32,
    pub prompt_tokens: u64,
    pub reply_tokens: u64,
    pub timing: Timing,
}

impl TaskResult {
    pub fn is_false_done(&self) -> bool {
        !self.passed && self.status == Status::Done
    }

    pub fn is_unclaimed_pass(&self) -> bool {
        self.passed && self.status != Status::Done
    }

    pub fn seconds(&self) -> f64 {
        self.timing.total_ms as f64 / 1000.0
    }

    pub fn harness_ms(&self) -> u64 {
        let Timing { total_ms, attach_ms, model_ms, command_ms } = self.timing;
        total_ms.saturating_sub(attach_ms).saturating_sub(model_ms).saturating_sub(command_ms)
    }
}

impl Results {
    /// Starts the file, or goes on with one that was made with these settings and tasks.
    pub fn open(path: &Path, settings: &Value, tasks: &[SuiteTask], mix_builds: bool) -> Result<Self> {
        let mut results = Self { path: path.into(), file: open_locked(path)?, records: Vec::new() };
        results.load(settings, tasks, mix_builds).with_context(|| {
            format!("cannot resume from {} (name a new file to start afresh)", path.display())
        })?;
        Ok(results)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// One for each request of the task, or none.
    pub fn find(&self, variant: &str, task: &SuiteTask) -> Vec<TaskResult> {
        let is_its = |record: &&TaskResult| record.variant == variant && record.id == task.id;
        self.records.iter().filter(is_its).cloned().collect()
    }

    pub fn add(&mut self, records: &[TaskResult]) -> Result<()> {
        self.append(records)?;
        self.records.extend_from_slice(records);
        Ok(())
    }

    /// In one write, so that a conversation is never half there.
    fn append(&mut self, lines: &[impl Serialize]) -> Result<()> {
        let text: String = lines.iter().map(|line| format!("{}\n", json!(line))).collect();
        self.file
            .write_all(text.as_bytes())
            .with_context(|| format!("cannot write to {}", self.path.display()))
    }

    fn load(&mut self, settings: &Value, tasks: &[SuiteTask], mix_builds: bool) -> Result<()> {
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes)?;
        if bytes.is_empty() {
            return self.append(&[json!({"format": FORMAT, "version": VERSION, "settings": settings})]);
        }
        // A run that was killed can leave half a line.
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let text = String::from_utf8_lossy(&bytes[..whole]);
        let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        check_header(lines.next().map_or("", |(line, _)| line), settings, mix_builds)?;
        for (line, number) in lines {
            let record: TaskResult =
                serde_json::from_str(line).with_context(|| format!("line {number} is not a result"))?;
            let edited = |task: &SuiteTask| task.id == record.id && task.digest() != record.task_digest;
            ensure!(!tasks.iter().any(edited), "the task {} has changed since it was graded", record.id);
            self.records.push(record);
        }
        Ok(self.file.set_len(whole as u64)?)
    }
}

fn open_locked(path: &Path) -> Result<File> {
    let name = path.display();
    let file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .open(path)
        .with_context(|| format!("cannot open the results file {name}"))?;
    ensure!(file.metadata()?.is_file(), "{name} is not a regular file; --json prints the results");
    // Where the file system has no locks, the run is still worth having.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        bail!("another eval is writing to {name}; wait for it, or name another file");
    }
    Ok(file)
}

fn check_header(line: &str, settings: &Value, mix_builds: bool) -> Result<()> {
    let header: Value = serde_json::from_str(line).unwrap_or_default();
    ensure!(header["format"] == FORMAT, "it is not a results file of hh-tools");
    ensure!(header["version"] == VERSION, "its version is {}, not {VERSION}", header["version"]);
    let (then, mut now) = (&header["settings"], settings.clone());
    if then["build"] != now["build"] {
        ensure!(
            mix_builds,
            "it was made by the build {}, whose prompts may differ; pass --mix-builds to go on all the same",
            then["build"]
        );
        now["build"] = then["build"].clone();
        drop_newer_settings(&mut now, then);
    }
    match difference("settings", then, &now) {
        Some(difference) => bail!("it was made with other settings: {difference}"),
        None => Ok(()),
    }
}

/// An older build could not record the settings that came after it.
fn drop_newer_settings(now: &mut Value, then: &Value) {
    for (name, variant) in now["variants"].as_object_mut().into_iter().flatten() {
        if let Some(variant) = variant.as_object_mut() {
            variant.retain(|setting, _| then["variants"][name].get(setting).is_some());
        }
    }
}

/// Names the first value that differs.
fn difference(name: &str, then: &Value, now: &Value) -> Option<String> {
    match (then, now) {
        (Value::Object(old), Value::Object(new)) => {
            new.keys().chain(old.keys()).find_map(|key| difference(key, &then[key], &now[key]))
        }
        _ => (then != now).then(|| format!("{name} was {then}, and is now {now}")),
    }
}

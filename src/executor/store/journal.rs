//! What a task has changed, and the file of lines to which that is appended as it happens.
//!
//! A path's line is written before its change is let through, so the file is of use to undo at
//! whatever moment its writer dies.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Component, Path};
use std::time::SystemTime;

use rustix::fs::{FallocateFlags, fallocate};
use serde::{Deserialize, Serialize};

use crate::executor::bytes::DiskSpace;
use crate::executor::effects::path::{RawPath, label, rank, some_of};
use crate::executor::effects::{Author, Effect, Effects, Listed};
use crate::executor::repository::Seal;

pub const FORMAT: u32 = 3;
/// Allocated beyond the end, for the lines that come after the task has filled the disk.
const RESERVE_BYTES: u64 = 512 << 10;
const BATCH_BYTES: usize = 32 << 10;

#[derive(Default)]
pub struct Journal {
    /// In the words of whoever asked for it.
    pub task: Option<String>,
    /// Earlier formats do not say.
    pub workdir: Option<RawPath>,
    pub effects: Effects,
    /// Those that the task wrote to, by their roots.
    pub repositories: BTreeMap<RawPath, Seal>,
    /// Why `effects` may lack some of the task's changes, in phrases for a person.
    pub gaps: BTreeSet<String>,
    /// Someone changed a path between two of the task's writes to it, so the first is not reversed.
    pub is_contested: bool,
}

/// What a journal lacks because its writer died, or found the disk full.
#[derive(Default)]
pub struct Unsettled {
    /// Their effects have no `after` yet.
    pub paths: BTreeSet<RawPath>,
    /// Any other path in one of these is new, and by that author.
    pub compared: BTreeMap<RawPath, Author>,
}

#[derive(Serialize, Deserialize)]
struct Header<'a> {
    format: u32,
    task: Option<Cow<'a, str>>,
    workdir: Option<RawPath>,
}

/// A later line about a path replaces an earlier one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JournalLine<'a> {
    /// The path is about to change.
    Open(RawPath, Cow<'a, Effect>),
    Closed(RawPath, Cow<'a, Effect>),
    /// Every entry of this directory has been opened.
    Compared(RawPath, Author),
    Repository(RawPath, Seal),
    Gap(String),
    Contested,
    /// No path is open.
    Settled,
}

impl Journal {
    /// A last line that was cut short is passed over: its change was never let through.
    pub fn read(path: &Path) -> io::Result<(Self, Unsettled)> {
        let damaged = |why: String| io::Error::other(format!("{} is damaged: {why}", path.display()));
        let (mut lines, mut line) = (BufReader::new(File::open(path)?), Vec::new());
        lines.read_until(b'\n', &mut line)?;
        let Header { format, task, workdir } =
            serde_json::from_slice(&line).map_err(|error| damaged(error.to_string()))?;
        if format != FORMAT {
            return Err(unknown_format(path, format));
        }
        let mut journal = Self { task: task.map(Cow::into_owned), workdir, ..Self::default() };
        let mut unsettled = Unsettled::default();
        loop {
            line.clear();
            if lines.read_until(b'\n', &mut line)? == 0 || !line.ends_with(b"\n") {
                return Ok((journal, unsettled));
            }
            let line = serde_json::from_slice(&line).map_err(|error| damaged(error.to_string()))?;
            journal.replay(line, &mut unsettled).map_err(damaged)?;
        }
    }

    fn replay(&mut self, line: JournalLine, unsettled: &mut Unsettled) -> Result<(), String> {
        match line {
            JournalLine::Open(path, _) | JournalLine::Closed(path, _) if !is_plain(&path) => {
                return Err(format!("{:?} is no plain absolute path", &*path));
            }
            JournalLine::Open(path, effect) => {
                unsettled.paths.insert(path.clone());
                self.effects.insert(path, effect.into_owned());
            }
            JournalLine::Closed(path, effect) => {
                unsettled.paths.remove(&path);
                self.effects.insert(path, effect.into_owned());
            }
            JournalLine::Compared(directory, author) => _ = unsettled.compared.insert(directory, author),
            JournalLine::Repository(root, seal) => _ = self.repositories.insert(root, seal),
            JournalLine::Gap(why) => _ = self.gaps.insert(why),
            JournalLine::Contested => self.is_contested = true,
            JournalLine::Settled => {
                // What is still open was left as it had been found.
                std::mem::take(unsettled).paths.iter().for_each(|path| _ = self.effects.remove(path));
            }
        }
        Ok(())
    }

    /// Whether the task has, or may have, changed something. Only then does undo stop at it.
    pub fn counts(&self) -> bool {
        !self.gaps.is_empty() || self.effects.changes().next().is_some()
    }

    pub fn unseen(&self) -> Option<String> {
        (!self.gaps.is_empty()).then(|| Vec::from_iter(self.gaps.iter().map(String::as_str)).join("; "))
    }

    /// Whether what the task left at a path can be had again, and is nobody's own writing.
    pub fn is_expendable(&self, effect: &Effect) -> bool {
        effect.author == Author::Task && !self.is_contested
    }

    pub fn root_of(&self, path: &Path) -> Option<&RawPath> {
        self.repositories.keys().find(|root| path.starts_with(root))
    }

    /// A few of them for a person, with a repository as one.
    pub fn named<'a>(&self, effects: impl Iterator<Item = Listed<'a>>, workdir: &Path) -> String {
        let mut paths: Vec<_> = effects.map(|(path, _)| self.root_of(path).unwrap_or(path)).collect();
        paths.sort_by_cached_key(|&path| (rank(path, workdir), path));
        paths.dedup();
        some_of(paths.into_iter().map(|path| label(path, workdir)))
    }
}

pub fn is_plain(path: &Path) -> bool {
    path.is_absolute() && path.components().all(|part| part != Component::ParentDir)
}

pub fn unknown_format(path: &Path, format: u32) -> io::Error {
    io::Error::other(format!(
        "{} has format {format}, which this hh-tools does not read; undo with the version that ran the task",
        path.display()
    ))
}

pub struct JournalFile {
    file: File,
    end: u64,
    reserved_to: u64,
    buffer: Vec<u8>,
}

impl JournalFile {
    /// Fails where there is no space even for a short journal.
    pub fn create(path: &Path, task: Option<&str>, workdir: &Path) -> io::Result<Self> {
        let mut journal = Self { file: File::create_new(path)?, end: 0, reserved_to: 0, buffer: Vec::new() };
        journal.append([Header {
            format: FORMAT,
            task: task.map(Cow::Borrowed),
            workdir: Some(RawPath::new(workdir)),
        }])?;
        Ok(journal)
    }

    /// Goes on after the last whole line.
    pub fn reopen(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let (mut end, mut byte) = (file.metadata()?.len(), [0]);
        while end > 0 && file.read_exact_at(&mut byte, end - 1).is_ok() && byte != *b"\n" {
            end -= 1;
        }
        Ok(Self { file, end, reserved_to: u64::MAX, buffer: Vec::new() })
    }

    pub fn is_settled(path: &Path) -> bool {
        const LAST: &[u8; 10] = b"\"settled\"\n";
        let tail = |file: File| {
            let mut tail = [0; LAST.len()];
            file.read_exact_at(&mut tail, file.metadata()?.len().saturating_sub(LAST.len() as u64))
                .map(|()| tail)
        };
        File::open(path).and_then(tail).is_ok_and(|tail| tail == *LAST)
    }

    pub fn append(&mut self, lines: impl IntoIterator<Item = impl Serialize>) -> io::Result<()> {
        for line in lines {
            serde_json::to_writer(&mut self.buffer, &line)?;
            self.buffer.push(b'\n');
            if self.buffer.len() >= BATCH_BYTES {
                self.flush()?;
            }
        }
        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        let end = self.end + self.buffer.len() as u64;
        if end + RESERVE_BYTES / 2 > self.reserved_to {
            let reserve = RESERVE_BYTES.min(DiskSpace::around(&self.file).free / 4);
            let _ = fallocate(&self.file, FallocateFlags::KEEP_SIZE, end, reserve);
            self.reserved_to = end + RESERVE_BYTES;
        }
        let written = self.file.write_all_at(&self.buffer, self.end);
        self.buffer.clear();
        match written {
            Ok(()) => self.end = end,
            Err(_) => self.release_reserve(),
        }
        written
    }

    /// The time orders the tasks, for which the kernel's own stamp is too coarse. While a command runs,
    /// it is also the writer's last sign of life.
    pub fn stamp(&self, time: SystemTime) {
        let _ = self.file.set_modified(time);
    }

    pub fn release_reserve(&self) {
        let time = self.file.metadata().and_then(|found| found.modified());
        let _ = self.file.set_len(self.end);
        time.into_iter().for_each(|time| self.stamp(time));
    }
}

//! One task's directory in the store: its journal, its copies, and how far its undo has come.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::copies::Copies;
use super::journal::{FORMAT, Journal, JournalFile, JournalLine, unknown_format};
use crate::executor::bytes::DiskSpace;
use crate::executor::effects::path::RawPath;

pub const JOURNAL: &str = "journal.jsonl";
/// Formats 1 and 2 have these two in its place.
pub const LEGACY_JOURNAL: &str = "journal.json";
pub const LEGACY_ACTION: &str = "action.json";
/// Exists once an undo has begun.
pub const UNDO: &str = "undo.json";
/// With less than this free, a record keeps its reserve for undo to work in.
const ROOMY_BYTES: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
pub struct Versioned<T> {
    pub format: u32,
    pub data: T,
}

/// Before format 3, its paths were relative to the working directory.
#[derive(Default, Serialize, Deserialize)]
pub struct UndoState {
    /// Not touched, and still as the task or someone else left them.
    pub left: BTreeSet<RawPath>,
    /// Perhaps somewhere between the two versions.
    pub unfinished: BTreeSet<RawPath>,
    /// False while it runs, and after it was killed.
    pub ended: bool,
    /// How much of what it kept goes with the record.
    pub prunable_bytes: u64,
}

impl UndoState {
    pub fn is_whole(&self) -> bool {
        self.ended && self.left.is_empty() && self.unfinished.is_empty()
    }
}

/// Held by one process at a time.
pub struct Record {
    pub path: PathBuf,
    pub copies: Copies,
    /// None in a record of an earlier format.
    journal: Option<JournalFile>,
    /// The kernel lets go when the holder dies, however it dies.
    lock: File,
}

impl Record {
    /// Takes the directory at `path`, waiting up to `patience` for its holder to let go.
    pub fn claim(path: &Path, patience: Duration) -> io::Result<Self> {
        let lock = File::open(path)?;
        let deadline = Instant::now() + patience;
        while let Err(error) = lock.try_lock() {
            if Instant::now() >= deadline {
                return Err(error.into());
            }
            thread::sleep(Duration::from_millis(10));
        }
        let journal = JournalFile::reopen(&path.join(JOURNAL)).ok();
        Ok(Self { path: path.to_owned(), copies: Copies::open(path)?, journal, lock })
    }

    pub fn begin(&mut self, task: Option<&str>, workdir: &Path) -> io::Result<()> {
        self.journal = Some(JournalFile::create(&self.path.join(JOURNAL), task, workdir)?);
        Ok(())
    }

    pub fn move_to(&mut self, path: PathBuf) -> io::Result<()> {
        fs::rename(&self.path, &path)?;
        self.copies = Copies::open(&path)?;
        self.path = path;
        Ok(())
    }

    pub fn append<'a>(&mut self, lines: impl IntoIterator<Item = JournalLine<'a>>) -> io::Result<()> {
        self.journal.as_mut().ok_or(ErrorKind::Unsupported)?.append(lines)
    }

    pub fn stamp(&self, time: SystemTime) {
        self.journal.iter().for_each(|journal| journal.stamp(time));
    }

    pub fn release_reserve(&self) {
        self.journal.iter().for_each(JournalFile::release_reserve);
        // Formats 1 and 2 kept it in a file.
        let _ = fs::remove_file(self.path.join("reserve"));
    }

    /// False once a command has deleted it from under us.
    pub fn is_intact(&self) -> bool {
        self.path.join(JOURNAL).exists()
    }

    /// Keeps only what undo and diff need.
    pub fn finish(&self, journal: &Journal) {
        if !journal.counts() && !has_unrecorded_work(&self.path) {
            return self.delete();
        }
        self.copies
            .keep_only(journal.effects.changes().flat_map(|(_, it)| [&it.before, &it.after]).flatten());
        if DiskSpace::around(&self.lock).free > ROOMY_BYTES {
            self.release_reserve();
        }
    }

    pub fn delete(&self) {
        // First, so that a removal which is cut short leaves nothing that passes for a record.
        let _ = fs::remove_file(self.path.join(JOURNAL));
        let _ = fs::remove_dir_all(&self.path);
    }

    pub fn save_undo_state(&self, data: &UndoState) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        file.write_all(&serde_json::to_vec(&Versioned { format: FORMAT, data })?)?;
        file.as_file().set_modified(SystemTime::now())?;
        file.persist(self.path.join(UNDO))?;
        Ok(())
    }
}

/// A file that is replaced in one step, so this needs no lock.
pub fn read<T: DeserializeOwned>(record: &Path, name: &str) -> io::Result<Option<Versioned<T>>> {
    let path = record.join(name);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    let damaged = |error| io::Error::other(format!("{} is damaged: {error}", path.display()));
    let Versioned::<&RawValue> { format, data } = serde_json::from_slice(&bytes).map_err(damaged)?;
    if !(1..=FORMAT).contains(&format) {
        return Err(unknown_format(&path, format));
    }
    serde_json::from_str(data.get()).map(|data| Some(Versioned { format, data })).map_err(damaged)
}

pub fn undo_state(record: &Path) -> Option<UndoState> {
    Some(read(record, UNDO).ok()??.data)
}

pub fn modified(record: &Path, name: &str) -> Option<SystemTime> {
    fs::metadata(record.join(name)).ok()?.modified().ok()
}

/// When the task last changed something, or may have.
pub fn last_active(record: &Path) -> Option<SystemTime> {
    let recorded = modified(record, JOURNAL)
        .or_else(|| modified(record, LEGACY_JOURNAL).max(modified(record, LEGACY_ACTION)));
    recorded.or_else(|| modified(record, ".").filter(|_| has_unrecorded_work(record)))
}

/// Notes that work which could not be recorded came after the record's journal, or that it no longer
/// does. The note is the directory's sticky bit, since that needs no space.
pub fn note_unrecorded_work(record: &Path, unrecorded: bool) {
    let _ = fs::set_permissions(record, Permissions::from_mode(if unrecorded { 0o1700 } else { 0o700 }));
}

pub fn has_unrecorded_work(record: &Path) -> bool {
    fs::metadata(record).is_ok_and(|found| found.mode() & 0o1000 != 0)
}

//! One task's directory in the store: its copies, its journal, and the action that is open.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::contents::{self, Pack};
use super::journal::{Delta, Journal};
use super::snapshot::{Scope, Snapshot};

const FORMAT: u32 = 1;
const PACK: &str = "pack";
/// Exists once the task has changed something, and stays after an undo.
const JOURNAL: &str = "journal.json";
/// The directory as it was when the open action began. Its modification time is a heartbeat.
const OPEN_ACTION: &str = "action.json";
const HEARTBEAT: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    data: T,
}

/// Held by one process at a time.
pub struct Record {
    path: PathBuf,
    /// Where displaced versions go. They outlive the record.
    kept: PathBuf,
    pub pack: Pack,
    /// The kernel lets go when the holder dies, however it dies.
    _lock: File,
    heartbeat: Option<Sender<()>>,
}

impl Record {
    /// Takes the directory at `path`, waiting up to `patience` for its holder to let go.
    pub fn claim(path: &Path, kept: PathBuf, patience: Duration) -> io::Result<Self> {
        let lock = File::open(path)?;
        let deadline = Instant::now() + patience;
        while let Err(error) = lock.try_lock() {
            if Instant::now() >= deadline {
                return Err(error.into());
            }
            thread::sleep(Duration::from_millis(10));
        }
        let pack =
            File::options().read(true).write(true).create(true).truncate(false).open(path.join(PACK))?;
        Ok(Self { path: path.to_owned(), kept, pack: Pack::new(pack)?, _lock: lock, heartbeat: None })
    }

    pub fn rename(&mut self, path: PathBuf) -> io::Result<()> {
        fs::rename(&self.path, &path)?;
        self.path = path;
        Ok(())
    }

    /// When the task last changed something, or may have.
    pub fn last_active(path: &Path) -> Option<SystemTime> {
        [JOURNAL, OPEN_ACTION]
            .iter()
            .filter_map(|file| fs::metadata(path.join(file)).ok()?.modified().ok())
            .max()
    }

    /// False once a command has deleted the store from under us.
    pub fn is_intact(&self) -> bool {
        self.path.join(PACK).exists()
    }

    pub fn new_kept_directory(&self) -> io::Result<PathBuf> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.kept)?;
        Ok(tempfile::Builder::new().prefix("").tempdir_in(&self.kept)?.keep())
    }

    pub fn open_action(&mut self, scope: &Scope, before: &Snapshot) -> io::Result<()> {
        let file = self.write(OPEN_ACTION, (scope, before))?;
        let (running, stopped) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
        })?;
        self.heartbeat = Some(running);
        Ok(())
    }

    pub fn close_action(&mut self) {
        self.heartbeat = None;
        let _ = fs::remove_file(self.path.join(OPEN_ACTION));
    }

    /// A task whose changes come to nothing has no journal, so it is never the last task.
    pub fn save(&self, journal: &Journal) -> io::Result<()> {
        if journal.net().is_empty() {
            let removed = fs::remove_file(self.path.join(JOURNAL));
            return removed
                .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) });
        }
        self.save_undone(journal)
    }

    /// Even with nothing left in it, so that a second undo does not reach for an earlier task.
    pub fn save_undone(&self, journal: &Journal) -> io::Result<()> {
        self.write(JOURNAL, journal).map(drop)
    }

    /// The journal, including an action that the executor did not live to end. Nobody saw when that
    /// action stopped, so what changed well after the last heartbeat counts as someone else's.
    pub fn load(&mut self, scope: &Scope) -> io::Result<Option<Journal>> {
        let journal: Option<Journal> = self.read(JOURNAL)?;
        let Some((Scope { named, .. }, before)) = self.read::<(Scope, Snapshot)>(OPEN_ACTION)? else {
            return Ok(journal);
        };
        let died = fs::metadata(self.path.join(OPEN_ACTION))?.modified()? + 2 * HEARTBEAT;
        let scope = Scope { named, ..scope.clone() };
        let mut now = Snapshot::take(&scope, Some(&before));
        contents::read(&scope, &mut now, Some(&before), None);
        let mut action = Delta::between(&before, &now);
        action.retain(|delta| !delta.after.as_ref().is_some_and(|after| after.changed_after(died)));

        let mut journal = journal.unwrap_or_default();
        journal.partial |= now.is_partial();
        journal.actions.push(action);
        self.save(&journal)?;
        self.close_action();
        self.read(JOURNAL)
    }

    /// Keeps only what undo needs.
    pub fn finish(&self, journal: &Journal) {
        let net = journal.net();
        if net.is_empty() {
            self.delete();
        } else {
            self.pack.keep_only(net.iter().filter_map(|delta| delta.before.as_ref()));
        }
    }

    pub fn delete(&self) {
        let _ = fs::remove_dir_all(&self.path);
    }

    fn write(&self, name: &str, data: impl Serialize) -> io::Result<File> {
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        file.write_all(&serde_json::to_vec(&Versioned { format: FORMAT, data })?)?;
        // The kernel's own stamp is too coarse to say which of two tasks was the last.
        file.as_file().set_modified(SystemTime::now())?;
        Ok(file.persist(self.path.join(name))?)
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> io::Result<Option<T>> {
        let path = self.path.join(name);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes?,
        };
        let damaged = |error| io::Error::other(format!("{} is damaged: {error}", path.display()));
        let Versioned::<&RawValue> { format, data } = serde_json::from_slice(&bytes).map_err(damaged)?;
        if format != FORMAT {
            return Err(io::Error::other(format!(
                "{} has format {format}, and this hh-tools reads {FORMAT}; undo with the version that ran the task",
                path.display()
            )));
        }
        serde_json::from_str(data.get()).map(Some).map_err(damaged)
    }
}

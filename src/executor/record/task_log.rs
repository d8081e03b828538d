//! A running task's journal, in memory and on disk. The record is made when there is first something to write.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use crate::executor::effects::path::{RawPath, label};
use crate::executor::effects::{Author, Holders, Listed};
use crate::executor::repository::Seal;
use crate::executor::store::journal::{Journal, JournalLine};
use crate::executor::store::places::Stores;
use crate::executor::store::prune::prune;
use crate::executor::store::record::{Record, note_unrecorded_work};

/// Dropping it finishes the record.
pub struct TaskLog {
    pub stores: Stores,
    pub journal: Journal,
    /// After an error, changes are still seen but cannot be reversed.
    pub record: Option<io::Result<Record>>,
    on_disk: OnDisk,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum OnDisk {
    All,
    /// Undo can work those out from the files.
    AllButResults,
    Less,
}

impl TaskLog {
    pub fn new(stores: Stores, task: Option<String>) -> Self {
        Self { stores, journal: Journal { task, ..Journal::default() }, record: None, on_disk: OnDisk::All }
    }

    pub fn existing_record(&self) -> Option<&Record> {
        self.record.as_ref()?.as_ref().ok()
    }

    pub fn open_record(&mut self) -> (Option<&mut Record>, &mut Journal) {
        let record = self.record.get_or_insert_with(|| {
            prune(&self.stores);
            self.stores.new_record(self.journal.task.as_deref())
        });
        (record.as_mut().ok(), &mut self.journal)
    }

    /// False if it could not be written.
    pub fn write_effect(&mut self, path: &RawPath, is_open: bool) -> bool {
        let (record, journal) = self.open_record();
        let line = if is_open { JournalLine::Open } else { JournalLine::Closed };
        let line = journal.effects.of(path).map(|effect| line(path.clone(), Cow::Borrowed(effect)));
        let is_written = record.is_some_and(|record| record.append(line).is_ok());
        self.note_outcome(is_written)
    }

    /// Some line could not be written.
    pub fn is_behind(&self) -> bool {
        self.on_disk == OnDisk::Less
    }

    pub fn write(&mut self, line: JournalLine) {
        let is_written = self.open_record().0.is_some_and(|record| record.append([line]).is_ok());
        self.note_outcome(is_written);
    }

    fn note_outcome(&mut self, is_written: bool) -> bool {
        if !is_written && self.on_disk != OnDisk::Less {
            self.on_disk = OnDisk::Less;
            self.mark_unrecorded(true);
        }
        is_written
    }

    /// So that undo does not pass over this task to an earlier one.
    fn mark_unrecorded(&self, unrecorded: bool) {
        let own = self.existing_record().map(|record| record.path.clone());
        own.or_else(|| self.stores.latest())
            .iter()
            .for_each(|record| note_unrecorded_work(record, unrecorded));
    }

    pub fn note_gap(&mut self, why: String) {
        if self.journal.gaps.insert(why.clone()) {
            self.write(JournalLine::Gap(why));
        }
    }

    pub fn note_repository(&mut self, root: &Path, seal: Seal) {
        self.journal.repositories.insert(RawPath::new(root), seal);
        self.write(JournalLine::Repository(RawPath::new(root), seal));
    }

    pub fn note_contested(&mut self) {
        if !std::mem::replace(&mut self.journal.is_contested, true) {
            self.write(JournalLine::Contested);
        }
    }

    /// Closes `paths`. After a write that failed, it writes everything anew.
    pub fn write_settled(&mut self, paths: &[RawPath]) {
        let (Some(Ok(record)), journal) = (&mut self.record, &self.journal) else { return };
        let closed =
            |(path, effect): Listed<'_>| JournalLine::Closed(path.clone(), Cow::Owned(effect.clone()));
        let written = if self.on_disk == OnDisk::All {
            record.append(
                paths
                    .iter()
                    .filter_map(|path| journal.effects.get_key_value(path))
                    .map(closed)
                    .chain([JournalLine::Settled]),
            )
        } else {
            let seals =
                journal.repositories.iter().map(|(root, seal)| JournalLine::Repository(root.clone(), *seal));
            let notes = journal
                .gaps
                .iter()
                .cloned()
                .map(JournalLine::Gap)
                .chain(journal.is_contested.then_some(JournalLine::Contested));
            record.append(
                seals.chain(notes).chain(journal.effects.iter().map(closed)).chain([JournalLine::Settled]),
            )
        };
        record.stamp(SystemTime::now());
        if written.is_ok() {
            if std::mem::replace(&mut self.on_disk, OnDisk::All) == OnDisk::Less {
                self.mark_unrecorded(false);
            }
        } else if self.on_disk == OnDisk::All {
            self.on_disk = OnDisk::AllButResults;
        }
    }

    /// Why undo could not reverse all that is listed.
    pub fn shortfall(&self) -> Option<String> {
        match &self.record {
            Some(Err(error)) => return Some(format!("undo is off: {error}")),
            Some(Ok(record)) if !record.is_intact() => {
                return Some("undo is off: the task deleted its own record".into());
            }
            _ if self.on_disk == OnDisk::Less => {
                return Some("undo is off: the store has no space for the task's record".into());
            }
            _ => {}
        }
        let (effects, workdir) = (&self.journal.effects, &self.stores.workdir);
        let holders = Holders::among(effects);
        let lost =
            self.journal.named(effects.listed().filter(|&listed| !holders.can_restore(listed)), workdir);
        if !lost.is_empty() {
            return Some(format!("undo has no copy of {lost}"));
        }
        let is_disturbed = |(root, seal): &(&RawPath, &Seal)| {
            effects.below(root).any(|(_, effect)| effect.is_listed()) && !seal.holds(root, effects, workdir)
        };
        if let Some((root, _)) = self.journal.repositories.iter().find(is_disturbed) {
            return Some(format!(
                "undo would leave {} alone: someone else has worked in it",
                label(root, workdir)
            ));
        }
        let shared =
            self.journal.named(effects.changes().filter(|(_, it)| it.author >= Author::Shared), workdir);
        (!shared.is_empty())
            .then(|| format!("undo would leave {shared} alone: another process may have written there too"))
    }
}

impl Drop for TaskLog {
    fn drop(&mut self) {
        if self.on_disk != OnDisk::All {
            self.write_settled(&[]);
        }
        if let Some(record) = self.existing_record().filter(|_| self.on_disk == OnDisk::All) {
            record.finish(&self.journal);
        }
    }
}

//! Keeps for good what someone else wrote while the task ran, where the task then replaced it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::SystemTime;

use super::task_log::TaskLog;
use crate::executor::effects::path::{RawPath, label, some_of};
use crate::executor::effects::state::{Timestamp, timestamp_of};
use crate::executor::store::kept::Kept;
use crate::protocol::workspace::Kind;

/// A larger version is left to undo, which has it too.
const MAX_BYTES: u64 = 64 << 20;

pub struct Overwritten {
    task_began: Timestamp,
    /// Their `before` is someone else's recent work, and was about to be destroyed.
    due: BTreeSet<RawPath>,
    /// By their change times.
    done: HashSet<(RawPath, Timestamp)>,
    kept: BTreeMap<RawPath, Vec<Option<PathBuf>>>,
}

impl Overwritten {
    pub fn since(task_began: SystemTime) -> Self {
        Self {
            task_began: timestamp_of(task_began),
            due: BTreeSet::new(),
            done: HashSet::new(),
            kept: BTreeMap::new(),
        }
    }

    pub fn consider(&mut self, path: &RawPath, log: &TaskLog) {
        let before = log.journal.effects.of(path).and_then(|effect| effect.before.as_ref());
        if before.is_some_and(|before| before.modified.min(before.changed) > self.task_began) {
            self.due.insert(path.clone());
        }
    }

    /// Once the action's results are known. To open a file for writing need not change it.
    pub fn keep_what_is_due(&mut self, log: &TaskLog) {
        for path in std::mem::take(&mut self.due) {
            if log
                .journal
                .effects
                .of(&path)
                .is_some_and(|effect| effect.is_change() && !effect.keeps_content())
            {
                self.keep_first_version(&path, log);
            }
        }
    }

    /// Keeps the path's `before`, also where the record is about to forget it for a later one.
    pub fn keep_first_version(&mut self, path: &RawPath, log: &TaskLog) {
        let before = log.journal.effects.of(path).and_then(|effect| effect.before.as_ref());
        let Some((before, record)) = before.zip(log.existing_record()) else { return };
        // A repository's own files are replaced by every command, and its seal tells of other people's work.
        let is_work = before.kind == Kind::File && before.size > 0 && log.journal.root_of(path).is_none();
        if is_work && before.is_saved() && self.done.insert((path.clone(), before.changed)) {
            let kept = Kept::overwritten(&record.path, &log.stores.workdir);
            let copy =
                (before.size <= MAX_BYTES).then(|| kept.add(path, before, &record.copies).ok()).flatten();
            self.kept.entry(path.clone()).or_default().push(copy);
        }
    }

    pub fn in_words(&self, log: &TaskLog) -> Option<String> {
        let record = log.existing_record().filter(|_| !self.kept.is_empty())?;
        let names = some_of(self.kept.keys().map(|path| label(path, &log.stores.workdir)));
        let whereabouts = match Vec::from_iter(self.kept.values().flatten())[..] {
            [Some(copy)] => format!("that version is kept as {}", copy.display()),
            ref all if all.iter().all(|copy| copy.is_some()) => {
                let directory =
                    Kept::overwritten(&record.path, &log.stores.workdir).close().unwrap_or_default();
                format!("those versions are kept in {directory}")
            }
            _ => "undo brings that back".to_owned(),
        };
        Some(format!(
            "another process changed {names} while the task ran, and the task replaced what was there; {whereabouts}"
        ))
    }
}

//! Keeps the store within its bounds, by dropping the oldest records.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::kept::Kept;
use super::load;
use super::places::{Stores, TASKS, children};
use super::record::{self, Record};
use crate::executor::bytes::DiskSpace;
use crate::executor::tree::Reader;

pub const MAX_TASKS: usize = 20;
const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// Or a quarter of the disk, if that is less.
const MAX_BYTES: u64 = 128 << 20;

/// Each directory's last task is spared for any size, and so is each that is running.
pub fn prune(stores: &Stores) {
    // The longer these wait, the more they take in of what happened after them.
    for path in stores.records().iter().filter(|path| load::is_unsettled(path)) {
        let _ = Record::claim(path, Duration::ZERO).and_then(|mut record| load::load(&mut record, stores));
    }
    let here = stores.records();
    for (newer, path) in here.iter().enumerate() {
        if newer >= MAX_TASKS || record::last_active(path).is_none() {
            drop_record(path, &stores.workdir);
        }
    }
    for place in stores.private() {
        let budget =
            File::open(place).map_or(MAX_BYTES, |dir| MAX_BYTES.min(DiskSpace::around(dir).total / 4));
        let dated = |path: PathBuf| (Reverse(date(&path)), path);
        let mut records: Vec<_> = children(&place.join(TASKS)).into_iter().map(dated).collect();
        records.sort_unstable();
        let (mut used, mut directories) = (0, HashSet::new());
        for (Reverse(date), path) in records {
            let directory =
                path.file_name().and_then(|name| Some(name.to_str()?.split_once('-')?.0.to_owned()));
            let is_spared = record::last_active(&path).is_some() && directories.insert(directory);
            used += if is_spared { 0 } else { size(&path) };
            if (used > budget && !is_spared) || date.elapsed().is_ok_and(|age| age > MAX_AGE) {
                drop_record(&path, &stores.workdir);
            }
        }
    }
}

fn date(record: &Path) -> SystemTime {
    record::last_active(record).or_else(|| record::modified(record, ".")).unwrap_or_else(SystemTime::now)
}

fn size(record: &Path) -> u64 {
    let files = [children(record), children(&record.join("saved"))].concat();
    files.iter().filter_map(|path| Some(path.symlink_metadata().ok()?.blocks() * 512)).sum::<u64>()
        + record::undo_state(record).map_or(0, |state| state.prunable_bytes)
}

fn drop_record(path: &Path, workdir: &Path) {
    let Ok(record) = Record::claim(path, Duration::ZERO) else { return };
    // After an undo that was not whole, what the task made may be all that is left of something.
    if record::undo_state(path).is_some_and(|state| state.is_whole())
        && let Ok((journal, _)) = load::read(path, workdir)
    {
        let kept = Kept::by_undo(path, journal.workdir.as_deref().unwrap_or(workdir));
        for (path, effect) in journal.effects.changes().filter(|(_, effect)| journal.is_expendable(effect)) {
            // Someone may have gone on working on it there.
            let found = Reader::default().digested(&kept.path_of(path), |_| true).ok().flatten();
            if found.zip(effect.after.as_ref()).is_some_and(|(found, after)| found.same_content(after)) {
                kept.remove(path);
            }
        }
    }
    record.delete();
}

//! Reads a record of any format, and completes one whose writer died.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::journal::{Journal, JournalFile, JournalLine, Unsettled};
use super::legacy;
use super::places::Stores;
use super::record::{self, JOURNAL, Record};
use super::results::{add_new_paths, read_results};
use crate::executor::effects::Author;
use crate::executor::effects::state::timestamp_of;
use crate::protocol::workspace::Kind;

/// How often the journal is stamped while a command runs.
pub const HEARTBEAT: Duration = Duration::from_millis(100);

/// As it stands on disk, which needs no lock.
pub fn read(record: &Path, workdir: &Path) -> io::Result<(Journal, Unsettled)> {
    let journal = record.join(JOURNAL);
    if journal.exists() { Journal::read(&journal) } else { legacy::read(record, workdir) }
}

pub fn is_unsettled(record: &Path) -> bool {
    let journal = record.join(JOURNAL);
    journal.exists() && !JournalFile::is_settled(&journal)
}

/// The record is deleted if that shows it to hold nothing.
pub fn load(record: &mut Record, stores: &Stores) -> io::Result<Journal> {
    let (mut journal, Unsettled { paths, compared }) = read(&record.path, &stores.workdir)?;
    if paths.is_empty() && compared.is_empty() && !is_unsettled(&record.path) {
        return Ok(journal);
    }
    let last_sign_of_life = record::last_active(&record.path).unwrap_or_else(SystemTime::now);
    let cut_off = timestamp_of(last_sign_of_life + 3 * HEARTBEAT);
    let mut paths = Vec::from_iter(paths);
    paths.extend(add_new_paths(&mut journal.effects, &compared, &stores.places));
    let hidden = read_results(&mut journal.effects, &paths, Some(&record.copies), |_, effect, _| {
        // A new entry in a directory is no change to it.
        if effect.after.as_ref().is_some_and(|now| now.kind != Kind::Directory && now.changed > cut_off) {
            effect.author = if effect.author == Author::Task { Author::Shared } else { Author::Unknown };
        }
    });
    hidden.iter().for_each(|path| _ = journal.effects.remove(path));

    let closed = paths
        .iter()
        .filter_map(|path| Some(JournalLine::Closed(path.clone(), Cow::Borrowed(journal.effects.of(path)?))));
    let saved = record.append(closed.chain([JournalLine::Settled]));
    record.stamp(last_sign_of_life);
    if saved.is_ok() {
        record.finish(&journal);
    }
    Ok(journal)
}

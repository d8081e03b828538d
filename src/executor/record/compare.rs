//! Where a command's calls cannot be seen: saves the working directory as far as it fits, to compare it afterwards.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::tracker::{Opened, Tracker};
use crate::executor::effects::path::{RawPath, bytes_of};
use crate::executor::effects::state::{Content, PathState, alike};
use crate::executor::effects::{Author, Effect};
use crate::executor::store::journal::JournalLine;
use crate::executor::tree::Reader;
use crate::protocol::workspace::Kind;

const MAX_ENTRIES: usize = 10_000;
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_BYTES: u64 = 128 << 20;
const MAX_TIME: Duration = Duration::from_secs(2);

/// What changes there until the action ends is put down to `author`. True if all of it was saved.
pub fn save_working_directory(tracker: &mut Tracker, author: Author) -> bool {
    let (deadline, mut reader) = (Instant::now() + MAX_TIME, Reader::default());
    let (mut entries_left, mut bytes_left, mut is_whole) = (MAX_ENTRIES, MAX_BYTES, true);
    let mut waiting = VecDeque::from([tracker.log.stores.workdir.clone()]);
    // The record's directories are no change, and must be there before they are passed over.
    tracker.log.open_record();
    while let Some(directory) = waiting.pop_front() {
        let listing = list(&directory, entries_left).filter(|_| Instant::now() < deadline);
        let Some(mut paths) = listing else {
            is_whole = false;
            continue;
        };
        entries_left -= paths.len();
        paths.retain(|path| !tracker.log.stores.places.contains(path));
        for path in paths {
            let Ok(Some(now)) = reader.digested(&path, |now| now.size <= MAX_FILE_BYTES.min(bytes_left))
            else {
                continue;
            };
            if now.kind == Kind::Directory {
                waiting.push_back(path.clone());
            }
            bytes_left -= if now.kind == Kind::File && now.digest.is_some() { now.size } else { 0 };
            if !tracker.open.contains_key(bytes_of(&path)) {
                is_whole &= open(tracker, RawPath::new(path), now, author, &mut reader);
            }
        }
        tracker.log.write(JournalLine::Compared(RawPath::new(&directory), author));
        tracker.compared.insert(RawPath::new(directory), author);
    }
    // What an earlier action removed may be made again.
    let removed = tracker.log.journal.effects.iter().filter(|(_, effect)| effect.after.is_none());
    let removed = removed
        .map(|(path, _)| path)
        .filter(|path| path.parent().is_some_and(|it| tracker.compared.contains_key(bytes_of(it))));
    for path in removed {
        tracker.open.entry(path.clone()).or_insert(Opened::for_comparison(false));
    }
    is_whole
}

/// None if it has more than `most` entries.
fn list(directory: &Path, most: usize) -> Option<Vec<PathBuf>> {
    let paths: Vec<_> =
        fs::read_dir(directory).ok()?.flatten().take(most + 1).map(|entry| entry.path()).collect();
    (paths.len() <= most).then_some(paths)
}

/// False if a file has no copy.
fn open(
    tracker: &mut Tracker,
    path: RawPath,
    mut now: PathState,
    author: Author,
    reader: &mut Reader,
) -> bool {
    tracker.seal_repository_of(&path);
    let (record, journal) = tracker.log.open_record();
    // An earlier action's effect goes on, unless it rests on the file's staying as it is.
    let earlier = journal.effects.of(&path).filter(|effect| effect.is_change());
    let goes_on = earlier.is_some_and(|effect| alike(effect.after.as_deref(), Some(&now)));
    let is_contested = earlier.is_some() && !goes_on;
    if !goes_on {
        now.content = Content::Lost;
        journal.effects.insert(path.clone(), Effect { author, ..Effect::starting_from(Some(now.clone())) });
    }
    let before = journal.effects.of_mut(&path).and_then(|effect| effect.before.as_mut());
    let is_saved =
        before.filter(|before| before.kind == Kind::File && !before.is_saved()).is_none_or(|before| {
            let file = reader.open(&path).ok().filter(|_| now.digest.is_some() && now.holds(before));
            record
                .zip(file)
                .is_some_and(|(record, file)| record.copies.copy(&file, &path, before, &mut || true).is_ok())
        });
    if is_contested {
        tracker.log.note_contested();
    }
    tracker.open.insert(path.clone(), Opened::for_comparison(!goes_on));
    tracker.write(&path) && is_saved
}

//! Where records live, which of them is the last task's, and when they go.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::process::geteuid;
use xxhash_rust::xxh3::xxh3_64;

use super::name::Name;
use super::record::Record;
use super::restore::restore;
use super::snapshot::Scope;
use crate::protocol::workspace::Restored;

const TASKS: &str = "tasks";
const KEPT: &str = "kept";
const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 60 * 60);
const MAX_KEPT: usize = 100;
/// An executor whose host has just gone needs a moment to close its record.
const PATIENCE: Duration = Duration::from_secs(3);

/// The directory, and the places that may hold its records: best first, those inside it last.
pub fn scope(dir: &Path, named: &[Name]) -> Scope {
    let dir = real(dir);
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let shared = ["/var/tmp", "/tmp"]
        .map(|place| real(place.as_ref()).join(format!("hh-tools-undo-{}", geteuid().as_raw())));
    let home = std::env::home_dir().map(|home| real(&home).join(".hh-tools-undo"));
    let mut stores: Vec<_> =
        state.map(|state| real(&state).join("hh-tools/undo")).into_iter().chain(shared).chain(home).collect();
    stores.sort_by_key(|store| store.starts_with(&dir));
    Scope { dir, named: named.to_vec(), stores }
}

pub fn new_record(scope: &Scope) -> io::Result<Record> {
    prune(scope);
    let mut failures = Vec::new();
    for store in &scope.stores {
        match create_record(store, scope) {
            Ok(record) => return Ok(record),
            Err(error) => failures.push(format!("{}: {}", store.display(), error.kind())),
        }
    }
    Err(io::Error::other(format!("nowhere to keep a checkpoint ({})", failures.join("; "))))
}

/// Reverses the last task that changed something in `dir`.
pub fn undo(dir: &Path) -> io::Result<Restored> {
    let scope = scope(dir, &[]);
    for (store, path) in records(&scope).into_iter().filter(|(_, path)| Record::last_active(path).is_some()) {
        let mut record = match Record::claim(&path, store.join(KEPT), PATIENCE) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let dir = scope.dir.display();
                return Err(io::Error::other(format!(
                    "a task is still running in {dir}; let it end, or cancel it"
                )));
            }
            record => record?,
        };
        let Some(mut journal) = record.load(&scope)? else { continue };
        let mut deltas = journal.net();
        let restored = restore(&scope.dir, &mut deltas, &record)?;
        let partial = journal.partial;
        journal.actions = vec![deltas];
        // The files are back, which matters more; a second undo would find them so.
        let _ = record.save_undone(&journal);
        return Ok(Restored { partial, ..restored });
    }
    Ok(Restored::default())
}

fn create_record(store: &Path, scope: &Scope) -> io::Result<Record> {
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(0o700).create(store)?;
    if !is_private(store) {
        return Err(ErrorKind::PermissionDenied.into());
    }
    let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    let id = format!("{started}-{}", std::process::id());
    // It gets its directory's prefix only once it is locked, or another task might prune it.
    let unnamed = store.join(TASKS).join(&id);
    builder.create(&unnamed)?;
    let mut record = Record::claim(&unnamed, store.join(KEPT), Duration::ZERO)?;
    record.rename(store.join(TASKS).join(prefix(scope) + &id))?;
    Ok(record)
}

/// Keeps the records of running tasks and of the last one that changed this directory, and drops
/// whatever is old.
fn prune(scope: &Scope) {
    for store in private_stores(scope) {
        let mut kept = children(&store.join(KEPT));
        kept.sort_by_cached_key(|path| age(path));
        for (_, path) in
            kept.iter().enumerate().filter(|(newer, path)| *newer >= MAX_KEPT || age(path) > MAX_AGE)
        {
            let _ = fs::remove_dir_all(path);
        }
        for path in children(&store.join(TASKS)).iter().filter(|path| age(path) > MAX_AGE) {
            if let Ok(record) = Record::claim(path, store.join(KEPT), Duration::ZERO) {
                record.delete();
            }
        }
    }
    let mut found_last = false;
    for (store, path) in records(scope) {
        let Ok(mut record) = Record::claim(&path, store.join(KEPT), Duration::ZERO) else { continue };
        if found_last || matches!(record.load(scope), Ok(None)) {
            record.delete();
        } else {
            found_last = true;
        }
    }
}

/// This directory's records, each with its store, the most recently active first.
fn records(scope: &Scope) -> Vec<(&Path, PathBuf)> {
    let prefix = prefix(scope);
    let mut records: Vec<_> = private_stores(scope)
        .flat_map(|store| children(&store.join(TASKS)).into_iter().map(move |path| (store, path)))
        .filter(|(_, path)| {
            path.file_name().is_some_and(|name| name.as_bytes().starts_with(prefix.as_bytes()))
        })
        .collect();
    records.sort_by_cached_key(|(_, path)| Reverse(Record::last_active(path)));
    records
}

fn prefix(scope: &Scope) -> String {
    format!("{:016x}-", xxh3_64(scope.dir.as_os_str().as_bytes()))
}

fn private_stores(scope: &Scope) -> impl Iterator<Item = &Path> {
    scope.stores.iter().map(PathBuf::as_path).filter(|store| is_private(store))
}

/// Anyone can make a name in /tmp first.
fn is_private(store: &Path) -> bool {
    fs::symlink_metadata(store)
        .is_ok_and(|found| found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0)
}

fn children(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn age(path: &Path) -> Duration {
    fs::symlink_metadata(path)
        .and_then(|found| found.modified())
        .ok()
        .and_then(|time| time.elapsed().ok())
        .unwrap_or_default()
}

fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

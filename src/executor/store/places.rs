//! Where records live, and finding those of one working directory.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::process::{getegid, geteuid};
use xxhash_rust::xxh3::xxh3_64;

use super::record::{self, Record, UNDO};
use crate::executor::effects::path::bytes_of;

pub const TASKS: &str = "tasks";

#[derive(Clone)]
pub struct Stores {
    /// Without links.
    pub workdir: PathBuf,
    /// Best first, and those inside the working directory last.
    pub places: Vec<PathBuf>,
}

impl Stores {
    pub fn new(workdir: &Path) -> Self {
        let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let state = state.map(|state| real(&state).join("hh-tools/undo"));
        let shared = ["/var/tmp", "/tmp"]
            .map(|place| real(place.as_ref()).join(format!("hh-tools-undo-{}", geteuid().as_raw())));
        let home = std::env::home_dir().map(|home| real(&home).join(".hh-tools-undo"));
        let (workdir, mut places) =
            (real(workdir), Vec::from_iter(state.into_iter().chain(shared).chain(home)));
        places.sort_by_key(|place| place.starts_with(&workdir));
        Self { workdir, places }
    }

    pub fn new_record(&self, task: Option<&str>) -> io::Result<Record> {
        let mut failures = Vec::new();
        for place in &self.places {
            match self.create_record(place, task) {
                Ok(record) => return Ok(record),
                Err(error) => failures.push(format!("{}: {}", place.display(), error.kind())),
            }
        }
        Err(io::Error::other(format!("nowhere to keep a record ({})", failures.join("; "))))
    }

    fn create_record(&self, place: &Path, task: Option<&str>) -> io::Result<Record> {
        let mut builder = DirBuilder::new();
        builder.recursive(true).mode(0o700).create(place)?;
        if !is_private(place) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let id = format!("{started}-{}", std::process::id());
        // It gets its directory's prefix only once it is locked, or another task might prune it.
        let tasks = place.canonicalize()?.join(TASKS);
        let (unnamed, named) = (tasks.join(&id), tasks.join(self.prefix() + &id));
        builder.create(&unnamed)?;
        let claimed = Record::claim(&unnamed, Duration::ZERO).and_then(|mut record| {
            record.begin(task, &self.workdir)?;
            record.move_to(named)?;
            Ok(record)
        });
        claimed.inspect_err(|_| _ = fs::remove_dir_all(&unnamed))
    }

    /// The working directory's records, the most recently active first.
    pub fn records(&self) -> Vec<PathBuf> {
        let prefix = self.prefix();
        let mut records: Vec<_> = self
            .private()
            .flat_map(|place| children(&place.join(TASKS)))
            .filter(|path| {
                path.file_name().is_some_and(|name| name.as_bytes().starts_with(prefix.as_bytes()))
            })
            .collect();
        records.sort_by_cached_key(|path| Reverse(record::last_active(path)));
        records
    }

    /// The record of the latest thing that happened in the directory, be that a task or an undo.
    pub fn latest(&self) -> Option<PathBuf> {
        self.latest_first().into_iter().next()
    }

    pub fn latest_first(&self) -> Vec<PathBuf> {
        let dated =
            |path: PathBuf| Some((record::last_active(&path).max(record::modified(&path, UNDO))?, path));
        let dated = std::collections::BTreeSet::from_iter(self.records().into_iter().filter_map(dated));
        dated.into_iter().rev().map(|(_, path)| path).collect()
    }

    pub fn private(&self) -> impl Iterator<Item = &Path> {
        self.places.iter().map(PathBuf::as_path).filter(|place| is_private(place))
    }

    fn prefix(&self) -> String {
        format!("{:016x}-", xxh3_64(bytes_of(&self.workdir)))
    }
}

/// After a command such as `chmod -R a+r /var/tmp`, which would hide the store from undo.
pub fn make_private_again(record: &Record) {
    if let Some(place) = record.path.ancestors().nth(2).filter(|place| !is_private(place)) {
        let _ = lchown(place, Some(geteuid().as_raw()), Some(getegid().as_raw()));
        let _ = fs::set_permissions(place, Permissions::from_mode(0o700));
    }
}

/// Anyone can make a name in /tmp first.
fn is_private(place: &Path) -> bool {
    fs::symlink_metadata(place)
        .is_ok_and(|found| found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0)
}

pub fn children(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

//! What stands in for a directory that has mounts below it, which the kernel refuses as a layer.
//!
//! It is a directory in scratch space. What is cheaper to copy than to mount is copied there, and the
//! rest gets an empty place to be mounted on.

use std::collections::VecDeque;
use std::fs::{self, DirEntry, File, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::{io, iter, thread};

use super::entries::{self, Size};
use super::mounts::Mounts;

/// Every view pays for these, so they bound its cost on a machine with very many mounts.
const MOST_ENTRIES: usize = 2500;
const MOST_DIRECTORIES: usize = 400;
const MOST_BYTES: u64 = 8 << 20;
/// Copying this takes about as long as one mount.
const SMALL: Size = Size { entries: 8, bytes: 64 << 10 };

pub struct DirectoryCopier<'a> {
    mounts: &'a Mounts,
    /// A copy lacks link counts and extended attributes, so the way to these is never copied.
    anchors: &'a [PathBuf],
    entries_left: usize,
    bytes_copied: AtomicU64,
    directories_left: usize,
}

/// An entry that is yet to be mounted.
pub struct Hole {
    pub path: PathBuf,
    pub is_directory: bool,
}

impl<'a> DirectoryCopier<'a> {
    pub fn new(mounts: &'a Mounts, anchors: &'a [PathBuf]) -> Self {
        Self {
            mounts,
            anchors,
            entries_left: MOST_ENTRIES,
            bytes_copied: AtomicU64::new(0),
            directories_left: MOST_DIRECTORIES,
        }
    }

    /// Makes the directory `stand_in`, which looks like `top` once its holes are filled.
    pub fn make(&mut self, top: &Path, stand_in: &Path) -> io::Result<Vec<Hole>> {
        let place = |path: &Path| stand_in.join(path.strip_prefix(top).unwrap_or(path));
        let (mut directories, mut holes) = (Vec::new(), Vec::new());
        let mut waiting = VecDeque::from([(top.to_owned(), fs::metadata(top)?, self.list(top)?)]);
        while let Some((directory, found, names)) = waiting.pop_front() {
            fs::create_dir(place(&directory))?;
            directories.push((directory, found));
            for (path, found, is_directory) in self.copy_small_ones(names, &place) {
                if let Some(found) =
                    found.filter(|_| self.mounts.below(&path).next().is_some() && !self.mounts.has(&path))
                    && let Ok(names) = self.list(&path)
                {
                    waiting.push_back((path, found, names));
                    continue;
                }
                if is_directory {
                    fs::create_dir(place(&path))?
                } else {
                    drop(File::create_new(place(&path))?)
                }
                holes.push(Hole { path, is_directory });
            }
        }
        for (directory, found) in directories.iter().rev() {
            entries::copy_attributes(&place(directory), found)?;
        }
        Ok(holes)
    }

    fn list(&mut self, directory: &Path) -> io::Result<Vec<DirEntry>> {
        let names: Vec<_> = fs::read_dir(directory)?.take(self.entries_left + 1).collect::<Result<_, _>>()?;
        let directories =
            names.iter().filter(|name| name.file_type().is_ok_and(|kind| kind.is_dir())).count();
        if names.len() > self.entries_left || directories > self.directories_left {
            return Err(io::Error::other("it has mounts below it, and too many entries"));
        }
        self.entries_left -= names.len();
        self.directories_left -= directories;
        Ok(names)
    }

    /// Gives the rest, each with whether it is a directory. Copying `/etc` is most of a view's cost, so two
    /// threads share it.
    fn copy_small_ones(
        &self,
        names: Vec<DirEntry>,
        place: &(impl Fn(&Path) -> PathBuf + Sync),
    ) -> Vec<(PathBuf, Option<Metadata>, bool)> {
        let next = AtomicUsize::new(0);
        let copy = || {
            let ours = iter::from_fn(|| names.get(next.fetch_add(1, Relaxed)));
            Vec::from_iter(ours.filter_map(|name| {
                let path = name.path();
                let found = (!self.mounts.is_remote(&path)).then(|| name.metadata().ok()).flatten();
                let is_directory = found
                    .as_ref()
                    .map_or_else(|| name.file_type().is_ok_and(|kind| kind.is_dir()), |it| it.is_dir());
                let is_copied = found.clone().is_some_and(|found| {
                    self.mounts.below(&path).next().is_none() && self.copy_if_small(&path, found, place)
                });
                (!is_copied).then_some((path, found, is_directory))
            }))
        };
        let mut rest = thread::scope(|scope| {
            let helper = (names.len() > SMALL.entries)
                .then(|| thread::Builder::new().spawn_scoped(scope, copy).ok())
                .flatten();
            let mut rest = copy();
            rest.extend(
                helper
                    .into_iter()
                    .flat_map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))),
            );
            rest
        });
        rest.sort_by(|a, b| a.0.cmp(&b.0));
        rest
    }

    fn copy_if_small(&self, path: &Path, found: Metadata, place: impl Fn(&Path) -> PathBuf) -> bool {
        let is_own_file_system =
            self.mounts.has(path) && (found.is_dir() || entries::require_ordinary_files(path).is_err());
        if is_own_file_system || self.anchors.iter().any(|anchor| anchor.starts_with(path)) {
            return false;
        }
        let limit = Size {
            bytes: SMALL.bytes.min(MOST_BYTES.saturating_sub(self.bytes_copied.load(Relaxed))),
            ..SMALL
        };
        let Ok((all, size)) = entries::list(path, found, limit) else { return false };
        let is_copyable = |found: &Metadata| {
            let kind = found.file_type();
            !(kind.is_char_device() || kind.is_block_device() || (kind.is_file() && found.nlink() > 1))
        };
        if !all.iter().all(|(_, found)| is_copyable(found)) {
            return false;
        }
        self.bytes_copied.fetch_add(size.bytes, Relaxed);
        let is_copied = entries::copy(&all, &place).is_ok();
        if !is_copied {
            let _ = fs::remove_dir_all(place(path)).or_else(|_| fs::remove_file(place(path)));
        }
        is_copied
    }
}

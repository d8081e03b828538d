//! What stands in for a directory that has mounts below it, which the kernel refuses as a layer.
//!
//! It is a directory in scratch space. What is cheaper to copy than to mount is copied there, and the
//! rest gets an empty place to be mounted on.

use std::collections::VecDeque;
use std::fs::{self, DirEntry, File, Metadata};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::entries::{self, Size};
use super::mounts::Mounts;

/// Every view pays for these, so they bound its cost on a machine with very many mounts.
const MOST_ENTRIES: usize = 2500;
const MOST_DIRECTORIES: usize = 400;
const MOST_BYTES: u64 = 8 << 20;
/// Copying this takes about as long as one mount.
const SMALL: Size = Size { entries: 8, bytes: 64 << 10 };

pub struct StandIns<'a> {
    mounts: &'a Mounts,
    /// A copy lacks link counts and extended attributes, so the way to these is never copied.
    anchors: &'a [PathBuf],
    left: Size,
    directories_left: usize,
}

/// An entry that is yet to be mounted.
pub struct Hole {
    pub path: PathBuf,
    pub is_directory: bool,
}

impl<'a> StandIns<'a> {
    pub fn new(mounts: &'a Mounts, anchors: &'a [PathBuf]) -> Self {
        let left = Size { entries: MOST_ENTRIES, bytes: MOST_BYTES };
        Self { mounts, anchors, left, directories_left: MOST_DIRECTORIES }
    }

    /// Makes the directory `stand_in`, which looks like `top` once its holes are filled.
    pub fn make(&mut self, top: &Path, stand_in: &Path) -> io::Result<Vec<Hole>> {
        let place = |path: &Path| stand_in.join(path.strip_prefix(top).unwrap_or(path));
        let (mut directories, mut holes) = (Vec::new(), Vec::new());
        let mut waiting = VecDeque::from([(top.to_owned(), fs::metadata(top)?, self.list(top)?)]);
        while let Some((directory, found, names)) = waiting.pop_front() {
            fs::create_dir(place(&directory))?;
            directories.push((directory, found));
            for name in names {
                let (path, mut is_directory) =
                    (name.path(), name.file_type().is_ok_and(|kind| kind.is_dir()));
                if let Some(found) = (!self.mounts.is_remote(&path)).then(|| name.metadata().ok()).flatten() {
                    is_directory = found.is_dir();
                    if self.mounts.below(&path).next().is_none() {
                        if self.copy_if_small(&path, found, place) {
                            continue;
                        }
                    } else if !self.mounts.has(&path)
                        && let Ok(names) = self.list(&path)
                    {
                        waiting.push_back((path, found, names));
                        continue;
                    }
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
        let names: Vec<_> = fs::read_dir(directory)?.take(self.left.entries + 1).collect::<Result<_, _>>()?;
        let directories =
            names.iter().filter(|name| name.file_type().is_ok_and(|kind| kind.is_dir())).count();
        if names.len() > self.left.entries || directories > self.directories_left {
            return Err(io::Error::other("it has mounts below it, and too many entries"));
        }
        self.left.entries -= names.len();
        self.directories_left -= directories;
        Ok(names)
    }

    fn copy_if_small(&mut self, path: &Path, found: Metadata, place: impl Fn(&Path) -> PathBuf) -> bool {
        let is_own_file_system =
            self.mounts.has(path) && (found.is_dir() || entries::require_ordinary_files(path).is_err());
        if is_own_file_system || self.anchors.iter().any(|anchor| anchor.starts_with(path)) {
            return false;
        }
        let limit = Size { bytes: SMALL.bytes.min(self.left.bytes), ..SMALL };
        let Ok((all, size)) = entries::list(path, found, limit) else { return false };
        let is_copyable = |found: &Metadata| {
            let kind = found.file_type();
            !(kind.is_char_device() || kind.is_block_device() || (kind.is_file() && found.nlink() > 1))
        };
        if !all.iter().all(|(_, found)| is_copyable(found)) {
            return false;
        }
        self.left.bytes -= size.bytes;
        let is_copied = entries::copy(&all, &place).is_ok();
        if !is_copied {
            let _ = fs::remove_dir_all(place(path)).or_else(|_| fs::remove_file(place(path)));
        }
        is_copied
    }
}

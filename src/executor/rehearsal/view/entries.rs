//! Lists a small tree, and copies it with its attributes.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, Timespec, Timestamps, mknodat, statvfs, utimensat};

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub entries: usize,
    pub bytes: u64,
}

/// Parents first. It reads no file, so finding that a directory is too big costs little.
pub fn list(top: &Path, found: Metadata, limit: Size) -> io::Result<(Vec<(PathBuf, Metadata)>, Size)> {
    let mut size = Size::default();
    let mut count = |found: &Metadata| {
        size.entries += 1;
        size.bytes += if found.is_file() { found.len() } else { 0 };
        if size.entries <= limit.entries && size.bytes <= limit.bytes {
            return Ok(());
        }
        let (top, entries, mebibytes) = (top.display(), limit.entries, limit.bytes >> 20);
        Err(io::Error::other(format!("{top} holds more than {entries} entries or {mebibytes} MiB")))
    };
    count(&found)?;
    let (mut entries, mut next) = (vec![(top.to_owned(), found)], 0);
    while let Some((path, found)) = entries.get(next).cloned() {
        next += 1;
        if !found.is_dir() {
            continue;
        }
        require_ordinary_files(&path)?;
        for entry in passing_over_deleted(&path, fs::read_dir(&path))?.into_iter().flatten().flatten() {
            let Some(found) = passing_over_deleted(&entry.path(), entry.metadata())? else { continue };
            count(&found)?;
            entries.push((entry.path(), found));
        }
    }
    Ok((entries, size))
}

/// In /proc, /sys and their kind, a read can block or have effects.
pub fn require_ordinary_files(path: &Path) -> io::Result<()> {
    if statvfs(path).is_ok_and(|mount| mount.f_blocks == 0) {
        return Err(io::Error::other(format!("{} holds no ordinary files", path.display())));
    }
    Ok(())
}

/// `entries` has parents first, and `place` says where each goes.
pub fn copy(entries: &[(PathBuf, Metadata)], place: impl Fn(&Path) -> PathBuf) -> io::Result<()> {
    for (path, found) in entries {
        passing_over_deleted(path, duplicate(path, &place(path), found))?;
    }
    // Backwards, since filling a directory changes its time and its mode may forbid that.
    for (path, found) in entries.iter().rev() {
        passing_over_deleted(path, copy_attributes(&place(path), found))?;
    }
    Ok(())
}

fn duplicate(from: &Path, to: &Path, found: &Metadata) -> io::Result<()> {
    match FileType::from_raw_mode(found.mode()) {
        FileType::Directory => fs::create_dir_all(to),
        FileType::Symlink => symlink(fs::read_link(from)?, to),
        FileType::RegularFile => {
            // It may have become a link or a pipe since it was listed.
            let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY;
            let source = File::options().read(true).custom_flags(flags).open(from)?;
            let length = if source.metadata()?.is_file() { found.len() } else { 0 };
            io::copy(&mut source.take(length), &mut File::create_new(to)?).map(drop)
        }
        // Stand-ins for listings. To open the real one is a need for the outside.
        FileType::Socket => Ok(mknodat(CWD, to, FileType::Socket, Mode::RUSR, 0)?),
        _ => Ok(mknodat(CWD, to, FileType::Fifo, Mode::RUSR, 0)?),
    }
}

pub fn copy_attributes(to: &Path, found: &Metadata) -> io::Result<()> {
    // Where this is refused, the view does not claim to keep owners.
    let _ = lchown(to, Some(found.uid()), Some(found.gid()));
    if !found.is_symlink() {
        fs::set_permissions(to, found.permissions())?;
    }
    let last_access = Timespec { tv_sec: found.atime(), tv_nsec: found.atime_nsec() };
    let last_modification = Timespec { tv_sec: found.mtime(), tv_nsec: found.mtime_nsec() };
    Ok(utimensat(CWD, to, &Timestamps { last_access, last_modification }, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Other people go on working while the copy is made.
fn passing_over_deleted<T>(path: &Path, outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(io::Error::other(format!("{}: {}", path.display(), error.kind()))),
    }
}

//! What the keeper does to an overlay view where the kernel would refuse a command, only because of how
//! the view is made: an overlay renames no real directory, nothing is renamed from one part to
//! another, and a part is a mount point.
//!
//! From outside the namespace a mount point can be removed, which unmounts it. Each step here acts on
//! one name in a directory that is held open, so no link can lead it out of the view.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::{
    AtFlags, FileType, Gid, Mode, OFlags, Stat, Timespec, Timestamps, Uid, chownat, fchmod, fstat, openat,
    readlinkat, renameat, symlinkat, unlinkat, utimensat,
};
use rustix::io::Errno;

use super::private::PrivateView;

/// A copy's name until it is whole.
const UNFINISHED: &str = ".hh-view-unfinished";

impl PrivateView {
    /// Replaces a borrowed file by a copy, which can be changed.
    pub fn take_over(&mut self, path: &Path) -> io::Result<()> {
        let parent = self.pin(path.parent().ok_or(Errno::BUSY)?)?;
        let before = fstat(&parent)?;
        self.copy_file(path, path)?;
        Ok(utimensat(parent, ".", &times(&before), AtFlags::empty())?)
    }

    /// Removes a file or an empty directory, also if it is a part.
    pub fn remove(&mut self, path: &Path) -> io::Result<()> {
        let is_directory = kind(&self.lstat(path)?) == FileType::Directory;
        // The kernel would look only at the mount point.
        if is_directory && !self.list(path).is_empty() {
            return Err(Errno::NOTEMPTY.into());
        }
        let (parent, name) = self.entry(path)?;
        if is_directory {
            self.remove_directory(path)?
        } else {
            unlinkat(parent, name, AtFlags::empty())?
        }
        self.parts.0.remove(path);
        Ok(())
    }

    /// False if that takes more than one rename. Nothing may be at `to` but a file or an empty directory.
    pub fn rename(&mut self, from: &Path, to: &Path) -> io::Result<bool> {
        if self.parts.within(from).next().is_some() {
            return Ok(false);
        }
        let ((old_parent, old), (new_parent, new)) = (self.entry(from)?, self.entry(to)?);
        match renameat(old_parent, old, new_parent, new) {
            Err(Errno::XDEV) => return Ok(false),
            Err(Errno::IO) if self.lacks_xattrs() => return Ok(false),
            renamed => renamed?,
        }
        self.parts.0.remove(to);
        Ok(true)
    }

    /// Comes to the same as a rename, by making each directory anew and copying what cannot be renamed.
    pub fn move_piecemeal(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let found = self.lstat(from)?;
        if kind(&found) == FileType::Directory {
            if self.lstat(to).is_ok() {
                self.remove(to)?;
            }
            let (parent, name) = self.entry(to)?;
            self.make_directory(to, Mode::RWXU)?;
            for name in self.list(from) {
                let (from, to) = (from.join(&name), to.join(&name));
                if !self.rename(&from, &to)? {
                    self.move_piecemeal(&from, &to)?;
                }
            }
            let made =
                openat(&parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
            set_attributes(&parent, name, Some(made), &found)?;
        } else if found.st_nlink > 1 {
            return Err(io::Error::other("a copy would part from the file's other names"));
        } else {
            self.copy_file(from, to)?;
        }
        self.remove(from)
    }

    fn copy_file(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let (found, (old_parent, old), (parent, name)) =
            (self.lstat(from)?, self.entry(from)?, self.entry(to)?);
        let made = match kind(&found) {
            FileType::RegularFile => {
                let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
                let mut source = File::from(openat(old_parent, old, flags, Mode::empty())?);
                let new = flags | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
                let mut copy = File::from(openat(&parent, UNFINISHED, new, Mode::RUSR)?);
                if let Err(error) = io::copy(&mut source, &mut copy) {
                    unlinkat(&parent, UNFINISHED, AtFlags::empty())?;
                    return Err(error);
                }
                Some(copy.into())
            }
            FileType::Symlink => {
                symlinkat(readlinkat(old_parent, old, Vec::new())?, &parent, UNFINISHED)?;
                None
            }
            _ => return Err(io::Error::other("it is no ordinary file")),
        };
        set_attributes(&parent, UNFINISHED.as_ref(), made, &found)?;
        renameat(&parent, UNFINISHED, &parent, name)?;
        self.parts.0.remove(to);
        Ok(())
    }

    pub(super) fn entry<'a>(&self, path: &'a Path) -> io::Result<(OwnedFd, &'a OsStr)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::BUSY)?;
        Ok((self.pin(parent)?, name))
    }
}

/// `opened` is that entry, unless it is a link, which has no mode.
fn set_attributes(parent: impl AsFd, name: &OsStr, opened: Option<OwnedFd>, like: &Stat) -> io::Result<()> {
    let (user, group) = (Uid::from_raw(like.st_uid), Gid::from_raw(like.st_gid));
    chownat(&parent, name, Some(user), Some(group), AtFlags::SYMLINK_NOFOLLOW)?;
    if let Some(opened) = opened {
        fchmod(opened, Mode::from_raw_mode(like.st_mode))?;
    }
    Ok(utimensat(&parent, name, &times(like), AtFlags::SYMLINK_NOFOLLOW)?)
}

fn times(found: &Stat) -> Timestamps {
    Timestamps {
        last_access: Timespec { tv_sec: found.st_atime, tv_nsec: found.st_atime_nsec as _ },
        last_modification: Timespec { tv_sec: found.st_mtime, tv_nsec: found.st_mtime_nsec as _ },
    }
}

fn kind(found: &Stat) -> FileType {
    FileType::from_raw_mode(found.st_mode)
}

//! Access to files by absolute paths, in such a way that no link is ever followed.
//!
//! It opens its way down from the root, a name at a time, and then acts on a descriptor.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, CWD, Gid, Mode, OFlags, RenameFlags, Timespec, Timestamps, UTIME_OMIT, Uid, chmodat, chownat,
    fchmod, linkat, mkdirat, openat, renameat, renameat_with, symlinkat, unlinkat, utimensat,
};
use rustix::io::Errno;

use super::bytes::DiskSpace;
use super::effects::path::bytes_of;
use super::effects::state::{PathState, Timestamp};
use crate::protocol::workspace::Kind;

/// Looks at many paths. It remembers the last directory, so nothing may be moved meanwhile.
#[derive(Default)]
pub struct Reader {
    last: Option<(PathBuf, Result<OwnedFd, ErrorKind>)>,
}

impl Reader {
    /// Nothing is there, behind a link. A file has no digest yet.
    pub fn state(&mut self, path: &Path) -> io::Result<Option<PathState>> {
        match self.directory_of(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            directory => PathState::at(directory?, name_of(path).as_ref()),
        }
    }

    /// The same, with the digests of a file that is `wanted`.
    pub fn digested(
        &mut self,
        path: &Path,
        wanted: impl FnOnce(&PathState) -> bool,
    ) -> io::Result<Option<PathState>> {
        let mut state = self.state(path)?;
        if let Some(state) = state.as_mut().filter(|state| state.kind == Kind::File && wanted(state))
            && let Ok(file) = self.open(path)
        {
            state.read_digests(path, &file, 0);
        }
        Ok(state)
    }

    pub fn open(&mut self, path: &Path) -> io::Result<File> {
        open_file(self.directory_of(path)?, name_of(path), OFlags::RDONLY)
    }

    fn directory_of(&mut self, path: &Path) -> io::Result<&OwnedFd> {
        let parent = path.parent().unwrap_or(path);
        self.last.take_if(|(last, _)| bytes_of(last) != bytes_of(parent));
        let opened = || (parent.to_owned(), descend(path, |_, _| ()).map_err(|error| error.kind()));
        self.last.get_or_insert_with(opened).1.as_ref().map_err(|kind| (*kind).into())
    }
}

pub fn place(path: &Path) -> io::Result<DirEntry<'_>> {
    Ok(DirEntry { dir: descend(path, |_, _| ())?, name: name_of(path) })
}

/// Also makes the directories on the way.
pub fn new_place(path: &Path) -> io::Result<DirEntry<'_>> {
    let dir = descend(path, |dir, part| _ = mkdirat(dir, part, Mode::from_raw_mode(0o777)))?;
    Ok(DirEntry { dir, name: name_of(path) })
}

/// The directory that holds `path`.
fn descend(path: &Path, prepare: impl Fn(&OwnedFd, &OsStr)) -> io::Result<OwnedFd> {
    let mut dir = open(CWD, "/".as_ref(), OFlags::PATH | OFlags::DIRECTORY)?;
    for part in path.parent().into_iter().flatten().skip(1) {
        prepare(&dir, part);
        dir = open(&dir, part, OFlags::PATH | OFlags::DIRECTORY)?;
    }
    Ok(dir)
}

fn name_of(path: &Path) -> &OsStr {
    path.file_name().unwrap_or(".".as_ref())
}

/// A name in an open directory.
pub struct DirEntry<'a> {
    dir: OwnedFd,
    name: &'a OsStr,
}

impl DirEntry<'_> {
    pub fn beside<'a>(&self, name: &'a OsStr) -> io::Result<DirEntry<'a>> {
        Ok(DirEntry { dir: self.dir.try_clone()?, name })
    }

    pub fn space(&self) -> DiskSpace {
        DiskSpace::around(&self.dir)
    }

    pub fn describe(&self) -> io::Result<PathState> {
        PathState::at(&self.dir, self.name.as_ref())?.ok_or_else(|| ErrorKind::NotFound.into())
    }

    pub fn read(&self) -> io::Result<File> {
        open_file(&self.dir, self.name, OFlags::RDONLY)
    }

    pub fn edit(&self) -> io::Result<File> {
        open_file(&self.dir, self.name, OFlags::RDWR)
    }

    pub fn create(&self) -> io::Result<File> {
        open_file(&self.dir, self.name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)
    }

    pub fn make_symlink(&self, like: &PathState) -> io::Result<()> {
        let target = like.target.as_deref().ok_or(ErrorKind::InvalidData)?;
        Ok(symlinkat(target, &self.dir, self.name)?)
    }

    pub fn make_hard_link(&self, to: &Path) -> io::Result<()> {
        Ok(linkat(CWD, to, &self.dir, self.name, AtFlags::empty())?)
    }

    pub fn set_modified(&self, time: Timestamp) -> io::Result<()> {
        let last_access = Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT };
        let last_modification =
            Timespec { tv_sec: time.div_euclid(1_000_000_000), tv_nsec: time.rem_euclid(1_000_000_000) };
        let times = Timestamps { last_access, last_modification };
        Ok(utimensat(&self.dir, self.name, &times, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    pub fn make_directory(&self) -> io::Result<()> {
        match mkdirat(&self.dir, self.name, Mode::RWXU) {
            Err(Errno::EXIST) if self.describe()?.kind == Kind::Directory => Ok(()),
            made => Ok(made?),
        }
    }

    /// Changes only what differs, since others may write to a file that only its owner may `chmod`.
    pub fn set_access(&self, like: &PathState) -> io::Result<()> {
        let now = self.describe()?;
        if now.owner != like.owner {
            let (user, group) =
                (Uid::from_raw_unchecked(like.owner.0), Gid::from_raw_unchecked(like.owner.1));
            // Only root can give a file away, so the owner is restored where that is possible.
            let _ = chownat(&self.dir, self.name, Some(user), Some(group), AtFlags::SYMLINK_NOFOLLOW);
        }
        // A new owner clears the set-id bits.
        let may_differ = now.mode != like.mode || (now.owner != like.owner && like.mode & 0o6000 != 0);
        if may_differ && now.kind != Kind::Symlink { self.set_mode(like.mode) } else { Ok(()) }
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        let mode = Mode::from_raw_mode(mode);
        match self.read() {
            Ok(file) => Ok(fchmod(file, mode)?),
            Err(error) if Errno::from_io_error(&error) == Some(Errno::LOOP) => Err(error),
            // It is no link, so nothing is followed.
            Err(_) => Ok(chmodat(&self.dir, self.name, mode, AtFlags::empty())?),
        }
    }

    /// Fails rather than replace anything, where the file system can promise that.
    pub fn move_to(&self, free: &DirEntry) -> io::Result<()> {
        match renameat_with(&self.dir, self.name, &free.dir, free.name, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS) => Ok(renameat(&self.dir, self.name, &free.dir, free.name)?),
            moved => Ok(moved?),
        }
    }

    pub fn move_over(&self, taken: &DirEntry) -> io::Result<()> {
        Ok(renameat(&self.dir, self.name, &taken.dir, taken.name)?)
    }

    pub fn remove_file(&self) -> io::Result<()> {
        Ok(unlinkat(&self.dir, self.name, AtFlags::empty())?)
    }

    pub fn remove_empty_directory(&self) -> io::Result<()> {
        Ok(unlinkat(&self.dir, self.name, AtFlags::REMOVEDIR)?)
    }
}

/// It may have become a pipe or a terminal since it was looked at.
pub fn open_file(dir: impl AsFd, name: &OsStr, flags: OFlags) -> io::Result<File> {
    open(dir, name, flags | OFlags::NONBLOCK | OFlags::NOCTTY).map(File::from)
}

fn open(dir: impl AsFd, name: &OsStr, flags: OFlags) -> io::Result<OwnedFd> {
    Ok(openat(dir, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR)?)
}

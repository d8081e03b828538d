//! Makes and removes directories in an overlay whose upper layer has no extended attributes.
//!
//! An overlay hides a deleted entry by a *whiteout*. It needs an attribute to remove a directory that holds
//! one, or to make a directory in the place of one, and fails with `EIO`. The keeper then makes the change in
//! the upper layer itself, and has the overlay forget what it has looked up. The kernel does not promise
//! that an overlay notices, so each change is checked, and taken back if it does not show.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use nix::sched::{CloneFlags, setns};
use rustix::fs::{
    AtFlags, Dir, FileType, Mode, OFlags, RenameFlags, fchmod, fstat, mkdirat, mknodat, openat,
    renameat_with, statat, unlinkat,
};
use rustix::io::{Errno, retry_on_intr};
use rustix::mount::{MountFlags, mount_remount};
use rustix::process::{WaitOptions, fchdir, waitpid};

use super::private::PrivateView;
use crate::executor::sys;

/// The other half of an exchange.
const SPARE: &str = ".hh-view-spare";

impl PrivateView {
    pub fn lacks_xattrs(&self) -> bool {
        self.upper_layers.is_some()
    }

    /// Whether the overlay would fail to make or remove a directory there.
    pub fn has_whiteout_at_or_in(&self, path: &Path) -> bool {
        let Ok((upper, name)) = self.upper_entry(path) else { return false };
        is_whiteout(&upper, name)
            || open_directory(&upper, name)
                .is_ok_and(|inside| names(&inside).iter().any(|name| is_whiteout(&inside, name)))
    }

    /// As `rmdir`. An error without a number is the view's own.
    pub fn remove_directory(&self, path: &Path) -> io::Result<()> {
        let (parent, name) = self.entry(path)?;
        match unlinkat(&parent, name, AtFlags::REMOVEDIR) {
            // The kernel has found it empty, and ours to remove.
            Err(Errno::IO) if self.lacks_xattrs() => {}
            removed => return Ok(removed?),
        }
        // It can remove a file, and then sees to the whiteout and to the parent's times and listing.
        self.replace(path, FileType::RegularFile, |upper| Ok(make_file(upper, SPARE.as_ref())?))?;
        Ok(unlinkat(&parent, name, AtFlags::empty())?)
    }

    /// As `mkdir` without a umask. An error without a number is the view's own.
    pub fn make_directory(&self, path: &Path, mode: Mode) -> io::Result<()> {
        let (parent, name) = self.entry(path)?;
        match mkdirat(&parent, name, Mode::RWXU) {
            Err(Errno::IO) if self.lacks_xattrs() => {
                make_file(&parent, name)?;
                self.replace(path, FileType::Directory, |upper| make_empty_directory(upper, path))?;
            }
            made => made?,
        }
        let made = open_directory(&parent, name)?;
        let inherited = Mode::from_raw_mode(fstat(&made)?.st_mode) & Mode::SGID;
        Ok(fchmod(made, mode | inherited)?)
    }

    /// Exchanges `path` in its upper layer for the [`SPARE`] of that `kind` which `make` puts beside it.
    fn replace(
        &self,
        path: &Path,
        kind: FileType,
        make: impl Fn(&OwnedFd) -> io::Result<()>,
    ) -> io::Result<()> {
        let replace = || {
            let (upper, name) = self.upper_entry(path)?;
            let exchange = || renameat_with(&upper, SPARE, &upper, name, RenameFlags::EXCHANGE);
            make(&upper)?;
            exchange()?;
            self.forget_lookups(path)?;
            // What a process has open, or works in, is not forgotten.
            let shows = self.lstat(path).is_ok_and(|found| FileType::from_raw_mode(found.st_mode) == kind);
            if !shows {
                exchange()?;
            }
            remove_spare(&upper)?;
            if shows { Ok(()) } else { Err(io::Error::other("the overlay did not notice")) }
        };
        replace().map_err(io::Error::other)
    }

    /// A remount does that, and can be made only from inside the namespaces.
    fn forget_lookups(&self, path: &Path) -> io::Result<()> {
        let top = self.pin(self.parts.layer_of(path).ok_or(Errno::ROFS)?)?;
        let child = sys::fork(|| {
            if self.namespaces.iter().all(|namespace| setns(namespace, CloneFlags::empty()).is_ok())
                && fchdir(&top).is_ok()
            {
                let _ = mount_remount(".", MountFlags::empty(), "");
            }
        })?;
        Ok(retry_on_intr(|| waitpid(Some(child), WaitOptions::empty())).map(drop)?)
    }

    fn upper_entry<'a>(&self, path: &'a Path) -> Result<(OwnedFd, &'a OsStr), Errno> {
        let (layers, layer) = self.upper_layers.as_ref().zip(self.parts.layer_of(path)).ok_or(Errno::ROFS)?;
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::BUSY)?;
        Ok((layers.open_directory(layer, parent)?, name))
    }
}

/// The overlay will merge it with the `real` directory, so each entry of that gets a whiteout.
fn make_empty_directory(upper: &OwnedFd, real: &Path) -> io::Result<()> {
    let is_merged = real.is_dir() && real.canonicalize()? == real;
    let hidden = is_merged.then(|| fs::read_dir(real)).transpose()?;
    mkdirat(upper, SPARE, Mode::RWXU)?;
    let made = open_directory(upper, SPARE.as_ref())?;
    for entry in hidden.into_iter().flatten() {
        mknodat(&made, entry?.file_name(), FileType::CharacterDevice, Mode::empty(), 0)?;
    }
    Ok(())
}

/// It is a file, or a directory of whiteouts.
fn remove_spare(upper: &OwnedFd) -> io::Result<()> {
    match unlinkat(upper, SPARE, AtFlags::empty()) {
        Err(Errno::ISDIR) => {}
        removed => return Ok(removed?),
    }
    let spare = open_directory(upper, SPARE.as_ref())?;
    fchmod(&spare, Mode::RWXU)?;
    names(&spare).iter().try_for_each(|name| unlinkat(&spare, name, AtFlags::empty()))?;
    Ok(unlinkat(upper, SPARE, AtFlags::REMOVEDIR)?)
}

fn make_file(parent: impl AsFd, name: &OsStr) -> Result<(), Errno> {
    mknodat(parent, name, FileType::RegularFile, Mode::empty(), 0)
}

fn open_directory(parent: impl AsFd, name: &OsStr) -> Result<OwnedFd, Errno> {
    openat(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
}

fn names(directory: &OwnedFd) -> Vec<OsString> {
    let entries = Dir::read_from(directory).into_iter().flatten().flatten();
    let names = entries.map(|entry| OsStr::from_bytes(entry.file_name().to_bytes()).to_owned());
    names.filter(|name| name != "." && name != "..").collect()
}

fn is_whiteout(parent: &OwnedFd, name: &OsStr) -> bool {
    statat(parent, name, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|found| {
        FileType::from_raw_mode(found.st_mode) == FileType::CharacterDevice && found.st_rdev == 0
    })
}

//! An open view, as the keeper reaches into it from outside.
//!
//! A path is *real* as the sandbox has it, and *seen* as a command in the view has it. In an overlay
//! the two are the same. In a copy, the seen path is the real one below the scratch directory.

use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{
    Access, AtFlags, Dir, Mode, OFlags, ResolveFlags, Stat, access, openat2, readlinkat_raw, statat,
};
use rustix::io::{Errno, Result};

use super::mounts::Mounts;
use super::parts::Parts;
use super::scratch::Scratch;
use super::space::ScratchSpace;
use super::upper::UpperLayers;
use crate::protocol::rehearsal::ViewKind;

pub struct PrivateView {
    pub kind: ViewKind,
    pub workdir: PathBuf,
    /// The repository around the working directory, or else that. In a copy, what was copied.
    pub project: PathBuf,
    pub parts: Parts,
    pub mounts: Mounts,
    /// Whether it is harmless to open any file for reading, unobserved.
    pub hides_real_fifos: bool,
    /// Whether files of other users have their true owners in the view.
    pub keeps_owners: bool,
    /// For a worker to enter, in this order.
    pub namespaces: Vec<OwnedFd>,
    pub space: ScratchSpace,
    /// New directories that have lost an entry since [`Self::settle`].
    pub unsettled: BTreeSet<PathBuf>,
    /// The `/` of commands.
    pub(super) root: OwnedFd,
    pub(super) scratch: Option<Scratch>,
    /// Only where the overlays need the keeper's help.
    pub(super) upper_layers: Option<UpperLayers>,
}

/// Where a path leads.
pub struct ResolvedPath {
    pub seen: PathBuf,
    pub real: PathBuf,
    /// The innermost layer that holds it. None if a write there would not land in scratch space.
    pub layer: Option<PathBuf>,
}

impl PrivateView {
    /// Where a copy lives.
    pub fn scratch(&self) -> Option<&Path> {
        self.scratch.as_ref().map(Scratch::path)
    }

    pub fn seen(&self, real: &Path) -> PathBuf {
        match self.scratch() {
            Some(scratch) => scratch.iter().chain(real.iter().skip(1)).collect(),
            None => real.to_owned(),
        }
    }

    pub fn locate(&self, seen: PathBuf) -> ResolvedPath {
        let real = match self.scratch().map(|scratch| seen.strip_prefix(scratch)) {
            Some(Err(_)) => return ResolvedPath { real: seen.clone(), seen, layer: None },
            Some(Ok(within)) => Path::new("/").join(within),
            None => seen.clone(),
        };
        let layer = self.parts.layer_of(&real).map(Path::to_owned);
        ResolvedPath { seen, real, layer }
    }

    pub fn is_really_read_only(&self, real: &Path) -> bool {
        access(self.mounts.holding(real), Access::WRITE_OK) == Err(Errno::ROFS)
    }

    /// What commands need in their environment to find a copy, or their repository.
    pub fn variables(&self) -> Vec<(&'static str, PathBuf)> {
        if self.scratch.is_none() {
            // Git looks no further up than to the end of a file system, as which it takes a part.
            let is_parted = self.parts.layer_of(&self.workdir) != self.parts.layer_of(&self.project)
                && self.mounts.holding(&self.workdir) == self.mounts.holding(&self.project);
            return Vec::from_iter(is_parted.then(|| ("GIT_DISCOVERY_ACROSS_FILESYSTEM", "1".into())));
        }
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        let home = home.filter(|home| home.starts_with(&self.project));
        let moved = [("HOME", home), ("TMPDIR", env::temp_dir().canonicalize().ok())];
        moved.into_iter().filter_map(|(name, real)| Some((name, self.seen(&real?)))).collect()
    }

    /// Points a tool's argument that names the working directory at the copy.
    pub fn redirect(&self, path: &mut String) {
        if let Some(scratch) = self.scratch().and_then(Path::to_str)
            && Path::new(path).starts_with(&self.project)
        {
            path.insert_str(0, scratch);
        }
    }

    /// Turns the seen paths in a reply into real ones.
    pub fn hide_scratch(&self, text: &mut String) {
        if let Some(scratch) = self.scratch().and_then(Path::to_str) {
            *text = text.replace(&format!("{scratch}/"), "/").replace(scratch, "/");
        }
    }

    pub fn is_named_in(&self, bytes: &[u8]) -> bool {
        let name = self.scratch().and_then(Path::file_name).map(OsStr::as_bytes);
        name.is_some_and(|name| bytes.windows(name.len()).any(|window| window == name))
    }

    pub fn lstat(&self, seen: &Path) -> Result<Stat> {
        statat(&self.root, relative(seen), AtFlags::SYMLINK_NOFOLLOW)
    }

    pub fn read_link(&self, seen: &Path) -> Result<PathBuf> {
        // Most paths are no link, and musl maps a page for each passing allocation.
        let mut buffer = [MaybeUninit::uninit(); libc::PATH_MAX as usize];
        Ok(OsStr::from_bytes(readlinkat_raw(&self.root, relative(seen), &mut buffer)?.0).into())
    }

    /// A handle on what is there now, by way of no link.
    pub fn pin(&self, seen: &Path) -> Result<OwnedFd> {
        self.open(seen, OFlags::PATH)
    }

    /// Nothing, unless it is a directory that can be read.
    pub fn list(&self, seen: &Path) -> Vec<OsString> {
        let entries = self.open(seen, OFlags::DIRECTORY).and_then(Dir::new).into_iter().flatten().flatten();
        let names = entries.map(|entry| OsStr::from_bytes(entry.file_name().to_bytes()).to_owned());
        names.filter(|name| name != "." && name != "..").collect()
    }

    /// An overlay marks a new directory into which a real file was moved. Once that file is gone, the next
    /// listing clears the mark, which changes the directory under the eyes of a `tar`. This lists it first.
    pub fn settle(&mut self) {
        for directory in std::mem::take(&mut self.unsettled) {
            let _ =
                self.open(&directory, OFlags::DIRECTORY).and_then(Dir::new).map(|mut entries| entries.next());
        }
    }

    fn open(&self, seen: &Path, flags: OFlags) -> Result<OwnedFd> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        openat2(&self.root, relative(seen), flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
    }
}

fn relative(absolute: &Path) -> &OsStr {
    match absolute.as_os_str().as_bytes() {
        [] | [b'/'] => ".".as_ref(),
        [_, rest @ ..] => OsStr::from_bytes(rest),
    }
}

//! What is known about one path at one moment.

use std::fs::File;
use std::io;
use std::num::NonZeroU128;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{AtFlags, FileType, Stat, readlinkat, statat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::git_index;
use super::path::{RawPath, bytes_of};
use crate::executor::bytes;
use crate::protocol::workspace::{Kind, State};

/// Reading more would take seconds. Size and time stand in for the digest then.
pub const MAX_DIGESTED_BYTES: u64 = 1 << 30;
const MAX_INDEX_BYTES: u64 = 16 << 20;

/// XXH3-128.
pub type Digest = NonZeroU128;
/// Nanoseconds since 1970.
pub type Timestamp = i64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PathState {
    pub kind: Kind,
    pub mode: u32,
    pub owner: (u32, u32),
    pub size: u64,
    pub inode: Inode,
    pub links: u32,
    pub modified: Timestamp,
    pub changed: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// For git's index, a digest of what it stages. `git status` rewrites the rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub staged: Option<Digest>,
    /// A file with holes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sparse: bool,
    /// A link's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<RawPath>,
    pub content: Content,
}

/// The device, and the number on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Inode(pub u64, pub u64);

/// Where the bytes that a file had at that moment are to be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Still in its inode, under whichever name that has now.
    Live,
    /// The same, though the task has appended to it or set its time.
    Touched,
    /// At this offset in a pack of small files.
    Packed(u64),
    /// At the start of a file of its own in the store.
    Copied,
    /// The store has a hard link to the inode.
    Linked,
    Lost,
}

impl PathState {
    pub fn new(stat: &Stat) -> Self {
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Directory,
            FileType::Symlink => Kind::Symlink,
            _ => Kind::Other,
        };
        Self {
            kind,
            mode: stat.st_mode & 0o7777,
            owner: (stat.st_uid, stat.st_gid),
            size: if kind == Kind::Directory { 0 } else { stat.st_size as u64 },
            inode: Inode(stat.st_dev, stat.st_ino),
            links: stat.st_nlink as _,
            modified: timestamp(stat.st_mtime, stat.st_mtime_nsec as i64),
            changed: timestamp(stat.st_ctime, stat.st_ctime_nsec as i64),
            digest: None,
            staged: None,
            sparse: kind == Kind::File && (stat.st_blocks as u64).saturating_mul(512) < stat.st_size as u64,
            target: None,
            content: Content::Live,
        }
    }

    /// Without a file's digest. An empty `name` stands for `directory` itself, which can be any handle.
    pub fn at(directory: impl AsFd, name: &Path) -> io::Result<Option<Self>> {
        let mut state = match statat(&directory, name, AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH) {
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(None),
            stat => Self::new(&stat?),
        };
        if state.kind == Kind::Symlink {
            let target = readlinkat(&directory, name, Vec::new())?;
            state.digest = Digest::new(xxh3_128(target.as_bytes()));
            state.target = Some(RawPath::new(std::ffi::OsStr::from_bytes(target.as_bytes())));
        }
        Ok(Some(state))
    }

    /// Takes the digests of the file at `path` from its bytes, which start at `offset` in `file`.
    pub fn read_digests(&mut self, path: &Path, file: &File, offset: u64) {
        self.digest = bytes::digest(file, offset, self.size).ok().and_then(Digest::new);
        if is_index(path) && self.size <= MAX_INDEX_BYTES {
            let mut index = vec![0; self.size as usize];
            let read = file.read_exact_at(&mut index, offset).ok();
            self.staged = read.and_then(|()| git_index::staged(&index)).and_then(Digest::new);
        }
    }

    /// The very same file, as far as can be told without reading it. Holds across a rename. The
    /// device is left out, since a container's gets a new number at each start.
    pub fn same_stamp(&self, other: &Self) -> bool {
        (self.kind, self.inode.1, self.size, self.modified)
            == (other.kind, other.inode.1, other.size, other.modified)
    }

    pub fn same_content(&self, other: &Self) -> bool {
        self.kind == other.kind
            && match (self.kind, self.digest, other.digest) {
                (Kind::Directory | Kind::Other, ..) => true,
                _ if self.staged.is_some() && self.staged == other.staged => true,
                (_, Some(ours), Some(theirs)) => ours == theirs,
                _ => self.same_stamp(other),
            }
    }

    /// Whether this is the inode of `earlier`, and still starts with the bytes that it had then.
    pub fn holds(&self, earlier: &Self) -> bool {
        self.same_stamp(earlier)
            || (earlier.content == Content::Touched
                && self.inode == earlier.inode
                && self.size >= earlier.size)
    }

    pub fn is_saved(&self) -> bool {
        !matches!(self.content, Content::Live | Content::Touched | Content::Lost)
    }

    /// Whether making it again takes more than this state.
    pub fn has_content(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Other)
    }

    pub fn has_other_names(&self) -> bool {
        self.kind != Kind::Directory && self.links > 1
    }

    pub fn for_the_wire(&self) -> State {
        let digest = self.digest.map(|digest| format!("{digest:032x}"));
        State { kind: self.kind, size: self.size, mode: self.mode, digest }
    }
}

/// Whether it may be git's index.
pub fn is_index(path: &Path) -> bool {
    bytes_of(path).ends_with(b"/index")
}

/// No difference that counts as a change. Timestamps alone are none.
pub fn alike(one: Option<&PathState>, other: Option<&PathState>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => {
            (one.mode, one.owner) == (other.mode, other.owner) && one.same_content(other)
        }
        (one, other) => one.is_none() && other.is_none(),
    }
}

pub fn timestamp(seconds: i64, nanoseconds: i64) -> Timestamp {
    seconds.saturating_mul(1_000_000_000).saturating_add(nanoseconds)
}

pub fn timestamp_of(time: SystemTime) -> Timestamp {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as Timestamp)
}

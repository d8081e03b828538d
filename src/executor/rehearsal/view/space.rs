//! How much more a view may write.

use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::fstatvfs;

const MAX_BYTES: u64 = 256 << 20;
/// A write can fail for lack of space while a little is still free.
const SLACK_BYTES: u64 = 64 << 10;

pub struct ScratchSpace {
    file_system: OwnedFd,
    /// The view is full when the file system has no more than this free.
    floor: u64,
    /// On a file system that others write to as well: the view's directory, and its greatest size.
    share: Option<(PathBuf, u64)>,
}

impl ScratchSpace {
    /// Scratch space may be memory, and a rehearsal must not drive the container to its limit.
    pub fn budget() -> u64 {
        let limits = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
        let limit = limits.iter().find_map(|file| fs::read_to_string(file).ok()?.trim().parse::<u64>().ok());
        limit.map_or(MAX_BYTES, |limit| MAX_BYTES.min(limit / 4))
    }

    pub fn all_of(file_system: OwnedFd) -> Self {
        Self { file_system, floor: 0, share: None }
    }

    /// Leaves at least half of what is free to everyone else.
    pub fn share_for(directory: &Path) -> io::Result<Self> {
        let mut space = Self::all_of(fs::File::open(directory)?.into());
        let free = space.free();
        let budget = Self::budget().min(free / 2);
        (space.floor, space.share) = (free - budget, Some((directory.to_owned(), budget)));
        Ok(space)
    }

    pub fn has_space_for(&mut self, bytes: u64) -> bool {
        let (free, wanted) = (self.free(), bytes.saturating_add(SLACK_BYTES));
        // It may be others who have used the space. Only a walk can tell.
        if free.saturating_sub(self.floor) < wanted
            && let Some((directory, budget)) = &self.share
            && free > *budget
        {
            self.floor = free - budget.saturating_sub(used_by(directory));
        }
        free.saturating_sub(self.floor) >= wanted
    }

    fn free(&self) -> u64 {
        let found = fstatvfs(&self.file_system).ok().filter(|found| found.f_files == 0 || found.f_favail > 0);
        found.map_or(0, |found| found.f_bavail.saturating_mul(found.f_frsize))
    }
}

fn used_by(directory: &Path) -> u64 {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let sizes = entries.filter_map(|entry| {
        let found = entry.metadata().ok()?;
        Some(found.blocks() * 512 + if found.is_dir() { used_by(&entry.path()) } else { 0 })
    });
    sizes.sum()
}

//! Reads files within a budget: digests to see changes, and copies to reverse them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use rustix::fs::{FallocateFlags, fallocate, fstat, fstatvfs};
use xxhash_rust::xxh3::xxh3_128;

use super::node::Node;
use super::snapshot::{Scope, Snapshot};
use crate::protocol::workspace::Kind;

pub const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_PACK_BYTES: u64 = 128 << 20;

struct Budget {
    bytes: u64,
    files: usize,
    time: Duration,
}

const USUAL: Budget = Budget { bytes: 64 << 20, files: usize::MAX, time: Duration::from_secs(2) };
/// Where undo cannot be whole anyway, it should at least be cheap.
const WHEN_PARTIAL: Budget = Budget { bytes: 8 << 20, files: 1000, time: Duration::from_millis(500) };

/// Fills in the digests that `now` lacks, and with a `pack` its copies too. Files that the task
/// names come first, then visible ones, then the smallest, so a big file never crowds out others.
pub fn read(scope: &Scope, now: &mut Snapshot, previous: Option<&Snapshot>, mut pack: Option<&mut Pack>) {
    let budget = if now.is_partial() { WHEN_PARTIAL } else { USUAL };
    let mut wanted = Vec::new();
    let wants_reading =
        |node: &Node| node.digest.is_none() || node.racy || (pack.is_some() && node.copy_at.is_none());
    for (name, node) in &mut now.nodes {
        if node.kind != Kind::File || node.size > MAX_FILE_BYTES || !wants_reading(node) {
            continue;
        }
        let earlier = previous.and_then(|previous| previous.nodes.get(name));
        let was_read = earlier.is_some_and(|old| old.digest.is_some());
        // One that an earlier budget passed over stays so, or every pass would cost a full budget.
        if was_read || !earlier.is_some_and(|old| old.is_untouched(node)) {
            wanted.push(((!scope.named.contains(name), !was_read, name.is_hidden(), node.size), name, node));
        }
    }
    wanted.sort_by_key(|(rank, ..)| *rank);

    let deadline = Instant::now() + budget.time;
    let mut bytes_left = budget.bytes;
    for (_, name, node) in wanted.into_iter().take(budget.files).take_while(|_| Instant::now() < deadline) {
        let Some(left) = bytes_left.checked_sub(node.size) else { continue };
        bytes_left = left;
        let racy = node.within_a_tick(SystemTime::now());
        let Ok(bytes) = open(&scope.dir.join(name.as_path())).and_then(|file| read_whole(&file, node)) else {
            continue;
        };
        let digest = xxh3_128(&bytes);
        let earlier_copy = node.copy_at.filter(|_| node.digest == Some(digest));
        node.copy_at = earlier_copy.or_else(|| pack.as_mut()?.add(digest, &bytes));
        node.digest = Some(digest);
        node.racy = racy;
    }
}

fn open(path: &Path) -> io::Result<File> {
    // It may have become a link or a pipe since the walk.
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

/// The bytes that `node` describes, or an error if `file` is no longer that.
pub fn read_whole(mut file: &File, node: &Node) -> io::Result<Vec<u8>> {
    let found = Node::new(&fstat(file)?);
    if found.kind != Kind::File || found.inode != node.inode {
        return Err(io::Error::other("it was replaced while being read"));
    }
    let mut bytes = vec![0; node.size as usize];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// All of a task's copies, end to end in one file: far cheaper to make and delete than one each.
pub struct Pack {
    file: File,
    end: u64,
    limit: u64,
    offsets: HashMap<u128, u64>,
}

impl Pack {
    pub fn new(file: File) -> io::Result<Self> {
        // The task may need the same small tmpfs for its own work.
        let space = fstatvfs(&file)?;
        let share =
            if space.f_blocks == 0 { u64::MAX } else { space.f_bavail.saturating_mul(space.f_frsize) / 4 };
        Ok(Self {
            end: file.metadata()?.len(),
            file,
            limit: share.min(MAX_PACK_BYTES),
            offsets: HashMap::new(),
        })
    }

    fn add(&mut self, digest: u128, bytes: &[u8]) -> Option<u64> {
        if let Some(&offset) = self.offsets.get(&digest) {
            return Some(offset);
        }
        let (offset, end) = (self.end, self.end + bytes.len() as u64);
        if end > self.limit {
            return None;
        }
        self.file.write_all_at(bytes, offset).ok()?;
        self.offsets.insert(digest, offset);
        self.end = end;
        Some(offset)
    }

    pub fn get(&self, node: &Node) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; node.size.min(MAX_FILE_BYTES) as usize];
        let found = node.copy_at.is_some_and(|offset| self.file.read_exact_at(&mut bytes, offset).is_ok());
        if found && node.digest == Some(xxh3_128(&bytes)) {
            Ok(bytes)
        } else {
            Err(io::Error::other("the copy of it is damaged"))
        }
    }

    /// Frees the space of every other copy. Holes leave the offsets in the journal true.
    pub fn keep_only<'a>(&self, nodes: impl Iterator<Item = &'a Node>) {
        let mut spans: Vec<_> = nodes.filter_map(|node| Some((node.copy_at?, node.size))).collect();
        spans.sort_unstable();
        let mut end = 0;
        for (offset, size) in spans {
            if offset > end {
                let _ = fallocate(
                    &self.file,
                    FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE,
                    end,
                    offset - end,
                );
            }
            end = end.max(offset.saturating_add(size));
        }
        let _ = self.file.set_len(end);
    }
}

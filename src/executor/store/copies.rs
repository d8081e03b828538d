//! A record's saved content: hard links, copies of big files, and a pack of small ones, which is far
//! cheaper to make and delete than a file each.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, fallocate};

use crate::executor::bytes::{self, DiskSpace};
use crate::executor::effects::state::{Content, Digest, PathState, is_index};
use crate::protocol::workspace::Kind;

pub const MAX_PACKED_BYTES: u64 = 1 << 20;
/// The directory of a record's hard links and big copies.
pub const SAVED: &str = "saved";
/// A copy has this name until it is whole.
const DRAFT: &str = "draft";

/// Asked between the pieces of a long copy. False gives it up.
pub type ShouldContinue<'a> = &'a mut dyn FnMut() -> bool;

pub struct Copies {
    pack: File,
    end: u64,
    directory: PathBuf,
}

impl Copies {
    pub fn open(record: &Path) -> io::Result<Self> {
        let pack =
            File::options().read(true).write(true).create(true).truncate(false).open(record.join("pack"))?;
        Ok(Self { end: pack.metadata()?.len(), pack, directory: record.join(SAVED) })
    }

    /// Saves a file that is about to lose its name at `holder`, whatever its size. It must hold `state`.
    pub fn link(&self, holder: &Path, now: &PathState, state: &mut PathState) -> io::Result<()> {
        // Of a file that has been appended to, only the start is the saved content.
        let content = if now.size == state.size { Content::Linked } else { Content::Copied };
        match self.in_directory(|| fs::hard_link(holder, self.path_of(state, content))) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => state.content = content,
        }
        Ok(())
    }

    /// Saves the start of `holder` as what `path` had in `state`.
    pub fn copy(
        &mut self,
        holder: &File,
        path: &Path,
        state: &mut PathState,
        patience: ShouldContinue,
    ) -> io::Result<()> {
        if state.size > MAX_PACKED_BYTES {
            self.copy_apart(holder, state, patience)?;
        } else {
            self.check_space(holder, state)?;
            let offset = self.end;
            if state.sparse {
                // A copy that failed may have left bytes where the holes are to be.
                self.pack.set_len(offset).and_then(|()| self.pack.set_len(offset + state.size))?;
            }
            let digest = bytes::stream(holder, 0, state.size, |at, piece| match state.sparse {
                true => bytes::write_sparse(&self.pack, offset + at, piece),
                false => self.pack.write_all_at(piece, offset + at),
            })?;
            (self.end, state.content, state.digest) =
                (offset + state.size, Content::Packed(offset), Digest::new(digest));
        }
        let (file, offset) = if is_index(path) { self.locate(state)? } else { return Ok(()) };
        state.read_digests(path, &file, offset);
        Ok(())
    }

    /// The same in a file of its own, which can be found again without a journal's help.
    pub fn copy_apart(
        &self,
        holder: &File,
        state: &mut PathState,
        patience: ShouldContinue,
    ) -> io::Result<()> {
        self.check_space(holder, state)?;
        let draft = self.directory.join(DRAFT);
        let copy = self.in_directory(|| File::create(&draft))?;
        let copied = bytes::stream(holder, 0, state.size, |at, piece| match patience() {
            true => bytes::write_sparse(&copy, at, piece),
            false => Err(ErrorKind::TimedOut.into()),
        });
        let copied = copied.and_then(|digest| copy.set_len(state.size).map(|()| digest));
        let digest = copied.inspect_err(|_| _ = fs::remove_file(&draft))?;
        fs::rename(&draft, self.path_of(state, Content::Copied))?;
        (state.content, state.digest) = (Content::Copied, Digest::new(digest));
        Ok(())
    }

    /// A copy leaves the task half of the free space.
    fn check_space(&self, holder: &File, state: &PathState) -> io::Result<()> {
        let needed = if state.sparse { holder.metadata()?.blocks() * 512 } else { state.size };
        if needed > DiskSpace::around(&self.pack).free / 2 {
            Err(ErrorKind::StorageFull.into())
        } else {
            Ok(())
        }
    }

    /// What an undo that was cut short had saved of a file that the task moved.
    pub fn saved_by_undo(&self, state: &PathState) -> Option<PathState> {
        let is_there = |content: &Content| self.path_of(state, *content).symlink_metadata().is_ok();
        let content = [Content::Linked, Content::Copied].into_iter().find(is_there)?;
        Some(PathState { content, ..state.clone() })
    }

    fn in_directory<T>(&self, make: impl Fn() -> io::Result<T>) -> io::Result<T> {
        make().or_else(|error| fs::create_dir(&self.directory).map_err(|_| error).and_then(|()| make()))
    }

    /// The names of one file share it.
    fn path_of(&self, state: &PathState, content: Content) -> PathBuf {
        let form = if content == Content::Linked { "link" } else { "copy" };
        self.directory.join(format!("{:x}-{:x}-{:x}.{form}", state.inode.0, state.inode.1, state.changed))
    }

    /// The store's name for the very file.
    pub fn hard_link(&self, state: &PathState) -> Option<PathBuf> {
        (state.content == Content::Linked).then(|| self.path_of(state, Content::Linked))
    }

    /// A file that has the saved content, and where it starts.
    pub fn locate(&self, state: &PathState) -> io::Result<(File, u64)> {
        match state.content {
            _ if state.kind != Kind::File => Err(ErrorKind::InvalidInput.into()),
            Content::Packed(offset) => Ok((self.pack.try_clone()?, offset)),
            Content::Copied | Content::Linked => Ok((File::open(self.path_of(state, state.content))?, 0)),
            Content::Live | Content::Touched | Content::Lost => Err(ErrorKind::NotFound.into()),
        }
    }

    /// The digest of the first `size` bytes of the saved content.
    pub fn digest(&self, state: &PathState, size: u64) -> Option<Digest> {
        let (file, offset) = self.locate(state).ok()?;
        Digest::new(bytes::digest(&file, offset, size).ok()?)
    }

    /// A linked file may have been written to since, by a process that holds it open. It is still the file.
    pub fn is_sound(&self, state: &PathState) -> bool {
        match self.hard_link(state) {
            Some(link) => link.symlink_metadata().is_ok(),
            None => self.stream(state, |_, _| Ok(())).is_ok(),
        }
    }

    /// For small files.
    pub fn read(&self, state: &PathState) -> Option<Vec<u8>> {
        let mut whole = Vec::new();
        self.stream(state, |_, piece| {
            whole.extend_from_slice(piece);
            Ok(())
        })
        .ok()?;
        Some(whole)
    }

    /// Fills an empty file from the front, so that it is the start of the saved content at every moment.
    pub fn write_out(&self, state: &PathState, to: &File) -> io::Result<()> {
        self.stream(state, |offset, piece| match state.sparse {
            true => bytes::write_sparse(to, offset, piece),
            false => to.write_all_at(piece, offset),
        })?;
        if state.sparse { to.set_len(state.size) } else { Ok(()) }
    }

    fn stream(&self, state: &PathState, each: impl FnMut(u64, &[u8]) -> io::Result<()>) -> io::Result<()> {
        let (file, offset) = self.locate(state)?;
        let digest = Digest::new(bytes::stream(&file, offset, state.size, each)?);
        if state.digest.is_none() || state.digest == digest {
            return Ok(());
        }
        Err(io::Error::other("the copy of it is damaged"))
    }

    /// Frees the space of all other content. Holes leave the offsets in the journal true.
    pub fn keep_only<'a>(&self, states: impl Iterator<Item = &'a Box<PathState>>) {
        let (mut spans, mut files) = (Vec::new(), HashSet::new());
        let key = |path: &Path| xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes());
        for state in states {
            match state.content {
                Content::Packed(offset) => spans.push((offset, state.size)),
                Content::Copied | Content::Linked => {
                    _ = files.insert(key(&self.path_of(state, state.content)))
                }
                Content::Live | Content::Touched | Content::Lost => {}
            }
        }
        let saved = fs::read_dir(&self.directory).into_iter().flatten().flatten().map(|entry| entry.path());
        saved.filter(|path| !files.contains(&key(path))).for_each(|path| _ = fs::remove_file(path));

        spans.sort_unstable();
        let mut end = 0;
        for (offset, size) in spans {
            if offset > end {
                let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
                let _ = fallocate(&self.pack, hole, end, offset - end);
            }
            end = end.max(offset.saturating_add(size));
        }
        let _ = self.pack.set_len(end);
    }
}

//! Versions that were displaced, each under its own path. They can outlive their record.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::copies::Copies;
use crate::executor::bytes;
use crate::executor::effects::path::bytes_of;
use crate::executor::effects::state::PathState;
use crate::executor::tree::{self, DirEntry};
use crate::protocol::workspace::Kind;

/// A copy has this name until it is whole.
const DRAFT: &str = ".hh-tools-copy";
/// Holds the paths that are beyond the working directory.
const ELSEWHERE: &str = "_root";

/// Its directory is made when something is first kept.
pub struct Kept {
    directory: PathBuf,
    workdir: PathBuf,
}

impl Kept {
    /// For what the undo of a record displaces. A second try uses the same place.
    pub fn by_undo(record: &Path, workdir: &Path) -> Self {
        Self::named(record, workdir, "")
    }

    /// For other people's versions that the task itself wrote over.
    pub fn overwritten(record: &Path, workdir: &Path) -> Self {
        Self::named(record, workdir, "-overwritten")
    }

    fn named(record: &Path, workdir: &Path, suffix: &str) -> Self {
        let digest = xxh3_64(bytes_of(record.file_name().unwrap_or_default().as_ref()));
        let store = record.ancestors().nth(2).unwrap_or(record);
        let store = store.canonicalize().unwrap_or_else(|_| store.to_owned());
        Self {
            directory: store.join(format!("kept/{:012x}{suffix}", digest >> 16)),
            workdir: workdir.to_owned(),
        }
    }

    pub fn path_of(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(&self.workdir) {
            Ok(inside) if *inside != *Path::new("") => self.directory.join(inside),
            _ => self.directory.join(ELSEWHERE).join(path.strip_prefix("/").unwrap_or(path)),
        }
    }

    /// Whether a file on that device goes on taking up space there when it is moved here.
    pub fn is_on(&self, device: u64) -> bool {
        self.directory.ancestors().find_map(|path| Some(fs::metadata(path).ok()?.dev())) == Some(device)
    }

    /// Its path, unless it holds nothing.
    pub fn close(self) -> Option<String> {
        let _ = fs::remove_dir(&self.directory);
        self.directory.exists().then(|| self.directory.display().to_string())
    }

    /// Takes anything but a directory away from `path`. It goes only once it is safe here.
    pub fn take(&self, from: &DirEntry, path: &Path) -> io::Result<()> {
        match from.move_over(&place(&self.path_of(path))?) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
            moved => return moved,
        }
        let copied = self.copy(from, path, 0)?;
        if !from.describe()?.same_stamp(&copied) {
            return Err(ErrorKind::ResourceBusy.into());
        }
        from.remove_file()
    }

    /// Keeps a file from the offset `start` on, and gives what it was.
    pub fn copy(&self, from: &DirEntry, path: &Path, start: u64) -> io::Result<PathState> {
        let state = from.describe()?;
        write(&self.path_of(path), &state, |copy| {
            let size = state.size.saturating_sub(start);
            bytes::stream(&from.read()?, start, size, |offset, piece| {
                bytes::write_sparse(copy, offset, piece)
            })?;
            copy.set_len(size)
        })?;
        Ok(state)
    }

    /// Keeps saved content beside any that is there already, and says where.
    pub fn add(&self, path: &Path, state: &PathState, copies: &Copies) -> io::Result<PathBuf> {
        let (mut free, mut number) = (self.path_of(path), 1);
        while free.symlink_metadata().is_ok() {
            number += 1;
            free = self.path_of(path).with_added_extension(format!("~{number}~"));
        }
        write(&free, state, |copy| copies.write_out(state, copy)).map(|()| free)
    }

    /// Removes a file, and the directories that this leaves empty.
    pub fn remove(&self, path: &Path) {
        let kept = self.path_of(path);
        let _ = tree::place(&kept).and_then(|place| place.remove_file());
        let mut parents = kept.ancestors().skip(1).take_while(|parent| parent.starts_with(&self.directory));
        parents.find(|parent| fs::remove_dir(parent).is_err());
    }
}

fn write(to: &Path, like: &PathState, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let to = place(to)?;
    let draft = to.beside(DRAFT.as_ref())?;
    let _ = draft.remove_file();
    let drafted = match like.kind {
        Kind::Symlink => draft.make_symlink(like),
        Kind::File => draft
            .create()
            .and_then(|copy| fill(&copy))
            .and_then(|()| draft.set_modified(like.modified))
            .and_then(|()| draft.set_mode(like.mode & 0o777)),
        Kind::Directory | Kind::Other => return Ok(()),
    };
    drafted.and_then(|()| draft.move_over(&to)).inspect_err(|_| _ = draft.remove_file())
}

fn place(kept: &Path) -> io::Result<DirEntry<'_>> {
    DirBuilder::new().recursive(true).mode(0o700).create(kept.parent().unwrap_or(kept))?;
    tree::place(kept)
}

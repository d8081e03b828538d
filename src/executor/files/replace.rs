//! Puts content in a file so that a failure leaves the old content whole.
//!
//! A finished copy is renamed over the file. Where that would lose something (another hard link, a
//! mount, an owner that we cannot give), the file is written in place, after space is reserved.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{FallocateFlags, XattrFlags, fallocate, fsetxattr, getxattr, listxattr};
use rustix::io::Errno;
use tempfile::NamedTempFile;

#[derive(Clone, Copy)]
pub struct FileContent<'a> {
    pub bytes: &'a [u8],
    pub executable: bool,
}

impl FileContent<'_> {
    pub fn create(self, path: &Path) -> io::Result<()> {
        let mut copy = sibling(path, if self.executable { 0o777 } else { 0o666 })?;
        copy.as_file_mut().write_all(self.bytes)?;
        copy.into_temp_path().persist(path)?;
        Ok(())
    }

    /// In place, so that others' appends are not lost. What does not fit is taken off again.
    pub fn append(self, path: &Path) -> io::Result<()> {
        let mut file = File::options().append(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        let old = file.metadata()?;
        file.write_all(self.bytes).inspect_err(|_| drop(file.set_len(old.len())))?;
        if self.executable { file.set_permissions(self.permissions(&old)) } else { Ok(()) }
    }

    pub fn overwrite(self, path: &Path, old: &Metadata) -> io::Result<()> {
        // A rename needs no permission on the file itself, so this also is the check for that.
        let file = match File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path) {
            Err(busy) if busy.kind() == ErrorKind::ExecutableFileBusy && old.nlink() == 1 => {
                return self.rename_over(path, old);
            }
            file => file?,
        };
        if old.nlink() == 1 {
            match self.rename_over(path, old) {
                Err(error) if forbids_only_renaming(&error) => {}
                outcome => return outcome,
            }
        }
        self.write_in_place(&file, old)
    }

    fn rename_over(self, path: &Path, old: &Metadata) -> io::Result<()> {
        let mut copy = sibling(path, 0o600)?;
        let file = copy.as_file_mut();
        let new = file.metadata()?;
        if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
            fchown(&file, Some(old.uid()), Some(old.gid()))?;
        }
        file.write_all(self.bytes)?;
        copy_attributes(path, file);
        // Last, because writing and changing the owner both clear the set-id bits.
        file.set_permissions(self.permissions(old))?;
        copy.into_temp_path().persist(path)?;
        Ok(())
    }

    fn write_in_place(self, file: &File, old: &Metadata) -> io::Result<()> {
        let length = self.bytes.len() as u64;
        let (overlap, growth) = self.bytes.split_at(old.len().min(length) as usize);
        // Not every file system can reserve, so the part that needs new space also goes first.
        let grown = match fallocate(file, FallocateFlags::KEEP_SIZE, 0, length) {
            Err(errno @ (Errno::NOSPC | Errno::DQUOT)) => Err(errno.into()),
            _ => file.write_all_at(growth, old.len()),
        };
        if grown.is_err() {
            let _ = file.set_len(old.len());
            return grown;
        }
        file.write_all_at(overlap, 0)?;
        if length < old.len() {
            file.set_len(length)?;
        }
        let permissions = self.permissions(old);
        if file.metadata()?.permissions() != permissions {
            file.set_permissions(permissions)?;
        }
        Ok(())
    }

    /// Executable means executable by whoever may read it.
    fn permissions(self, old: &Metadata) -> Permissions {
        let execute = if self.executable { (old.mode() & 0o444) >> 2 } else { 0 };
        Permissions::from_mode(old.mode() | execute)
    }
}

/// Removed again when dropped. The umask applies to `mode`.
fn sibling(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let directory = path.parent().unwrap_or(path);
    tempfile::Builder::new()
        .prefix(".hh-tools-")
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(directory)
}

/// A closed or read-only directory, /proc, an owner that is foreign or unmapped, or a mount point.
fn forbids_only_renaming(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::PermissionDenied
            | ErrorKind::ReadOnlyFilesystem
            | ErrorKind::NotFound
            | ErrorKind::InvalidInput
            | ErrorKind::ResourceBusy
            | ErrorKind::CrossesDevices
    )
}

/// Access control lists and labels, as far as we may set them.
fn copy_attributes(from: &Path, to: &File) {
    let mut names = [0; 4096];
    let length = listxattr(from, &mut names).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0) {
        // Capabilities were granted to the old content, and any write drops them.
        if name.is_empty() || name == b"security.capability" {
            continue;
        }
        let mut value = vec![0; 64 * 1024];
        if let Ok(length) = getxattr(from, name, &mut value[..]) {
            let _ = fsetxattr(to, name, &value[..length], XattrFlags::empty());
        }
    }
}

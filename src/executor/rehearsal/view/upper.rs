//! The scratch file system of an overlay view, which holds its upper layers and its stand-ins.

use std::ffi::CString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs, io};

use rustix::fs::{Mode, OFlags, ResolveFlags, getxattr, openat, openat2};
use rustix::io::Errno;
use rustix::mount::{self, MountFlags};
use xxhash_rust::xxh3::xxh3_128;

use super::failure::failure;

const MAX_INODES: u32 = 100_000;
/// What each overlay is mounted with, besides its directories.
pub const OVERLAY_OPTIONS: &str = "userxattr,xino=on";

/// Makes an empty, writable directory of at most `budget` bytes the current one.
pub fn enter(budget: u64) -> io::Result<()> {
    let options = CString::new(format!("size={budget},nr_inodes={MAX_INODES}"))?;
    // On top of `/` it hides nothing from this process, whose own root stays beneath. Only `..` leads there.
    mount::mount("tmpfs", "/", "tmpfs", MountFlags::empty(), &*options)
        .map_err(|errno| failure("a tmpfs is refused", errno))?;
    env::set_current_dir("/..")
}

/// Lets [`UpperLayers`] find the upper directory of the overlay on `layer`.
pub fn register(layer: &Path, upper: &Path) -> io::Result<()> {
    let _ = fs::remove_file(link_name(layer));
    symlink(upper, link_name(layer))
}

fn link_name(layer: &Path) -> String {
    format!("layer-{:x}", xxh3_128(layer.as_os_str().as_bytes()))
}

/// The keeper's way to the upper layers, past the overlays.
pub struct UpperLayers(OwnedFd);

impl UpperLayers {
    /// None if tmpfs has extended attributes for users, as from Linux 6.6. The overlays then need no help.
    pub fn if_without_xattrs(scratch: &OwnedFd) -> io::Result<Option<Self>> {
        match getxattr(format!("/proc/self/fd/{}", scratch.as_raw_fd()), "user.hh-tools", &mut [0_u8; 0][..])
        {
            Err(Errno::NOTSUP) => Ok(Some(Self(scratch.try_clone()?))),
            _ => Ok(None),
        }
    }

    /// Commands make the links in an upper layer, so none is followed.
    pub fn open_directory(&self, layer: &Path, directory: &Path) -> Result<OwnedFd, Errno> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let top = openat(&self.0, link_name(layer), flags, Mode::empty())?;
        let within = Path::new(".").join(directory.strip_prefix(layer).map_err(|_| Errno::XDEV)?);
        openat2(top, within, flags, Mode::empty(), ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS)
    }
}

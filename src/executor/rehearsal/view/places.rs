//! The real directories that a view is laid out by.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rustix::process::{getegid, geteuid};

/// The top of the repository that holds `workdir`, or else that itself.
pub fn project(workdir: &Path) -> &Path {
    workdir.ancestors().find(|directory| directory.join(".git").exists()).unwrap_or(workdir)
}

/// Where programs keep what is of no further use. The paths have no links.
pub fn temporary_directories() -> impl Iterator<Item = PathBuf> {
    ["/tmp".into(), env::temp_dir()].into_iter().filter_map(|path: PathBuf| path.canonicalize().ok())
}

/// Whether `path`, or a directory between it and the top of its layer, belongs to another user or group.
pub fn has_foreign_owner(path: &Path, layer: &Path) -> bool {
    let own = (geteuid().as_raw(), getegid().as_raw());
    let mut line = path.ancestors().take_while(|&ancestor| ancestor != layer || ancestor == path);
    line.any(|ancestor| fs::symlink_metadata(ancestor).is_ok_and(|real| (real.uid(), real.gid()) != own))
}

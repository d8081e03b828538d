//! The sandbox's real mount points.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::ops::Bound::{Excluded, Unbounded};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// A mere look at one of these can wait for a server, or mount something.
const REMOTE_TYPES: [&str; 8] =
    ["autofs", "nfs", "nfs4", "cifs", "smb3", "ceph", "fuse.sshfs", "fuse.rclone"];

/// Each point, with whether it is remote.
pub struct Mounts(BTreeMap<PathBuf, bool>);

impl Mounts {
    /// One that a later mount hides is left out, unless its name is still there.
    pub fn read() -> Self {
        let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
        let mounts = table.split(|&byte| byte == b'\n').filter_map(|line| {
            let mut fields = line.split(|&byte| byte == b' ');
            let point = unescape(fields.nth(4)?);
            let kind = fields.skip_while(|field| *field != b"-").nth(1)?;
            let is_remote = REMOTE_TYPES.iter().any(|remote| remote.as_bytes() == kind);
            (is_remote || point.exists()).then_some((point, is_remote))
        });
        Self(mounts.collect())
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    pub fn is_remote(&self, path: &Path) -> bool {
        self.0.get(path) == Some(&true)
    }

    /// Outer ones first.
    pub fn below<'a>(&'a self, directory: &'a Path) -> impl Iterator<Item = &'a Path> {
        let later = self.0.range::<Path, _>((Excluded(directory), Unbounded));
        later.map(|(point, _)| point.as_path()).take_while(move |point| point.starts_with(directory))
    }

    /// The point of the mount that holds `path`, which need not exist.
    pub fn holding<'a>(&self, path: &'a Path) -> &'a Path {
        path.ancestors().find(|ancestor| self.has(ancestor)).unwrap_or(Path::new("/"))
    }
}

/// The kernel writes a space, a tab, a newline and a backslash as `\` and three octal digits.
fn unescape(mut field: &[u8]) -> PathBuf {
    let mut bytes = Vec::new();
    while let Some((&first, rest)) = field.split_first() {
        let digits = rest.get(..3).filter(|_| first == b'\\');
        let escaped = digits.and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok());
        bytes.push(escaped.unwrap_or(first));
        field = if escaped.is_some() { &rest[3..] } else { rest };
    }
    OsString::from_vec(bytes).into()
}

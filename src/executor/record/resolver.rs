//! Follows a caller's path as the kernel is about to.
//!
//! That cannot be left to the kernel: our `/proc/self` is not the caller's, and the path may name a
//! file that is yet to be made.

use std::cell::{Cell, RefCell};
use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, readlinkat_raw};
use rustix::io::Errno;

use crate::executor::seccomp::notification::{GivenPath, Unreadable};

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

/// A command waits for each of its system calls, so it remembers what the next is likely to ask again.
#[derive(Default)]
pub struct Resolver {
    has_other_roots: Cell<bool>,
    /// The last caller's directory in /proc.
    process: RefCell<Option<(i32, OwnedFd)>>,
    /// A directory to which no link leads.
    plain: RefCell<Vec<u8>>,
}

impl Resolver {
    pub fn expect_other_roots(&self) {
        self.has_other_roots.set(true);
    }

    /// Someone may have made or moved a symbolic link.
    pub fn expect_new_links(&self) {
        self.plain.borrow_mut().clear();
    }

    pub fn resolve(
        &self,
        pid: i32,
        GivenPath { descriptor, path, follows }: &GivenPath,
    ) -> Result<PathBuf, Unreadable> {
        let path = path.as_bytes();
        // Here the root is the empty path, so that each name can be added with its slash.
        let start = |name: &str| match self.link_in_proc(pid, name)? {
            start if start == b"/" => Ok(Vec::new()),
            start if start.starts_with(b"/") => Ok(start),
            _pipe_or_socket => Err(Unreadable::Invalid(Errno::NOTDIR)),
        };
        let root = if self.has_other_roots.get() { start("root")? } else { Vec::new() };
        let mut at = match descriptor {
            _ if path.starts_with(b"/") => root.clone(),
            Some(descriptor) => start(&format!("fd/{descriptor}"))?,
            None => start("cwd")?,
        };
        let (mut rest, mut offset, mut links) = (path.to_vec(), 0, 0);
        while offset < rest.len() {
            let name = rest[offset..].split(|&byte| byte == b'/').next().unwrap_or_default();
            offset += name.len() + 1;
            let is_last = rest.get(offset..).is_none_or(|after| after.iter().all(|&byte| byte == b'/'));
            let parent = at.len();
            match name {
                b"" | b"." => continue,
                b".." if at == root => continue,
                b".." => at.truncate(at.iter().rposition(|&byte| byte == b'/').unwrap_or(0)),
                b"self" | b"thread-self" if at.strip_prefix(&root[..]) == Some(b"/proc") => {
                    at = format!("/proc/{pid}").into_bytes();
                }
                _ => {
                    at.push(b'/');
                    at.extend(name);
                    let Some(target) = (*follows || !is_last).then(|| self.link_at(&at, is_last)).flatten()
                    else {
                        continue;
                    };
                    links += 1;
                    if links > MOST_LINKS {
                        return Err(Unreadable::Invalid(Errno::LOOP));
                    }
                    // A link in /proc gives its target from our root, and not from the caller's.
                    match target.starts_with(b"/") {
                        true if at.starts_with(b"/proc/") => at.clear(),
                        true => at.clone_from(&root),
                        false => at.truncate(parent),
                    }
                    (rest, offset) = ([&target, &rest[offset - 1..]].concat(), 0);
                }
            }
        }
        Ok(if at.is_empty() { "/".into() } else { OsString::from_vec(at).into() })
    }

    /// Where each step of one of the executor's own paths leads: the directories that are missing, and then the file.
    pub fn way_to(&self, path: &Path) -> Result<Vec<PathBuf>, Unreadable> {
        let pid = std::process::id().cast_signed();
        let step = |path: &Path| {
            self.resolve(pid, &GivenPath { descriptor: None, path: path.into(), follows: true })
        };
        let file = step(path)?;
        let missing = file.ancestors().skip(1).take_while(|directory| !directory.exists());
        let mut way: Vec<_> = missing.map(Path::to_owned).collect();
        way.reverse();
        way.push(file);
        Ok(way)
    }

    fn link_at(&self, path: &[u8], is_last: bool) -> Option<Vec<u8>> {
        let mut plain = self.plain.borrow_mut();
        if matches!(plain.strip_prefix(path), Some([] | [b'/', ..])) {
            return None;
        }
        let target = read_link(CWD, OsStr::from_bytes(path));
        if !is_last && target == Err(Errno::INVAL) {
            path.clone_into(&mut plain);
        }
        target.ok()
    }

    fn link_in_proc(&self, pid: i32, name: &str) -> Result<Vec<u8>, Unreadable> {
        let mut process = self.process.borrow_mut();
        let known = process.as_ref().filter(|(known, _)| *known == pid);
        let target = known.and_then(|(_, directory)| read_link(directory, name.as_ref()).ok()).map_or_else(
            || {
                let directory =
                    rustix::fs::open(format!("/proc/{pid}"), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
                read_link(&process.insert((pid, directory)).1, name.as_ref())
            },
            Ok,
        );
        target.map_err(|errno| {
            if errno == Errno::NOENT { Unreadable::Invalid(Errno::BADF) } else { Unreadable::Hidden }
        })
    }
}

/// Most paths are no link, and musl maps a page for each passing allocation.
fn read_link(directory: impl AsFd, path: &OsStr) -> Result<Vec<u8>, Errno> {
    let mut buffer = [MaybeUninit::uninit(); libc::PATH_MAX as usize];
    Ok(readlinkat_raw(directory, path, &mut buffer)?.0.to_vec())
}

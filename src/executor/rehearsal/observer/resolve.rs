//! Follows a caller's path as the kernel is about to.
//!
//! The keeper cannot leave that to the kernel: its own `/` and `/proc/self` are not the caller's,
//! and the path may name a file that is yet to be made.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::context::{Context, is_inside, process_file};
use super::verdict::{Judged, Verdict};
use crate::executor::rehearsal::view::ResolvedPath;
use crate::executor::seccomp::notification::GivenPath;
use crate::executor::seccomp::syscall::PathArgument;
use crate::protocol::rehearsal::Need;

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

pub enum SyscallTarget {
    Named(ResolvedPath),
    /// One of the rehearsal's own pipes or deleted files, with its link in /proc.
    Nameless(PathBuf),
}

pub fn target(context: &Context, name: PathArgument) -> Judged<SyscallTarget> {
    let GivenPath { descriptor, path, follows } = context.call.path(name)?;
    from(context, descriptor, Path::new(&path), follows)
}

/// `descriptor` is where a relative path starts, if not in the caller's directory.
pub fn from(
    context: &Context,
    descriptor: Option<i32>,
    given: &Path,
    follows: bool,
) -> Judged<SyscallTarget> {
    let pid = context.call.pid();
    let mut start = PathBuf::from("/");
    if given.is_relative() {
        let link = descriptor.map_or_else(|| format!("/proc/{pid}/cwd"), |fd| format!("/proc/{pid}/fd/{fd}"));
        start = fs::read_link(&link).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Errno::BADF.into(),
            _ => Verdict::need(Need::Other),
        })?;
        if is_nameless(&start) && given.as_os_str().is_empty() {
            return Ok(SyscallTarget::Nameless(link.into()));
        } else if start.is_relative() {
            return Err(Errno::NOTDIR.into());
        }
    }
    walk(context, start, given, follows || given.as_os_str().as_bytes().ends_with(b"/."))
}

fn walk(context: &Context, mut at: PathBuf, given: &Path, follows: bool) -> Judged<SyscallTarget> {
    let parts = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
    let (mut rest, mut links) = (parts(given), 0);
    while let Some(part) = rest.pop() {
        if part == ".." {
            context.view.lstat(&at)?;
            // The parent of the real `/` is `/`.
            if context.view.scratch() == Some(&at) {
                return Err(Verdict::need_file(Path::new("/")));
            }
            at.pop();
        } else if at == Path::new("/proc") && (part == "self" || part == "thread-self") {
            at.push(context.call.pid().to_string());
        } else if part != "." {
            at.push(part);
            let Some(Ok(target)) = (follows || !rest.is_empty()).then(|| context.view.read_link(&at)) else {
                continue;
            };
            match process_file(&at) {
                Some((pid, _)) if pid != context.call.pid() && !is_inside(pid) => {
                    return Err(Verdict::need(Need::Process));
                }
                Some(_) if is_nameless(&target) && rest.is_empty() => return Ok(SyscallTarget::Nameless(at)),
                _ if links == MOST_LINKS => return Err(Errno::LOOP.into()),
                _ => links += 1,
            }
            at.pop();
            rest.extend(parts(&target));
        }
    }
    Ok(SyscallTarget::Named(context.view.locate(at)))
}

/// Of what a link in /proc says, such as `pipe:[7]`.
fn is_nameless(target: &Path) -> bool {
    target.is_relative() || target.as_os_str().as_bytes().ends_with(b" (deleted)")
}

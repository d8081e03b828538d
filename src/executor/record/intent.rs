//! What a system call is about to do, and to which paths.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::filter::WRITING_FLAGS;
use super::resolver::Resolver;
use crate::executor::seccomp::notification::{GivenPath, Notification, Unreadable};
use crate::executor::seccomp::syscall::{Attribute, PathArgument, Syscall};
use crate::executor::seccomp::table::DESCRIPTOR;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// Fails if something is there. `opens` leaves the caller a descriptor to write to.
    Create {
        opens: bool,
    },
    Open {
        creates: bool,
        appends: bool,
    },
    Truncate,
    Remove,
    /// Another file is renamed onto it.
    Replace,
    MoveAway,
    /// Its mode, its owner or its other names.
    Adjust,
    SetTimes,
}

impl Intent {
    /// The file loses this name.
    pub fn unlinks(self) -> bool {
        matches!(self, Self::Remove | Self::Replace)
    }

    /// Its bytes may be gone afterwards.
    pub fn destroys(self) -> bool {
        self.unlinks() || matches!(self, Self::Truncate | Self::Open { appends: false, .. })
    }

    /// Its bytes may no longer be at this path afterwards.
    pub fn displaces(self) -> bool {
        self.destroys() || self == Self::MoveAway
    }
}

pub enum Operation {
    Change(PathBuf, Intent),
    Rename {
        from: PathBuf,
        to: PathBuf,
        flags: u32,
    },
    Link {
        from: PathBuf,
        to: PathBuf,
    },
    Execute(PathBuf),
    /// What the caller goes on to change cannot be seen, for this reason.
    Escape(&'static str),
    Nothing,
}

pub fn operation(call: &Notification, resolver: &Resolver) -> Result<Operation, Unreadable> {
    let path = |name| resolver.resolve(call.pid(), &call.path(name)?);
    let change = |name, intent| Ok(Operation::Change(path(name)?, intent));
    let Some(syscall) = call.syscall() else { return Ok(Operation::Escape("is a 32-bit program")) };
    let operation = match syscall {
        Syscall::Open { name, flags } => {
            let flags = flags.map_or(libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC, |flags| call.int(flags));
            open(call, resolver, name, flags)
        }
        Syscall::OpenHow(name) => match call.words::<3>(call.argument(2))? {
            [flags, ..] if flags as i32 & WRITING_FLAGS == 0 => Ok(Operation::Nothing),
            [_, _, how] if how & libc::RESOLVE_IN_ROOT != 0 => Ok(Operation::Escape("set a root of its own")),
            [flags, ..] => open(call, resolver, name, flags as i32),
        },
        Syscall::Create(name) | Syscall::MakeNode { name, .. } => {
            change(name, Intent::Create { opens: false })
        }
        Syscall::Remove(name) => change(name, Intent::Remove),
        Syscall::Truncate(name) => change(name, Intent::Truncate),
        Syscall::Resize | Syscall::Allocate => change(DESCRIPTOR, Intent::Truncate),
        Syscall::Set(name, Attribute::Times(..)) => change(name, Intent::SetTimes),
        Syscall::Set(name, _) => change(name, Intent::Adjust),
        Syscall::Rename { from, to, flags } => Ok(Operation::Rename {
            from: path(from)?,
            to: path(to)?,
            flags: flags.map_or(0, |at| call.int(at) as u32),
        }),
        Syscall::Link { from, to } => Ok(Operation::Link { from: path(from)?, to: path(to)? }),
        Syscall::Bind => bind(call, resolver),
        Syscall::Execute(name) => path(name).map(Operation::Execute),
        Syscall::ChangeRoot => {
            resolver.expect_other_roots();
            Ok(Operation::Nothing)
        }
        Syscall::Mount => Ok(Operation::Escape("changed its mounts")),
        Syscall::IoUring => Ok(Operation::Escape("used io_uring")),
        _ => Ok(Operation::Nothing),
    };
    if matches!(syscall, Syscall::Create(_) | Syscall::Rename { .. } | Syscall::Link { .. }) {
        resolver.expect_new_links();
    }
    operation
}

fn open(
    call: &Notification,
    resolver: &Resolver,
    name: PathArgument,
    flags: i32,
) -> Result<Operation, Unreadable> {
    let has = |wanted: i32| flags & wanted == wanted;
    let appends = has(libc::O_APPEND) && !has(libc::O_TRUNC);
    let intent = if has(libc::O_TMPFILE) || has(libc::O_PATH) {
        return Ok(Operation::Nothing);
    } else if has(libc::O_CREAT | libc::O_EXCL) || flags & WRITING_FLAGS == libc::O_CREAT {
        Intent::Create { opens: flags & libc::O_ACCMODE != libc::O_RDONLY }
    } else {
        Intent::Open { creates: has(libc::O_CREAT), appends }
    };
    let follows = !has(libc::O_NOFOLLOW) && !has(libc::O_CREAT | libc::O_EXCL);
    Ok(Operation::Change(resolver.resolve(call.pid(), &GivenPath { follows, ..call.path(name)? })?, intent))
}

/// Binding a Unix socket to a name makes a file.
fn bind(call: &Notification, resolver: &Resolver) -> Result<Operation, Unreadable> {
    let address = call.bytes(call.argument(1), (call.int(2) as usize).min(size_of::<libc::sockaddr_un>()))?;
    let name = address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes()).unwrap_or_default();
    let path = OsStr::from_bytes(name.split(|&byte| byte == 0).next().unwrap_or_default()).to_owned();
    if path.is_empty() {
        return Ok(Operation::Nothing);
    }
    let path = resolver.resolve(call.pid(), &GivenPath { descriptor: None, path, follows: false })?;
    Ok(Operation::Change(path, Intent::Create { opens: false }))
}

//! Calls that an old Landlock would get wrong: a truncation, which it lets through anywhere, and a
//! move between directories, which it never does.
//!
//! The keeper makes them itself, on handles that it knows to be in the view.

use std::ffi::OsString;
use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags, linkat, open, renameat_with};

use super::context::Context;
use super::names::{ends_in_dots, ends_in_slash};
use super::resolve::{self, SyscallTarget};
use super::verdict::{Judged, Verdict};
use crate::executor::rehearsal::confine::{landlock_allows_moves, landlock_stops_truncation};
use crate::executor::seccomp::syscall::{PathArgument, Syscall};
use crate::protocol::rehearsal::Need;

/// For a call that the observer allows.
pub fn allow(context: &Context, syscall: Syscall) -> Judged {
    // In an overlay the read-only mounts stop it.
    let may_truncate_outside = !landlock_stops_truncation() && context.view.scratch().is_some();
    match syscall {
        Syscall::Truncate(name) if may_truncate_outside => truncate(context, name),
        Syscall::Open { flags: Some(flags), .. }
            if may_truncate_outside && truncates_without_writing(context.call.int(flags)) =>
        {
            Ok(Verdict::need(Need::Other))
        }
        Syscall::Rename { from, to, flags } if !landlock_allows_moves() => rename(context, from, to, flags),
        Syscall::Link { from, to } if !landlock_allows_moves() => link(context, from, to),
        _ => Ok(Verdict::Allow),
    }
}

/// Landlock then asks for no right to write.
fn truncates_without_writing(flags: i32) -> bool {
    flags & libc::O_TRUNC != 0 && ![libc::O_WRONLY, libc::O_RDWR].contains(&(flags & libc::O_ACCMODE))
}

fn truncate(context: &Context, name: PathArgument) -> Judged {
    let file = pin(context, &resolve::target(context, name)?)?;
    nix::unistd::truncate(&path_of(&file), context.call.argument(1) as i64).map_err(std::io::Error::from)?;
    Ok(Verdict::Return(0))
}

fn rename(context: &Context, from: PathArgument, to: PathArgument, flags: Option<usize>) -> Judged {
    let (Some(from), Some(to)) = (DirectoryEntry::named(context, from)?, DirectoryEntry::named(context, to)?)
    else {
        return Ok(Verdict::Allow);
    };
    if from.seen_directory == to.seen_directory {
        return Ok(Verdict::Allow);
    }
    let flags = RenameFlags::from_bits_retain(flags.map_or(0, |flags| context.call.int(flags) as u32));
    renameat_with(from.directory, from.name, to.directory, to.name, flags)?;
    Ok(Verdict::Return(0))
}

fn link(context: &Context, from: PathArgument, to: PathArgument) -> Judged {
    let Some(to) = DirectoryEntry::named(context, to)? else { return Ok(Verdict::Allow) };
    let from = resolve::target(context, from)?;
    if matches!(&from, SyscallTarget::Named(place) if place.seen.parent() == Some(&to.seen_directory)) {
        return Ok(Verdict::Allow);
    }
    // Only the link in /proc is followed, also where the handle is on a symbolic link.
    let file = pin(context, &from)?;
    linkat(CWD, path_of(&file), to.directory, to.name, AtFlags::SYMLINK_FOLLOW)?;
    Ok(Verdict::Return(0))
}

struct DirectoryEntry {
    seen_directory: PathBuf,
    directory: OwnedFd,
    /// As the caller wrote it, since a slash at its end insists on a directory.
    name: OsString,
}

impl DirectoryEntry {
    /// None for such as `a/.`, which the kernel refuses by itself.
    fn named(context: &Context, argument: PathArgument) -> Judged<Option<Self>> {
        let SyscallTarget::Named(place) = resolve::target(context, argument)? else { return Ok(None) };
        let (Some(parent), Some(name), false) =
            (place.seen.parent(), place.seen.file_name(), ends_in_dots(context, argument)?)
        else {
            return Ok(None);
        };
        let mut name = name.to_owned();
        if ends_in_slash(context, argument)? {
            name.push("/");
        }
        let directory = pin(context, &SyscallTarget::Named(context.view.locate(parent.to_owned())))?;
        Ok(Some(Self { seen_directory: parent.to_owned(), directory, name }))
    }
}

/// The path is read anew, so it may not be the one that was judged. In an overlay a handle on
/// anything else is on a read-only mount.
fn pin(context: &Context, target: &SyscallTarget) -> Judged<OwnedFd> {
    let handle = match target {
        SyscallTarget::Named(place) => context.view.pin(&place.seen)?,
        SyscallTarget::Nameless(link) => open(link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?,
    };
    match context.view.scratch() {
        Some(scratch) if !fs::read_link(path_of(&handle))?.starts_with(scratch) => Err(match target {
            SyscallTarget::Named(place) => Verdict::need_file(&place.real),
            SyscallTarget::Nameless(_) => Verdict::need(Need::Other),
        }),
        _ => Ok(handle),
    }
}

fn path_of(handle: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

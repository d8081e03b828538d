//! Calls that set a mode, an owner, times or an extended attribute.
//!
//! Landlock covers none of them. In an overlay the read-only mounts do. In a copy they are never
//! allowed: the keeper makes them itself, on a handle that it knows to be in the copy.

use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::chown;
use std::path::Path;

use rustix::fs::{
    AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW, XattrFlags, chmod, open, removexattr,
    setxattr, utimensat,
};
use rustix::io::Errno;
use rustix::process::{getegid, geteuid, getgroups};
use rustix::thread::CapabilitySet;

use super::context::{Context, really_has};
use super::reads;
use super::resolve::{self, SyscallTarget};
use super::verdict::{Judged, Verdict};
use super::writes::{self, PathOperation};
use crate::executor::rehearsal::view::Part;
use crate::executor::seccomp::notification::Notification;
use crate::executor::seccomp::syscall::{Attribute, PathArgument, Precision};
use crate::protocol::rehearsal::Need;

/// The kernel's own limit.
const MAX_EXTENDED_BYTES: u64 = 64 << 10;

pub fn set(context: &mut Context, name: PathArgument, attribute: Attribute) -> Judged {
    let target = resolve::target(context, name)?;
    if let SyscallTarget::Named(place) = &target {
        reads::check_copy(context, place)?;
        // The descriptor would stay on the real file.
        if context.view.parts.at(&place.real) == Some(Part::Borrowed)
            && context.call.path(name)?.path.is_empty()
        {
            return Ok(Verdict::need_file(&place.real));
        }
        let effect = if matches!(attribute, Attribute::Times(..)) {
            PathOperation::Touch
        } else {
            PathOperation::Describe
        };
        writes::admit(context, place, effect)?;
    }
    let Some(scratch) = context.view.scratch() else {
        return match attribute {
            Attribute::Owner(first) if !context.view.keeps_owners => give_away(context.call, first),
            _ => Ok(Verdict::Allow),
        };
    };
    let handle: OwnedFd = match &target {
        SyscallTarget::Named(place) => context.view.pin(&place.seen)?,
        SyscallTarget::Nameless(link) => open(link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?,
    };
    let pinned = format!("/proc/self/fd/{}", handle.as_raw_fd());
    // Anything else is a pipe or a deleted file, whose attributes nobody will read.
    if fs::read_link(&pinned)?.starts_with(scratch) {
        apply(context.call, Path::new(&pinned), attribute)?;
    }
    Ok(Verdict::Return(0))
}

/// In an overlay that maps only the caller's own ids.
fn give_away(call: &Notification, first: usize) -> Judged {
    let user = id(call, first).filter(|&user| user != geteuid().as_raw());
    let group = id(call, first + 1).filter(|&group| group != getegid().as_raw());
    Ok(match (user, group) {
        (None, None) => Verdict::Allow,
        _ if really_has(CapabilitySet::CHOWN) => Verdict::need(Need::Other),
        (None, Some(group)) if getgroups()?.iter().any(|own| own.as_raw() == group) => {
            Verdict::need(Need::Other)
        }
        _ => Errno::PERM.into(),
    })
}

/// None for -1, which leaves it as it is.
fn id(call: &Notification, position: usize) -> Option<u32> {
    Some(call.int(position) as u32).filter(|&id| id != u32::MAX)
}

fn apply(call: &Notification, file: &Path, attribute: Attribute) -> Judged<()> {
    match attribute {
        Attribute::Mode(mode) => chmod(file, Mode::from_bits_truncate(call.int(mode) as u32 & 0o7777))?,
        Attribute::Owner(first) => chown(file, id(call, first), id(call, first + 1))?,
        Attribute::Times(times, precision) => {
            let [last_access, last_modification] = read_times(call, call.argument(times), precision)?;
            utimensat(CWD, file, &Timestamps { last_access, last_modification }, AtFlags::empty())?;
        }
        Attribute::Extended(first) if call.argument(first + 2) > MAX_EXTENDED_BYTES => Err(Errno::TOOBIG)?,
        Attribute::Extended(first) => {
            let value = call.bytes(call.argument(first + 1), call.argument(first + 2) as usize)?;
            let flags = XattrFlags::from_bits_retain(call.int(first + 3) as u32);
            setxattr(file, call.string(call.argument(first))?, &value, flags)?;
        }
        Attribute::NoExtended(name) => removexattr(file, call.string(call.argument(name))?)?,
    }
    Ok(())
}

fn read_times(call: &Notification, address: u64, precision: Precision) -> Judged<[Timespec; 2]> {
    let time =
        |seconds: u64, nanoseconds: u64| Timespec { tv_sec: seconds as i64, tv_nsec: nanoseconds as i64 };
    let scale = match precision {
        _ if address == 0 => return Ok([Timespec { tv_sec: 0, tv_nsec: UTIME_NOW }; 2]),
        Precision::Seconds => return Ok(call.words(address)?.map(|seconds| time(seconds, 0))),
        Precision::Microseconds => 1000,
        Precision::Nanoseconds => 1,
    };
    let words: [u64; 4] = call.words(address)?;
    Ok([0, 2].map(|at| time(words[at], words[at + 1].saturating_mul(scale))))
}

//! Calls that an overlay would get wrong before Linux 6.6, where its upper layer has no extended attributes.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rustix::fs::Mode;
use rustix::io::Errno;

use super::context::Context;
use super::names::{ends_in_dots, removes_directory};
use super::resolve::{self, SyscallTarget};
use super::verdict::{Judged, Verdict};
use crate::executor::identity::ProcessStatus;
use crate::executor::seccomp::syscall::{Attribute, PathArgument, Syscall};
use crate::protocol::rehearsal::Need;

/// For a call that the observer allows.
pub fn allow(context: &Context, syscall: Syscall) -> Judged {
    let (call, view) = (context.call, &context.view);
    let made = match syscall {
        _ if !view.lacks_xattrs() => None,
        Syscall::Set(_, Attribute::Extended(name) | Attribute::NoExtended(name))
            if call.string(call.argument(name))?.as_bytes().starts_with(b"user.") =>
        {
            return Ok(Verdict::need(Need::Other));
        }
        Syscall::Remove(name) if removes_directory(call) => {
            with_whiteout(context, name)?.map(|path| view.remove_directory(&path))
        }
        Syscall::Create(name) if makes_directory(call.number()) => match with_whiteout(context, name)? {
            Some(path) => Some(view.make_directory(&path, mode(context, name)?)),
            None => None,
        },
        _ => None,
    };
    Ok(match made {
        None => Verdict::Allow,
        Some(Ok(())) => Verdict::Return(0),
        Some(Err(error)) => Errno::from_io_error(&error).map_or(Verdict::need(Need::Other), Verdict::Fail),
    })
}

fn with_whiteout(context: &Context, name: PathArgument) -> Judged<Option<PathBuf>> {
    let SyscallTarget::Named(place) = resolve::target(context, name)? else { return Ok(None) };
    Ok((!ends_in_dots(context, name)? && context.view.has_whiteout_at_or_in(&place.real))
        .then_some(place.real))
}

fn makes_directory(number: libc::c_long) -> bool {
    const MKDIR_OF_X86_64: libc::c_long = 83;
    number == libc::SYS_mkdirat || number == MKDIR_OF_X86_64
}

/// It follows the path among the call's arguments.
fn mode(context: &Context, name: PathArgument) -> Judged<Mode> {
    let umask = ProcessStatus::of(context.call.pid())
        .and_then(|status| u32::from_str_radix(status.field("Umask")?, 8).ok())
        .ok_or(Verdict::need(Need::Other))?;
    let asked = context.call.int(name.path.unwrap_or_default() + 1) as u32;
    Ok(Mode::from_raw_mode(asked & 0o1777 & !umask))
}

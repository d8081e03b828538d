//! Calls that rename, link or remove. The view's mounts are not the real ones, and each is to meet only those.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{Access, AtFlags, accessat};
use rustix::io::Errno;

use super::context::Context;
use super::reads;
use super::resolve::{self, SyscallTarget};
use super::verdict::{Judged, Verdict};
use super::writes::{PathOperation, admit, copy_up_bytes, is_directory, reserve};
use crate::executor::processes;
use crate::executor::rehearsal::view::{Part, ResolvedPath};
use crate::executor::seccomp::notification::Notification;
use crate::executor::seccomp::syscall::PathArgument;
use crate::protocol::rehearsal::{Need, ViewKind};

pub fn remove(context: &mut Context, name: PathArgument) -> Judged {
    let place = reads::place(context, name)?;
    if ends_in_dots(context, name)? {
        return Ok(Verdict::Allow);
    }
    admit(context, &place, PathOperation::Remove)?;
    if context.view.parts.at(&place.real).is_none() {
        return Ok(Verdict::Allow);
    }
    check_parent(context, &place)?;
    check_kinds(removes_directory(context.call), is_directory(&context.view.lstat(&place.seen)?))?;
    if !context.view.list(&place.seen).is_empty() {
        return Err(Errno::NOTEMPTY.into());
    }
    context.view.remove(&place.real).map_err(Verdict::unmade)?;
    Ok(Verdict::Return(0))
}

pub fn removes_directory(call: &Notification) -> bool {
    const RMDIR_OF_X86_64: libc::c_long = 84;
    match call.number() {
        libc::SYS_unlinkat => call.int(2) & libc::AT_REMOVEDIR != 0,
        number => number == RMDIR_OF_X86_64,
    }
}

pub fn rename(context: &mut Context, old: PathArgument, new: PathArgument, flags: Option<usize>) -> Judged {
    let flags = flags.map_or(0, |flags| context.call.int(flags) as u32);
    let (from, to) = (reads::place(context, old)?, reads::place(context, new)?);
    if ends_in_dots(context, old)? || ends_in_dots(context, new)? {
        return Ok(Verdict::Allow);
    }
    check_same_mount(context, parent(&from.real), &to)?;
    let moves_directory = is_directory(&context.view.lstat(&from.seen)?);
    let arrival =
        if flags & libc::RENAME_NOREPLACE != 0 { PathOperation::Create } else { PathOperation::Replace };
    admit(context, &to, arrival)?;
    let copied_up = copy_up_bytes(context, &from);
    admit(context, &from, PathOperation::Remove)?;
    reserve(context, copied_up)?;
    let Context { view, .. } = context;
    let is_plain = view.kind == ViewKind::Copy
        || from.real == to.real
        || (from.layer == to.layer
            && !(moves_directory && (from.real.is_dir() || view.lacks_xattrs()))
            && view.parts.within(&from.real).chain(view.parts.within(&to.real)).next().is_none());
    let is_pinned = view.mounts.below(&from.real).next().is_some()
        || view.parts.within(&from.real).any(|(_, part)| part == Part::Frozen);
    if is_pinned || (!is_plain && flags & !libc::RENAME_NOREPLACE != 0) {
        return Ok(Verdict::need(Need::Other));
    } else if !is_plain {
        if !moves_directory && (ends_in_slash(context, old)? || ends_in_slash(context, new)?) {
            return Err(Errno::NOTDIR.into());
        }
        check_rename(context, &from, &to, moves_directory)?;
    }
    context.ledger.note_new_name(context.view, &from.real, &to.real);
    if flags & libc::RENAME_EXCHANGE != 0 {
        context.ledger.note_new_name(context.view, &to.real, &from.real);
    }
    if is_plain {
        return Ok(Verdict::Allow);
    } else if !context.view.rename(&from.real, &to.real).map_err(Verdict::unmade)? {
        // It would be left behind in the old one.
        if moves_directory && is_held_by_a_process(&from.real) {
            return Ok(Verdict::need(Need::Other));
        }
        context.view.move_piecemeal(&from.real, &to.real).map_err(Verdict::unmade)?;
    }
    Ok(Verdict::Return(0))
}

pub fn link(context: &mut Context, from: PathArgument, to: PathArgument) -> Judged {
    let to = reads::place(context, to)?;
    admit(context, &to, PathOperation::Create)?;
    let SyscallTarget::Named(from) = resolve::target(context, from)? else { return Ok(Verdict::Allow) };
    reads::check_copy(context, &from)?;
    context.view.lstat(&from.seen).map_err(Verdict::from).and(check_same_mount(context, &from.real, &to))?;
    admit(context, &from, PathOperation::Touch)?;
    if context.view.kind == ViewKind::Overlay && from.layer != to.layer {
        return Ok(Verdict::need(Need::Other));
    }
    if context.ledger.has_other_links(&from.real) {
        context.ledger.note_new_name(context.view, &from.real, &to.real);
    }
    Ok(Verdict::Allow)
}

/// Fails as the kernel would, for a rename that the keeper is to make.
fn check_rename(context: &Context, from: &ResolvedPath, to: &ResolvedPath, is_whole: bool) -> Judged<()> {
    if to.real.starts_with(&from.real) {
        return Err(Errno::INVAL.into());
    }
    check_parent(context, from)?;
    check_parent(context, to)?;
    if let Ok(replaced) = context.view.lstat(&to.seen) {
        check_kinds(is_whole, is_directory(&replaced))?;
    }
    if context.view.list(&to.seen).is_empty() { Ok(()) } else { Err(Errno::NOTEMPTY.into()) }
}

fn check_parent(context: &Context, place: &ResolvedPath) -> Judged<()> {
    let directory = parent(&place.real);
    if context.view.parts.layer_of(directory).is_none() {
        return Err(Verdict::need_file(&place.real));
    }
    Ok(accessat(context.view.pin(directory)?, ".", Access::WRITE_OK | Access::EXEC_OK, AtFlags::empty())?)
}

fn check_kinds(wants_directory: bool, is_directory: bool) -> Result<(), Errno> {
    match (wants_directory, is_directory) {
        (true, false) => Err(Errno::NOTDIR),
        (false, true) => Err(Errno::ISDIR),
        _ => Ok(()),
    }
}

fn check_same_mount(context: &Context, from: &Path, to: &ResolvedPath) -> Judged<()> {
    let mounts = &context.view.mounts;
    if mounts.holding(from) == mounts.holding(parent(&to.real)) { Ok(()) } else { Err(Errno::XDEV.into()) }
}

fn is_held_by_a_process(directory: &Path) -> bool {
    processes::families(|_| true).iter().any(|process| {
        fs::read_link(format!("/proc/{}/cwd", process.pid)).is_ok_and(|cwd| cwd.starts_with(directory))
    })
}

/// The kernel refuses such a name by itself.
pub fn ends_in_dots(context: &Context, name: PathArgument) -> Judged<bool> {
    let given = context.call.path(name)?.path;
    let last = given.as_bytes().rsplit(|&byte| byte == b'/').find(|part| !part.is_empty());
    Ok(matches!(last, None | Some(b"." | b"..")))
}

pub fn ends_in_slash(context: &Context, name: PathArgument) -> Judged<bool> {
    Ok(context.call.path(name)?.path.as_bytes().ends_with(b"/"))
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

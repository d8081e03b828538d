//! Calls that make or change a file, and what holds for every change.

use std::path::Path;

use rustix::fs::{Access, FileType, Stat, access, lstat};
use rustix::io::Errno;
use rustix::process::geteuid;

use super::context::{Context, is_inside, process_file};
use super::reads;
use super::verdict::{Judged, Verdict};
use crate::executor::rehearsal::view::{Part, ResolvedPath, has_foreign_owner};
use crate::executor::seccomp::syscall::{Follow, PathArgument};
use crate::protocol::rehearsal::{Need, ViewKind};

/// What a call does to the path that it names.
#[derive(Clone, Copy, PartialEq)]
pub enum PathOperation {
    /// Fails if something is there.
    Create,
    Write {
        creates: bool,
        truncates: bool,
    },
    /// Sets a mode, an owner or an extended attribute.
    Describe,
    /// Sets times, or gives the file another name.
    Touch,
    Remove,
    /// Renames another file to it.
    Replace,
}

pub fn open(context: &mut Context, name: PathArgument, flags: Option<usize>) -> Judged {
    let flags = flags.map_or(libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC, |flags| context.call.int(flags));
    let has = |wanted| flags & wanted == wanted;
    let is_exclusive = has(libc::O_CREAT | libc::O_EXCL);
    let follow = if is_exclusive || has(libc::O_NOFOLLOW) { Follow::Never } else { Follow::Always };
    let place = reads::place(context, PathArgument { follow, ..name })?;
    if has(libc::O_PATH) {
        return Ok(Verdict::Allow);
    }
    reads::open(context, &place, flags)?;
    let (creates, truncates) = (has(libc::O_CREAT), has(libc::O_TRUNC));
    if has(libc::O_TMPFILE) && place.layer.is_none() {
        access(&place.real, Access::WRITE_OK)?;
        return Ok(Verdict::need_file(&place.real));
    } else if is_exclusive {
        admit(context, &place, PathOperation::Create)?;
    } else if !has(libc::O_TMPFILE) && (creates || truncates || flags & libc::O_ACCMODE != libc::O_RDONLY) {
        admit(context, &place, PathOperation::Write { creates, truncates })?;
    }
    Ok(Verdict::Allow)
}

pub fn change(context: &mut Context, name: PathArgument, effect: PathOperation) -> Judged {
    let place = reads::place(context, name)?;
    admit(context, &place, effect).map(|()| Verdict::Allow)
}

/// Lets a change go ahead in the view, once the ledger has what was there.
pub fn admit(context: &mut Context, place: &ResolvedPath, effect: PathOperation) -> Judged<()> {
    let is_unlinked = matches!(effect, PathOperation::Remove | PathOperation::Replace);
    if is_unlinked && context.view.mounts.has(&place.real) {
        check_real_access(&place.real, effect)?;
        return Err(Errno::BUSY.into());
    }
    let Some(layer) = &place.layer else {
        check_real_access(&place.real, effect)?;
        return Err(if is_dispensable(&place.real) {
            Errno::ACCESS.into()
        } else {
            Verdict::need_file(&place.real)
        });
    };
    let seen = context.view.lstat(&place.seen);
    let makes_entry = check_existence(seen, effect)?;
    if context.view.is_really_read_only(&place.real) {
        return Err(Errno::ROFS.into());
    } else if makes_entry && !context.view.keeps_owners && place.real.parent() == Some(layer) {
        // The top of a layer can be the caller's own in the view, and someone else's for real.
        access(layer, Access::WRITE_OK)?;
    }
    if !context.view.keeps_owners && has_foreign_owner(&place.real, layer) {
        check_real_access(&place.real, effect)?;
        return Err(Verdict::need(Need::Other));
    }
    // The next call has to start there. A copy has only scaffolding above its parts.
    let is_needed = context.view.workdir.starts_with(&place.real)
        || (context.view.kind == ViewKind::Copy && context.view.parts.within(&place.real).next().is_some());
    if is_unlinked && is_needed {
        return Err(Verdict::need(Need::Other));
    }
    if is_unlinked && context.view.kind == ViewKind::Overlay {
        let parent = place.real.parent().filter(|parent| context.ledger.has(parent));
        context.view.unsettled.extend(parent.map(Path::to_owned));
    }
    let keeps_content = !is_unlinked && !matches!(effect, PathOperation::Write { truncates: true, .. });
    let copied_up = if keeps_content { copy_up_bytes(context, place) } else { 0 };
    context.ledger.note(context.view, &place.real);
    reserve(context, copied_up)?;
    // In the view a written file parts from its other names.
    if matches!(effect, PathOperation::Write { .. } | PathOperation::Describe)
        && seen.is_ok()
        && context.ledger.has_other_links(&place.real)
    {
        return Err(Verdict::need(Need::Other));
    }
    if !is_unlinked && context.view.parts.at(&place.real) == Some(Part::Borrowed) {
        context.view.take_over(&place.real).map_err(Verdict::unmade)?;
    }
    Ok(())
}

/// Also notices a full scratch space before a removal can hide that it was full.
pub fn reserve(context: &mut Context, bytes: u64) -> Judged<()> {
    let fits = context.view.space.has_space_for(bytes) && !context.ledger.is_full();
    if fits { Ok(()) } else { Err(Verdict::need(Need::Space)) }
}

pub fn copy_up_bytes(context: &Context, place: &ResolvedPath) -> u64 {
    let is_lower = context.view.kind == ViewKind::Overlay && !context.ledger.has(&place.real);
    lstat(&place.real).ok().filter(|_| is_lower).map_or(0, |real| real.st_blocks as u64 * 512)
}

/// Fails as the kernel would over what is or is not there. Returns whether the call changes the
/// directory, as against the file.
fn check_existence(found: Result<Stat, Errno>, effect: PathOperation) -> Result<bool, Errno> {
    match (effect, found) {
        (PathOperation::Create, Ok(_)) => Err(Errno::EXIST),
        (PathOperation::Write { .. }, Ok(found)) if is_directory(&found) => Err(Errno::ISDIR),
        (PathOperation::Remove | PathOperation::Replace, Ok(_)) => Ok(true),
        (
            PathOperation::Create | PathOperation::Replace | PathOperation::Write { creates: true, .. },
            Err(Errno::NOENT),
        ) => Ok(true),
        (_, found) => found.map(|_| false),
    }
}

/// Fails as the real call would, without making it.
fn check_real_access(path: &Path, effect: PathOperation) -> Result<(), Errno> {
    let found = lstat(path);
    if check_existence(found, effect)? {
        return access(path.parent().unwrap_or(path), Access::WRITE_OK | Access::EXEC_OK);
    }
    let may_describe = geteuid().is_root() || found?.st_uid == geteuid().as_raw();
    match (effect, access(path, Access::WRITE_OK)) {
        (PathOperation::Write { .. }, writable) | (_, writable @ Err(Errno::ROFS)) => writable,
        _ if may_describe => Ok(()),
        (PathOperation::Touch, writable) => writable,
        _ => Err(Errno::PERM),
    }
}

/// A write whose failure no program minds: new files in Python's cache, or a process's own settings.
fn is_dispensable(path: &Path) -> bool {
    (path.iter().any(|part| part == "__pycache__") && lstat(path).is_err())
        || process_file(path).is_some_and(|(pid, _)| is_inside(pid))
}

pub fn is_directory(found: &Stat) -> bool {
    FileType::from_raw_mode(found.st_mode) == FileType::Directory
}

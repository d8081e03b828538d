//! Calls that change nothing, but could be told something untrue.

use std::ffi::CString;
use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, FileType, access, lstat};
use rustix::io::Errno;
use rustix::process::{getegid, geteuid};
use rustix::thread::no_new_privs;

use super::context::{Context, is_inside, process_file};
use super::resolve::{self, SyscallTarget};
use super::verdict::{Judged, Verdict};
use crate::executor::rehearsal::confine::HARMLESS_DEVICES;
use crate::executor::rehearsal::view::{Part, ResolvedPath, forbids_execution};
use crate::executor::seccomp::syscall::PathArgument;
use crate::executor::sys;
use crate::protocol::rehearsal::Need;

/// Landlock closes these files of other processes. The kernel checks when they are opened, so the
/// keeper can do that for the caller.
const OPENED_BY_PROXY: [&str; 6] = ["environ", "auxv", "maps", "smaps", "smaps_rollup", "numa_maps"];
/// These are checked at each read, or are no business of a rehearsal.
const CLOSED: [&str; 6] = ["mem", "pagemap", "io", "stack", "syscall", "fdinfo"];
/// These would describe the view instead of the sandbox.
const OF_THE_VIEW: [&str; 2] = ["mounts", "mountinfo"];

/// Where a name leads, if the view is true there. What has no name is the caller's own affair.
pub fn place(context: &Context, name: PathArgument) -> Judged<ResolvedPath> {
    match resolve::target(context, name)? {
        SyscallTarget::Named(place) => check_copy(context, &place).map(|()| place),
        SyscallTarget::Nameless(_) => Err(Verdict::Allow),
    }
}

/// A copy has the real files still in sight, and only empty directories around it.
pub fn check_copy(context: &Context, place: &ResolvedPath) -> Judged<()> {
    let Context { view, ledger, .. } = context;
    let is_untrue = if view.scratch().is_none() {
        false
    } else if place.seen == place.real {
        ledger.has(&place.real)
    } else {
        let is_lacking =
            |real: &Path| !ledger.has(real) && view.lstat(&view.seen(real)).is_err() && lstat(real).is_ok();
        !place.real.starts_with(&view.project) && place.real.ancestors().any(is_lacking)
    };
    if is_untrue { Err(Verdict::need_file(&place.real)) } else { Ok(()) }
}

/// What holds for every open, also for writing.
pub fn open(context: &Context, place: &ResolvedPath, flags: i32) -> Judged<()> {
    let Context { view, ledger, .. } = context;
    let is_read = flags & libc::O_ACCMODE == libc::O_RDONLY;
    if let Some((pid, file)) = process_file(&place.real).filter(|_| is_read) {
        return open_process_file(context, pid, &file, &place.real, flags);
    }
    let is_untrue = match lstat(&place.real).map(|real| FileType::from_raw_mode(real.st_mode)) {
        Err(_) | Ok(FileType::RegularFile | FileType::Symlink | FileType::Socket) => false,
        Ok(FileType::Directory) if view.scratch().is_none() || !is_read => false,
        Ok(FileType::Directory) if place.seen == place.real => ledger.has_entry_of(&place.real),
        Ok(FileType::Directory) => !place.real.starts_with(&view.project),
        Ok(_) if HARMLESS_DEVICES.iter().any(|device| place.seen == Path::new(device)) => {
            return Err(Verdict::Allow);
        }
        // Even a read takes from a pipe or a terminal what was meant for someone else.
        Ok(_) => {
            access(&place.real, if is_read { Access::READ_OK } else { Access::WRITE_OK })?;
            true
        }
    };
    if is_untrue { Err(Verdict::need_file(&place.real)) } else { Ok(()) }
}

fn open_process_file(context: &Context, pid: i32, file: &Path, path: &Path, flags: i32) -> Judged<()> {
    let is_among = |names: &[&str]| names.iter().any(|name| file.starts_with(name));
    let give = |file: File| Verdict::Give { file: file.into(), close_on_exec: flags & libc::O_CLOEXEC != 0 };
    if is_among(&OF_THE_VIEW) && context.view.scratch().is_none() && is_inside(pid) {
        Err(give(File::open(Path::new("/proc/self").join(file))?))
    } else if is_among(&OPENED_BY_PROXY) && !is_inside(pid) {
        Err(give(File::open(path)?))
    } else if is_among(&CLOSED) && !is_inside(pid) {
        access(path, Access::READ_OK)?;
        Err(Verdict::need(Need::Process))
    } else {
        Ok(())
    }
}

/// `userdel` compares each process's root with its own, to find those that are in the sandbox.
pub fn stat(context: &Context, name: PathArgument) -> Judged {
    let call = context.call;
    let refusal = match place(context, name) {
        Err(refusal @ Verdict::Outside(_)) if call.number() != libc::SYS_statx => refusal,
        placed => return placed.map(|_| Verdict::Allow),
    };
    let link = PathBuf::from(call.path(name)?.path);
    let identity = |path: &Path| fs::metadata(path).map(|found| (found.dev(), found.ino()));
    let root = Path::new("/");
    if process_file(&link).is_none_or(|(_, file)| file != Path::new("root"))
        || identity(&link)? != identity(root)?
    {
        return Err(refusal);
    }
    let buffer = call.argument(name.path.unwrap_or_default() + 1);
    call.write(buffer, &sys::stat_bytes(context.view.pin(root)?.as_fd())?)?;
    Ok(Verdict::Return(0))
}

/// `ss -p` and `ls -l /proc/PID` read the links of other processes, which Landlock closes.
pub fn read_link(context: &Context, name: PathArgument, buffer: usize) -> Judged {
    let (call, place) = (context.call, place(context, name)?);
    if process_file(&place.real).is_none_or(|(pid, _)| pid == call.pid() || is_inside(pid)) {
        return Ok(Verdict::Allow);
    }
    let target = fs::read_link(&place.real)?;
    let budget = usize::try_from(call.int(buffer + 1)).map_err(|_| Errno::INVAL)?;
    let bytes = &target.as_os_str().as_bytes()[..budget.min(target.as_os_str().len())];
    call.write(call.argument(buffer), bytes)?;
    Ok(Verdict::Return(bytes.len() as i64))
}

/// `df` is to show the real disk, and not the scratch space.
pub fn stat_file_system(context: &Context, name: PathArgument) -> Judged {
    let place = place(context, name)?;
    context.view.lstat(&place.seen)?;
    let real = place.real.ancestors().find(|path| path.exists()).unwrap_or(&place.real);
    let real = CString::new(real.as_os_str().as_bytes()).map_err(|_| Errno::INVAL)?;
    context.call.write(context.call.argument(1), &sys::statfs_bytes(&real)?)?;
    Ok(Verdict::Return(0))
}

/// A lock on a real file would hold others up, and one on its twin does not meet theirs.
pub fn lock(context: &Context, name: PathArgument) -> Judged {
    let place = place(context, name)?;
    let is_held = |inode: u64| {
        fs::read_to_string("/proc/locks").is_ok_and(|locks| locks.contains(&format!(":{inode} ")))
    };
    let is_shared = place.layer.is_none() || lstat(&place.real).is_ok_and(|real| is_held(real.st_ino));
    Ok(if is_shared { Verdict::need_file(&place.real) } else { Verdict::Allow })
}

pub fn execute(context: &Context, name: PathArgument) -> Judged {
    let place = place(context, name)?;
    check_execution(context, &place)?;
    // Confinement switches off the set-id bits of a program such as `sudo`.
    let gains_rights = fs::metadata(&place.real).is_ok_and(|program| {
        (program.mode() & libc::S_ISUID != 0 && program.uid() != geteuid().as_raw())
            || (program.mode() & libc::S_ISGID != 0 && program.gid() != getegid().as_raw())
    });
    Ok(if gains_rights && no_new_privs() != Ok(true) { Verdict::need(Need::Other) } else { Verdict::Allow })
}

pub fn test_access(context: &Context, name: PathArgument, mode: usize) -> Judged {
    let place = place(context, name)?;
    let wanted = Access::from_bits_truncate(context.call.int(mode) as _);
    if wanted.contains(Access::EXEC_OK) {
        check_execution(context, &place)?;
    }
    // `test -w` would find a read-only mount, or a copy that is the caller's own.
    let Context { view, ledger, .. } = context;
    let is_foreign = place.layer.is_none()
        || view.parts.at(&place.real) == Some(Part::Borrowed)
        || view.is_really_read_only(&place.real)
        || (!view.keeps_owners && !ledger.has(&place.real));
    if wanted.contains(Access::WRITE_OK) && is_foreign {
        access(&place.real, wanted)?;
        return Ok(Verdict::Return(0));
    }
    Ok(Verdict::Allow)
}

/// The scratch space and the real directory may differ in `noexec`.
fn check_execution(context: &Context, place: &ResolvedPath) -> Judged<()> {
    let is_program = |mode: u32| FileType::from_raw_mode(mode) == FileType::RegularFile && mode & 0o111 != 0;
    match &place.layer {
        Some(_) if context.view.lstat(&place.seen).is_ok_and(|seen| is_program(seen.st_mode)) => {
            match (
                forbids_execution(context.view.mounts.holding(&place.real)),
                context.view.scratch().is_some_and(forbids_execution),
            ) {
                (true, _) => Err(Errno::ACCESS.into()),
                (false, true) => Err(Verdict::need(Need::Other)),
                (false, false) => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

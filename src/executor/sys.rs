//! All of the crate's `unsafe`: starting a process, and the system calls that have no safe wrapper.
#![allow(unsafe_code)]

use std::convert::Infallible;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::IoSlice;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{fs, io, ptr};

use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, SigmaskHow, Signal, sigaction};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Pid, WaitOptions, waitpid};

pub struct Spawn<'a> {
    pub program: &'a CStr,
    pub arguments: &'a [&'a CStr],
    pub environment: &'a [&'a CStr],
    pub directory: &'a CStr,
    /// Become descriptors 0, 1, 2 and so on. None may be one of 0, 1 and 2 already.
    pub descriptors: &'a [BorrowedFd<'a>],
    /// A command adopts its own orphans, dies with the executor, and is the first to be killed
    /// when memory runs out.
    pub is_command: bool,
    pub filter: Option<FilterSetup<'a>>,
}

#[derive(Clone, Copy)]
pub struct FilterSetup<'a> {
    pub program: &'a [libc::sock_filter],
    pub no_new_privs: bool,
    /// A socket, to which the filter's listener is sent.
    pub mailbox: BorrowedFd<'a>,
}

/// The unused sixth argument of the `execve` in [`spawn`]. A filter must let that call through, since
/// the parent sleeps until it is over.
pub const OWN_EXEC: u32 = 0x6868_7478;

/// What the parent and the child share until the child execs.
struct Launch<'a> {
    spawn: &'a Spawn<'a>,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    failure: Option<Errno>,
}

/// Starts a process in a session of its own, with default signal handling.
///
/// `posix_spawn` cannot make a subreaper, and `Command::pre_exec` forks, which copies the page
/// tables on every call. This shares the memory instead, as `posix_spawn` does inside.
pub fn spawn(spawn: &Spawn) -> io::Result<Pid> {
    let pointers =
        |strings: &[&CStr]| strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect();
    let mut launch = Launch {
        spawn,
        arguments: pointers(spawn.arguments),
        environment: pointers(spawn.environment),
        failure: None,
    };
    let mut stack = [MaybeUninit::<u128>::uninit(); 2048];
    // Until the child has reset them, a signal would run our handlers on our memory.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    // SAFETY: CLONE_VFORK suspends this thread until the child execs or exits, so `launch` and
    // `stack` outlive its use of them and nothing else touches them. The stack is 16-byte aligned,
    // and its 32 KiB are ample for a few system call wrappers.
    let cloned = Errno::result(unsafe {
        libc::clone(
            child,
            stack.as_mut_ptr_range().end.cast(),
            libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD,
            (&raw mut launch).cast(),
        )
    });
    mask.thread_set_mask()?;
    let pid = Pid::from_raw(cloned?).ok_or(Errno::ESRCH)?;
    if let Some(errno) = launch.failure {
        let _ = waitpid(Some(pid), WaitOptions::empty());
        return Err(errno.into());
    }
    Ok(pid)
}

extern "C" fn child(launch: *mut c_void) -> c_int {
    // SAFETY: `spawn` passed its `Launch`, and is suspended.
    let launch = unsafe { &mut *launch.cast::<Launch>() };
    launch.failure = exec(launch).err();
    127
}

/// Runs on the parent's memory, so it must not allocate, lock or panic.
fn exec(launch: &Launch) -> Result<Infallible, Errno> {
    let spawn = launch.spawn;
    // SAFETY: every call is async-signal-safe. The strings end in NUL and the arrays in a null
    // pointer. Descriptors, signal actions and the directory are the child's own copies.
    unsafe {
        Errno::result(libc::setsid())?;
        Errno::result(libc::chdir(spawn.directory.as_ptr()))?;
        // Its number may be one of those that are replaced next.
        let mailbox =
            spawn.filter.map(|filter| libc::fcntl(filter.mailbox.as_raw_fd(), libc::F_DUPFD_CLOEXEC, 10));
        for (target, source) in (0..).zip(spawn.descriptors) {
            Errno::result(match source.as_raw_fd() {
                source if source == target => libc::fcntl(target, libc::F_SETFD, 0),
                source => libc::dup2(source, target),
            })?;
        }
        // Refusals are ignored from here on: the command is still better run than not.
        if spawn.is_command {
            // If its input is a terminal, Ctrl-C then reaches it.
            libc::ioctl(libc::STDIN_FILENO, libc::TIOCSCTTY, 0);
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong);
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            let score = libc::open(c"/proc/self/oom_score_adj".as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC);
            libc::write(score, c"1000".as_ptr().cast(), 4);
        }
        for signal in 1..32 {
            libc::signal(signal, libc::SIG_DFL);
        }
        if let Some((filter, mailbox)) = spawn.filter.zip(mailbox) {
            enter_filter(FilterSetup { mailbox: BorrowedFd::borrow_raw(Errno::result(mailbox)?), ..filter })
                .map_err(|error| Errno::from_raw(error.raw_os_error().unwrap_or(libc::EIO)))?;
        }
        libc::sigprocmask(libc::SIG_SETMASK, SigSet::empty().as_ref(), ptr::null_mut());
        let (arguments, environment) = (launch.arguments.as_ptr(), launch.environment.as_ptr());
        let (unused, mark) = (0_usize, OWN_EXEC as usize);
        libc::syscall(libc::SYS_execve, spawn.program.as_ptr(), arguments, environment, unused, unused, mark);
    }
    Err(Errno::last())
}

/// A part of [`exec`]. Its errors are the system's own, which allocate nothing.
fn enter_filter(FilterSetup { program, no_new_privs, mailbox }: FilterSetup) -> io::Result<()> {
    if no_new_privs {
        rustix::thread::set_no_new_privs(true)?;
    }
    let listener = install_filter(program)?;
    let (listener, mut space) =
        ([listener.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    ancillary.push(SendAncillaryMessage::ScmRights(&listener));
    Ok(sendmsg(mailbox, &[IoSlice::new(&[0])], &mut ancillary, SendFlags::NOSIGNAL).map(drop)?)
}

/// Runs `work` in a copy of this process, which then exits without running any destructor.
/// This process must have one thread.
pub fn fork(work: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: with one thread no lock is held, so the child may allocate as the parent does.
    if let Some(child) = Pid::from_raw(Errno::result(unsafe { libc::fork() })?) {
        return Ok(child);
    }
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    // SAFETY: ends the process, and touches no memory.
    unsafe { libc::_exit(0) }
}

/// Keeps what the executor inherited from its children: it may include a copy of stdout.
pub fn hide_inherited_descriptors() {
    for descriptor in open_descriptors().into_iter().filter(|descriptor| *descriptor > libc::STDERR_FILENO) {
        // SAFETY: sets a flag that only matters at exec, and touches no memory.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

/// Copies of all that this process has open, by their numbers.
pub fn copy_open_descriptors() -> Vec<(c_int, OwnedFd)> {
    // SAFETY: only asks, and touches no memory. It rules out the descriptor that the list was read from.
    let is_open = |number: &c_int| unsafe { libc::fcntl(*number, libc::F_GETFD) } >= 0;
    let numbers: Vec<_> = open_descriptors().into_iter().filter(is_open).collect();
    // SAFETY: each is open, and this process has one thread, which closes none meanwhile.
    let copy = |number| Some((number, unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned().ok()?));
    numbers.into_iter().filter_map(copy).collect()
}

fn open_descriptors() -> Vec<c_int> {
    let open = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Has the child of `command` start with these descriptors under these numbers.
pub fn pass_descriptors(
    command: &mut Command,
    numbered: impl Iterator<Item = (c_int, OwnedFd)>,
) -> io::Result<()> {
    let numbered: Vec<_> = numbered.collect();
    // Above every number that is wanted, so that none is overwritten before it is used.
    let free = numbered.iter().map(|(number, _)| number + 1).max().unwrap_or(0);
    let lift = |(number, file)| Ok((number, rustix::io::fcntl_dupfd_cloexec(file, free)?));
    let lifted = numbered.into_iter().map(lift).collect::<io::Result<Vec<_>>>()?;
    // SAFETY: `dup2` is async-signal-safe, and the descriptors that it replaces are the child's own copies.
    unsafe {
        command.pre_exec(move || {
            lifted.iter().try_for_each(|(number, file)| {
                Ok(Errno::result(libc::dup2(file.as_raw_fd(), *number)).map(drop)?)
            })
        });
    }
    Ok(())
}

/// `handler` must be async-signal-safe.
pub(super) fn set_action(signal: Signal, handler: SigHandler, flags: SaFlags) -> nix::Result<()> {
    // SAFETY: the only handler is `signals::on_signal`, which is async-signal-safe, and the
    // previous action is dropped unread.
    unsafe { sigaction(signal, &SigAction::new(handler, flags, SigSet::empty())) }.map(drop)
}

/// Makes every mount of this mount namespace read-only, and cuts it off from all others.
pub fn freeze_mounts() -> io::Result<()> {
    const MOUNT_ATTR_RDONLY: u64 = 1;
    const MS_PRIVATE: u64 = 1 << 18;
    restrict_mounts(rustix::fs::CWD, c"/", MOUNT_ATTR_RDONLY, MS_PRIVATE)
}

/// No device can then be opened in this tree of mounts.
pub fn forbid_devices(tree: BorrowedFd) -> io::Result<()> {
    const MOUNT_ATTR_NODEV: u64 = 4;
    restrict_mounts(tree, c"", MOUNT_ATTR_NODEV, 0)
}

fn restrict_mounts(from: BorrowedFd, path: &CStr, attributes: u64, propagation: u64) -> io::Result<()> {
    const AT_RECURSIVE: c_int = 0x8000;
    // `struct mount_attr`: flags to set, flags to clear, propagation, user namespace.
    let change: [u64; 4] = [attributes, 0, propagation, 0];
    let (from, flags, size) = (from.as_raw_fd(), AT_RECURSIVE | libc::AT_EMPTY_PATH, size_of_val(&change));
    // SAFETY: the kernel only reads the string and `size` bytes of `change`.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_mount_setattr, from, path.as_ptr(), flags, change.as_ptr(), size)
    })?;
    Ok(())
}

pub fn landlock_version() -> nix::Result<libc::c_long> {
    const ASK_VERSION: c_int = 1;
    // SAFETY: with this flag the kernel touches no memory, and makes no descriptor.
    Errno::result(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_VERSION) })
}

/// Puts this thread under a seccomp filter, and returns the listener for its notifications.
pub fn install_filter(filter: &[libc::sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads the program, and returns a new descriptor that nothing else owns.
    let install = |flags: libc::c_ulong| unsafe {
        let listener = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
        Errno::result(listener).map(|listener| OwnedFd::from_raw_fd(listener as c_int))
    };
    // Once a notification is taken, no signal should restart its call. Linux 5.19 can promise that.
    match install(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
        Err(Errno::EINVAL) => Ok(install(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?),
        listener => Ok(listener?),
    }
}

/// Asks the scheduler to switch straight between a caller and its listener. Linux 6.6 has that.
pub fn wake_listener_directly(listener: BorrowedFd) {
    const SYNC_WAKE_UP: libc::c_ulong = 1;
    // SAFETY: the argument is a number, and no memory is touched.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
}

pub fn next_notification(listener: BorrowedFd) -> io::Result<libc::seccomp_notif> {
    // SAFETY: the struct is all integers, so zeroes are valid, and it is what this request fills.
    unsafe {
        let mut notification: libc::seccomp_notif = std::mem::zeroed();
        Errno::result(libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification))?;
        Ok(notification)
    }
}

/// False once the caller has died, when its pid may be another's.
pub fn is_pending(listener: BorrowedFd, id: u64) -> bool {
    // SAFETY: the kernel reads one `u64`.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0 }
}

/// A caller that has died needs no answer, so there is no failure to report.
pub fn answer(listener: BorrowedFd, mut response: libc::seccomp_notif_resp) {
    // SAFETY: the struct is the one that this request reads.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
}

/// Puts a copy of `file` in the caller's own table. Without a `number`, the one that it gets is the answer.
pub fn add_descriptor(
    listener: BorrowedFd,
    id: u64,
    file: BorrowedFd,
    number: Option<c_int>,
    close_on_exec: bool,
) -> io::Result<()> {
    let request = libc::seccomp_notif_addfd {
        id,
        flags: number.map_or(libc::SECCOMP_ADDFD_FLAG_SEND, |_| libc::SECCOMP_ADDFD_FLAG_SETFD) as u32,
        srcfd: file.as_raw_fd() as u32,
        newfd: number.unwrap_or(0) as u32,
        newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
    };
    // SAFETY: the struct is the one that this request reads.
    Errno::result(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) })?;
    Ok(())
}

/// What `stat` writes, to be passed on unread.
pub fn stat_bytes(file: BorrowedFd) -> io::Result<[u8; size_of::<libc::stat>()]> {
    let mut bytes = [0; size_of::<libc::stat>()];
    // SAFETY: the buffer has the struct's size, and the kernel needs no alignment.
    Errno::result(unsafe { libc::syscall(libc::SYS_fstat, file.as_raw_fd(), bytes.as_mut_ptr()) })?;
    Ok(bytes)
}

/// What `statfs` writes, to be passed on unread.
pub fn statfs_bytes(path: &CStr) -> io::Result<[u8; size_of::<libc::statfs>()]> {
    let mut bytes = [0; size_of::<libc::statfs>()];
    // SAFETY: the buffer has the struct's size, and the kernel needs no alignment.
    Errno::result(unsafe { libc::syscall(libc::SYS_statfs, path.as_ptr(), bytes.as_mut_ptr()) })?;
    Ok(bytes)
}

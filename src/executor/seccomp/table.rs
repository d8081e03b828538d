//! Which kind each system call is. Every filter and its listener work from this one table.
#![allow(non_upper_case_globals)]

use libc::*;

use super::syscall::Attribute::*;
use super::syscall::Follow::*;
use super::syscall::Syscall::*;
use super::syscall::{Follow, PathArgument, Precision, Syscall};

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`.
pub const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };
/// `mseal`, of Linux 6.10.
pub const NEWEST_KNOWN: u32 = 462;

fn path(path: usize, follow: Follow) -> PathArgument {
    PathArgument { descriptor: None, path: Some(path), follow }
}

fn at(descriptor: usize, follow: Follow) -> PathArgument {
    PathArgument { descriptor: Some(descriptor), path: Some(descriptor + 1), follow }
}

pub const DESCRIPTOR: PathArgument = PathArgument { descriptor: Some(0), path: None, follow: Always };

/// Numbers that `libc` lacks for some targets.
const SYS_fchmodat2: c_long = 452;
const SYS_renameat: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };
const SYS_kexec_file_load: c_long = if cfg!(target_arch = "x86_64") { 320 } else { 294 };

pub fn describe(number: c_long) -> Option<Syscall> {
    Some(match number {
        SYS_openat => Open { name: at(0, Always), flags: Some(2) },
        SYS_openat2 => OpenHow(at(0, Always)),
        SYS_newfstatat => Stat(at(0, Unless(3))),
        SYS_statx => Stat(at(0, Unless(2))),
        SYS_faccessat => Access { name: at(0, Always), mode: 2 },
        SYS_faccessat2 => Access { name: at(0, Unless(3)), mode: 2 },
        SYS_chdir => Enter(path(0, Always)),
        SYS_readlinkat => ReadLink { name: at(0, Never), buffer: 2 },
        SYS_statfs => StatFs(path(0, Always)),
        SYS_execve => Execute(path(0, Always)),
        SYS_execveat => Execute(at(0, Unless(4))),
        SYS_mkdirat => Create(at(0, Never)),
        SYS_symlinkat => Create(at(1, Never)),
        SYS_mknodat => MakeNode { name: at(0, Never), mode: 2 },
        SYS_unlinkat => Remove(at(0, Never)),
        SYS_renameat => Rename { from: at(0, Never), to: at(2, Never), flags: None },
        SYS_renameat2 => Rename { from: at(0, Never), to: at(2, Never), flags: Some(4) },
        SYS_linkat => Link { from: at(0, If(4)), to: at(2, Never) },
        SYS_truncate => Truncate(path(0, Always)),
        SYS_ftruncate => Resize,
        SYS_fallocate => Allocate,
        SYS_fchmod => Set(DESCRIPTOR, Mode(1)),
        SYS_fchmodat => Set(at(0, Always), Mode(2)),
        SYS_fchmodat2 => Set(at(0, Unless(3)), Mode(2)),
        SYS_fchown => Set(DESCRIPTOR, Owner(1)),
        SYS_fchownat => Set(at(0, Unless(4)), Owner(2)),
        SYS_utimensat => Set(at(0, Unless(3)), Times(2, Precision::Nanoseconds)),
        SYS_setxattr => Set(path(0, Always), Extended(1)),
        SYS_lsetxattr => Set(path(0, Never), Extended(1)),
        SYS_fsetxattr => Set(DESCRIPTOR, Extended(1)),
        SYS_removexattr => Set(path(0, Always), NoExtended(1)),
        SYS_lremovexattr => Set(path(0, Never), NoExtended(1)),
        SYS_fremovexattr => Set(DESCRIPTOR, NoExtended(1)),
        SYS_flock => Lock(DESCRIPTOR),
        SYS_ioctl => Syscall::Ioctl,

        SYS_socket => Socket,
        SYS_socketpair => SocketPair,
        SYS_connect => Connect,
        SYS_bind => Bind,
        SYS_listen => Listen,
        SYS_sendto => SendTo,
        SYS_sendmsg => SendMessage { flags: 2 },
        SYS_sendmmsg => SendMessage { flags: 3 },

        SYS_kill | SYS_tkill | SYS_rt_sigqueueinfo => Signal { signal: 1 },
        SYS_tgkill | SYS_rt_tgsigqueueinfo => Signal { signal: 2 },
        SYS_pidfd_send_signal => SignalByDescriptor,
        SYS_prlimit64 | SYS_sched_setaffinity | SYS_sched_setattr | SYS_sched_setparam => Adjust,
        SYS_sched_setscheduler | SYS_migrate_pages | SYS_move_pages => Adjust,
        SYS_setpriority => Prioritize { process: 0 },
        SYS_ioprio_set => Prioritize { process: 1 },
        SYS_fcntl => Fcntl,
        SYS_setuid | SYS_setfsuid => SetUser { ids: 1 },
        SYS_setreuid => SetUser { ids: 2 },
        SYS_setresuid => SetUser { ids: 3 },
        SYS_setgid | SYS_setfsgid => SetGroup { ids: 1 },
        SYS_setregid => SetGroup { ids: 2 },
        SYS_setresgid => SetGroup { ids: 3 },
        SYS_setgroups => SetGroups,

        SYS_ptrace | SYS_process_vm_readv | SYS_process_vm_writev | SYS_process_madvise => Intrude,
        SYS_pidfd_getfd | SYS_perf_event_open | SYS_mq_open | SYS_mq_unlink => Intrude,
        SYS_shmget | SYS_shmat | SYS_shmctl | SYS_semget | SYS_semop | SYS_semtimedop | SYS_semctl => Intrude,
        SYS_msgget | SYS_msgsnd | SYS_msgrcv | SYS_msgctl => Intrude,

        SYS_chroot => ChangeRoot,
        SYS_mount | SYS_umount2 | SYS_pivot_root | SYS_setns | SYS_move_mount => Mount,
        SYS_unshare | SYS_open_tree | SYS_fsopen | SYS_fspick | SYS_mount_setattr => Administer,
        SYS_swapon | SYS_swapoff | SYS_quotactl | SYS_quotactl_fd | SYS_acct | SYS_syslog => Administer,
        SYS_reboot | SYS_kexec_load | SYS_kexec_file_load | SYS_bpf | SYS_fanotify_init => Administer,
        SYS_init_module | SYS_finit_module | SYS_delete_module | SYS_open_by_handle_at => Administer,
        SYS_sethostname | SYS_setdomainname | SYS_settimeofday | SYS_clock_settime => Administer,
        SYS_adjtimex | SYS_clock_adjtime => Administer,

        SYS_io_uring_setup => IoUring,
        SYS_add_key | SYS_request_key | SYS_keyctl => Keyring,
        _ => return describe_legacy(number),
    })
}

#[cfg(target_arch = "x86_64")]
fn describe_legacy(number: c_long) -> Option<Syscall> {
    Some(match number {
        SYS_open => Open { name: path(0, Always), flags: Some(1) },
        SYS_creat => Open { name: path(0, Always), flags: None },
        SYS_stat => Stat(path(0, Always)),
        SYS_lstat => Stat(path(0, Never)),
        SYS_access => Access { name: path(0, Always), mode: 1 },
        SYS_readlink => ReadLink { name: path(0, Never), buffer: 1 },
        SYS_mkdir => Create(path(0, Never)),
        SYS_symlink => Create(path(1, Never)),
        SYS_mknod => MakeNode { name: path(0, Never), mode: 1 },
        SYS_unlink | SYS_rmdir => Remove(path(0, Never)),
        SYS_rename => Rename { from: path(0, Never), to: path(1, Never), flags: None },
        SYS_link => Link { from: path(0, Never), to: path(1, Never) },
        SYS_chmod => Set(path(0, Always), Mode(1)),
        SYS_chown => Set(path(0, Always), Owner(1)),
        SYS_lchown => Set(path(0, Never), Owner(1)),
        SYS_utime => Set(path(0, Always), Times(1, Precision::Seconds)),
        SYS_utimes => Set(path(0, Always), Times(1, Precision::Microseconds)),
        SYS_futimesat => Set(at(0, Always), Times(2, Precision::Microseconds)),
        SYS_iopl | SYS_ioperm => Administer,
        _ => return None,
    })
}

#[cfg(not(target_arch = "x86_64"))]
fn describe_legacy(_number: c_long) -> Option<Syscall> {
    None
}

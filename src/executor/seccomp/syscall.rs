//! The kinds of system call that can change something. A `usize` is the position of an argument.

use libc::c_int;

/// `F_SETOWN` and `F_SETOWN_EX`, which pick a process for a descriptor to signal.
pub const SET_OWNER: [c_int; 2] = [8, 15];

/// How a call names a file: by a path, a descriptor, or a path from a descriptor.
#[derive(Clone, Copy)]
pub struct PathArgument {
    pub descriptor: Option<usize>,
    pub path: Option<usize>,
    pub follow: Follow,
}

/// Whether a link at the end of a path is followed.
#[derive(Clone, Copy)]
pub enum Follow {
    Always,
    Never,
    /// These flags have `AT_SYMLINK_NOFOLLOW`.
    Unless(usize),
    /// These flags have `AT_SYMLINK_FOLLOW`.
    If(usize),
}

#[derive(Clone, Copy)]
pub enum Syscall {
    /// Without flags it is `creat`.
    Open {
        name: PathArgument,
        flags: Option<usize>,
    },
    /// `openat2`, whose flags are in a struct.
    OpenHow(PathArgument),
    Stat(PathArgument),
    Access {
        name: PathArgument,
        mode: usize,
    },
    Enter(PathArgument),
    ReadLink {
        name: PathArgument,
        buffer: usize,
    },
    StatFs(PathArgument),
    Execute(PathArgument),
    Create(PathArgument),
    MakeNode {
        name: PathArgument,
        mode: usize,
    },
    Remove(PathArgument),
    Rename {
        from: PathArgument,
        to: PathArgument,
        flags: Option<usize>,
    },
    Link {
        from: PathArgument,
        to: PathArgument,
    },
    Truncate(PathArgument),
    /// `ftruncate`.
    Resize,
    Allocate,
    Set(PathArgument, Attribute),
    Ioctl,
    Lock(PathArgument),
    Socket,
    SocketPair,
    Connect,
    Bind,
    Listen,
    SendTo,
    SendMessage {
        flags: usize,
    },
    /// To the process or group in the first argument.
    Signal {
        signal: usize,
    },
    SignalByDescriptor,
    /// Changes a limit or the scheduling of the process in the first argument.
    Adjust,
    /// The first argument says whether the second is a process, by being `process`.
    Prioritize {
        process: c_int,
    },
    Fcntl,
    /// The first `ids` arguments are users.
    SetUser {
        ids: usize,
    },
    SetGroup {
        ids: usize,
    },
    SetGroups,
    /// Acts on other processes.
    Intrude,
    /// Acts on the system as a whole.
    Administer,
    ChangeRoot,
    /// Changes which files the caller's paths lead to.
    Mount,
    /// Its operations pass no filter.
    IoUring,
    Keyring,
}

/// Each holds the first of its arguments.
#[derive(Clone, Copy)]
pub enum Attribute {
    Mode(usize),
    Owner(usize),
    Times(usize, Precision),
    Extended(usize),
    NoExtended(usize),
}

#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
pub enum Precision {
    Seconds,
    Microseconds,
    Nanoseconds,
}

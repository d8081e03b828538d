//! A system call that waits for its answer, and the memory of its caller.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IoSliceMut};
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use rustix::io::Errno;

use super::syscall::{Follow, PathArgument, Syscall};
use super::table::{self, ARCHITECTURE};
use crate::executor::sys;

pub enum Unreadable {
    /// The caller is another user's, or has closed its memory to others.
    Hidden,
    /// The call is going to fail with this.
    Invalid(Errno),
}

/// A [`PathArgument`] as one call gives it.
pub struct GivenPath {
    /// Where a relative path starts, if not in the caller's directory.
    pub descriptor: Option<i32>,
    /// Empty for the descriptor itself.
    pub path: OsString,
    pub follows: bool,
}

pub struct Notification<'a> {
    listener: BorrowedFd<'a>,
    raw: libc::seccomp_notif,
    memory: OnceCell<File>,
}

impl<'a> Notification<'a> {
    pub fn next(listener: BorrowedFd<'a>) -> io::Result<Self> {
        Ok(Self { listener, raw: sys::next_notification(listener)?, memory: OnceCell::new() })
    }

    /// The calling thread.
    pub fn pid(&self) -> i32 {
        self.raw.pid as i32
    }

    pub fn program(&self) -> String {
        fs::read_to_string(format!("/proc/{}/comm", self.pid())).unwrap_or_default().trim_end().to_owned()
    }

    /// None for a call of a 32-bit program.
    pub fn syscall(&self) -> Option<Syscall> {
        table::describe(self.number()).filter(|_| self.raw.data.arch == ARCHITECTURE)
    }

    pub fn number(&self) -> libc::c_long {
        self.raw.data.nr.into()
    }

    pub fn argument(&self, position: usize) -> u64 {
        self.raw.data.args[position]
    }

    /// The kernel ignores the high half of an `int`.
    pub fn int(&self, position: usize) -> i32 {
        self.argument(position) as i32
    }

    pub fn is_pending(&self) -> bool {
        sys::is_pending(self.listener, self.raw.id)
    }

    pub fn path(&self, name: PathArgument) -> Result<GivenPath, Unreadable> {
        let follows = match name.follow {
            Follow::Always => true,
            Follow::Never => false,
            Follow::Unless(flags) => self.int(flags) & libc::AT_SYMLINK_NOFOLLOW == 0,
            Follow::If(flags) => self.int(flags) & libc::AT_SYMLINK_FOLLOW != 0,
        };
        let address = name.path.map(|path| self.argument(path)).filter(|&address| address != 0);
        let path = address.map(|address| self.string(address)).transpose()?.unwrap_or_default();
        let descriptor = name.descriptor.map(|at| self.int(at)).filter(|&number| number != libc::AT_FDCWD);
        let takes_empty_path = matches!(name.follow, Follow::Unless(flags) | Follow::If(flags)
            if self.int(flags) & libc::AT_EMPTY_PATH != 0);
        if path.is_empty() && descriptor.is_none() && !takes_empty_path {
            return Err(Unreadable::Invalid(Errno::NOENT));
        }
        Ok(GivenPath { descriptor, path, follows })
    }

    pub fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>, Unreadable> {
        let mut bytes = vec![0; length];
        if length > 0 && self.read(address, &mut bytes)? < length {
            return Err(Unreadable::Invalid(Errno::FAULT));
        }
        Ok(bytes)
    }

    /// A struct of pointers and `long`s.
    pub fn words<const N: usize>(&self, address: u64) -> Result<[u64; N], Unreadable> {
        let bytes = self.bytes(address, N * 8)?;
        Ok(std::array::from_fn(|index| u64::from_ne_bytes(bytes.as_chunks().0[index])))
    }

    pub fn string(&self, address: u64) -> Result<OsString, Unreadable> {
        let (mut string, mut chunk) = (Vec::new(), [0; 256]);
        while string.len() < libc::PATH_MAX as usize {
            let length = self.read(address.wrapping_add(string.len() as u64), &mut chunk)?;
            let end = chunk[..length].iter().position(|&byte| byte == 0);
            string.extend_from_slice(&chunk[..end.unwrap_or(length)]);
            if end.is_some() {
                return Ok(OsString::from_vec(string));
            }
        }
        Err(Unreadable::Invalid(Errno::NAMETOOLONG))
    }

    /// At least one byte. Some container profiles refuse the system call, which is the quicker way.
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<usize, Unreadable> {
        let remote = [RemoteIoVec { base: address as usize, len: buffer.len() }];
        let pid = nix::unistd::Pid::from_raw(self.pid());
        let length = match process_vm_readv(pid, &mut [IoSliceMut::new(buffer)], &remote) {
            Ok(length) => Some(length),
            Err(_) => self.memory()?.read_at(buffer, address).ok(),
        };
        length.filter(|&length| length > 0).ok_or(Unreadable::Invalid(Errno::FAULT))
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Unreadable> {
        let memory = self.memory()?;
        // Otherwise the pid may have passed to a stranger before the memory was opened.
        if !self.is_pending() {
            return Err(Unreadable::Invalid(Errno::SRCH));
        }
        memory.write_all_at(bytes, address).map_err(|_| Unreadable::Invalid(Errno::FAULT))
    }

    fn memory(&self) -> Result<&File, Unreadable> {
        if let Some(memory) = self.memory.get() {
            return Ok(memory);
        }
        let opened = File::options().read(true).write(true).open(format!("/proc/{}/mem", self.pid()));
        opened.map(|memory| self.memory.get_or_init(|| memory)).map_err(|_| Unreadable::Hidden)
    }

    /// The kernel carries it out.
    pub fn allow(&self) {
        self.answer(0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }

    pub fn fail(&self, errno: Errno) {
        self.answer(0, -errno.raw_os_error(), 0);
    }

    pub fn succeed(&self, value: i64) {
        self.answer(value, 0, 0);
    }

    /// Returns a copy of `file` to the caller.
    pub fn succeed_with(&self, file: BorrowedFd, close_on_exec: bool) -> io::Result<()> {
        sys::add_descriptor(self.listener, self.raw.id, file, None, close_on_exec)
    }

    /// Gives the caller a copy of `file` under that number, and leaves the call waiting.
    pub fn lend(&self, file: BorrowedFd, number: i32, close_on_exec: bool) -> io::Result<()> {
        sys::add_descriptor(self.listener, self.raw.id, file, Some(number), close_on_exec)
    }

    fn answer(&self, val: i64, error: i32, flags: u32) {
        sys::answer(self.listener, libc::seccomp_notif_resp { id: self.raw.id, val, error, flags });
    }
}

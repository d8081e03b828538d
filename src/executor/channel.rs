//! Messages and descriptors between the executor's processes, each of which is this binary.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Write};
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::role::Role;

/// With one message.
pub const MOST_DESCRIPTORS: usize = 64;
const ANCILLARY_BYTES: usize = rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS));

/// A message is JSON, after its length.
pub struct Channel {
    socket: UnixStream,
    received: Vec<u8>,
    descriptors: Vec<OwnedFd>,
}

impl Channel {
    pub fn to_child(role: Role, adjust: impl FnOnce(&mut Command)) -> io::Result<(Self, Child)> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new("/proc/self/exe");
        let [name, argument] = role.command_line().map(|word| OsStr::from_bytes(word.to_bytes()));
        command.arg0(name).arg(argument);
        adjust(command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()));
        Ok((Self::new(ours), command.spawn()?))
    }

    pub fn pair() -> io::Result<(Self, Self)> {
        UnixStream::pair().map(|(one, other)| (Self::new(one), Self::new(other)))
    }

    pub fn to_parent() -> io::Result<Self> {
        Ok(Self::new(io::stdin().as_fd().try_clone_to_owned()?.into()))
    }

    pub fn new(socket: UnixStream) -> Self {
        Self { socket, received: Vec::new(), descriptors: Vec::new() }
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        self.send_with(message, &[])
    }

    pub fn send_with(&self, message: &impl Serialize, descriptors: &[BorrowedFd]) -> io::Result<()> {
        let json = serde_json::to_vec(message)?;
        let length = json.len().to_ne_bytes();
        let mut sent = 0;
        if !descriptors.is_empty() {
            let mut space = [MaybeUninit::uninit(); ANCILLARY_BYTES];
            let mut ancillary = SendAncillaryBuffer::new(&mut space);
            ancillary.push(SendAncillaryMessage::ScmRights(descriptors));
            sent = sendmsg(&self.socket, &[IoSlice::new(&length)], &mut ancillary, SendFlags::NOSIGNAL)?;
        }
        (&self.socket).write_all(&[&length[sent..], &json].concat())
    }

    /// Blocks. The other side's exit is an error.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            if let Some(message) = self.next(RecvFlags::empty())? {
                return Ok(message);
            }
        }
    }

    /// None if no whole message has come yet.
    pub fn try_receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        self.next(RecvFlags::DONTWAIT)
    }

    /// The one that a child of `sys::spawn` has sent.
    pub fn receive_descriptor(&mut self) -> Option<OwnedFd> {
        let _ = self.try_receive::<()>();
        self.received.clear();
        self.descriptors.pop()
    }

    /// Those that came with the messages so far.
    pub fn take_descriptors(&mut self) -> Vec<OwnedFd> {
        mem::take(&mut self.descriptors)
    }

    /// Never reads past a message, so `poll` tells truly whether another is waiting.
    fn next<T: DeserializeOwned>(&mut self, flags: RecvFlags) -> io::Result<Option<T>> {
        let mut chunk = [0; 16 << 10];
        loop {
            let missing = match self.received.split_first_chunk() {
                None => size_of::<usize>() - self.received.len(),
                Some((length, json)) if json.len() == usize::from_ne_bytes(*length) => {
                    let message = serde_json::from_slice(json)?;
                    self.received = Vec::new();
                    return Ok(Some(message));
                }
                Some((length, json)) => usize::from_ne_bytes(*length) - json.len(),
            };
            let mut space = [MaybeUninit::uninit(); ANCILLARY_BYTES];
            let mut ancillary = RecvAncillaryBuffer::new(&mut space);
            let wanted = missing.min(chunk.len());
            let buffers = &mut [IoSliceMut::new(&mut chunk[..wanted])];
            match recvmsg(&self.socket, buffers, &mut ancillary, flags | RecvFlags::CMSG_CLOEXEC) {
                Ok(read) if read.bytes == 0 => {
                    return Err(io::Error::new(ErrorKind::UnexpectedEof, "a helper process died"));
                }
                Ok(read) => self.received.extend_from_slice(&chunk[..read.bytes]),
                Err(Errno::AGAIN | Errno::INTR) => return Ok(None),
                Err(errno) => return Err(errno.into()),
            }
            for message in ancillary.drain() {
                if let RecvAncillaryMessage::ScmRights(descriptors) = message {
                    self.descriptors.extend(descriptors);
                }
            }
        }
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

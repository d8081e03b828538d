//! Calls on sockets.
//!
//! The view shares the sandbox's network, so that `ss` shows the real ports. It stays harmless because
//! `connect` and `listen` are never allowed, and no socket can be had that sends without them, but
//! for those that ask the kernel questions.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, SOCK_DGRAM, SOCK_SEQPACKET, SOCK_STREAM};
use rustix::fs::{Access, access};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::thread::CapabilitySet;

use super::context::{Context, really_has};
use super::resolve::{self, SyscallTarget};
use super::verdict::{Judged, Verdict};
use crate::executor::seccomp::notification::Notification;
use crate::protocol::rehearsal::Need;

const TYPE_BITS: i32 = 0xf;

pub fn socket(call: &Notification) -> Judged {
    let (family, flags) = (call.int(0), call.int(1));
    Ok(match (family, flags & TYPE_BITS, call.int(2)) {
        (AF_UNIX, SOCK_STREAM | SOCK_SEQPACKET, _)
        | (AF_INET | AF_INET6, SOCK_STREAM, 0 | libc::IPPROTO_TCP)
        | (AF_NETLINK, _, libc::NETLINK_ROUTE | libc::NETLINK_SOCK_DIAG) => Verdict::Allow,
        // As on a kernel without auditing, which programs expect.
        (AF_NETLINK, _, libc::NETLINK_AUDIT) => Errno::PROTONOSUPPORT.into(),
        // Programs open one to ask about interfaces, or for a syslog that is not there. A stream
        // socket serves for both, and cannot send.
        (AF_UNIX | AF_INET | AF_INET6, SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => {
            let kept = SocketFlags::from_bits_truncate(flags as u32) & SocketFlags::NONBLOCK;
            let family = AddressFamily::from_raw(family as u16);
            let file = socket_with(family, SocketType::STREAM, kept | SocketFlags::CLOEXEC, None)?;
            Verdict::Give { file, close_on_exec: flags & libc::SOCK_CLOEXEC != 0 }
        }
        _ => Verdict::need(Need::Network),
    })
}

/// One end of a datagram pair can send to any address.
pub fn socket_pair(call: &Notification) -> Verdict {
    match (call.int(0), call.int(1) & TYPE_BITS) {
        (AF_UNIX, SOCK_STREAM | SOCK_SEQPACKET) => Verdict::Allow,
        _ => Verdict::need(Need::Network),
    }
}

pub fn connect(context: &Context) -> Judged {
    reach(context, &Address::read(context.call, context.call.argument(1), context.call.int(2))?)
}

pub fn bind(call: &Notification) -> Judged {
    let address = Address::read(call, call.argument(1), call.int(2))?;
    let is_any_loopback_port = |rest: &[u8]| {
        rest.starts_with(&[0, 0]) && rest.get(6..22) == Some(&std::net::Ipv6Addr::LOCALHOST.octets())
    };
    Ok(match address.family {
        AF_NETLINK => Verdict::Allow,
        // Python's urllib3 tests for IPv6 like this when it is imported.
        AF_INET6 if is_any_loopback_port(&address.rest) => Verdict::Return(0),
        _ => Verdict::need(Need::Network),
    })
}

pub fn send_to(context: &Context) -> Judged {
    let call = context.call;
    send(context, call.int(3), (call.argument(4), call.int(5)), || Ok(call.argument(1)))
}

pub fn send_message(context: &Context, flags: usize) -> Judged {
    let call = context.call;
    let [address, length, buffers] = call.words(call.argument(1))?;
    send(context, call.int(flags), (address, length as i32), || Ok(call.words::<1>(buffers)?[0]))
}

fn send(context: &Context, flags: i32, to: (u64, i32), data: impl Fn() -> Judged<u64>) -> Judged {
    // This flag makes a send connect.
    if flags & libc::MSG_FASTOPEN != 0 {
        return Ok(Verdict::need(Need::Network));
    } else if to.0 == 0 || to.1 == 0 {
        return Ok(Verdict::Allow);
    }
    let address = Address::read(context.call, to.0, to.1)?;
    if address.family != AF_NETLINK {
        return reach(context, &address);
    }
    // Commands lack the capability to change the network. That matters only if the real run has it.
    let [header] = context.call.words(data()?)?;
    let (kind, flags) = ((header >> 32) as u16, (header >> 48) as i32);
    let is_question = kind % 4 == libc::RTM_GETLINK % 4 || flags & libc::NLM_F_DUMP == libc::NLM_F_DUMP;
    let would_change = !is_question && really_has(CapabilitySet::NET_ADMIN);
    Ok(if would_change { Verdict::need(Need::Network) } else { Verdict::Allow })
}

fn reach(context: &Context, address: &Address) -> Judged {
    let path = address.rest.split(|&byte| byte == 0).next().unwrap_or_default();
    if address.family != AF_UNIX || path.is_empty() {
        return Ok(Verdict::need(Need::Network));
    }
    let SyscallTarget::Named(place) = resolve::from(context, None, Path::new(OsStr::from_bytes(path)), true)?
    else {
        return Ok(Errno::CONNREFUSED.into());
    };
    // The C library asks this cache for every user's name, and gets the same answer without it.
    if place.real.ends_with("nscd/socket") {
        return Ok(Errno::NOENT.into());
    }
    access(&place.real, Access::WRITE_OK)?;
    Ok(Verdict::need_file(&place.real))
}

struct Address {
    family: i32,
    rest: Vec<u8>,
}

impl Address {
    fn read(call: &Notification, address: u64, length: i32) -> Judged<Self> {
        let length = (length as usize).min(size_of::<libc::sockaddr_storage>());
        let bytes = call.bytes(address, length)?;
        let (family, rest) = bytes.split_first_chunk().ok_or(Errno::INVAL)?;
        Ok(Self { family: u16::from_ne_bytes(*family).into(), rest: rest.to_vec() })
    }
}

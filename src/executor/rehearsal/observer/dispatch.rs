//! Hands each system call to the rules for its kind.

use rustix::fs::FileType;
use rustix::io::Errno;
use rustix::process::{Pid, getegid, geteuid};
use rustix::thread::CapabilitySet;

use super::context::Context;
use super::verdict::{Judged, Verdict};
use super::writes::PathOperation;
use super::{
    attributes, names, network, old_landlock, old_overlay, one_file_system, processes, reads, writes,
};
use crate::executor::rehearsal::ledger::Ledger;
use crate::executor::rehearsal::view::PrivateView;
use crate::executor::seccomp::notification::Notification;
use crate::executor::seccomp::syscall::Syscall;
use crate::protocol::rehearsal::Need;

/// Observes one call of a tool.
pub struct SyscallObserver<'a> {
    view: &'a mut PrivateView,
    ledger: &'a mut Ledger,
    worker: Pid,
    is_shell: bool,
    has_started_a_command: bool,
    /// Before Linux 5.19 a signal can take a caller away from a change that the keeper has made for it. It
    /// then takes the change for failed, or asks for it again.
    has_misled_a_caller: bool,
}

impl<'a> SyscallObserver<'a> {
    pub fn new(view: &'a mut PrivateView, ledger: &'a mut Ledger, worker: Pid, is_shell: bool) -> Self {
        Self { view, ledger, worker, is_shell, has_started_a_command: false, has_misled_a_caller: false }
    }

    pub fn has_started_a_command(&self) -> bool {
        self.has_started_a_command
    }

    pub fn is_out_of_space(&mut self) -> bool {
        !self.view.space.has_space_for(0)
    }

    pub fn judge(&mut self, call: &Notification) -> Verdict {
        let Some(syscall) = call.syscall() else { return Verdict::need(Need::Other) };
        if call.pid() != self.worker.as_raw_pid() {
            self.has_started_a_command = true;
        } else if let (true, Syscall::Open { flags: Some(flags), .. }) = (self.is_shell, syscall) {
            // All that a worker creates beside a command is a job's log, which is no change to report.
            // What it reads is for its own use.
            return if call.int(flags) & libc::O_CREAT != 0 { Errno::ROFS.into() } else { Verdict::Allow };
        }
        let mut context = Context { call, view: self.view, ledger: self.ledger, worker: self.worker };
        if self.has_misled_a_caller {
            return Verdict::need(Need::Other);
        }
        let mut verdict = dispatch(&mut context, syscall).unwrap_or_else(|early| early);
        for allow in [old_overlay::allow, old_landlock::allow] {
            if matches!(verdict, Verdict::Allow) {
                verdict = allow(&context, syscall).unwrap_or_else(|early| early);
            }
        }
        let is_made_once = matches!(
            syscall,
            Syscall::Create(_) | Syscall::Remove(_) | Syscall::Rename { .. } | Syscall::Link { .. }
        );
        self.has_misled_a_caller =
            is_made_once && matches!(verdict, Verdict::Return(_)) && !call.is_pending();
        verdict
    }
}

fn dispatch(context: &mut Context, syscall: Syscall) -> Judged {
    let call = context.call;
    match syscall {
        Syscall::Stat(name) => reads::stat(context, name),
        Syscall::Enter(name) => reads::place(context, name).map(|_| Verdict::Allow),
        Syscall::Access { name, mode } => reads::test_access(context, name, mode),
        Syscall::ReadLink { name, buffer } => reads::read_link(context, name, buffer),
        Syscall::StatFs(name) => reads::stat_file_system(context, name),
        Syscall::Lock(name) => reads::lock(context, name),
        Syscall::Execute(name) => {
            context.view.settle();
            one_file_system::check(context, name)?;
            reads::execute(context, name)
        }

        Syscall::Open { name, flags } => writes::open(context, name, flags),
        Syscall::Create(name) => writes::change(context, name, PathOperation::Create),
        Syscall::MakeNode { name, mode } => match FileType::from_raw_mode(call.int(mode) as u32) {
            FileType::CharacterDevice | FileType::BlockDevice => {
                Ok(processes::privileged(CapabilitySet::MKNOD))
            }
            _ => writes::change(context, name, PathOperation::Create),
        },
        Syscall::Remove(name) => names::remove(context, name),
        Syscall::Truncate(name) => {
            writes::change(context, name, PathOperation::Write { creates: false, truncates: false })
        }
        Syscall::Rename { from, to, flags } => names::rename(context, from, to, flags),
        Syscall::Link { from, to } => names::link(context, from, to),
        Syscall::Allocate => writes::reserve(context, call.argument(3)).map(|()| Verdict::Allow),
        Syscall::Set(name, attribute) => attributes::set(context, name, attribute),
        Syscall::Ioctl => Ok(ioctl(call.int(1) as u32)),

        Syscall::Socket => network::socket(call),
        Syscall::SocketPair => Ok(network::socket_pair(call)),
        Syscall::Connect => network::connect(context),
        Syscall::Bind => network::bind(call),
        Syscall::Listen => Ok(Verdict::need(Need::Network)),
        Syscall::SendTo => network::send_to(context),
        Syscall::SendMessage { flags } => network::send_message(context, flags),

        Syscall::Signal { signal } => processes::signal(context, call.int(0), call.int(signal)),
        Syscall::SignalByDescriptor => processes::signal_by_descriptor(context),
        Syscall::Adjust => processes::adjust(context, call.int(0)),
        Syscall::Prioritize { process } if call.int(0) == process => processes::adjust(context, call.int(1)),
        Syscall::Prioritize { .. } | Syscall::Intrude => Ok(Verdict::need(Need::Process)),
        Syscall::Fcntl => processes::set_owner(context),
        Syscall::SetUser { ids } => {
            Ok(processes::set_ids(call, ids, geteuid().as_raw(), CapabilitySet::SETUID))
        }
        Syscall::SetGroup { ids } => {
            Ok(processes::set_ids(call, ids, getegid().as_raw(), CapabilitySet::SETGID))
        }
        Syscall::SetGroups => Ok(processes::privileged(CapabilitySet::SETGID)),
        Syscall::Resize => Ok(Verdict::Allow),
        Syscall::Administer
        | Syscall::ChangeRoot
        | Syscall::Mount
        | Syscall::OpenHow(_)
        | Syscall::IoUring
        | Syscall::Keyring => Ok(Verdict::need(Need::Other)),
    }
}

/// Some requests, such as `chattr`'s, change a file that is only open for reading.
fn ioctl(request: u32) -> Verdict {
    const PASSES_DATA_IN: u32 = 1 << 30;
    /// `FICLONE`, `FICLONERANGE` and `FS_IOC_FIEMAP`, which `cp` tries.
    const FOR_COPYING: [u32; 3] = [0x4004_9409, 0x4020_940d, 0xc020_660b];
    /// `FIOSETOWN` and `SIOCSPGRP`.
    const SET_OWNER: [u32; 2] = [0x8901, 0x8902];
    /// Those of `route` and `ifconfig` that change something. They predate the direction bits.
    const SET_NETWORK: [u32; 7] = [0x890b, 0x890c, 0x8914, 0x8916, 0x891c, 0x8922, 0x8924];
    match request {
        _ if SET_OWNER.contains(&request) => Verdict::need(Need::Process),
        _ if SET_NETWORK.contains(&request) => processes::privileged(CapabilitySet::NET_ADMIN),
        _ if request & PASSES_DATA_IN == 0 || FOR_COPYING.contains(&request) => Verdict::Allow,
        _ => Verdict::need(Need::Other),
    }
}

//! One call in a view, as the keeper runs it: from the worker's start until no process is left.

use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::process::Child;
use std::time::{Duration, Instant};
use std::{fs, io};

use rustix::event::PollFlags;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::confine::Confinement;
use super::ledger::Ledger;
use super::observer::{SyscallObserver, Verdict};
use super::view::PrivateView;
use super::worker::WorkOrder;
use crate::executor::channel::Channel;
use crate::executor::role::Role;
use crate::executor::seccomp::notification::Notification;
use crate::executor::shell::{kill_until_gone, reap, sleep_a_step};
use crate::executor::{processes, signals, sys};
use crate::protocol::ToolReply;
use crate::protocol::rehearsal::{Need, Outside, Rehearse};
use crate::protocol::tools::RUN_SHELL;

/// Plain writes are not observed, so the space that they use is looked at this often.
const SPACE_CHECK: Duration = Duration::from_millis(25);

pub struct Tried {
    pub reply: ToolReply,
    pub outside: Option<Outside>,
}

/// A worker that waits for its job.
pub struct Worker {
    channel: Channel,
    child: Child,
}

impl Worker {
    pub fn start(variables: Vec<(&str, PathBuf)>) -> io::Result<Self> {
        let (channel, child) =
            Channel::to_child(Role::RehearsalWorker, |command| _ = command.envs(variables))?;
        // Commands cannot ask for this themselves once they are confined.
        let _ = fs::write(format!("/proc/{}/oom_score_adj", child.id()), "1000");
        Ok(Self { channel, child })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn run(
    mut worker: Worker,
    Rehearse { name, arguments, .. }: Rehearse,
    view: &mut PrivateView,
    ledger: &mut Ledger,
    executor: &mut Channel,
) -> io::Result<Tried> {
    let (pid, is_shell) = (Pid::from_child(&worker.child), name == RUN_SHELL);
    let tried = start(&mut worker.channel, name, arguments, view).and_then(|listener| {
        let observer = SyscallObserver::new(view, ledger, pid, is_shell);
        Trial { observer, listener, worker: pid, outside: None }.watch(&mut worker.channel, executor)
    });
    drop(worker);
    if wait(WaitOptions::NOHANG).is_ok() {
        kill_until_gone(|| processes::families(|_| true), &mut sleep_a_step);
        reap();
    }
    tried
}

/// Returns the worker's seccomp listener.
fn start(worker: &mut Channel, name: String, arguments: Value, view: &PrivateView) -> io::Result<OwnedFd> {
    let plan = Confinement {
        view: view.kind,
        directory: view.seen(&view.workdir).into(),
        writable: view.parts.layers().map(|layer| view.seen(layer).into()).collect(),
        hides_real_fifos: view.hides_real_fifos,
    };
    let namespaces: Vec<_> = view.namespaces.iter().map(AsFd::as_fd).collect();
    worker.send_with(&WorkOrder { plan, name, arguments }, &namespaces)?;
    worker.receive::<Result<(), String>>()?.map_err(io::Error::other)?;
    let listener =
        worker.take_descriptors().pop().ok_or_else(|| io::Error::other("no descriptor is free"))?;
    sys::wake_listener_directly(listener.as_fd());
    Ok(listener)
}

struct Trial<'a> {
    observer: SyscallObserver<'a>,
    listener: OwnedFd,
    worker: Pid,
    outside: Option<Outside>,
}

impl Trial<'_> {
    fn watch(mut self, worker: &mut Channel, executor: &mut Channel) -> io::Result<Tried> {
        let mut next_check = Instant::now() + SPACE_CHECK;
        let mut is_cancelled = false;
        let reply: ToolReply = loop {
            let watched = [self.listener.as_fd(), worker.as_fd(), executor.as_fd()];
            let [called, replied, ordered] =
                signals::wait(watched.map(|fd| Some((fd, PollFlags::IN))), &[], Some(next_check));
            if signals::told_to_stop().is_some() {
                return Err(io::Error::other("the keeper of the view was told to stop"));
            }
            if called.contains(PollFlags::IN) {
                self.answer_a_call();
            }
            if !replied.is_empty()
                && let Some(reply) = worker.try_receive()?
            {
                break reply;
            }
            // The only order during a call is to cancel it.
            is_cancelled |= !ordered.is_empty() && executor.try_receive::<IgnoredAny>()?.is_some();
            if Instant::now() >= next_check {
                next_check = Instant::now() + SPACE_CHECK;
                self.check_space();
            }
            // Sooner, the signal would kill the worker instead of its command.
            if is_cancelled && self.observer.has_started_a_command() {
                is_cancelled = false;
                kill_process(self.worker, Signal::TERM)?;
            }
        };
        self.check_space();
        let need = match &reply.result {
            result if result["timed_out"] == true => Some(Need::Time),
            result if !result["background"].is_null() => Some(Need::Job),
            _ => None,
        };
        Ok(Tried { reply, outside: self.outside.or(need.map(|need| Outside { need, path: None })) })
    }

    fn answer_a_call(&mut self) {
        let Ok(notification) = Notification::next(self.listener.as_fd()) else { return };
        let verdict = self.observer.judge(&notification);
        // One that died meanwhile has left nothing to judge by.
        if let Verdict::Outside(outside) = &verdict
            && notification.is_pending()
        {
            // First, so that the command does not get to act on the refusal.
            stop(&mut self.outside, outside.clone(), self.worker);
        }
        verdict.deliver(&notification);
    }

    fn check_space(&mut self) {
        if self.observer.is_out_of_space() {
            stop(&mut self.outside, Outside { need: Need::Space, path: None }, self.worker);
        }
    }
}

/// Whatever follows the first need is untrue, so the command ends there. The worker then replies
/// with the output so far.
fn stop(first: &mut Option<Outside>, outside: Outside, worker: Pid) {
    first.get_or_insert(outside);
    let commands = || {
        let mut all = processes::families(|_| true);
        all.retain(|process| process.pid != worker.as_raw_pid());
        all
    };
    kill_until_gone(commands, &mut sleep_a_step);
}

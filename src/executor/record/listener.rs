//! Answers a recorded command's system calls, in between the executor's waits for its output.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant, SystemTime};

use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create, timerfd_settime,
};

use super::compare::save_working_directory;
use super::filter::RecordingFilter;
use super::hold::{Hold, LossPolicy};
use super::intent::{Intent, Operation, operation};
use super::rename::before_rename;
use super::resolver::Resolver;
use super::tracker::Tracker;
use crate::executor::caller::Caller;
use crate::executor::channel::Channel;
use crate::executor::effects::Author;
use crate::executor::identity::as_owner_of;
use crate::executor::seccomp::notification::{Notification, Unreadable};
use crate::executor::seccomp::syscall::Syscall;
use crate::executor::store::load::HEARTBEAT;
use crate::executor::{setuid, shell, signals, sys};

/// For what outlives its shell by a moment, such as git's check for maintenance.
const LINGER: Duration = Duration::from_millis(50);
/// How long calls are answered in a row before the host's own traffic is looked at.
const BURST: Duration = Duration::from_millis(10);

/// Stands between the shell and its real caller.
pub struct SyscallListener<'a> {
    tracker: &'a mut Tracker,
    filter: &'a RecordingFilter,
    hold: Hold<'a>,
    /// The command's first process sends its seccomp listener from one end to the other.
    mailbox: (Channel, Channel),
    calls: Option<OwnedFd>,
    resolver: Resolver,
    /// Ends a burst. A timeout on each wait would cost as much as the answer, in a virtual machine.
    timer: OwnedFd,
    next_heartbeat: Instant,
}

impl<'a> SyscallListener<'a> {
    pub fn new(
        tracker: &'a mut Tracker,
        filter: &'a RecordingFilter,
        policy: &'a mut LossPolicy,
        caller: &'a mut dyn Caller,
        timeout: Duration,
    ) -> std::io::Result<Self> {
        let (hold, next_heartbeat) = (Hold::new(policy, caller, timeout), Instant::now() + HEARTBEAT);
        Ok(Self {
            tracker,
            filter,
            hold,
            mailbox: Channel::pair()?,
            calls: None,
            resolver: Resolver::default(),
            timer: timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?,
            next_heartbeat,
        })
    }

    /// Once the shell has ended. Gives the listener if processes are left that need answers.
    pub fn finish(mut self) -> Option<OwnedFd> {
        let until = Instant::now() + LINGER;
        while self.calls.is_some() && Instant::now() < until {
            self.answer_calls(&[], until);
            shell::reap();
        }
        self.calls
    }

    /// Returns when anything else wants attention, or at `until`.
    fn answer_calls(&mut self, pipes: &[BorrowedFd], until: Instant) {
        let left = until.saturating_duration_since(Instant::now()).max(Duration::from_nanos(1));
        let once =
            Itimerspec { it_interval: Timespec::default(), it_value: left.try_into().unwrap_or_default() };
        let _ = timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &once);
        self.resolver.expect_new_links();
        while let Some(calls) = self.calls.take() {
            let watched = [calls.as_fd(), self.timer.as_fd()].map(|file| Some((file, PollFlags::IN)));
            let [ready, is_over] = signals::wait(watched, pipes, None);
            if ready.contains(PollFlags::IN) {
                Notification::next(calls.as_fd()).iter().for_each(|call| self.answer(call));
            } else if !ready.is_empty() {
                return;
            }
            self.calls = Some(calls);
            if ready.is_empty() || !is_over.is_empty() {
                return;
            }
        }
    }

    fn answer(&mut self, call: &Notification) {
        let read = || operation(call, &self.resolver);
        let operation = match read() {
            Err(Unreadable::Hidden) => as_owner_of(call.pid(), read).unwrap_or(Err(Unreadable::Hidden)),
            operation => operation,
        };
        self.tracker.others.caller = Some(call.pid());
        let (tracker, hold) = (&mut *self.tracker, &mut self.hold);
        let is_allowed = match operation {
            Ok(Operation::Change(path, intent)) => tracker.before(&path, intent, hold),
            Ok(Operation::Rename { from, to, flags }) => before_rename(tracker, &from, &to, flags, hold),
            Ok(Operation::Link { from, to }) => {
                tracker.before(&from, Intent::Adjust, hold)
                    && tracker.before(&to, Intent::Create { opens: false }, hold)
            }
            Ok(Operation::Execute(program)) => {
                let Some(relay) = setuid::Relay::needed_by(call, &program) else { return call.allow() };
                let name = program.file_name().unwrap_or_default().to_string_lossy();
                note_escape(tracker, &name, "ran with another user's rights");
                return relay.take_over();
            }
            Ok(Operation::Escape(how)) => note_escape(tracker, &call.program(), how),
            Err(Unreadable::Hidden)
                if call.is_pending() && !matches!(call.syscall(), Some(Syscall::Execute(_))) =>
            {
                note_escape(
                    tracker,
                    &call.program(),
                    "hid its memory, as a program does when it changes user",
                )
            }
            Ok(Operation::Nothing) | Err(_) => true,
        };
        if is_allowed { call.allow() } else { call.fail(Errno::PERM) }
    }
}

/// It still waits, so the working directory can be saved before it goes on. It always may.
fn note_escape(tracker: &mut Tracker, program: &str, how: &str) -> bool {
    if !tracker.log.journal.gaps.iter().any(|gap| gap.ends_with(how)) {
        tracker.log.note_gap(format!("{program} {how}"));
    }
    if !std::mem::replace(&mut tracker.is_comparing, true) {
        save_working_directory(tracker, Author::Unknown);
    }
    true
}

impl Caller for SyscallListener<'_> {
    fn filter(&self) -> Option<sys::FilterSetup<'_>> {
        let RecordingFilter { program, disarms_setuid } = self.filter;
        Some(sys::FilterSetup { program, no_new_privs: *disarms_setuid, mailbox: self.mailbox.0.as_fd() })
    }

    fn started(&mut self) {
        self.calls = self.mailbox.1.receive_descriptor();
        self.calls.iter().for_each(|calls| sys::wake_listener_directly(calls.as_fd()));
    }

    fn wait(&mut self, pipes: &[BorrowedFd], until: Option<Instant>) {
        let until = until.map_or(self.next_heartbeat, |until| until.min(self.next_heartbeat));
        let watched: Vec<_> = pipes.iter().copied().chain(self.calls.as_ref().map(AsFd::as_fd)).collect();
        self.hold.caller.wait(&watched, Some(until));
        // That wait may have taken a child's signal, so this one must not sleep before a call has come.
        let now = Instant::now();
        if self.calls.as_ref().is_some_and(|calls| signals::is_ready(calls.as_fd())) {
            self.answer_calls(pipes, until.min(now + BURST));
        }
        if now >= self.next_heartbeat {
            self.next_heartbeat = now + HEARTBEAT;
            self.tracker.others.read_events();
            self.tracker.others.let_lapse();
            self.tracker.mark_shared();
            self.tracker.log.existing_record().iter().for_each(|record| record.stamp(SystemTime::now()));
        }
    }

    fn has_cancelled(&self) -> bool {
        self.hold.caller.has_cancelled()
    }

    fn output(&mut self, text: &str) {
        self.hold.caller.output(text);
    }

    fn take_input(&mut self) -> Vec<u8> {
        self.hold.caller.take_input()
    }

    fn time_spent_asking(&self) -> Duration {
        self.hold.time_spent_asking
    }
}

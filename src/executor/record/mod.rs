//! Records what a task's real actions change, anywhere, as it happens.
//!
//! Each command runs under a seccomp `filter`. The `listener` reads the `intent` of every call that can
//! change a file, has the `tracker` save the path, and lets the call through. At the end of an action,
//! `settle` reads the results. All of it goes into the `task_log` at once, so undo can use it after any crash.
//!
//! The executor itself answers the filter, since under Yama only an ancestor may read a command's memory. If it is
//! killed, the command's further changes fail, and undo takes what was written up to 0.3 s after its last sign of
//! life for the task's. Background jobs get `hh-job-helper`, which lets their calls through and ends with them.
//!
//! Limits:
//! - A second writer to a file that the task has open can go unnoticed. After an undo its lines are in `kept`.
//! - A signal can fail a call that waits for its answer with `EINTR`, where the handler lacks `SA_RESTART`.
//! - A setuid program is redirected with `ptrace`, and has no controlling terminal, nor its caller's limits and
//!   priority. It stays disarmed straight after a change of user, in a sandbox of the caller's own, and in a
//!   background job under Yama's `ptrace_scope` 1.
//! - A file with several hard links is listed under the name that was used.
//! - A comparison, where nothing can be observed, takes in 10,000 entries and files of up to 16 MiB, 128 MiB in all.

mod compare;
mod filter;
mod hold;
mod intent;
mod listener;
mod originals;
mod other_writers;
mod overwritten;
mod passthrough;
mod rename;
mod resolver;
mod settle;
mod task_log;
mod tracker;

use std::cell::OnceCell;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::filter::RecordingFilter;
use self::hold::{Hold, LossPolicy};
use self::intent::Intent;
use self::listener::SyscallListener;
use self::other_writers::OtherWriters;
pub use self::passthrough::pass_calls_through;
use self::resolver::Resolver;
use self::task_log::TaskLog;
use self::tracker::Tracker;
use super::caller::Caller;
use super::done::Done;
use super::effects::path::RawPath;
use super::effects::{self, Author, MAX_LISTED};
use super::shell::Shell;
use super::store::places::Stores;
use crate::protocol::workspace::{ChangePage, Changes, OnLoss};
use crate::protocol::{ErrorCode, ToolError};

/// Enough to know a task by.
const MAX_TASK_CHARS: usize = 300;
const WRITE_TIME: Duration = Duration::from_secs(15);

/// Dropping it ends the task, along with an action that is still open.
pub struct Recorder {
    workdir: PathBuf,
    filter: OnceCell<Result<RecordingFilter, String>>,
    task: Option<Tracker>,
    /// While an action is open.
    action: Option<LossPolicy>,
    /// Between tasks.
    others: OtherWriters,
    /// The last path of the last page of changes, and how many came up to it.
    paged: Option<(RawPath, usize)>,
}

impl Recorder {
    pub fn new(workdir: PathBuf) -> Self {
        Self {
            workdir,
            filter: OnceCell::new(),
            task: None,
            action: None,
            others: OtherWriters::default(),
            paged: None,
        }
    }

    pub fn stores(&self) -> Stores {
        Stores::new(&self.workdir)
    }

    /// Says why its actions cannot be recorded exactly.
    pub fn begin_task(&mut self, text: Option<String>) -> Option<String> {
        self.end_task();
        let text = text.map(|text| text.chars().take(MAX_TASK_CHARS).collect());
        self.task = Some(Tracker::new(TaskLog::new(self.stores(), text), std::mem::take(&mut self.others)));
        self.filter.get_or_init(RecordingFilter::probe).as_ref().err().map(|why| comparison_in_words(why))
    }

    /// Gives the task's record, if it has one.
    pub fn end_task(&mut self) -> Option<PathBuf> {
        self.end_action();
        let Tracker { log, others, .. } = self.task.take()?;
        self.others = others;
        log.existing_record().map(|record| record.path.clone())
    }

    /// Says whether nothing that the action does in the working directory can be lost unasked.
    pub fn begin_action(&mut self, on_loss: OnLoss) -> bool {
        self.end_action();
        if self.task.is_none() {
            self.begin_task(None);
        }
        self.action = Some(LossPolicy { on_loss, refused: None });
        let (Some(tracker), Some(Err(why))) = (&mut self.task, self.filter.get()) else { return true };
        tracker.log.note_gap(comparison_in_words(why));
        compare::save_working_directory(tracker, Author::Assumed)
    }

    pub fn end_action(&mut self) -> Option<Changes> {
        let (LossPolicy { refused, .. }, tracker) = self.action.take().zip(self.task.as_mut())?;
        self.paged = None;
        let (action, is_cut) = settle::settle(tracker);
        let log = &tracker.log;
        let (task_total, unseen) = (log.journal.effects.listed().count(), log.journal.unseen());
        Some(Changes {
            action,
            task: effects::list(log.journal.effects.listed(), &log.stores.workdir, MAX_LISTED),
            task_total,
            partial: is_cut || task_total > MAX_LISTED || unseen.is_some(),
            unseen,
            undo_shortfall: log.shortfall(),
            overwritten: tracker.overwritten.in_words(log),
            refused,
        })
    }

    /// The task's changes as of its last action, from the one with that index on.
    pub fn changes(&mut self, from: usize) -> ChangePage {
        let Some(log) = self.task.as_ref().map(|task| &task.log) else { return ChangePage::default() };
        let (start, passed) = match self.paged.take().filter(|(_, passed)| *passed <= from) {
            Some((last, passed)) => (Bound::Excluded(last), passed),
            None => (Bound::Unbounded, 0),
        };
        let rest =
            log.journal.effects.range((start, Bound::Unbounded)).filter(|(_, effect)| effect.is_listed());
        let page: Vec<_> = rest.skip(from - passed).take(MAX_LISTED).collect();
        self.paged = page.last().map(|(last, _)| ((*last).clone(), from + page.len()));
        ChangePage {
            changes: page
                .iter()
                .map(|(path, effect)| effect.for_the_wire(path, &log.stores.workdir))
                .collect(),
        }
    }

    /// Has `run` start and await a command, which is recorded if an action is open.
    pub fn command(
        &mut self,
        shell: &mut Shell,
        caller: &mut dyn Caller,
        timeout: Duration,
        run: impl FnOnce(&mut Shell, &mut dyn Caller) -> Result<Done, ToolError>,
    ) -> Result<Done, ToolError> {
        let (Some(policy), Some(tracker), Some(Ok(filter))) =
            (&mut self.action, &mut self.task, self.filter.get())
        else {
            return run(shell, caller);
        };
        let mut listener = SyscallListener::new(tracker, filter, policy, caller, timeout)
            .map_err(|error| ToolError::new(ErrorCode::Io, format!("cannot record the command: {error}")))?;
        let done = run(shell, &mut listener);
        if let Some(calls) = listener.finish() {
            shell.start_passthrough(&calls);
            tracker.log.note_gap(
                "a job was left running, and what it changes from then on is not recorded".to_owned(),
            );
        }
        done
    }

    /// For the executor's own write to a file, whose directories it makes. False if it must not be made.
    pub fn before_write(&mut self, path: &Path, caller: &mut dyn Caller) -> bool {
        let Some((policy, tracker)) = self.action.as_mut().zip(self.task.as_mut()) else { return true };
        let hold = &mut Hold::new(policy, caller, WRITE_TIME);
        tracker.others.caller = None;
        let Ok(paths) = Resolver::default().way_to(path) else { return true };
        let Some((file, directories)) = paths.split_last() else { return true };
        directories
            .iter()
            .for_each(|directory| _ = tracker.before(directory, Intent::Create { opens: false }, hold));
        // It is opened for writing, and may then be replaced instead.
        let intents = [Intent::Open { creates: true, appends: false }, Intent::Replace];
        intents.into_iter().all(|intent| tracker.before(file, intent, hold))
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.end_task();
    }
}

fn comparison_in_words(why: &str) -> String {
    format!(
        "{why}, so only the working directory is compared, and other people's changes there count as the task's"
    )
}

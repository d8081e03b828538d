//! The executor's record of the task: each real action is made within it.

use super::commits;
use super::link::Link;
use super::requests::{CheckpointRequest, EndAction, HistoryRequest};
use crate::agent::event::Ending;
use crate::agent::halt::Halt;
use crate::agent::report::{self, FirstLines, TaskChanges};
use crate::protocol::workspace::{
    BeginAction, Begun, Change, Changes, ChangesFrom, DiffOf, OnLoss, PastTask, Restored, Standing, TaskDiff,
    Undo,
};

/// So that `final` stays a line that its readers take.
const MOST_PATH_BYTES: usize = 8 << 20;
/// Beyond this, a few lines say little and the diff takes time.
const MOST_DIFFED: usize = 200;
const BYTES_AROUND_A_PATH: usize = 32;

#[derive(Default)]
pub struct Recording {
    /// As of the last action, with all of the task's.
    changes: Changes,
    pub record: TaskChanges,
    is_open: bool,
    unlike_preview: Option<String>,
}

/// What one action came to.
pub struct Recorded {
    /// Its own changes, as far as one reply lists them.
    pub action: Vec<Change>,
    /// What it was kept from destroying.
    pub refused: Option<String>,
}

impl Recording {
    /// From now on, other people's writes count as made while the task ran. Also says why the record
    /// cannot be exact.
    pub fn start(link: &mut Link, task: &str) -> Result<(Self, Option<String>), Halt> {
        Ok((
            Self::default(),
            link.query(&CheckpointRequest { task })?.and_then(|checkpoint| checkpoint.shortfall),
        ))
    }

    pub fn note_differences(&mut self, differences: Option<String>) {
        self.unlike_preview = self.unlike_preview.take().or(differences);
    }

    pub fn begin_action(&mut self, link: &mut Link, on_loss: OnLoss) -> Result<Begun, Halt> {
        self.is_open = true;
        Ok(link.query(&BeginAction { on_loss })?.unwrap_or_default())
    }

    pub fn end_action(&mut self, link: &mut Link) -> Result<Recorded, Halt> {
        let changes = link.query(&EndAction {})?;
        self.changes =
            changes.ok_or_else(|| Halt::Failed("the executor has lost the task's record".into()))?;
        self.is_open = false;
        self.fetch_the_rest(link)?;
        let (changes, commits) = (self.changes.task.clone(), commits::made_by(link, &self.changes.task)?);
        self.record =
            TaskChanges { changes, is_partial: self.is_partial(), unlisted: self.unlisted(), commits };
        Ok(Recorded {
            action: std::mem::take(&mut self.changes.action),
            refused: self.changes.refused.take(),
        })
    }

    fn fetch_the_rest(&mut self, link: &mut Link) -> Result<(), Halt> {
        let (mut all, mut bytes) = (Vec::new(), 0);
        while self.unlisted() > 0 && all.len() < self.changes.task_total && bytes < MOST_PATH_BYTES {
            let page = link.query(&ChangesFrom { from: all.len() })?.unwrap_or_default().changes;
            if page.is_empty() {
                break;
            }
            bytes += page.iter().map(|change| change.path.len() + BYTES_AROUND_A_PATH).sum::<usize>();
            all.extend(page);
        }
        // The first list has the paths that matter most, which a list that is cut may lack.
        all.append(&mut self.changes.task);
        all.sort_by(|one, other| one.path.cmp(&other.path));
        all.dedup_by(|one, other| one.path == other.path);
        self.changes.task = all;
        Ok(())
    }

    /// What `undo` would reverse, in words: this task or, if it has changed nothing, the newest one, provided
    /// that its text is among `earlier`.
    pub fn next_to_undo(&self, link: &mut Link, earlier: &[&str]) -> Result<Option<String>, Halt> {
        if !self.record.changes.is_empty() {
            let paths = report::for_people(&self.record.changes).into_iter().map(|file| file.path);
            return Ok(Some(format!("this task so far: {}", report::some_of(&Vec::from_iter(paths)))));
        }
        let tasks = link.query(&HistoryRequest {})?.unwrap_or_default().tasks;
        let newest = tasks.into_iter().find(|it| it.changed > 0 && it.standing == Standing::Stands);
        Ok(newest.and_then(|PastTask { text, paths, .. }| {
            let text = text.filter(|text| earlier.iter().any(|ours| is_start_of(text, ours)))?;
            Some(format!("\"{text}\": {paths}"))
        }))
    }

    /// The record of `task` then starts anew.
    pub fn undo(&mut self, link: &mut Link, task: &str, earlier: &[&str]) -> Result<Option<Restored>, Halt> {
        if self.next_to_undo(link, earlier)?.is_none() {
            return Ok(None);
        }
        let undone = link.query(&Undo { earlier: self.record.changes.is_empty(), force: false })?;
        if undone.as_ref().is_some_and(|undone| undone.skipped.is_empty()) {
            *self = Self::start(link, task)?.0;
        }
        Ok(undone)
    }

    /// This ends the record. Another task may have become the last meanwhile.
    pub fn first_lines(&self, link: &mut Link, task: &str) -> Vec<FirstLines> {
        let is_worth_it = (1..=MOST_DIFFED).contains(&self.record.changes.len());
        let found = is_worth_it.then(|| link.query(&DiffOf::default()).ok()?).flatten();
        let is_ours = |found: &TaskDiff| {
            found.task.as_ref().and_then(|it| it.text.as_deref()).is_some_and(|text| is_start_of(text, task))
        };
        found.filter(is_ours).map(|found| report::first_lines(&found.diff)).unwrap_or_default()
    }

    /// Enters what the task did in its ending, also after an interruption.
    pub fn close(mut self, link: &mut Link, ending: &mut Ending) {
        let _ = self.is_open.then(|| self.end_action(link));
        if self.is_open {
            self.changes.unseen =
                Some("its last command was cut short; `hh-tools diff` shows what that changed".into());
        }
        (ending.changes, ending.changes_partial) =
            (report::for_people(&self.changes.task), self.is_partial());
        ending.changes_unlisted = self.unlisted();
        let Changes { unseen, undo_shortfall, overwritten, .. } = self.changes;
        (ending.unseen, ending.undo_shortfall, ending.overwritten) = (unseen, undo_shortfall, overwritten);
        (ending.commits, ending.unlike_preview) = (self.record.commits, self.unlike_preview);
    }

    fn unlisted(&self) -> usize {
        self.changes.task_total.saturating_sub(self.changes.task.len())
    }

    fn is_partial(&self) -> bool {
        self.unlisted() > 0 || self.changes.unseen.is_some()
    }
}

/// The store keeps only the ends of a long text.
fn is_start_of(stored: &str, task: &str) -> bool {
    stored.chars().take(80).eq(task.chars().take(80))
}

//! The executor's record of the task: each real action is made within it.

use super::commits;
use super::link::Link;
use super::requests::{Checkpoint, EndAction};
use crate::agent::changes::{self, Commit};
use crate::agent::event::Ending;
use crate::agent::halt::Halt;
use crate::agent::log::Files;
use crate::protocol::workspace::{BeginAction, Begun, Change, Changes, ChangesFrom, OnLoss, Undo};

/// So that `final` stays a line that its readers take.
const MOST_PATH_BYTES: usize = 8 << 20;
const BYTES_AROUND_A_PATH: usize = 32;

#[derive(Default)]
pub struct Recording {
    /// As of the last action, with all of the task's.
    changes: Changes,
    commits: Vec<Commit>,
    is_open: bool,
    unlike_preview: Option<String>,
}

/// What one action came to.
pub struct Recorded {
    /// Its own changes, as far as one reply lists them.
    pub action: Vec<Change>,
    /// What it was kept from destroying.
    pub refused: Option<String>,
    pub files: Files,
}

impl Recording {
    /// From now on, other people's writes count as made while the task ran. Also says why the record
    /// cannot be exact.
    pub fn start(link: &mut Link, task: &str) -> Result<(Self, Option<String>), Halt> {
        Ok((Self::default(), link.query(&Checkpoint { task })?.and_then(|checkpoint| checkpoint.shortfall)))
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
        self.commits = commits::made_by(link, &self.changes.task)?;
        let files = Files {
            changes: self.changes.task.clone(),
            partial: self.is_partial(),
            is_recorded: true,
            unlisted: self.unlisted(),
            commits: self.commits.clone(),
            ..Files::default()
        };
        Ok(Recorded {
            action: std::mem::take(&mut self.changes.action),
            refused: self.changes.refused.take(),
            files,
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

    /// Reverses all that the task has done. False if some of it stays.
    pub fn undo(&mut self, link: &mut Link, task: &str) -> Result<bool, Halt> {
        let is_whole = link.query(&Undo::default())?.is_some_and(|undone| undone.skipped.is_empty());
        if is_whole {
            *self = Self::start(link, task)?.0;
        }
        Ok(is_whole)
    }

    /// Enters what the task did in its ending, also after an interruption.
    pub fn close(mut self, link: &mut Link, ending: &mut Ending) {
        let _ = self.is_open.then(|| self.end_action(link));
        if self.is_open {
            self.changes.unseen =
                Some("its last command was cut short; `hh-tools diff` shows what that changed".into());
        }
        (ending.changes, ending.changes_partial) =
            (changes::for_people(&self.changes.task), self.is_partial());
        ending.changes_unlisted = self.unlisted();
        let Changes { unseen, undo_shortfall, overwritten, .. } = self.changes;
        (ending.unseen, ending.undo_shortfall, ending.overwritten) = (unseen, undo_shortfall, overwritten);
        (ending.commits, ending.unlike_preview) = (self.commits, self.unlike_preview);
    }

    fn unlisted(&self) -> usize {
        self.changes.task_total.saturating_sub(self.changes.task.len())
    }

    fn is_partial(&self) -> bool {
        self.unlisted() > 0 || self.changes.unseen.is_some()
    }
}

//! The host-only requests that list the working directory, record a task and undo it.
//!
//! Paths are relative within that directory, and otherwise absolute.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};

/// The event of a command that is about to destroy what cannot be saved, and the request that answers it.
pub const HELD: &str = "held";
pub const RELEASE: &str = "release";
/// The request that types into the running command's terminal.
pub const INPUT: &str = "input";
/// Starts the text of a task that is a job. While it runs, the last task is one before it.
pub const JOB_TASK: &str = "job ";

/// `survey {names}`: what is there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    /// Shallowest first, then by name. Hidden directories are listed but not entered.
    pub entries: Vec<Entry>,
    pub partial: bool,
    /// Those of `names` that exist, under the name as it was given. Links are followed.
    pub named: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub kind: Kind,
    pub size: u64,
    /// Permission bits.
    pub mode: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    File,
    Directory,
    Symlink,
    #[serde(other)]
    Other,
}

/// `checkpoint {task}`: a task begins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Why its actions cannot be recorded exactly: a line for a person.
    pub shortfall: Option<String>,
}

/// The arguments of `begin_action`. The calls up to `end_action` are recorded.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BeginAction {
    pub on_loss: OnLoss,
}

/// What becomes of a call that is about to destroy what cannot be saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnLoss {
    #[default]
    Refuse,
    Ask,
    Allow,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub allow: bool,
}

/// The result of `begin_action`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Begun {
    /// Nothing that the action does in the working directory can be lost unasked.
    pub covered: bool,
    /// After `end_rehearsal {foresee}`: a path that is no longer as that view found it.
    pub changed_since: Option<String>,
}

/// `end_action {}`: what changed since the `begin_action` before it. Its texts are lines for a person.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    pub action: Vec<Change>,
    /// The net effect of all the task's actions.
    pub task: Vec<Change>,
    /// How many paths the task has changed. `task` may list fewer.
    pub task_total: usize,
    /// A list is cut, or something was `unseen`.
    pub partial: bool,
    /// Why the task may have changed more.
    pub unseen: Option<String>,
    /// Why undo could not reverse all that is listed.
    pub undo_shortfall: Option<String>,
    /// Whose recent work the task has replaced, and where that is kept.
    pub overwritten: Option<String>,
    /// What the action was kept from destroying.
    pub refused: Option<String>,
}

/// The arguments of `changes`, which lists all of the task's, a page at a time.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChangesFrom {
    pub from: usize,
}

/// It is empty after the last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChangePage {
    pub changes: Vec<Change>,
}

/// A missing `before` is a creation, and a missing `after` a deletion.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub before: Option<State>,
    pub after: Option<State>,
    /// The user and group that it had, where it has others now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_owner: Option<(u32, u32)>,
}

/// The old and the new path of each file that was deleted, and created elsewhere just as it was.
pub fn moves(changes: &[Change]) -> Vec<(&str, &str)> {
    fn identity<'a>(present: &'a Option<State>, absent: &Option<State>) -> Option<(&'a str, u32)> {
        let file = present.as_ref().filter(|it| absent.is_none() && it.kind == Kind::File && it.size > 0)?;
        Some((file.digest.as_deref()?, file.mode))
    }
    let mut created: HashMap<_, VecDeque<&str>> = HashMap::new();
    for change in changes {
        identity(&change.after, &change.before)
            .inspect(|it| created.entry(*it).or_default().push_back(&change.path));
    }
    let moved = changes.iter().filter_map(|change| {
        Some((&*change.path, created.get_mut(&identity(&change.before, &change.after)?)?.pop_front()?))
    });
    moved.collect()
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    pub kind: Kind,
    /// Zero for a directory.
    pub size: u64,
    pub mode: u32,
    /// Of a file's bytes or a link's target; none for a directory or a file too big to read.
    pub digest: Option<String>,
}

/// The arguments of `undo`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Undo {
    /// Go on to the newest task that still stands.
    pub earlier: bool,
    /// Also reverse what may be someone else's.
    pub force: bool,
}

/// The arguments of `undo_record`, and the result of `end_task`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordName {
    /// None for a task that left no record.
    pub record: Option<String>,
}

/// The result of `undo`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Restored {
    /// The changes that were reversed, as they had been made.
    pub restored: Vec<Change>,
    pub skipped: Vec<Skipped>,
    /// The directory that holds every version that was displaced.
    pub kept_in: Option<String>,
    /// The task may have changed more.
    pub partial: bool,
    /// Why.
    pub unseen: Option<String>,
    /// The task's versions that were deleted, since there was no space to keep them.
    pub discarded: Vec<String>,
    /// How many paths `restored` and `skipped` had no space for.
    pub unlisted: usize,
    /// The text of the task that it was about.
    pub task: Option<String>,
    /// When nothing was reversed, the task that `earlier` would go on to.
    pub next: Option<PastTask>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
    /// It should have been put back and could not be, as against being left alone on purpose.
    pub failed: bool,
}

/// `history {}`: the directory's recent tasks that changed something, or may have. Newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    pub tasks: Vec<PastTask>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PastTask {
    /// The newest is 1.
    pub number: usize,
    pub text: Option<String>,
    /// Since its last change.
    pub age_seconds: Option<u64>,
    pub standing: Standing,
    /// How many paths it changed.
    pub changed: usize,
    /// How many more changed meanwhile that may be its doing.
    pub unsure: usize,
    /// A few of the changed paths, as a line for a person.
    pub paths: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Stands,
    Running,
    Undone,
    PartlyUndone,
    /// The store had no space for it.
    Unrecorded,
    #[serde(other)]
    Damaged,
}

/// The arguments of `diff`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DiffOf {
    /// As in [`History`]. Without one, the last task.
    pub number: Option<usize>,
}

/// The result of `diff`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskDiff {
    /// None when there is no such task.
    pub task: Option<PastTask>,
    pub diff: String,
}

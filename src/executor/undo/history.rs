//! A working directory's recent tasks, and which of them an undo or a diff is about.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::attempt;
use crate::executor::effects::state::PathState;
use crate::executor::effects::{self, Holders};
use crate::executor::store::copies::Copies;
use crate::executor::store::journal::Journal;
use crate::executor::store::load::{self, load};
use crate::executor::store::places::Stores;
use crate::executor::store::prune::MAX_TASKS;
use crate::executor::store::record::{self, Record, undo_state};
use crate::executor::tree::Reader;
use crate::protocol::workspace::{
    History, JOB_TASK, PastTask, RecordName, Restored, Skipped, Standing, TaskDiff,
};

/// An executor whose host has just gone needs a moment to close its record.
const PATIENCE: Duration = Duration::from_secs(3);

pub fn history(stores: &Stores) -> History {
    History { tasks: entries(stores).map(|(_, task)| task).collect() }
}

/// Reverses the executor's `own` task or else the last one, or goes on with the last undo. With `earlier`,
/// reverses the newest task that still stands.
pub fn undo(stores: &Stores, mut own: Option<PathBuf>, earlier: bool, force: bool) -> io::Result<Restored> {
    while let Some(latest) =
        own.take().or_else(|| stores.latest_first().into_iter().find(|path| !is_held_by_a_job(stores, path)))
    {
        let Some(mut record) = claim(stores, &latest)? else { continue };
        let journal = match load(&mut record, stores) {
            Err(_) if earlier => Journal::default(),
            Ok(journal)
                if !journal.counts()
                    && undo_state(&latest).is_none()
                    && !record::has_unrecorded_work(&latest) =>
            {
                // It was killed before it had changed anything.
                record.delete();
                if latest.exists() { journal } else { continue }
            }
            journal => journal?,
        };
        if earlier && undo_state(&latest).is_none_or(|state| state.ended) {
            drop(record);
            return undo_next(stores, force);
        }
        let mut restored = match refusal(&latest, &journal) {
            Some(reason) => {
                let refusal = Skipped { path: ".".to_owned(), reason, failed: true };
                Restored { skipped: vec![refusal], task: journal.task, ..Restored::default() }
            }
            None => attempt::undo(&mut record, &journal, &stores.workdir, force)?,
        };
        drop(record);
        if restored.restored.is_empty() {
            (restored.kept_in, restored.next) = (None, next(stores).map(|(_, task)| task));
        }
        return Ok(restored);
    }
    Ok(Restored::default())
}

/// Reverses the task of this record, whatever has come after it.
pub fn undo_record(stores: &Stores, RecordName { record: name }: RecordName) -> io::Result<Restored> {
    let path = stores
        .records()
        .into_iter()
        .find(|path| path.file_name().and_then(|it| it.to_str()) == name.as_deref());
    let Some(mut record) = path.map(|path| claim(stores, &path)).transpose()?.flatten() else {
        return Err(io::Error::other(format!(
            "that change is no longer recorded; the last {MAX_TASKS} are kept"
        )));
    };
    let journal = load(&mut record, stores)?;
    attempt::undo(&mut record, &journal, &stores.workdir, false)
}

fn is_held_by_a_job(stores: &Stores, path: &Path) -> bool {
    Record::claim(path, Duration::ZERO).is_err()
        && describe(stores, path).is_some_and(|task| is_a_running_job(&task))
}

fn is_a_running_job(task: &PastTask) -> bool {
    task.standing == Standing::Running && task.text.as_ref().is_some_and(|text| text.starts_with(JOB_TASK))
}

fn undo_next(stores: &Stores, force: bool) -> io::Result<Restored> {
    let Some((path, _)) = next(stores) else { return Ok(Restored::default()) };
    let Some(mut record) = claim(stores, &path)? else { return Ok(Restored::default()) };
    let journal = load(&mut record, stores)?;
    record::note_unrecorded_work(&path, false);
    attempt::undo(&mut record, &journal, &stores.workdir, force)
}

/// Why undo stops here, where it has nothing to reverse.
fn refusal(record: &Path, journal: &Journal) -> Option<String> {
    if record::has_unrecorded_work(record) {
        return Some("the last task could not be recorded, since the store had no space".to_owned());
    }
    let unseen = journal.unseen().filter(|_| journal.effects.changes().next().is_none())?;
    Some(format!("the last task changed nothing that was seen, but {unseen}"))
}

/// The diff of the task with this number in the history, or else of the last that changed something.
pub fn diff(stores: &Stores, number: Option<usize>) -> io::Result<TaskDiff> {
    let is_wanted = |task: &PastTask| {
        number.map_or(task.standing != Standing::Unrecorded && !is_a_running_job(task), |number| {
            number == task.number
        })
    };
    let Some((path, task)) = entries(stores).find(|(_, task)| is_wanted(task)) else {
        return Ok(TaskDiff::default());
    };
    let mut diff = String::new();
    if task.standing != Standing::Unrecorded
        && let Some(mut record) = claim(stores, &path)?
    {
        diff = diff_of(&load(&mut record, stores)?, &record.copies, &stores.workdir);
    }
    Ok(TaskDiff { task: Some(task), diff })
}

/// The insides of repositories are left out.
fn diff_of(journal: &Journal, copies: &Copies, workdir: &Path) -> String {
    let in_place = |path: &Path, state: &PathState| {
        let (mut reader, mut bytes) = (Reader::default(), Vec::new());
        reader.digested(path, |now| now.size == state.size).ok()?.filter(|now| now.same_content(state))?;
        reader.open(path).ok()?.take(state.size).read_to_end(&mut bytes).ok().map(|_| bytes)
    };
    let holders = Holders::among(&journal.effects);
    let find = |path: &Path, state: &PathState| copies.read(state).or_else(|| in_place(path, state));
    let read = |path: &Path, state: &PathState| {
        find(path, state).or_else(|| {
            let (holder, effect) = holders.of(path, state)?;
            find(holder, effect.after.as_ref().filter(|after| after.same_content(state))?)
        })
    };
    let shown = journal.effects.listed().filter(|(path, _)| journal.root_of(path).is_none());
    effects::unified_diff(shown, workdir, read)
}

/// None if it was pruned meanwhile.
fn claim(stores: &Stores, path: &Path) -> io::Result<Option<Record>> {
    match Record::claim(path, PATIENCE) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Err(io::Error::other(format!(
            "a task is still running in {}; let it end, or cancel it",
            stores.workdir.display()
        ))),
        record => record.map(Some),
    }
}

/// The task that `undo --earlier` would reverse.
fn next(stores: &Stores) -> Option<(PathBuf, PastTask)> {
    entries(stores).find(|(_, task)| match task.standing {
        Standing::Stands => task.changed + task.unsure > 0,
        standing => standing == Standing::Running && !is_a_running_job(task),
    })
}

/// Newest first. Work that could not be recorded is an entry too.
fn entries(stores: &Stores) -> impl Iterator<Item = (PathBuf, PastTask)> {
    let records = stores.records().into_iter().filter(|path| record::last_active(path).is_some());
    let tasks = records.flat_map(|path| {
        let unrecorded = PastTask { standing: Standing::Unrecorded, ..PastTask::default() };
        let unrecorded = record::has_unrecorded_work(&path).then_some(unrecorded);
        unrecorded.into_iter().chain(describe(stores, &path)).map(move |task| (path.clone(), task))
    });
    tasks.take(MAX_TASKS).zip(1..).map(|((path, task), number)| (path, PastTask { number, ..task }))
}

fn describe(stores: &Stores, path: &Path) -> Option<PastTask> {
    let age_seconds = Some(record::last_active(path)?.elapsed().unwrap_or_default().as_secs());
    let (running, journal) = match Record::claim(path, Duration::from_millis(100)) {
        Ok(mut record) => (false, load(&mut record, stores)),
        Err(error) if error.kind() == ErrorKind::NotFound => return None,
        Err(_) => {
            let so_far = load::read(path, &stores.workdir).map(|(mut journal, unsettled)| {
                journal.effects.retain(|path, _| !unsettled.paths.contains(path));
                journal
            });
            (true, so_far)
        }
    };
    let Ok(journal) = journal else {
        return Some(PastTask { age_seconds, standing: Standing::Damaged, ..PastTask::default() });
    };
    let standing = match undo_state(path) {
        _ if running => Standing::Running,
        _ if !journal.counts() => return None,
        None => Standing::Stands,
        Some(state) if state.left.is_empty() && state.unfinished.is_empty() => Standing::Undone,
        Some(_) => Standing::PartlyUndone,
    };
    let (paths, changed) =
        (journal.named(journal.effects.listed(), &stores.workdir), journal.effects.listed().count());
    let unsure = journal.effects.changes().count() - changed;
    Some(PastTask { number: 0, text: journal.task, age_seconds, standing, changed, unsure, paths })
}

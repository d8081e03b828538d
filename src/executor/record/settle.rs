//! Ends an action: reads how it left its paths, and closes them in the journal.

use std::collections::HashMap;
use std::mem;

use super::other_writers::OtherWrites;
use super::tracker::{Opened, Tracker};
use crate::executor::effects::path::{RawPath, label};
use crate::executor::effects::state::{PathState, alike};
use crate::executor::effects::{self, Author, MAX_LISTED};
use crate::executor::repository::{RootFinder, Seal, is_bare};
use crate::executor::store::places::make_private_again;
use crate::executor::store::results::{add_new_paths, copy_results, read_results};
use crate::protocol::workspace::Change;

/// How the paths of earlier actions stood when this one began.
type Starts = HashMap<RawPath, Option<Box<PathState>>>;

/// Gives the action's own changes, and whether they are too many to list.
pub fn settle(tracker: &mut Tracker) -> (Vec<Change>, bool) {
    let (mut open, compared) = (mem::take(&mut tracker.open), mem::take(&mut tracker.compared));
    tracker.is_comparing = false;
    tracker.log.existing_record().into_iter().for_each(make_private_again);
    let new_paths = add_new_paths(&mut tracker.log.journal.effects, &compared, &tracker.log.stores.places);
    open.extend(new_paths.into_iter().map(|path| (path, Opened::for_comparison(true))));
    let mut paths: Vec<_> = open.keys().cloned().collect();
    paths.sort_unstable();

    let mut starts = Starts::new();
    let unseen_author = compared.values().next().map(|author| (*author).min(Author::Shared));
    let copies = tracker.log.record.iter().flatten().next().map(|record| &record.copies);
    let hidden = read_results(&mut tracker.log.journal.effects, &paths, copies, |path, effect, start| {
        let Some(Opened { is_fresh: false, is_seen, .. }) = open.get(path) else { return };
        if !alike(start.as_deref(), effect.after.as_deref()) {
            effect.author = effect.author.max(unseen_author.filter(|_| !is_seen).unwrap_or_default());
            starts.insert(path.clone(), start);
        } else if let Some((after, start)) = effect.after.as_mut().zip(start) {
            after.content = start.content;
        }
    });
    for path in hidden {
        tracker.log.journal.effects.remove(&path);
        tracker.note_hidden(&path);
    }
    note_other_writers(tracker, &open, &starts);
    paths.retain(|path| remember(tracker, path, open[path]));
    seal_new_repositories(tracker, &paths);
    tracker.overwritten.keep_what_is_due(&tracker.log);

    let changed = |path: &&RawPath| starts.contains_key(*path) || open[*path].is_fresh;
    let changed: Vec<_> = paths.iter().filter(changed).cloned().collect();
    let log = &mut tracker.log;
    if let Some(Ok(record)) = &mut log.record {
        copy_results(&mut log.journal.effects, &changed, &mut record.copies, &log.stores.workdir);
    }
    if !open.is_empty() || !log.journal.gaps.is_empty() {
        log.write_settled(&paths);
    }

    let (all, workdir) = (&log.journal.effects, &log.stores.workdir);
    let fresh =
        changed.iter().filter(|path| !starts.contains_key(*path)).filter_map(|path| all.get_key_value(path));
    let gone = effects::Effect::default();
    let continued = starts.keys().map(|path| (path, all.of(path).unwrap_or(&gone)));
    let ranked = effects::ranked(fresh.filter(|(_, effect)| effect.is_listed()).chain(continued), workdir);
    let mut action: Vec<_> = ranked
        .iter()
        .take(MAX_LISTED)
        .map(|(path, effect)| {
            let change = effect.for_the_wire(path, workdir);
            match starts.get(*path) {
                Some(start) => Change { before: start.as_deref().map(PathState::for_the_wire), ..change },
                None => change,
            }
        })
        .collect();
    action.sort_by(|one, other| one.path.cmp(&other.path));
    (action, ranked.len() > MAX_LISTED)
}

/// After the results are read, so that no write which they include is missed.
fn note_other_writers(tracker: &mut Tracker, open: &HashMap<RawPath, Opened>, starts: &Starts) {
    tracker.others.read_events();
    tracker.others.check_holders(&tracker.log.journal.effects);
    tracker.mark_shared();
    let (OtherWrites { moved, is_incomplete }, log) = (tracker.others.finish(), &mut tracker.log);
    if let Some(directory) = moved {
        log.note_gap(format!(
            "someone moved {} while the task wrote there",
            label(&directory, &log.stores.workdir)
        ));
    } else if is_incomplete {
        log.note_contested();
    }
    // A write alone changes no more of a mode than its set-id bits.
    for (path, opened) in open.iter().filter(|(_, opened)| opened.is_seen && !opened.is_adjusted) {
        let Some(effect) = log.journal.effects.of_mut(path) else { continue };
        let start = starts.get(path).or(opened.is_fresh.then_some(&effect.before)).and_then(Option::as_deref);
        let access = |state: &PathState| (state.mode & 0o777, state.owner);
        if start
            .zip(effect.after.as_deref())
            .is_some_and(|(start, now)| now.links == 1 && start.links == 1 && access(start) != access(now))
        {
            effect.author = Author::Shared;
        }
    }
    // `git status` rewrites the index, and someone else's commit is then no work of the task's.
    for root in log.journal.repositories.keys() {
        let is_alone = log.journal.effects.below(root).filter(|(_, effect)| effect.is_change()).count() == 1;
        let index = log.journal.effects.of_mut(&root.join("index"));
        index
            .filter(|it| is_alone && it.author == Author::Shared)
            .into_iter()
            .for_each(|it| it.author = Author::Unknown);
    }
}

/// Drops the effect, and gives false, if later actions need not know of it. One that left a file as it
/// was still shows that the file's new time is the task's doing.
fn remember(tracker: &mut Tracker, path: &RawPath, opened: Opened) -> bool {
    let Some(effect) = tracker.log.journal.effects.of(path) else { return false };
    if !effect.is_change() && (effect.after.is_none() || (opened.is_fresh && !opened.is_seen)) {
        tracker.log.journal.effects.remove(path);
        return false;
    }
    if let Some(after) = effect.after.as_ref().filter(|after| after.has_other_names()) {
        tracker.dependents.add(after.inode, path);
    }
    true
}

/// A bare repository is known only once it has its parts, and one that was only compared at its end.
fn seal_new_repositories(tracker: &mut Tracker, paths: &[RawPath]) {
    for head in paths.iter().filter(|path| path.ends_with("HEAD")) {
        let journal = &tracker.log.journal;
        let is_new = journal.effects.of(head).is_some_and(|effect| effect.before.is_none());
        if is_new
            && journal.root_of(head).is_none()
            && head.parent().is_some_and(is_bare)
            && let Some(root) = RootFinder::default().new_root(head)
        {
            tracker
                .log
                .note_repository(root, Seal::of_new(root, &journal.effects, &tracker.log.stores.workdir));
        }
    }
}

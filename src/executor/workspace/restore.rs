//! Reverses changes, without losing anything that anyone made.

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::journal::Delta;
use super::name::Name;
use super::node::{Node, alike};
use super::record::Record;
use super::tree::{Place, Tree};
use crate::protocol::workspace::{Kind, Restored, Skipped};

/// Reverses `deltas`, which come parents first, and leaves in them those that still stand.
pub fn restore(dir: &Path, deltas: &mut Vec<Delta>, record: &Record) -> io::Result<Restored> {
    let mut restorer = Restorer { tree: Tree::open(dir)?, record, kept_in: None };
    let mut steps: Vec<_> =
        deltas.drain(..).map(|delta| Step { progress: restorer.assess(&delta), delta }).collect();

    restorer.reverse_moves(&mut steps);
    spare_what_may_be_the_only_copy(&mut steps);
    steps.iter_mut().rev().for_each(|step| step.advance(|delta| restorer.clear(delta)));
    steps.iter_mut().for_each(|step| step.advance(|delta| restorer.put_back(delta)));
    // Last, since a directory's own mode may forbid the work inside it.
    steps.iter_mut().rev().for_each(|step| step.advance(|delta| restorer.set_access(delta)));

    let kept_in = restorer.kept_in.map(|path| path.display().to_string());
    let mut outcome = Restored { kept_in, ..Restored::default() };
    for Step { delta, progress } in steps {
        let (reason, failed) = match progress {
            Progress::AlreadyBack => continue,
            Progress::Going | Progress::MovedBack => {
                outcome.restored.push(delta.change());
                continue;
            }
            Progress::LeftAlone(reason) => (reason, false),
            Progress::Failed(reason) => (reason, true),
        };
        outcome.skipped.push(Skipped { path: delta.name.to_string(), reason, failed });
        deltas.push(delta);
    }
    Ok(outcome)
}

struct Step {
    delta: Delta,
    progress: Progress,
}

#[derive(PartialEq)]
enum Progress {
    Going,
    MovedBack,
    AlreadyBack,
    LeftAlone(String),
    Failed(String),
}

impl Step {
    fn advance(&mut self, work: impl FnOnce(&Delta) -> io::Result<()>) {
        if self.progress != Progress::Going {
            return;
        }
        let left_alone = |reason: &str| Progress::LeftAlone(reason.to_owned());
        self.progress = match work(&self.delta).map_err(|error| (error.kind(), error)) {
            Ok(()) => Progress::Going,
            Err((ErrorKind::DirectoryNotEmpty, _)) => left_alone("it holds other files"),
            Err((ErrorKind::NotFound | ErrorKind::NotADirectory, _)) => left_alone("its directory is gone"),
            Err((_, error)) => Progress::Failed(error.to_string()),
        };
    }

    fn lacks_a_copy(&self) -> bool {
        self.progress == Progress::Going && !self.delta.is_restorable()
    }
}

/// After `gzip huge.log`, removing what the task made would finish off data that cannot be put back.
fn spare_what_may_be_the_only_copy(steps: &mut [Step]) {
    let mut lost = None;
    for step in steps.iter_mut().filter(|step| step.lacks_a_copy()) {
        let Delta { name, before: Some(before), after, .. } = &step.delta else { continue };
        let shrank = after.as_ref().is_none_or(|after| after.kind != before.kind || after.size < before.size);
        if shrank && before.kind != Kind::Other {
            lost.get_or_insert_with(|| name.to_string());
        }
        step.progress = Progress::Failed("the checkpoint has no copy of it".to_owned());
    }
    let Some(lost) = lost else { return };
    for step in
        steps.iter_mut().filter(|step| step.progress == Progress::Going && step.delta.before.is_none())
    {
        step.progress = Progress::LeftAlone(format!("it may hold all that is left of {lost}"));
    }
}

struct Restorer<'a> {
    tree: Tree,
    record: &'a Record,
    kept_in: Option<PathBuf>,
}

impl Restorer<'_> {
    fn assess(&self, delta: &Delta) -> Progress {
        match self.tree.look(&delta.name) {
            Err(error) => Progress::Failed(error.to_string()),
            Ok(now) if alike(now.as_ref(), delta.after.as_ref()) => {
                if let Some(dir) = now.filter(|now| now.kind == Kind::Directory && now.mode & 0o700 != 0o700)
                {
                    // The task may have locked its own user out, as `chmod -R a-w` does.
                    let _ = self.tree.place(&delta.name).and_then(|place| place.set_mode(dir.mode | 0o700));
                }
                Progress::Going
            }
            Ok(now) if alike(now.as_ref(), delta.before.as_ref()) => Progress::AlreadyBack,
            Ok(_) => Progress::LeftAlone("someone has changed it since".to_owned()),
        }
    }

    /// A file too big to copy can still be renamed back.
    fn reverse_moves(&self, steps: &mut [Step]) {
        for origin in 0..steps.len() {
            let Delta { name, before: Some(before), after: None, .. } = &steps[origin].delta else {
                continue;
            };
            if before.kind != Kind::File || !steps[origin].lacks_a_copy() {
                continue;
            }
            let is_it = |Step { delta, progress }: &Step| {
                *progress == Progress::Going
                    && delta.before.is_none()
                    && delta.after.as_ref().is_some_and(|after| after.same_stamp(before))
            };
            let Some(destination) = steps.iter().position(is_it) else { continue };
            if self.move_back(&steps[destination].delta.name, name, before).is_ok() {
                steps[origin].progress = Progress::MovedBack;
                steps[destination].progress = Progress::MovedBack;
            }
        }
    }

    fn move_back(&self, from: &Name, to: &Name, before: &Node) -> io::Result<()> {
        let origin = self.tree.new_place(to)?;
        self.tree.place(from)?.move_to(&origin)?;
        origin.set_access(before)
    }

    /// Takes away what the task made, where nothing of the same kind is to replace it.
    fn clear(&mut self, delta: &Delta) -> io::Result<()> {
        let Some(after) = delta.after.as_ref().filter(|_| !keeps_kind(delta)) else { return Ok(()) };
        let place = self.tree.place(&delta.name)?;
        match after.kind {
            Kind::Directory => place.remove_empty_directory().inspect_err(|_| _ = place.set_mode(after.mode)),
            _ => self.displace(&place, &delta.name),
        }
    }

    fn put_back(&mut self, delta: &Delta) -> io::Result<()> {
        let Some(before) = delta.before.as_ref().filter(|_| !delta.keeps_content()) else { return Ok(()) };
        let place = self.tree.place(&delta.name)?;
        if before.kind == Kind::Directory {
            return place.make_directory();
        }
        // The old version is whole on disk before the new one is touched.
        let draft_name = OsString::from(format!(".hh-tools-undo-{}", std::process::id()));
        let draft = place.beside(&draft_name)?;
        let drafted = match before.kind {
            Kind::Symlink => draft.make_link(before),
            _ => draft.make_file(&self.record.pack.get(before)?, before),
        };
        drafted
            .and_then(|()| if keeps_kind(delta) { self.displace(&place, &delta.name) } else { Ok(()) })
            .and_then(|()| draft.move_to(&place))
            .inspect_err(|_| _ = draft.remove_file())
    }

    fn set_access(&self, delta: &Delta) -> io::Result<()> {
        let before =
            delta.before.as_ref().filter(|before| before.kind == Kind::Directory || delta.keeps_content());
        before.map_or(Ok(()), |before| self.tree.place(&delta.name)?.set_access(before))
    }

    fn displace(&mut self, place: &Place, name: &Name) -> io::Result<()> {
        let moved = self.shelf_for(name).and_then(|shelf| place.move_out(&shelf));
        moved.map_err(|error| io::Error::other(format!("the present version could not be kept: {error}")))
    }

    fn shelf_for(&mut self, name: &Name) -> io::Result<PathBuf> {
        let kept_in = match &self.kept_in {
            Some(path) => path,
            None => self.kept_in.insert(self.record.new_kept_directory()?),
        };
        let shelf = kept_in.join(name.as_path());
        fs::create_dir_all(shelf.parent().unwrap_or(kept_in))?;
        Ok(shelf)
    }
}

fn keeps_kind(delta: &Delta) -> bool {
    delta.before.as_ref().map(|node| node.kind) == delta.after.as_ref().map(|node| node.kind)
}

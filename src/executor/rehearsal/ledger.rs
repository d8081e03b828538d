//! Every path that a view's commands were about to change, and what was there just before.
//!
//! Comparing the view with the real directory would count other people's later writes as changes.
//! This counts none, and its cost does not grow with the directory.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::io::Errno;

use super::links::HardLinks;
use super::view::PrivateView;
use crate::executor::effects::diff::MAX_FILE_BYTES;
use crate::executor::effects::path::{RawPath, bytes_of, rank};
use crate::executor::effects::state::{Content, MAX_DIGESTED_BYTES, PathState};
use crate::executor::effects::{self, Effect, Effects, Listed, MAX_LISTED};
use crate::protocol::workspace::{Change, Kind};

const MAX_PATHS: usize = 200_000;
/// Of old content, which only a diff needs.
const MAX_PACK_BYTES: usize = 16 << 20;
/// Sparse files take no space, so nothing else bounds what there is to read.
const MAX_DIGEST_TIME: Duration = Duration::from_secs(8);

/// Its paths are the real ones.
#[derive(Default)]
pub struct Ledger {
    effects: Effects,
    /// New names of files that really have several.
    linked: HashSet<PathBuf>,
    real_links: HardLinks,
    pack: Vec<u8>,
}

pub struct Summary {
    pub changes: Vec<Change>,
    pub partial: bool,
    pub diff: Option<String>,
    /// A file was given the copy's own path, where the real run would write another.
    pub names_scratch: bool,
}

impl Ledger {
    pub fn note(&mut self, view: &PrivateView, path: &Path) {
        // A path that the keeper cannot reach is closed to commands too.
        if !self.has(path)
            && let Ok(mut before) = state_in(view, path, MAX_DIGESTED_BYTES)
        {
            if let Some(before) = &mut before {
                let fits = self.pack.len() + before.size as usize <= MAX_PACK_BYTES;
                before.content = Content::Lost;
                if let Some(bytes) = fits.then(|| small_file_in(view, path, before)).flatten() {
                    before.content = Content::Packed(self.pack.len() as u64);
                    self.pack.extend(bytes);
                }
            }
            self.effects.insert(RawPath::new(path), Effect::starting_from(before));
        }
    }

    /// `to` is about to be a name of what `from` names, and likewise all below the two.
    pub fn note_new_name(&mut self, view: &PrivateView, from: &Path, to: &Path) {
        let mut waiting = vec![(from.to_owned(), to.to_owned())];
        while let Some((from, to)) = waiting.pop().filter(|_| !self.is_full()) {
            self.note(view, &from);
            self.note(view, &to);
            if self.has_other_links(&from) {
                self.linked.insert(to.clone());
            }
            let names = view.list(&view.seen(&from));
            waiting.extend(names.iter().map(|name| (from.join(name), to.join(name))));
        }
    }

    pub fn has_other_links(&self, path: &Path) -> bool {
        self.linked.contains(path) || self.real_links.has_others(path)
    }

    pub fn has(&self, path: &Path) -> bool {
        self.effects.of(path).is_some()
    }

    pub fn has_entry_of(&self, directory: &Path) -> bool {
        self.effects.below(directory).any(|(path, _)| path.parent() == Some(directory))
    }

    pub fn is_full(&self) -> bool {
        self.effects.len() >= MAX_PATHS
    }

    /// What each changed path held before, as of the last summary.
    pub fn found(&self) -> Vec<(&RawPath, Option<&PathState>)> {
        self.effects.changes().map(|(path, effect)| (path, effect.before.as_deref())).collect()
    }

    pub fn summarize(&mut self, view: &PrivateView, wants_diff: bool) -> Summary {
        let is_complete = self.read_results(view);
        let changes = effects::ranked(self.effects.changes(), &view.workdir);
        let listed = || changes.iter().copied().take(MAX_LISTED);
        let read = |path: &Path, state: &PathState| match state.content {
            Content::Live => small_file_in(view, path, state),
            Content::Packed(offset) => Some(self.pack[offset as usize..][..state.size as usize].to_vec()),
            _ => None,
        };
        // Python's cache holds its source's path, and mends that when it is loaded.
        let names_scratch = |(path, effect): Listed| {
            let after = effect.after.as_ref().filter(|_| path.extension() != Some(OsStr::new("pyc")));
            let bytes = after.and_then(|after| {
                after.target.as_ref().map(|target| bytes_of(target).to_vec()).or_else(|| read(path, after))
            });
            bytes.is_some_and(|bytes| view.is_named_in(&bytes))
        };
        let shown = changes.iter().copied().filter(|&change| !is_git_bookkeeping(change));
        Summary {
            changes: listed().map(|(path, effect)| effect.for_the_wire(path, &view.workdir)).collect(),
            partial: !is_complete || changes.len() > MAX_LISTED,
            diff: wants_diff.then(|| effects::unified_diff(shown, &view.workdir, read)),
            names_scratch: view.scratch().is_some() && listed().any(names_scratch),
        }
    }

    /// False if some could not be read.
    fn read_results(&mut self, view: &PrivateView) -> bool {
        let mut effects: Vec<_> = self.effects.iter_mut().collect();
        effects.sort_by_cached_key(|(path, _)| rank(path, &view.workdir));
        let (deadline, mut is_complete) = (Instant::now() + MAX_DIGEST_TIME, true);
        for (path, effect) in effects {
            let is_late = Instant::now() >= deadline;
            let after = state_in(view, path, if is_late { MAX_FILE_BYTES } else { MAX_DIGESTED_BYTES });
            is_complete &= after.is_ok() && !is_late;
            effect.after = after.map_or_else(|_| effect.before.clone(), |after| after.map(Box::new));
        }
        is_complete
    }
}

/// None if nothing is there, as nothing is behind a link.
fn state_in(view: &PrivateView, real: &Path, most_digested: u64) -> io::Result<Option<PathState>> {
    let handle = match view.pin(&view.seen(real)) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(None),
        handle => handle?,
    };
    let mut state = PathState::at(&handle, Path::new(""))?;
    if let Some(state) =
        state.as_mut().filter(|state| state.kind == Kind::File && state.size <= most_digested)
        && let Ok(file) = reopen(&handle)
    {
        state.read_digests(real, &file, 0);
    }
    Ok(state)
}

fn small_file_in(view: &PrivateView, real: &Path, state: &PathState) -> Option<Vec<u8>> {
    if state.kind != Kind::File || state.size > MAX_FILE_BYTES {
        return None;
    }
    let mut bytes = vec![0; state.size as usize];
    reopen(&view.pin(&view.seen(real)).ok()?).ok()?.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

fn reopen(handle: &OwnedFd) -> io::Result<File> {
    File::open(format!("/proc/self/fd/{}", handle.as_raw_fd()))
}

/// It would bury what a reviewer has to see: the refs, the reflog's line, hooks and settings.
fn is_git_bookkeeping((path, effect): Listed) -> bool {
    let path = path.to_string_lossy();
    let Some((_, inside)) = path.split_once("/.git/") else { return false };
    let is_derived = matches!(inside, "index" | "COMMIT_EDITMSG") || inside.starts_with("logs/refs/");
    effect.after.is_some() && (is_derived || (inside.starts_with("objects/") && effect.before.is_none()))
}

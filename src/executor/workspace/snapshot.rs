//! A bounded walk of the working directory, which knows what it did not see.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{AtFlags, Mode, OFlags, RawDir, Stat, lstat, open, stat, statat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::name::Name;
use super::node::Node;
use crate::protocol::workspace::Kind;

const MAX_ENTRIES_AT_FIRST: usize = 3000;
/// Later walks have room for what the task unpacks or clones.
const MAX_ENTRIES: usize = 25_000;
/// Finding that a directory does not fit costs a read of all that would have.
const MAX_MISFITS: usize = 4;
/// The counts are the real bound. This one is for a slow file system.
const MAX_TIME: Duration = Duration::from_secs(2);

#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub nodes: BTreeMap<Name, Node>,
    top_unlisted: bool,
    /// Looked for by name in a directory that was not listed, and not there.
    absent: BTreeSet<Name>,
}

/// What to walk.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scope {
    /// Watched even where their directory is not listed.
    pub named: Vec<Name>,
    #[serde(skip)]
    pub dir: PathBuf,
    /// Ours, and so never a change.
    #[serde(skip)]
    pub stores: Vec<PathBuf>,
}

impl Snapshot {
    /// Covers what `previous` covered, and what is new. Files that have not been touched since
    /// keep their digests and copies.
    pub fn take(scope: &Scope, previous: Option<&Self>) -> Self {
        let mut walk = Walk {
            scope,
            previous,
            stores: scope
                .stores
                .iter()
                .filter_map(|store| Name::new(store.strip_prefix(&scope.dir).ok()?))
                .collect(),
            device: stat(&scope.dir).map_or(0, |top| top.st_dev),
            snapshot: Self::default(),
            waiting: BTreeSet::new(),
            misfits: 0,
            deadline: Instant::now() + MAX_TIME,
        };
        walk.snapshot.top_unlisted = !walk.list(&Name::default());
        while let Some((.., name)) = walk.waiting.pop_first() {
            if walk.list(&name) {
                walk.snapshot.nodes.entry(name).and_modify(|node| node.unlisted = false);
            }
        }
        if walk.snapshot.is_partial() {
            let known = previous.into_iter().flat_map(|previous| previous.nodes.keys());
            scope.named.iter().chain(known).for_each(|name| walk.probe(name));
        }
        walk.snapshot
    }

    /// `Some(None)` when nothing was there, and `None` when the walk could not tell.
    pub fn get(&self, name: &Name) -> Option<Option<&Node>> {
        if let Some(node) = self.nodes.get(name) {
            return Some(Some(node));
        }
        (self.absent.contains(name) || self.knows_all_in(&name.parent()?)).then_some(None)
    }

    fn knows_all_in(&self, dir: &Name) -> bool {
        if *dir == Name::default() {
            return !self.top_unlisted;
        }
        self.get(dir).is_some_and(|node| !node.is_some_and(|node| node.unlisted))
    }

    pub fn is_partial(&self) -> bool {
        self.unlisted().next().is_some()
    }

    pub fn unlisted(&self) -> impl Iterator<Item = String> {
        let inner = self.nodes.iter().filter(|(_, node)| node.unlisted).map(|(name, _)| format!("{name}/"));
        self.top_unlisted.then(|| "the working directory".to_owned()).into_iter().chain(inner)
    }
}

struct Walk<'a> {
    scope: &'a Scope,
    previous: Option<&'a Snapshot>,
    stores: HashSet<Name>,
    device: u64,
    snapshot: Snapshot,
    /// Directories in the order of their claim: not new, not hidden, shallow.
    waiting: BTreeSet<(bool, bool, usize, Name)>,
    misfits: usize,
    deadline: Instant,
}

impl Walk<'_> {
    /// Records all of a directory's entries, and says whether it could.
    fn list(&mut self, dir: &Name) -> bool {
        let covered = self.previous.is_none_or(|previous| previous.knows_all_in(dir));
        if !covered || self.misfits == MAX_MISFITS || Instant::now() >= self.deadline {
            return false;
        }
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let opened = match open(self.scope.dir.join(dir.as_path()), flags, Mode::empty()) {
            Ok(opened) => opened,
            Err(error) => return error == Errno::NOENT,
        };
        let Some(children) = self.read(dir, &opened) else { return false };
        for name in children {
            match statat(&opened, name.last_part(), AtFlags::SYMLINK_NOFOLLOW) {
                Ok(found) if Instant::now() < self.deadline => self.record(name, &found),
                Err(Errno::NOENT) => {}
                _ => return false,
            }
        }
        true
    }

    /// None if the names do not all fit.
    fn read(&mut self, dir: &Name, opened: &OwnedFd) -> Option<Vec<Name>> {
        let limit = if self.previous.is_some() { MAX_ENTRIES } else { MAX_ENTRIES_AT_FIRST };
        let room = limit.saturating_sub(self.snapshot.nodes.len());
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let (mut listing, mut children) = (RawDir::new(opened, &mut buffer), Vec::new());
        while let Some(child) = listing.next() {
            match child.ok()?.file_name().to_bytes() {
                b"." | b".." => {}
                _ if children.len() == room => {
                    self.misfits += 1;
                    return None;
                }
                child => children.push(dir.join(OsStr::from_bytes(child))),
            }
        }
        Some(children)
    }

    /// Looks for one name, and first for its parents so that no link is followed.
    fn probe(&mut self, name: &Name) {
        let Some(parent) = self.snapshot.get(name).is_none().then(|| name.parent()).flatten() else { return };
        self.probe(&parent);
        let reachable = parent == Name::default() || self.snapshot.nodes.contains_key(&parent);
        if !reachable || self.snapshot.get(name).is_some() || Instant::now() >= self.deadline {
            return;
        }
        match lstat(self.scope.dir.join(name.as_path())) {
            Ok(found) => self.record(name.clone(), &found),
            Err(Errno::NOENT) => _ = self.snapshot.absent.insert(name.clone()),
            Err(_) => {}
        }
    }

    fn record(&mut self, name: Name, found: &Stat) {
        let mut node = Node::new(found);
        let earlier = self.previous.and_then(|previous| previous.nodes.get(&name));
        let path = || self.scope.dir.join(name.as_path());
        match node.kind {
            Kind::File => {
                if let Some(earlier) = earlier.filter(|old| old.is_untouched(&node)) {
                    node = Node { mode: node.mode, owner: node.owner, ..earlier.clone() };
                }
            }
            Kind::Symlink => {
                let Ok(target) = fs::read_link(path()) else { return };
                node.set_target(target.as_os_str().as_bytes());
            }
            Kind::Directory if self.stores.contains(&name) => return,
            Kind::Directory => {
                node.unlisted = true;
                if found.st_dev == self.device || holds_real_files(&path()) {
                    self.waiting.insert((earlier.is_none(), name.is_hidden(), name.depth(), name.clone()));
                }
            }
            Kind::Other => {}
        }
        self.snapshot.nodes.insert(name, node);
    }
}

/// False of /proc, /sys and their kind, where a read can block or have effects.
fn holds_real_files(mount: &Path) -> bool {
    rustix::fs::statvfs(mount).is_ok_and(|space| space.f_blocks > 0)
}

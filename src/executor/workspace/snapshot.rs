//! A bounded walk of the working directory, which knows what it did not see.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, DirEntry, Metadata};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::name::Name;
use super::node::Node;
use crate::protocol::workspace::Kind;

const MAX_ENTRIES_AT_FIRST: usize = 5000;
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
            device: fs::metadata(&scope.dir).map_or(0, |metadata| metadata.dev()),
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
        let Some(children) = self.read(dir) else { return false };
        for child in children {
            match child.metadata() {
                Ok(metadata) if Instant::now() < self.deadline => {
                    self.record(dir.join(&child.file_name()), &metadata)
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                _ => return false,
            }
        }
        true
    }

    fn read(&mut self, dir: &Name) -> Option<Vec<DirEntry>> {
        let covered = self.previous.is_none_or(|previous| previous.knows_all_in(dir));
        if !covered || self.misfits == MAX_MISFITS || Instant::now() >= self.deadline {
            return None;
        }
        let limit = if self.previous.is_some() { MAX_ENTRIES } else { MAX_ENTRIES_AT_FIRST };
        let room = limit.saturating_sub(self.snapshot.nodes.len());
        let children: Vec<_> = match fs::read_dir(self.scope.dir.join(dir.as_path())) {
            Ok(listing) => listing.take(room + 1).collect::<Result<_, _>>().ok()?,
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            Err(_) => return None,
        };
        if children.len() > room {
            self.misfits += 1;
            return None;
        }
        Some(children)
    }

    /// Looks for one name, and first for its parents so that no link is followed.
    fn probe(&mut self, name: &Name) {
        let Some(parent) = name.parent().filter(|_| self.snapshot.get(name).is_none()) else { return };
        self.probe(&parent);
        let reachable = parent == Name::default() || self.snapshot.nodes.contains_key(&parent);
        if !reachable || self.snapshot.get(name).is_some() || Instant::now() >= self.deadline {
            return;
        }
        match fs::symlink_metadata(self.scope.dir.join(name.as_path())) {
            Ok(metadata) => self.record(name.clone(), &metadata),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                _ = self.snapshot.absent.insert(name.clone())
            }
            Err(_) => {}
        }
    }

    fn record(&mut self, name: Name, metadata: &Metadata) {
        let mut node = Node::new(metadata);
        let earlier = self.previous.and_then(|previous| previous.nodes.get(&name));
        let path = || self.scope.dir.join(name.as_path());
        match node.kind {
            Kind::File => {
                if let Some(earlier) =
                    earlier.filter(|old| old.same_stamp(&node) && old.changed == node.changed)
                {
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
                if metadata.dev() == self.device || holds_real_files(&path()) {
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

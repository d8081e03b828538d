//! Records of formats 1 and 2, read as journals of today. Their paths are relative to the working
//! directory, and they have the state of all of it from before an action that is still open.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::journal::{Journal, Unsettled, is_plain};
use super::record::{self, LEGACY_ACTION, LEGACY_JOURNAL, Versioned};
use crate::executor::effects::path::RawPath;
use crate::executor::effects::state::{Content, Digest, Inode, PathState, alike, timestamp};
use crate::executor::effects::{Author, Effect};
use crate::executor::repository::{RootFinder, Seal};
use crate::protocol::workspace::Kind;

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredJournal {
    actions: Vec<Vec<Delta>>,
    partial: bool,
    unconfined: bool,
    task: Option<String>,
    repositories: BTreeMap<RawPath, Seal>,
}

#[derive(Deserialize)]
struct Delta {
    name: RawPath,
    before: Option<Node>,
    after: Option<Node>,
    #[serde(default)]
    claim: Claim,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Claim {
    Exact,
    Foreseen,
    #[default]
    Assumed,
    Mixed,
    Unsure,
}

#[derive(Deserialize)]
struct Node {
    kind: Kind,
    mode: u32,
    owner: (u32, u32),
    size: u64,
    inode: u64,
    links: Option<u32>,
    modified: (i64, i64),
    changed: (i64, i64),
    digest: Option<Digest>,
    staged: Option<Digest>,
    #[serde(default)]
    sparse: bool,
    copy_at: Option<u64>,
    target: Option<RawPath>,
    /// A directory whose entries are not all known.
    #[serde(default)]
    unlisted: bool,
}

/// Format 1 wrote the first two fields, as an array.
#[derive(Deserialize)]
struct OpenAction {
    #[serde(rename = "scope")]
    _scope: IgnoredAny,
    before: Snapshot,
    #[serde(default)]
    task: Option<String>,
}

#[derive(Deserialize)]
struct Snapshot {
    nodes: BTreeMap<RawPath, Node>,
    top_unlisted: bool,
    absent: BTreeSet<RawPath>,
}

pub fn read(record: &Path, workdir: &Path) -> io::Result<(Journal, Unsettled)> {
    let full = |name: &RawPath| match workdir.join(name).components().collect::<std::path::PathBuf>() {
        path if is_plain(&path) && name.is_relative() => Ok(RawPath::new(path)),
        _ => Err(io::Error::other(format!(
            "{} is damaged: {:?} is outside the directory",
            record.display(),
            &**name
        ))),
    };
    let stored = record::read::<StoredJournal>(record, LEGACY_JOURNAL)?;
    let Versioned { format, data: stored } =
        stored.unwrap_or(Versioned { format: 2, data: StoredJournal::default() });
    let mut journal = Journal { task: stored.task, ..Journal::default() };
    journal.gaps.extend(stored.partial.then(|| "the directory was too big to watch whole".to_owned()));
    journal.gaps.extend(stored.unconfined.then(|| "only the working directory was watched".to_owned()));
    for (root, seal) in &stored.repositories {
        journal.repositories.insert(full(root)?, *seal);
    }
    for Delta { name, before, after, claim } in stored.actions.into_iter().flatten() {
        let author = match claim {
            Claim::Exact => Author::Task,
            Claim::Foreseen | Claim::Assumed => Author::Assumed,
            Claim::Mixed => Author::Shared,
            Claim::Unsure => Author::Unknown,
        };
        merge(
            &mut journal,
            full(&name)?,
            Effect { before: before.map(state), after: after.map(state), author },
        );
    }
    if format == 1 {
        let ended =
            record::modified(record, LEGACY_JOURNAL).filter(|_| !journal.is_contested && !stored.partial);
        seal_the_rest(&mut journal, ended.map_or(Seal::Broken, Seal::NothingAfter));
    }

    let mut unsettled = Unsettled::default();
    if let Some(Versioned { data: OpenAction { before, task, .. }, .. }) =
        record::read(record, LEGACY_ACTION)?
    {
        journal.task = task.or(journal.task);
        let top = (!before.top_unlisted).then(|| (RawPath::new(workdir), Author::Assumed));
        unsettled.compared.extend(top);
        let nodes = before.nodes.into_iter().map(|(name, node)| (name, Some(node)));
        for (name, node) in nodes.chain(before.absent.into_iter().map(|name| (name, None))) {
            let path = full(&name)?;
            if node.as_ref().is_some_and(|node| node.kind == Kind::Directory && !node.unlisted) {
                unsettled.compared.insert(path.clone(), Author::Assumed);
            }
            merge(
                &mut journal,
                path.clone(),
                Effect { before: node.map(state), after: None, author: Author::Assumed },
            );
            unsettled.paths.insert(path);
        }
        // What an earlier action removed is in no snapshot, and may have been made again.
        let removed = journal.effects.iter().filter(|(_, effect)| effect.after.is_none());
        unsettled.paths.extend(removed.map(|(path, _)| path.clone()));
        let ended = record::modified(record, LEGACY_ACTION).filter(|_| !journal.is_contested);
        journal.repositories.retain(|_, seal| *seal == Seal::Broken);
        seal_the_rest(&mut journal, ended.map_or(Seal::Broken, Seal::NothingAfter));
    }
    Ok((journal, unsettled))
}

/// Where someone has changed a path between two actions, undo goes back to their version.
fn merge(journal: &mut Journal, path: RawPath, later: Effect) {
    let merged = match journal.effects.remove(&path) {
        Some(earlier) if alike(earlier.after.as_deref(), later.before.as_deref()) => {
            let author = match earlier.author.max(later.author) {
                Author::Unknown if earlier.author != later.author => Author::Shared,
                weaker => weaker,
            };
            Effect { before: earlier.before, after: later.after, author }
        }
        earlier => {
            journal.is_contested |= earlier.is_some();
            later
        }
    };
    journal.effects.insert(path, merged);
}

fn seal_the_rest(journal: &mut Journal, seal: Seal) {
    let mut finder = RootFinder::default();
    for path in journal.effects.keys() {
        if let Some(root) = finder.new_root(path).filter(|root| journal.root_of(root).is_none()) {
            journal.repositories.insert(RawPath::new(root), seal);
        }
    }
}

fn state(node: Node) -> Box<PathState> {
    let Node { kind, mode, owner, size, digest, staged, sparse, target, .. } = node;
    Box::new(PathState {
        kind,
        mode,
        owner,
        size,
        inode: Inode(0, node.inode),
        links: node.links.unwrap_or(1),
        modified: timestamp(node.modified.0, node.modified.1),
        changed: timestamp(node.changed.0, node.changed.1),
        digest,
        staged,
        sparse,
        target,
        content: node.copy_at.map_or(Content::Lost, Content::Packed),
    })
}

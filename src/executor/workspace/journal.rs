//! What each of a task's actions changed, and what that comes to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::name::Name;
use super::node::{Node, alike};
use super::snapshot::Snapshot;
use crate::protocol::workspace::{Change, Kind};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delta {
    pub name: Name,
    pub before: Option<Node>,
    pub after: Option<Node>,
    /// Someone else changed it between two actions. `before` is then their version.
    #[serde(default)]
    pub shared: bool,
}

impl Delta {
    /// Every difference that both snapshots can vouch for, parents first.
    pub fn between(old: &Snapshot, new: &Snapshot) -> Vec<Self> {
        let known = old.nodes.iter().filter_map(|(name, node)| Some((name, Some(node), new.get(name)?)));
        let created = new.nodes.iter().filter(|(name, _)| matches!(old.get(name), Some(None)));
        let all = known.chain(created.map(|(name, node)| (name, None, Some(node))));
        let differing =
            all.filter(|(_, before, after)| !alike(*before, *after)).map(|(name, before, after)| Self {
                name: name.clone(),
                before: before.cloned(),
                after: after.cloned(),
                shared: false,
            });
        let mut deltas: Vec<_> = differing.collect();
        deltas.sort_by(|one, other| one.name.cmp(&other.name));
        deltas
    }

    /// Only the mode or the owner differs.
    pub fn keeps_content(&self) -> bool {
        self.before
            .as_ref()
            .zip(self.after.as_ref())
            .is_some_and(|(before, after)| before.same_content(after))
    }

    /// Whether what was there is known well enough to make it again.
    pub fn is_restorable(&self) -> bool {
        self.keeps_content()
            || self.before.as_ref().is_none_or(|before| match before.kind {
                Kind::File => before.copy_at.is_some(),
                Kind::Directory => !before.unlisted,
                Kind::Symlink => true,
                Kind::Other => false,
            })
    }

    pub fn change(&self) -> Change {
        let (before, after) = (self.before.as_ref().map(Node::state), self.after.as_ref().map(Node::state));
        Change { path: self.name.to_string(), before, after }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    pub actions: Vec<Vec<Delta>>,
    /// Some action may have changed more than was seen.
    pub partial: bool,
}

impl Journal {
    /// One delta for each path that the actions, taken together, changed. Parents first.
    pub fn net(&self) -> Vec<Delta> {
        let mut net = BTreeMap::<&Name, Delta>::new();
        for delta in self.actions.iter().flatten() {
            let merged = match net.remove(&delta.name) {
                Some(earlier) if alike(earlier.after.as_ref(), delta.before.as_ref()) => {
                    Delta { after: delta.after.clone(), ..earlier }
                }
                Some(_) => Delta { shared: true, ..delta.clone() },
                None => delta.clone(),
            };
            if !alike(merged.before.as_ref(), merged.after.as_ref()) {
                net.insert(&delta.name, merged);
            }
        }
        net.into_values().collect()
    }
}

//! A short listing for the model, and which of the names in a task exist.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{Stat, lstat, stat};

use super::effects::path::label;
use super::effects::state::PathState;
use crate::protocol::workspace::{Entry, Kind, Survey};

const MAX_ENTRIES: usize = 500;
/// Read from one directory before sorting, so that a listing that is cut has no gaps unless the
/// directory is huge.
const MAX_READ: usize = 3000;

fn existing(dir: &Path, names: &[String]) -> Vec<Entry> {
    names
        .iter()
        .filter(|name| !name.is_empty())
        .filter_map(|name| Some(entry(name.clone(), &stat(resolve(dir, name)).ok()?)))
        .collect()
}

pub fn survey(dir: &Path, names: &[String]) -> Survey {
    let mut survey = Survey { named: existing(dir, names), ..Survey::default() };
    let mut waiting = VecDeque::from([dir.to_owned()]);
    while let Some(parent) = waiting.pop_front() {
        let Ok(listing) = fs::read_dir(&parent) else {
            survey.partial = true;
            continue;
        };
        let mut children: Vec<_> = listing.flatten().take(MAX_READ).map(|child| child.file_name()).collect();
        children.sort_unstable();
        for child in children {
            if survey.entries.len() == MAX_ENTRIES {
                return Survey { partial: true, ..survey };
            }
            let path = parent.join(&child);
            let Ok(found) = lstat(&path) else { continue };
            let found = entry(label(&path, dir), &found);
            let is_entered = found.kind == Kind::Directory && !child.as_encoded_bytes().starts_with(b".");
            survey.entries.push(found);
            if is_entered {
                waiting.push_back(path);
            }
        }
    }
    survey
}

fn resolve(dir: &Path, name: &str) -> PathBuf {
    match (Path::new(name).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => dir.join(name),
    }
}

fn entry(path: String, stat: &Stat) -> Entry {
    let PathState { kind, size, mode, .. } = PathState::new(stat);
    Entry { path, kind, size, mode }
}

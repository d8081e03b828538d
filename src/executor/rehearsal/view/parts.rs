//! The mounts that an overlay view is made of, and which of them holds a path.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Part {
    /// A directory whose writes land in scratch space.
    Layer,
    /// The real file, read-only, until its first change has it copied.
    Borrowed,
    /// The real thing, read-only for good.
    Frozen,
}

/// By their real paths.
#[derive(Default)]
pub struct Parts(pub(super) BTreeMap<PathBuf, Part>);

impl Parts {
    pub fn at(&self, path: &Path) -> Option<Part> {
        self.0.get(path).copied()
    }

    /// The innermost layer that holds `path`. None if a write there would not land in scratch space.
    pub fn layer_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let mut around = path.ancestors().filter_map(|ancestor| Some((ancestor, self.at(ancestor)?)));
        around
            .find(|(_, part)| *part != Part::Borrowed)
            .filter(|(_, part)| *part == Part::Layer)
            .map(|it| it.0)
    }

    /// Those at or below `path`, outer ones first.
    pub fn within<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a Path, Part)> {
        let later = self.0.range::<Path, _>((Included(path), Unbounded));
        later.map(|(top, part)| (top.as_path(), *part)).take_while(move |(top, _)| top.starts_with(path))
    }

    pub fn layers(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(_, part)| **part == Part::Layer).map(|(top, _)| top.as_path())
    }
}

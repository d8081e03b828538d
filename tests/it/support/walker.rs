//! The state of every path in a container, by `walk.py`, which shares no code with the executor.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Stdio};

use crate::support::container::Container;
use crate::support::run::Reaped;

/// By absolute path: the kind, mode, owner, and bytes or link target, as a line for a person.
pub type Tree = BTreeMap<String, String>;

pub struct Walker {
    child: Reaped,
    replies: BufReader<ChildStdout>,
    tree: Tree,
}

impl Walker {
    pub fn start(container: &Container) -> Self {
        let mut command = container.exec(&[]);
        command.args(["python3", "-Bc", include_str!("walk.py")]);
        let mut child = Reaped(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        Self { replies: BufReader::new(child.0.stdout.take().unwrap()), child, tree: Tree::new() }
    }

    pub fn walk(&mut self) -> Tree {
        writeln!(self.child.0.stdin.as_ref().unwrap()).unwrap();
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        let changes: BTreeMap<String, Option<String>> =
            serde_json::from_str(&line).expect("the walker ended");
        for (path, state) in changes {
            match state {
                Some(state) => self.tree.insert(path, state),
                None => self.tree.remove(&path),
            };
        }
        self.tree.clone()
    }
}

/// The paths whose state is not the same in both.
pub fn differences<'a>(old: &'a Tree, new: &'a Tree) -> impl Iterator<Item = &'a String> {
    let changed = old.iter().filter(|(path, state)| new.get(*path) != Some(state)).map(|(path, _)| path);
    changed.chain(new.keys().filter(|path| !old.contains_key(*path)))
}

/// Whether that is the state of a file with this content.
pub fn holds(state: &str, content: &str) -> bool {
    let mut crc = flate2::Crc::new();
    crc.update(content.as_bytes());
    state.ends_with(&format!(" {} bytes {:08x}", content.len(), crc.sum()))
}

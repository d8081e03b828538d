//! Someone else, who writes files of their own while the task runs. Nothing records them.

use std::collections::BTreeMap;

use crate::support::container::Container;
use crate::support::executor::Executor;
use crate::support::walker::{Tree, holds};

pub struct Writer {
    executor: Executor,
    /// The first is busy until it is stopped.
    stopper: Executor,
    /// Absolute, with a final slash.
    places: Vec<String>,
    turns: usize,
}

impl Writer {
    pub fn start(container: &Container) -> Self {
        let [executor, mut stopper] = [(); 2].map(|()| Executor::inside(container, &[]));
        stopper.output_of("mkfifo /dev/stop /dev/pause");
        Self { executor, stopper, places: Vec::new(), turns: 0 }
    }

    pub fn move_to(&mut self, places: Vec<String>) {
        (self.places, self.turns) = (places, 0);
    }

    /// Writes all the while that `work` runs.
    pub fn during<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let script = include_str!("writer.sh");
        self.executor.begin(0, &format!("PLACES='{}' TURN={}\n{script}", self.places.join(" "), self.turns));
        let result = work();
        self.stopper.output_of("echo 1<>/dev/stop");
        let reply = self.executor.reply();
        let last_line = reply["result"]["output"].as_str().and_then(|output| output.lines().last());
        self.turns = last_line.and_then(|line| line.parse().ok()).unwrap_or_else(|| panic!("{reply}"));
        result
    }

    pub fn owns(path: &str) -> bool {
        path.contains("/w-")
    }

    /// The paths that are not as the writer left them.
    pub fn losses(&self, tree: &Tree) -> Vec<String> {
        let written = self.written();
        let is_intact = |path: &String| {
            tree.get(path).zip(written.get(path)).is_some_and(|(state, content)| holds(state, content))
        };
        let unexpected = tree.keys().filter(|path| Self::owns(path) && !written.contains_key(*path));
        written.keys().filter(|path| !is_intact(path)).chain(unexpected).cloned().collect()
    }

    /// Each file's content, after the turns of `writer.sh` so far.
    fn written(&self) -> BTreeMap<String, String> {
        let mut files = BTreeMap::<_, String>::new();
        for (turn, place) in (0..self.turns).zip(self.places.iter().cycle()) {
            let name = if turn % 4 == 3 { "latest".to_owned() } else { turn.to_string() };
            files.insert(format!("{place}w-{name}"), format!("{turn}\n"));
            files.entry(format!("{place}w-log")).or_default().push_str(&format!("{turn}\n"));
        }
        files
    }
}

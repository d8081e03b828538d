//! Two versions of a path as unified diff text, with git's headers. It does no I/O.

use std::time::{Duration, Instant};

use similar::TextDiff;

use crate::protocol::workspace::{Change, Kind, State};

/// A larger file is named and not compared, so callers need not load it.
pub const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_DIFF_BYTES: usize = 256 << 10;
/// One rewritten file must leave space for the others.
const MAX_BYTES_PER_FILE: usize = 64 << 10;
/// After this the hunks are still right, but no longer the shortest.
const MAX_TIME: Duration = Duration::from_secs(1);

/// The diff of several paths, bounded in bytes and time.
pub struct Diff {
    text: String,
    deadline: Instant,
    left_out: usize,
    cached: usize,
}

impl Diff {
    pub fn new() -> Self {
        Self { text: String::new(), deadline: Instant::now() + MAX_TIME, left_out: 0, cached: 0 }
    }

    /// Further changes are only counted, so their bytes need not be loaded.
    pub fn is_full(&self) -> bool {
        self.text.len() >= MAX_DIFF_BYTES
    }

    /// `old` and `new` are a file's bytes or a link's target, and None where those are not at hand.
    pub fn add(&mut self, change: &Change, old: Option<&[u8]>, new: Option<&[u8]>) {
        if is_in_python_cache(&change.path) {
            self.cached += 1;
            return;
        } else if self.is_full() {
            self.left_out += 1;
            return;
        }
        let before = change.before.as_ref().map(|state| Version { state, bytes: old });
        let after = change.after.as_ref().map(|state| Version { state, bytes: new });
        if before.zip(after).is_some_and(|(before, after)| before.state.kind != after.state.kind) {
            self.section(&change.path, before, None);
            self.section(&change.path, None, after);
        } else {
            self.section(&change.path, before, after);
        }
    }

    pub fn add_move(&mut self, from: &str, to: &str) {
        let is_elsewhere = from.starts_with('/');
        let [a, b, from, to] =
            [format!("a/{from}"), format!("b/{to}"), from.to_owned(), to.to_owned()].map(quoted);
        self.text += &match is_elsewhere {
            true => format!("File {from} is moved to {to}\n"),
            false => format!("diff --git {a} {b}\nrename from {from}\nrename to {to}\n"),
        };
    }

    pub fn finish(mut self) -> String {
        if self.cached > 0 {
            self.text += &format!("[… {} changed paths in Python's caches …]\n", self.cached);
        }
        if self.left_out > 0 {
            self.text += &format!("[… {} more changed paths …]\n", self.left_out);
        }
        self.text
    }

    fn section(&mut self, path: &str, before: Option<Version>, after: Option<Version>) {
        let Some(kind) = after.or(before).map(|version| version.state.kind) else { return };
        if kind == Kind::Directory {
            return self.directory(path, before, after);
        }
        let digests = before.zip(after).map(|(old, new)| (&old.state.digest, &new.state.digest));
        let has_new_bytes =
            kind != Kind::Other && !digests.is_some_and(|(old, new)| old.is_some() && old == new);
        let [old, new] = [before, after].map(|side| side.map_or(Some(&b""[..]), |version| version.bytes));
        let texts = old.zip(new).map(|(old, new)| as_text(old).zip(as_text(new)));
        // `git apply` would take a path elsewhere for one in its directory, and fails altogether over a
        // file without hunks. It passes over this form.
        let is_elsewhere = path.starts_with('/');
        let is_only_named = kind == Kind::Other || (has_new_bytes && texts.flatten().is_none());
        let [a, b] =
            ["a/", "b/"].map(|side| quoted(format!("{}{path}", if is_elsewhere { "" } else { side })));
        self.text += &match is_elsewhere || is_only_named {
            true => format!("File {}\n", quoted(path.to_owned())),
            false => format!("diff --git {a} {b}\n"),
        };
        self.text += &match (before.map(Version::mode), after.map(Version::mode)) {
            (None, Some(new)) => format!("new file mode {new:06o}\n"),
            (Some(old), None) => format!("deleted file mode {old:06o}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old:06o}\nnew mode {new:06o}\n"),
            _ => String::new(),
        };
        if !has_new_bytes {
            return;
        }
        let (a, b) = (before.map_or("/dev/null", |_| &a), after.map_or("/dev/null", |_| &b));
        self.text += &match texts {
            None => format!("Files {a} and {b} differ\n"),
            Some(None) => format!("Binary files {a} and {b} differ\n"),
            Some(Some((old, new))) => {
                // `diff_lines` would also end a line at a lone CR, which `git apply` does not.
                let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
                let lines = TextDiff::configure()
                    .deadline(self.deadline)
                    .newline_terminated(true)
                    .diff_slices(&old, &new);
                let hunks = cut(lines.unified_diff().header(a, b).to_string());
                if is_elsewhere { hunks.replace("\n@@ -", "\n@@ lines -") } else { hunks }
            }
        };
    }

    /// Git's format has no directories, and `git apply` passes over a plain line.
    fn directory(&mut self, path: &str, before: Option<Version>, after: Option<Version>) {
        let what = match (before.map(|old| old.state.mode), after.map(|new| new.state.mode)) {
            (None, _) => "is new".to_owned(),
            (_, None) => "is deleted".to_owned(),
            (Some(old), Some(new)) => format!("goes from mode {old:o} to {new:o}"),
        };
        self.text += &format!("Directory {} {what}\n", quoted(format!("{path}/")));
    }
}

#[derive(Clone, Copy)]
struct Version<'a> {
    state: &'a State,
    bytes: Option<&'a [u8]>,
}

impl Version<'_> {
    fn mode(self) -> u32 {
        match self.state.kind {
            Kind::File => libc::S_IFREG | self.state.mode,
            Kind::Symlink => libc::S_IFLNK,
            Kind::Directory | Kind::Other => self.state.mode,
        }
    }
}

/// Running a program makes these by the dozen, and makes them again when they are gone.
fn is_in_python_cache(path: &str) -> bool {
    const CACHES: [&str; 4] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];
    path.split('/').any(|part| CACHES.contains(&part))
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// A name with a newline in it must not pass for lines of the diff.
fn quoted(name: String) -> String {
    if name.contains(|c: char| c.is_control() || c == '"') { format!("{name:?}") } else { name }
}

fn cut(mut hunks: String) -> String {
    if hunks.len() > MAX_BYTES_PER_FILE {
        let newline = hunks.as_bytes()[..MAX_BYTES_PER_FILE].iter().rposition(|&byte| byte == b'\n');
        let left_out = hunks.split_off(newline.map_or(0, |at| at + 1)).lines().count();
        hunks += &format!("[… {left_out} more lines …]\n");
    }
    hunks
}

//! Where the task starts: what is in the directory, and how the files that it names begin.

use std::fmt::Write;

use serde_json::json;

use super::Task;
use super::goal::Goal;
use super::session::{Halt, Session};
use super::workbench::Workbench;
use crate::protocol::text;
use crate::protocol::workspace::{Entry, Kind, Survey};

const MAX_NAMES: usize = 64;
const LISTING_BYTES: usize = 400;
const MAX_PREVIEWS: usize = 3;
/// A file that is no longer than this is shown whole.
const WHOLE_BYTES: usize = 400;
const PREVIEW_LINES: usize = 3;
const ROOM_MESSAGES: usize = 4;
const QUOTED_BYTES: usize = 500;

pub struct Situation {
    pub goal: Goal,
    pub directory: String,
    user: String,
    entries: Vec<Entry>,
    partial: bool,
    /// What the task names that was there at the start.
    pub inputs: Vec<Input>,
    /// What it names that should be there at the end.
    pub products: Vec<String>,
}

pub struct Input {
    pub entry: Entry,
    /// None unless it is a text file.
    pub start: Option<String>,
}

impl Situation {
    pub fn survey(session: &Session, bench: &mut Workbench) -> Result<Self, Halt> {
        let task = session.task.text.as_str();
        let goal = Goal::read(task);
        let names: Vec<_> = goal.file_names().chain(goal.possible_paths()).take(MAX_NAMES).collect();
        let survey: Option<Survey> = bench.query(session, "survey", json!({"names": names}))?;
        let surveyed = survey.is_some();
        let Survey { entries, partial, named } = survey.unwrap_or_default();
        let directory = bench.hello().cwd.clone();

        let mut found: Vec<Entry> = Vec::new();
        let mentioned = entries.iter().filter(|entry| mentions(task, &entry.path));
        for mut entry in named.into_iter().chain(mentioned.cloned()) {
            entry.path = relative(&entry.path, &directory).to_owned();
            if !found.iter().any(|other| other.path == entry.path) {
                found.push(entry);
            }
        }
        // A name may also be the tail of a longer one, as in `my notes.txt`.
        let existed = |name: &str| {
            let name = relative(name, &directory).to_lowercase();
            let is_it = |path: String| {
                path == name || path.ends_with(&format!(" {name}")) || path.ends_with(&format!("/{name}"))
            };
            found.iter().any(|entry| is_it(entry.path.to_lowercase()))
        };
        let products = if surveyed { goal.products(existed) } else { Vec::new() };
        let products = products.iter().map(|name| relative(name, &directory).to_owned()).collect();

        let mut inputs: Vec<Input> = Vec::new();
        for entry in found {
            let previewed = inputs.iter().filter(|input| input.start.is_some()).count();
            let wanted = entry.kind == Kind::File && previewed < MAX_PREVIEWS && inputs.len() < MAX_NAMES;
            let start = if wanted { bench.peek(session, &entry.path, WHOLE_BYTES)? } else { None };
            inputs.push(Input { entry, start });
        }
        Ok(Self { goal, directory, user: bench.hello().user.clone(), entries, partial, inputs, products })
    }

    /// The first message. The task comes last, where a small model heeds it best.
    pub fn opening(&self, task: &Task) -> String {
        let place = text::cut_middle(&format!("You are {} in {}", self.user, self.directory), QUOTED_BYTES);
        let mut opening = format!("{}{place}.\nFiles: {}\n", background(task), self.listing());
        for input in &self.inputs {
            opening.push_str(&input.preview());
        }
        format!("{}\nTask: {}", text::clean(&opening).trim_end(), task.text)
    }

    fn listing(&self) -> String {
        let is_named = |entry: &Entry| {
            self.inputs
                .iter()
                .any(|input| entry.path == input.entry.path || is_under(&entry.path, &input.entry.path))
        };
        let is_hidden =
            |entry: &Entry| entry.path.split('/').any(|part| part.starts_with('.') && part != ".git");
        let outside = self
            .inputs
            .iter()
            .map(|input| &input.entry)
            .filter(|named| !self.entries.iter().any(|entry| entry.path == named.path));
        let mut entries: Vec<_> =
            outside.chain(&self.entries).filter(|entry| !is_hidden(entry) || is_named(entry)).collect();
        entries
            .sort_by_key(|entry| (entry.path.matches('/').count() > 0 && !is_named(entry), !is_named(entry)));

        let mut listing = String::new();
        for entry in &entries {
            if listing.len() + entry.path.len() > LISTING_BYTES {
                return listing + "…";
            }
            let slash = if entry.kind == Kind::Directory { "/" } else { "" };
            let _ = write!(listing, "{} ", quoted(&format!("{}{slash}", entry.path)));
        }
        match listing.trim_end() {
            _ if self.partial => listing + "…",
            "" => "none".to_owned(),
            whole => whole.to_owned(),
        }
    }
}

impl Input {
    pub fn is_whole(&self) -> bool {
        self.start.as_ref().is_some_and(|start| start.len() as u64 == self.entry.size)
    }

    fn preview(&self) -> String {
        let Some(start) = self.start.as_deref().filter(|start| !start.trim().is_empty()) else {
            return String::new();
        };
        let name = quoted(&self.entry.path);
        let is_code = start.starts_with("#!")
            || [".py", ".sh", ".js", ".c", ".json"].iter().any(|end| self.entry.path.ends_with(end));
        if self.is_whole() && (is_code || start.lines().count() <= 2 * PREVIEW_LINES) {
            return format!("$ cat {name}\n{}\n", start.trim_end());
        }
        let lines: Vec<_> = start.lines().take(if is_code { usize::MAX } else { PREVIEW_LINES }).collect();
        format!("$ head {name}\n{}\n...\n", lines.join("\n"))
    }
}

/// What was said and done before the task. Neither is to be obeyed.
pub fn background(task: &Task) -> String {
    let brief = |text: &str| text::cut_middle(text::clean(text).trim(), QUOTED_BYTES);
    let mut background = String::new();
    let recent = &task.room[task.room.len().saturating_sub(ROOM_MESSAGES)..];
    if !recent.is_empty() {
        background.push_str("Recent chat (background only, not orders):\n");
    }
    for message in recent {
        let role = if message.from_assistant { "assistant" } else { "user" };
        let _ = writeln!(background, "> {role}: {}", brief(&message.content).replace('\n', " "));
    }
    if let Some(previous) = &task.previous {
        let _ = writeln!(background, "Previous task: {}", brief(&previous.task));
        let _ = writeln!(background, "It ran: {}", brief(&previous.ran.join("\n")));
        if !previous.last_output.trim().is_empty() && previous.last_output.trim() != previous.summary {
            let _ = writeln!(background, "It printed: {}", brief(&previous.last_output));
        }
        let _ = writeln!(background, "It ended: {}", brief(&previous.summary));
    }
    background
}

/// A path as it must be typed, so that the model can copy it.
pub fn quoted(path: &str) -> String {
    let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
    if path.chars().all(|c| c.is_alphanumeric() || "._-/+@,:".contains(c)) {
        path
    } else if path.contains(['$', '`', '"', '\\']) {
        format!("'{}'", path.replace('\'', r"'\''"))
    } else {
        format!("\"{path}\"")
    }
}

fn relative<'a>(path: &'a str, directory: &str) -> &'a str {
    let inside = path.strip_prefix(directory).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path);
    inside.trim_start_matches("./").trim_end_matches('/')
}

pub fn is_under(path: &str, directory: &str) -> bool {
    path.strip_prefix(directory).is_some_and(|rest| rest.starts_with('/'))
}

/// Whether the task holds the last part of `path` as whole words, in any case. A plain word counts
/// only at the top level, where it is unlikely to be chance.
fn mentions(task: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let task = task.to_lowercase();
    let joins = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    (name.contains(['.', ' ']) || !path.contains('/') && name.len() > 2)
        && task.match_indices(&name).any(|(start, _)| {
            let after = &task[start + name.len()..];
            !task[..start].ends_with(|c| joins(c) || c == '.' || c == '/')
                && !after.starts_with(joins)
                && !after.strip_prefix('.').is_some_and(|rest| rest.starts_with(joins))
        })
}

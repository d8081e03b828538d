//! Where the task starts: what is in the directory, and how the files that it names begin.

use std::cmp::Reverse;

use super::excerpt::Excerpt;
use super::goal::Goal;
use super::repair::{Repair, is_test};
use super::setting::Setting;
use super::table::Table;
use crate::agent::log::Action;
use crate::agent::settings::Settings;
use crate::protocol::workspace::{Entry, Kind, Survey};
use crate::shell;

const MAX_NAMES: usize = 64;
const MAX_PREVIEWS: usize = 3;
const OTHER_THAN_SETTING: &str = "add append back cat commit copy delete drop grep insert move print reload remove \
    rename restart run show sort start";
/// A file that is no longer than this is shown whole.
pub const WHOLE_BYTES: usize = 400;

/// The [`likeness`] at which one name is a slip for another.
pub const NEAR_MISS: f64 = 0.75;

#[derive(Clone)]
pub struct Situation {
    pub goal: Goal,
    pub directory: String,
    pub user: String,
    pub entries: Vec<Entry>,
    pub partial: bool,
    /// What the task names that was there at the start.
    pub inputs: Vec<Input>,
    /// What it names that should be there at the end.
    pub products: Vec<String>,
    /// Directories that products need.
    pub missing_directories: Vec<String>,
    /// Files that a question names, with nothing like them in the directory.
    pub absent: Vec<String>,
    pub table: Option<Table>,
    pub repair: Option<Repair>,
    pub setting: Option<Setting>,
    /// The running processes that a task about stopping one may mean.
    pub processes: Option<Excerpt>,
}

#[derive(Clone)]
pub struct Input {
    pub entry: Entry,
    /// None unless it is a text file.
    pub start: Option<String>,
    pub excerpt: Option<Excerpt>,
    /// None of its text is shown.
    pub is_secret: bool,
}

impl Situation {
    /// The paths that a survey should look for.
    pub fn names_in(goal: &Goal) -> Vec<String> {
        let parents = goal.file_names().filter_map(parent).take(MAX_NAMES);
        names(goal).into_iter().chain(parents).map(str::to_owned).collect()
    }

    /// No input has its start yet. Without a survey, nothing is expected.
    pub fn new(goal: Goal, directory: String, user: String, survey: Option<Survey>) -> Self {
        let (task, names) = (goal.text.as_str(), names(&goal));
        let surveyed = survey.is_some();
        let Survey { entries, partial, named } = survey.unwrap_or_default();

        let mut found: Vec<Entry> = Vec::new();
        let mentioned = entries.iter().filter(|entry| mentions(task, &entry.path));
        for mut entry in
            named.iter().filter(|entry| names.contains(&entry.path.as_str())).chain(mentioned).cloned()
        {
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
        // Beyond the names that were looked for, one cannot tell a product from an input.
        let is_known = surveyed && goal.file_names().count() <= MAX_NAMES;
        let products = if is_known { goal.products(existed) } else { Vec::new() };
        let products: Vec<_> = products.iter().map(|name| relative(name, &directory).to_owned()).collect();
        let is_missing = |path: &&str| !named.iter().any(|entry| relative(&entry.path, &directory) == *path);
        let mut missing_directories: Vec<_> =
            products.iter().filter_map(|path| parent(path)).filter(is_missing).map(str::to_owned).collect();
        missing_directories.dedup();

        let is_near = |name: &str| entries.iter().any(|entry| likeness(&entry.path, name) >= NEAR_MISS);
        let is_absent =
            |name: &&str| !existed(name) && !is_near(name) && !products.iter().any(|made| made == name);
        let is_sure = is_known && !partial && goal.is_inquiry();
        let absent = goal.file_names().filter(|_| is_sure).filter(is_absent).map(str::to_owned).collect();

        let inputs = found
            .into_iter()
            .map(|entry| Input { entry, start: None, excerpt: None, is_secret: false })
            .collect();
        Self {
            goal,
            directory,
            user,
            entries,
            partial,
            inputs,
            products,
            missing_directories,
            absent,
            table: None,
            repair: None,
            setting: None,
            processes: None,
        }
    }

    /// Gives the first few text files their start. `read` gives None for any other file.
    pub fn preview<E>(&mut self, mut read: impl FnMut(&str) -> Result<Option<String>, E>) -> Result<(), E> {
        let mut previews = 0;
        for input in self.inputs.iter_mut().take(MAX_NAMES).filter(|input| input.entry.kind == Kind::File) {
            if previews < MAX_PREVIEWS && !input.is_secret {
                input.start = read(&input.entry.path)?;
                previews += usize::from(input.start.is_some());
            }
        }
        Ok(())
    }

    pub fn is_only_about(&self, paths: &[String]) -> bool {
        let names_others = self.goal.file_names().any(|name| self.input(self.relative(name)).is_none());
        !names_others
            && !self.goal.is_inquiry()
            && self.inputs.len() == paths.len()
            && paths.iter().all(|path| self.input(path).is_some())
    }

    pub fn is_named(&self, path: &str) -> bool {
        self.input(path).is_some() || self.products.iter().any(|product| product == path)
    }

    /// The action for a block, with the task's awkward names quoted.
    pub fn block(&self, command: &str) -> Action {
        let mut names: Vec<_> =
            self.inputs.iter().map(|input| &input.entry.path).chain(&self.products).collect();
        names.retain(|name| shell::quoted(name) != **name);
        names.sort_by_key(|name| Reverse(name.len()));
        Action::block(
            &names.iter().fold(command.to_owned(), |command, name| shell::with_name_quoted(&command, name)),
        )
    }

    pub fn relative<'a>(&self, path: &'a str) -> &'a str {
        relative(path, &self.directory)
    }

    pub fn input(&self, path: &str) -> Option<&Input> {
        self.inputs.iter().find(|input| input.entry.path == path)
    }

    /// The git repository that the task is about: one that it names, else the only one.
    pub fn repository(&self) -> Option<&str> {
        let holders = self.entries.iter().filter_map(|entry| match entry.path.as_str() {
            ".git" => Some("."),
            path => path.strip_suffix("/.git"),
        });
        let all: Vec<_> = holders.collect();
        let named = all.iter().find(|path| self.input(path).is_some());
        named.or(all.first().filter(|first| all.len() == 1 || **first == ".")).copied()
    }

    /// The command that says whether the task is done: the person's, or else what was failing.
    pub fn check<'a>(&'a self, settings: &'a Settings) -> Option<&'a str> {
        settings.check.as_deref().or(self.repair.as_ref().map(|repair| &*repair.command))
    }

    /// The one file that the task asks about, or picks a result from that it wants saved.
    pub fn file_to_query(&self) -> Option<&Input> {
        let files: Vec<_> = self.inputs.iter().filter(|input| input.entry.kind == Kind::File).collect();
        let [input] = files[..] else { return None };
        let is_wanted = match &self.products[..] {
            [] => self.goal.is_inquiry() && self.absent.is_empty() && !self.goal.is_about_git(),
            // A model that sees a whole file can cut it with the usual tools.
            [product] => !input.is_whole() && !is_script(product) && self.missing_directories.is_empty(),
            _ => false,
        };
        Some(input).filter(|input| is_wanted && !input.is_secret && !is_script(&input.entry.path))
    }

    /// The one long file in which the task may want a single value changed, and nothing else done.
    pub fn file_to_configure(&self) -> Option<&Input> {
        let files: Vec<_> = self.inputs.iter().filter(|input| input.entry.kind == Kind::File).collect();
        let [input] = files[..] else { return None };
        let wants_more = self.goal.orders(OTHER_THAN_SETTING) || self.goal.says("backup then");
        let is_wanted = self.products.is_empty() && !self.goal.is_inquiry() && !wants_more;
        Some(input).filter(|input| {
            is_wanted && !input.is_secret && !input.is_whole() && !is_script(&input.entry.path)
        })
    }

    /// The pipeline that unwraps the only file that the task names.
    pub fn decoder(&self) -> Option<&str> {
        let [input] = &self.inputs[..] else { return None };
        let excerpt = input.excerpt.as_ref().filter(|excerpt| excerpt.is_decoded())?;
        Some(&*excerpt.command).filter(|_| self.goal.is_inquiry() || self.goal.says("decode"))
    }

    /// The task's one product, if it is a text file that an answer could be saved in.
    pub fn result_file(&self) -> Option<&str> {
        let [product] = &self.products[..] else { return None };
        (product.ends_with(".txt") && self.goal.says("put save store write")).then_some(product)
    }

    pub fn wants_passing_tests(&self) -> bool {
        let speaks_of_tests = self.goal.says("pytest test tests unittest")
            || self.inputs.iter().any(|input| is_test(&input.entry.path));
        let is_code = |path: &str| is_script(path) || is_test(path);
        let names_other_files =
            self.inputs.iter().any(|input| input.entry.kind == Kind::File && !is_code(&input.entry.path));
        let wants_a_pass = self.goal.says("green pass passes passing")
            || (!names_other_files
                && (self.goal.says("fix mend repair") || self.goal.says("sort") && self.goal.says("out")));
        // Passing tests would show nothing about the rest of such a task.
        let wants_more =
            self.goal.orders_a_change_besides("change correct edit fix get make modify repair turn");
        speaks_of_tests && wants_a_pass && !wants_more && self.products.is_empty()
    }

    /// The directory that the task names, with a final slash; or nothing, for the working one.
    pub fn project(&self) -> String {
        let is_project = |input: &&Input| {
            input.entry.kind == Kind::Directory && !is_test(&format!("{}/", input.entry.path))
        };
        self.inputs.iter().find(is_project).map(|input| format!("{}/", input.entry.path)).unwrap_or_default()
    }

    /// A new script, unless it is to be made from another.
    pub fn script_to_write(&self) -> Option<&str> {
        let from_another = self.inputs.iter().any(|input| is_script(&input.entry.path));
        let new = self.products.iter().find(|path| is_script(path));
        new.filter(|_| !from_another && !self.goal.says("blank download empty touch")).map(String::as_str)
    }

    pub fn script_to_repair(&self) -> Option<&Input> {
        self.inputs
            .iter()
            .find(|input| {
                is_script(&input.entry.path) && !(self.repair.is_some() && is_test(&input.entry.path))
            })
            .filter(|_| {
                (self.goal.speaks_of_a_fault() && self.goal.wants_change()) || self.goal.is_a_complaint()
            })
    }

    /// The script that the task orders to be run.
    pub fn script_to_run(&self) -> Option<&str> {
        let named = self.inputs.iter().map(|input| &input.entry.path).chain(&self.products);
        named
            .map(String::as_str)
            .find(|path| is_script(path))
            .filter(|_| self.goal.orders("execute launch run start"))
    }
}

impl Input {
    pub fn is_whole(&self) -> bool {
        self.start.as_ref().is_some_and(|start| start.len() as u64 == self.entry.size)
    }
}

pub fn is_script(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| matches!(extension, "sh" | "bash" | "py" | "js" | "pl" | "rb"))
}

fn names(goal: &Goal) -> Vec<&str> {
    goal.file_names().chain(goal.possible_paths()).take(MAX_NAMES).collect()
}

/// How alike two names are, from 0 to 1. Directories and letter case do not count.
pub fn likeness(one: &str, other: &str) -> f64 {
    let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_lowercase();
    strsim::normalized_damerau_levenshtein(&name(one), &name(other))
}

fn parent(path: &str) -> Option<&str> {
    path.rsplit_once('/').map(|(parent, _)| parent).filter(|parent| !parent.is_empty())
}

fn relative<'a>(path: &'a str, directory: &str) -> &'a str {
    let inside = path.strip_prefix(directory).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path);
    inside.trim_start_matches("./").trim_end_matches('/')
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

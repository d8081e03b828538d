//! Where the task starts: what is in the directory, and how the files that it names begin.

use std::cmp::Reverse;

use super::excerpt::Excerpt;
use super::failing::{Failing, is_test};
use super::goal::{Goal, file_name};
use super::setting_line::SettingLine;
use crate::agent::words;
use crate::protocol::Hello;
use crate::protocol::workspace::{Entry, Kind, Survey};
use crate::shell;

const MAX_NAMES: usize = 64;

/// The [`likeness`] at which one name is a slip for another.
pub const NEAR_MISS: f64 = 0.75;

#[derive(Clone)]
pub struct Situation {
    pub goal: Goal,
    pub directory: String,
    pub user: String,
    /// The path of hh-tools in the sandbox.
    pub executor: String,
    pub entries: Vec<Entry>,
    pub partial: bool,
    /// What the task names that was there at the start.
    pub inputs: Vec<Input>,
    /// What it names that should be there at the end.
    pub products: Vec<String>,
    /// Directories that products need.
    pub missing_directories: Vec<String>,
    /// Files that the task names, with nothing like them in the directory.
    pub absent: Vec<String>,
    pub failing: Option<Failing>,
    /// The text of `AGENTS.md`.
    pub project_notes: Option<String>,
    /// The line of a settings file that the task is about.
    pub setting: Option<SettingLine>,
}

#[derive(Clone)]
pub struct Input {
    pub entry: Entry,
    /// None unless it is a text file.
    pub start: Option<String>,
    /// `start` is all of it.
    pub is_whole: bool,
    /// What a reader of `start` cannot see, such as "CRLF line ends".
    pub form: Option<&'static str>,
    pub excerpt: Option<Excerpt>,
    /// None of its text is shown.
    pub is_secret: bool,
    pub origin: Origin,
    /// Some of those below a directory, by their paths from it.
    pub files: Vec<String>,
}

/// How the task comes to be about a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Named,
    /// By a name that was not in the working directory.
    Found,
    /// The conversation was about it, and the task names no other.
    Earlier,
}

impl Input {
    pub fn new(entry: Entry, origin: Origin) -> Self {
        Self {
            entry,
            start: None,
            is_whole: false,
            form: None,
            excerpt: None,
            is_secret: false,
            origin,
            files: Vec::new(),
        }
    }
}

impl Situation {
    /// The paths that a survey should look for.
    pub fn names_in(goal: &Goal) -> Vec<String> {
        let parents = goal.file_names().filter_map(parent).take(MAX_NAMES);
        names(goal).into_iter().chain(parents).map(str::to_owned).collect()
    }

    /// No input has its start yet. Without a survey, nothing is expected.
    pub fn new(goal: Goal, hello: &Hello, survey: Option<Survey>) -> Self {
        let (directory, user, executor) = (hello.cwd.clone(), hello.user.clone(), hello.binary.clone());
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
        let is_sure = is_known && !partial;
        let absent = goal.file_names().filter(|_| is_sure).filter(is_absent).map(str::to_owned).collect();

        let inputs = found.into_iter().map(|entry| Input::new(entry, Origin::Named)).collect();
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
            executor,
            failing: None,
            project_notes: None,
            setting: None,
        }
    }

    /// `command`, with the task's awkward names quoted.
    pub fn with_names_quoted(&self, command: &str) -> String {
        let mut names: Vec<_> =
            self.inputs.iter().map(|input| &input.entry.path).chain(&self.products).collect();
        names.retain(|name| shell::quoted(name) != **name);
        names.sort_by_key(|name| Reverse(name.len()));
        names.iter().fold(command.to_owned(), |command, name| shell::with_name_quoted(&command, name))
    }

    /// With the path of the one file that was found in place of its bare name.
    pub fn with_found_path(&self, text: &str) -> String {
        let is_found = |input: &&Input| {
            input.origin == Origin::Found || self.goal.is_inquiry() && input.entry.kind == Kind::File
        };
        let found = Vec::from_iter(self.inputs.iter().filter(is_found));
        let [Input { entry, .. }] = &found[..] else { return text.to_owned() };
        let is_its_name = |word: &str| word.eq_ignore_ascii_case(file_name(&entry.path));
        let path_for = |word: &regex::Captures| {
            if is_its_name(&word[0]) { entry.path.clone() } else { word[0].to_owned() }
        };
        regex!(r"[\w/.-]*\w").replace_all(text, path_for).into_owned()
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

    /// The only file that the task names, unless it is a script or a secret.
    pub fn only_data_file(&self) -> Option<&Input> {
        let files = Vec::from_iter(self.inputs.iter().filter(|input| input.entry.kind == Kind::File));
        let [input] = files[..] else { return None };
        Some(input).filter(|input| !input.is_secret && !is_script(&input.entry.path))
    }

    /// Whether the task is about what is under the encodings of the only file that it names.
    pub fn is_about_encoded_text(&self) -> bool {
        let is_encoded =
            matches!(&self.inputs[..], [Input { excerpt: Some(excerpt), .. }] if excerpt.is_decoded());
        is_encoded && (self.goal.is_inquiry() || self.goal.says(words::DECODING))
    }

    /// The one directory that the task names, if it names no file.
    pub fn only_directory(&self) -> Option<&Input> {
        let [input] = &self.inputs[..] else { return None };
        Some(input).filter(|input| input.entry.kind == Kind::Directory)
    }

    /// The task's one product, if it is a text file that an answer could be saved in.
    pub fn result_file(&self) -> Option<&str> {
        let [product] = &self.products[..] else { return None };
        (product.ends_with(".txt") && self.goal.says(words::SAVING)).then_some(product)
    }

    pub fn wants_passing_tests(&self) -> bool {
        let files = || self.inputs.iter().map(|input| &input.entry).filter(|entry| entry.kind == Kind::File);
        let speaks_of_tests =
            self.goal.says(words::TESTS) || self.inputs.iter().any(|input| is_test(&input.entry.path));
        let names_only_code = files().all(|file| is_script(&file.path) || is_test(&file.path));
        let wants_a_pass = self.goal.says(words::PASSING)
            || (names_only_code && regex!(words::FIX_IT).is_match(&self.goal.text));
        // Passing tests would show nothing about the rest of such a task.
        let wants_more = self.goal.orders_a_change_besides(words::MENDING) || !self.products.is_empty();
        speaks_of_tests && wants_a_pass && !wants_more && !self.blames_the_test()
    }

    /// Then mending the code until the test passes would break it.
    fn blames_the_test(&self) -> bool {
        regex!(words::A_WRONG_TEST).is_match(&self.goal.text)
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
        new.filter(|_| !from_another && !self.goal.says(words::WITHOUT_CONTENT)).map(String::as_str)
    }

    pub fn script_to_repair(&self) -> Option<&Input> {
        let goal = &self.goal;
        let is_a_complaint = regex!(words::A_COMPLAINT).is_match(&goal.text)
            && !goal.is_inquiry()
            && !goal.orders(words::RUNNING);
        let is_code = |path: &str| {
            is_script(path) && !(is_test(path) && (self.failing.is_some() || self.blames_the_test()))
        };
        let script = self.inputs.iter().find(|input| is_code(&input.entry.path));
        script.filter(|_| is_a_complaint || (goal.says(words::FAULTS) && goal.wants_change()))
    }

    /// The script that the task orders to be run.
    pub fn script_to_run(&self) -> Option<&str> {
        let named = self.inputs.iter().map(|input| &input.entry.path).chain(&self.products);
        named.map(String::as_str).find(|path| is_script(path)).filter(|_| self.goal.orders(words::RUNNING))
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
    let name = |path: &str| file_name(path).to_lowercase();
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
    let name = file_name(path).to_lowercase();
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

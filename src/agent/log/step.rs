//! An action, with what was observed when it was rehearsed or run.

use std::collections::BTreeMap;

use serde::Serialize;

use super::action::Action;
use crate::agent::changes::Commit;
use crate::protocol::rehearsal::Outside;
use crate::protocol::workspace::{Change, Entry};

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub action: Action,
    /// The protocol's `ok`: the tool did its work, whatever a command's exit code.
    pub answered: bool,
    pub failure: Option<Failure>,
    pub exit_code: Option<i32>,
    /// The result, as the model reads it.
    pub text: String,
    /// What a command printed or a file held, verbatim.
    pub output: Option<String>,
    /// The end of `output` that went to stderr, which only a rehearsal tells.
    pub stderr: String,
    /// The processes that it left running, in words.
    pub jobs: Option<String>,
    /// The TCP ports that those have opened, if the task is about a server.
    pub ports: Vec<u16>,
    pub reach: Reach,
    /// The guard has a say before it runs for real.
    pub held: bool,
    /// This step itself changed a file.
    pub wrote: bool,
    /// None for a step that cannot change any.
    pub files: Option<Files>,
}

/// How far an action's effects go, as its rehearsal showed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Reach {
    Inside,
    Outside(Outside),
    /// It could not be rehearsed.
    Unknown,
}

/// The files after a step.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Files {
    /// The net effect of this step and those before it: in its view, or for real.
    pub changes: Vec<Change>,
    pub partial: bool,
    /// How many more changes there are than are listed.
    pub unlisted: usize,
    /// Those of the task's products that the real directory holds.
    pub products: Vec<Entry>,
    /// How the first few changed files start. A binary one has None.
    pub texts: BTreeMap<String, Option<String>>,
    /// A script that the task names, and the syntax error that it now has.
    pub broken: Option<(String, String)>,
    /// A product that is not in the format of its extension, and that format.
    pub misformed: Option<(String, &'static str)>,
    /// The changes are those of real steps, so they include any beyond a view.
    pub is_recorded: bool,
    pub diff: Option<String>,
    /// The sandbox's directories for temporary files, as a rehearsal names them.
    pub temporary: Vec<String>,
    /// The commits that the real steps have made.
    pub commits: Vec<Commit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Failure {
    Exited(i32),
    TimedOut,
    /// It exited 0 after printing this error.
    Complained(String),
    /// By the guard, for this reason.
    Blocked(&'static str),
    /// It ran, and was kept from destroying this, of which undo could keep no copy.
    Held(String),
    /// It was not fit to run.
    Refused(String),
    /// It was not run, since it would overwrite what someone has put in this file since its rehearsal.
    Conflict(String),
    /// The executor could not do it.
    Call(String),
}

impl Failure {
    /// The guard or a person has said no.
    pub fn is_by_the_guard(&self) -> bool {
        matches!(self, Self::Blocked(_) | Self::Held(_))
    }
}

impl Step {
    pub fn new(action: &Action, text: String) -> Self {
        Self {
            action: action.clone(),
            answered: false,
            failure: None,
            exit_code: None,
            text,
            output: None,
            stderr: String::new(),
            jobs: None,
            ports: Vec::new(),
            reach: Reach::Inside,
            held: false,
            wrote: false,
            files: None,
        }
    }

    pub fn not_run(action: &Action, failure: Failure, why: &str) -> Self {
        Self { failure: Some(failure), ..Self::new(action, format!("[error: {why}]")) }
    }

    pub fn in_conflict(action: &Action, path: &str) -> Self {
        Self::not_run(action, Failure::Conflict(path.to_owned()), &format!("someone has just changed {path}"))
    }

    pub fn ran(&self) -> bool {
        !matches!(self.failure, Some(Failure::Blocked(_) | Failure::Refused(_) | Failure::Conflict(_)))
    }

    pub fn has_printed(&self) -> bool {
        self.output.as_deref().is_some_and(|output| !output.trim().is_empty())
    }

    /// It had no effect, so that running it again is harmless.
    pub fn only_looked(&self) -> bool {
        self.ran()
            && !self.wrote
            && match self.reach {
                Reach::Inside => true,
                Reach::Outside(_) => false,
                Reach::Unknown => self.action.only_shows(),
            }
    }

    /// Whether it is in a temporary directory, and not in the working directory.
    pub fn is_temporary(&self, change: &Change) -> bool {
        let mut directories = self.files.iter().flat_map(|files| &files.temporary);
        directories.any(|directory| std::path::Path::new(&change.path).starts_with(directory))
    }

    pub fn changes(&self) -> &[Change] {
        self.files.as_ref().map_or(&[], |files| &files.changes)
    }
}

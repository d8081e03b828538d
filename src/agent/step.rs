//! An action, with what was observed when it was rehearsed or run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use super::action::Action;
use crate::protocol::rehearsal::{Need, Outside};
use crate::protocol::workspace::Change;

#[derive(Clone, Debug)]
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
    /// Why the guard has a say before it runs for real.
    pub danger: Option<&'static str>,
    /// This step itself changed a file.
    pub wrote: bool,
    pub effects: StepEffects,
    /// Of a call that is held back: the index of its result among the messages.
    pub result_index: Option<usize>,
}

/// How far an action's effects go, as its rehearsal showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    Inside,
    Outside(Outside),
    /// It could not be rehearsed.
    Unknown,
}

/// Of a real step, or of a rehearsed one together with those before it in its view.
#[derive(Clone, Debug, Default)]
pub struct StepEffects {
    pub changes: Vec<Change>,
    pub partial: bool,
    pub contents: Rc<Contents>,
    pub diff: Option<String>,
    /// The sandbox's directories for temporary files, as a rehearsal names them.
    pub temporary: Vec<String>,
}

/// What a look into the changed files shows.
#[derive(Debug, Default)]
pub struct Contents {
    /// The first few files that have new bytes.
    pub rewrites: BTreeMap<String, Rewrite>,
    /// Deleted files whose bytes live on, packed or unpacked.
    pub repacked: BTreeSet<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Rewrite {
    /// None for a new file, or one that was not read in time.
    pub old: Option<FileStart>,
    pub new: FileStart,
    /// Why a script does not parse, if it is new or did before.
    pub syntax_error: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct FileStart {
    pub bytes: Vec<u8>,
    pub is_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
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
            danger: None,
            wrote: false,
            effects: StepEffects::default(),
            result_index: None,
        }
    }

    pub fn not_run(action: &Action, failure: Failure, why: &str) -> Self {
        Self { failure: Some(failure), ..Self::new(action, format!("[error: {why}]")) }
    }

    pub fn refused(action: &Action, why: &str) -> Self {
        Self::not_run(action, Failure::Refused(why.to_owned()), why)
    }

    pub fn in_conflict(action: &Action, path: &str) -> Self {
        Self::not_run(action, Failure::Conflict(path.to_owned()), &format!("someone has just changed {path}"))
    }

    pub fn ran(&self) -> bool {
        !matches!(self.failure, Some(Failure::Blocked(_) | Failure::Refused(_) | Failure::Conflict(_)))
    }

    pub fn printed(&self) -> &str {
        self.output.as_deref().unwrap_or_default()
    }

    pub fn has_printed(&self) -> bool {
        !self.printed().trim().is_empty()
    }

    /// It had no effect, so that running it again is harmless.
    pub fn only_looked(&self) -> bool {
        let stayed_inside =
            self.reach == Reach::Inside || (self.reach == Reach::Unknown && self.action.only_shows());
        self.ran() && !self.wrote && stayed_inside
    }

    /// Whether it is in a temporary directory, and not in the working directory.
    pub fn is_temporary(&self, change: &Change) -> bool {
        self.effects.temporary.iter().any(|directory| Path::new(&change.path).starts_with(directory))
    }

    pub fn changes(&self) -> &[Change] {
        &self.effects.changes
    }
}

impl FileStart {
    /// None for a binary file. Bytes that do not decode are replaced.
    pub fn text(&self) -> Option<String> {
        let (text, ..) = encoding_rs::UTF_8.decode(&self.bytes);
        let is_binary = text.contains('\0') || text.matches('\u{fffd}').count() * 4 > self.bytes.len();
        (!is_binary).then(|| text.into_owned())
    }
}

impl Reach {
    /// Completes "the command …".
    pub fn in_words(&self) -> String {
        let Self::Outside(Outside { need, path }) = self else { return "cannot be rehearsed here".into() };
        let what = match (need, path) {
            (Need::File, Some(path)) => path,
            (Need::File, None) => "a file elsewhere",
            (Need::Network, _) => "the network",
            (Need::Process, _) => "another process",
            (Need::Job, _) => "a background job",
            (Need::Time, _) => "more time",
            (Need::Space, _) => "more space",
            (Need::Other, _) => "the real sandbox",
        };
        format!("needs the outside ({what})")
    }
}

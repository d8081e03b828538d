//! The host-only requests that try a call in a private view of the sandbox.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reply::ToolReply;
use super::workspace::Change;

pub const REHEARSAL_SUPPORT: &str = "rehearsal_support";
pub const REHEARSE: &str = "rehearse";
pub const END_REHEARSAL: &str = "end_rehearsal";

/// `rehearsal_support {}`: which view this sandbox allows for its directory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Support {
    /// None where nothing can be rehearsed.
    pub view: Option<ViewKind>,
    /// Why it is no overlay, as a line for a person.
    pub shortfall: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ViewKind {
    Overlay,
    Copy,
}

/// The arguments of `rehearse`: a call of one of the three tools. It opens a view if none is open,
/// and otherwise builds on the calls before it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rehearse {
    pub name: String,
    pub arguments: Value,
    /// Discard the open view first.
    #[serde(default)]
    pub fresh: bool,
    #[serde(default)]
    pub diff: bool,
}

/// The result of `rehearse`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rehearsed {
    /// What the tool answered in the view.
    pub reply: ToolReply,
    /// All that differs since the view was opened.
    pub changes: Vec<Change>,
    /// There were too many changes to list.
    pub partial: bool,
    /// The view could not show what the call would really do.
    pub outside: Option<Outside>,
    /// `changes` as a bounded unified diff, if that was asked for.
    pub diff: Option<String>,
    /// The sandbox's directories for temporary files.
    #[serde(default)]
    pub temporary: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outside {
    pub need: Need,
    /// The absolute path, for [`Need::File`].
    pub path: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    /// To change a file, pipe, socket or device beyond the view.
    File,
    Network,
    /// To signal or inspect a process that it did not start.
    Process,
    /// To leave a process running.
    Job,
    Time,
    Space,
    /// Anything else that the view cannot do as the real sandbox would.
    #[serde(other)]
    Other,
}

/// The arguments of `end_rehearsal`, which discards the open view.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EndRehearsal {
    /// The next action does for real what the view holds, so `begin_action` is to check those paths.
    #[serde(default)]
    pub foresee: bool,
}

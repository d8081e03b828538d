//! What the loop is given: a task, and how to go about it.

use std::time::Duration;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::model::{self, Limits, Message};

#[derive(Clone, Debug, Default)]
pub struct Task {
    pub text: String,
    /// Recent messages from the room, oldest first. Untrusted.
    pub room: Vec<RoomMessage>,
    /// The conversation so far, oldest first.
    pub earlier: Vec<Recap>,
    /// Text that came with the task, such as a log. Untrusted.
    pub input: Option<String>,
}

#[derive(Clone, Debug)]
pub struct RoomMessage {
    pub from_assistant: bool,
    pub content: String,
}

/// An earlier task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recap {
    pub task: String,
    pub ran: Vec<String>,
    pub summary: String,
    pub last_output: String,
    /// All that a capable model said and read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub grant: Grant,
    /// A result that nothing confirms is not to be run.
    pub verified: bool,
    pub harness: Harness,
    pub dialect: Dialect,
    /// None follows the model.
    pub max_turns: Option<u32>,
    pub max_nudges: u32,
    pub command_timeout: Duration,
    pub deadline: Option<Duration>,
    /// Bytes of one result that the model reads; none leaves it to the model and the dialect.
    pub max_output: Option<usize>,
    pub destructive: Destructive,
    pub check: Option<String>,
    pub show_on: Option<String>,
}

/// What the model may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    Advise,
    /// Answer from what commands print in a private view. Nothing runs for real.
    ReadOnly,
    /// Rehearse only.
    DryRun,
    /// Run what a person has seen and approved.
    Review,
    Allow,
}

impl Settings {
    /// With a model's limits wherever the user gave none.
    pub fn or(&self, limits: Limits) -> Self {
        let max_turns = self.max_turns.or(Some(limits.turns));
        Self { max_turns, max_output: self.max_output.or(limits.result_bytes), ..self.clone() }
    }

    pub fn turns(&self) -> u32 {
        self.max_turns.unwrap_or(Limits::SMALL.turns)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            grant: Grant::Advise,
            verified: false,
            harness: Harness::Native,
            dialect: Dialect::Auto,
            max_turns: None,
            max_nudges: 2,
            command_timeout: Duration::from_secs(60),
            deadline: None,
            max_output: None,
            destructive: Destructive::Ask,
            check: None,
            show_on: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Harness {
    /// A bounded loop that reads each result
    Native,
    /// One model call and one shell block
    #[value(alias = "plain")]
    Simple,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    /// `script` for a model without tools or of under 5B parameters, else `tools`
    Auto,
    /// Function calls
    Tools,
    /// One shell block a turn
    Script,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destructive {
    /// Ask; refuse when nobody answers
    Ask,
    /// Refuse
    Deny,
    /// Run without asking
    Allow,
}

/// The way of working. `dialect` is never `Auto`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    pub harness: Harness,
    pub dialect: Dialect,
    pub is_small: bool,
    /// Under 2B. It is seldom sure of anything, and its yes or no says little.
    pub is_tiny: bool,
}

impl Policy {
    pub fn choose(settings: &Settings, takes_tools: bool, billions_of_parameters: Option<f64>) -> Self {
        let is_small = model::is_small(billions_of_parameters);
        let (harness, dialect) = match (settings.harness, settings.dialect) {
            (Harness::Simple, _) => (Harness::Simple, Dialect::Script),
            (_, Dialect::Tools) if !takes_tools && settings.grant != Grant::Advise => {
                (Harness::Simple, Dialect::Script)
            }
            (_, Dialect::Auto) if takes_tools && !is_small => (Harness::Native, Dialect::Tools),
            (_, Dialect::Auto) => (Harness::Native, Dialect::Script),
            (_, chosen) => (Harness::Native, chosen),
        };
        let is_tiny = billions_of_parameters.is_some_and(|billions| billions < 2.0);
        Self { harness, dialect, is_small, is_tiny }
    }
}

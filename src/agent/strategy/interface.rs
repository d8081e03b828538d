//! What a strategy is.

use crate::agent::prompt::Conversation;
use crate::agent::request::Situation;
use crate::agent::settings::Task;
use crate::agent::stall::{Flaw, Stall};
use crate::agent::step::Step;
use crate::agent::world::ReplyLength;

pub trait Strategy {
    /// The ways to put the task, one for each start on it.
    fn first_prompts(&self, task: &Task, situation: &Situation) -> Vec<Conversation>;

    /// The tag of the code fence that it asks for.
    fn language(&self) -> &'static str;

    /// None if `code` is not of its kind.
    fn block(&self, code: &str, situation: &Situation) -> Option<String>;

    /// A query or a function that runs on beyond this will not end.
    fn reply_length(&self) -> ReplyLength {
        ReplyLength::AtMost(160)
    }

    /// How many prompts of plain shell follow its own.
    fn shell_fallbacks(&self, _situation: &Situation) -> usize {
        usize::MAX
    }

    /// What only this strategy can see to be wrong.
    fn flaw(&self, _step: &Step, _situation: &Situation) -> Option<Flaw> {
        None
    }

    /// What a fresh start is told after `stall`. `last` is the step that it came from.
    fn advice(&self, _stall: &Stall, _last: Option<&Step>) -> Option<String> {
        None
    }

    /// Whether the model can learn from the shell's error. If not, it starts afresh.
    fn takes_corrections(&self) -> bool {
        false
    }

    /// Then they may outvote the first.
    fn later_prompts_show_more(&self) -> bool {
        false
    }
}

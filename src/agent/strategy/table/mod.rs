//! A question about a table, or a change to it, is asked for as SQL, so that the model only has to name columns.

mod choice;
mod columns;
mod command;
mod mistakes;
mod prompts;

pub use self::choice::TableStrategy;
use super::interface::Strategy;
use crate::agent::prompt::Conversation;
use crate::agent::request::Situation;
use crate::agent::settings::Task;
use crate::agent::stall::{Flaw, Stall};
use crate::agent::step::Step;

impl Strategy for TableStrategy {
    fn first_prompts(&self, task: &Task, situation: &Situation) -> Vec<Conversation> {
        self.prompts(task, situation)
    }

    fn language(&self) -> &'static str {
        "sql"
    }

    fn block(&self, code: &str, situation: &Situation) -> Option<String> {
        self.command(code, situation)
    }

    /// With a table that it cannot see, the model only guesses at fields. With `awk`, it ruins one.
    fn shell_fallbacks(&self, situation: &Situation) -> usize {
        let is_seen = situation.input(&self.path).is_some_and(|input| input.is_whole);
        usize::from(
            self.target.is_some()
                || if situation.goal.is_inquiry() {
                    is_seen
                } else {
                    !self.is_about_cells || !self.description.is_writable()
                },
        )
    }

    fn flaw(&self, step: &Step, situation: &Situation) -> Option<Flaw> {
        self.mistake(step, situation)
    }

    fn advice(&self, stall: &Stall, last: Option<&Step>) -> Option<String> {
        Self::correction(stall, last)
    }

    fn later_prompts_show_more(&self) -> bool {
        true
    }
}

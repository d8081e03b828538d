//! A turn of function calls.

use super::{Native, Progress};
use crate::agent::action::{Action, Failure};
use crate::agent::prompts;
use crate::agent::session::Halt;
use crate::model::ToolCall;

impl Native<'_, '_> {
    /// Every call gets an answer, since some servers refuse a conversation in which one has none.
    pub(super) fn make_calls(&mut self, mut calls: Vec<ToolCall>, prose: &str) -> Result<Progress, Halt> {
        for (index, call) in calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
            call.id = format!("call_{}_{index}", self.session.tally.model_calls);
        }
        self.conversation.model_said(prose, calls.clone());
        let first = self.bench.steps.len();
        let mut progress = Progress::Continues;
        for call in &calls {
            let blocked = self.bench.steps[first..]
                .iter()
                .any(|step| matches!(step.failure, Some(Failure::Blocked(_))));
            let mut answer = prompts::AFTER_BLOCKED.to_owned();
            if !blocked && !matches!(progress, Progress::Stopped(_)) {
                (answer, progress) = self.attempt(&Action::from_call(call))?;
            }
            self.conversation.answer(call, answer);
        }
        self.session.tally.turns += u32::from(self.bench.steps.len() > first);
        Ok(progress)
    }
}

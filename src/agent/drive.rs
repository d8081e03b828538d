//! The only loop: do what `decide` says, and write down what came of it.

use std::time::{Duration, Instant};

use super::act::Workbench;
use super::decide::{Next, Prompt, ReplyLength, Setup, decide};
use super::event::{Event, Watchers};
use super::halt::Halt;
use super::listener::Listener;
use super::log::{Action, Entry, Outcome, Remark, Unanswered};
use crate::model::{self, Chat, Reply, Request};

pub struct Driver<'a> {
    pub model: &'a mut dyn Chat,
    /// Tokens for the prompt and the reply together.
    pub window: u32,
    pub reply_tokens: u32,
    /// None for advice.
    pub workbench: Option<Workbench<'a>>,
    pub log: Vec<Entry>,
    pub model_time: Duration,
}

/// What `--dry-run` would have run, with its diff.
pub type DryRun = Option<(Vec<Action>, String)>;

impl<'a> Driver<'a> {
    pub fn drive(&mut self, setup: &Setup, watchers: &mut Watchers) -> Result<(Outcome, DryRun), Halt> {
        loop {
            watchers.interrupt.check()?;
            let entry = match decide(setup, &self.log) {
                Next::Ask(prompt) => Entry::Replied(self.ask(prompt, setup, watchers)?),
                Next::Rehearse { action, after, quietly } => {
                    Entry::Rehearsed(self.workbench()?.rehearse(&action, &after, quietly, watchers)?)
                }
                Next::Run { action, expected } => {
                    Entry::Ran(self.workbench()?.run(&action, &expected, watchers)?)
                }
                Next::Accept(step) => Entry::Ran(self.workbench()?.accept(*step, watchers)?),
                Next::Undo => Entry::Undone(self.workbench()?.undo()?),
                Next::Check(after) => Entry::Checked(self.workbench()?.check(after.as_deref(), watchers)?),
                Next::Review { actions, diff } => {
                    let commands: Vec<_> = actions.iter().map(Action::describe).collect();
                    Entry::Reviewed(watchers.confirm(commands.join("\n"), "review", Some(diff))?)
                }
                Next::Tell(remark) => {
                    watchers.emit(match &remark {
                        Remark::Notice(text) => Event::Notice { text: text.clone() },
                        Remark::Nudge(stall) => Event::Nudge { reason: stall.reason(), text: stall.cause() },
                    });
                    Entry::Told(remark)
                }
                Next::Stop { outcome, preview } => return Ok((outcome, preview)),
            };
            self.log.push(entry);
        }
    }

    pub fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.log
            .iter()
            .filter_map(|entry| if let Entry::Replied(Ok(reply)) = entry { Some(reply) } else { None })
    }

    fn workbench(&mut self) -> Result<&mut Workbench<'a>, Halt> {
        self.workbench.as_mut().ok_or_else(|| Halt::Failed("nothing can run without --allow".into()))
    }

    fn ask(
        &mut self,
        prompt: Prompt,
        setup: &Setup,
        watchers: &mut Watchers,
    ) -> Result<Result<Reply, Unanswered>, Halt> {
        let started = Instant::now();
        watchers.emit(Event::Thinking { on: true });
        let reply = self.fit_and_send(prompt, setup, watchers);
        watchers.emit(Event::Thinking { on: false });
        self.model_time += started.elapsed();
        Ok(match reply {
            Ok(reply) => Ok(reply),
            Err(model::Error::Interrupted(cause)) => return Err(cause.into()),
            Err(model::Error::ToolsUnsupported) => Err(Unanswered::ToolsUnsupported),
            Err(error) => Err(Unanswered::Failed(error.to_string())),
        })
    }

    fn fit_and_send(
        &mut self,
        prompt: Prompt,
        setup: &Setup,
        watchers: &mut Watchers,
    ) -> Result<Reply, model::Error> {
        let Prompt { mut conversation, temperature, length, one_block } = prompt;
        let mut listener =
            Listener { observer: watchers.observer, one_block: one_block.zip(setup.situation.as_ref()) };
        let max_tokens = match length {
            ReplyLength::Usual => self.reply_tokens,
            ReplyLength::Double => self.reply_tokens.saturating_mul(2),
            ReplyLength::AtMost(tokens) => tokens.min(self.reply_tokens),
        };
        // Repeatable, yet different for each call of a task.
        let seed = u32::try_from(self.replies().count() + 1).ok();
        conversation.fit(self.window - max_tokens.min(self.window / 2));
        loop {
            let (messages, tools) = (conversation.messages(), conversation.tools());
            let request = Request { messages, tools, temperature, seed, max_tokens };
            match self.model.chat(&request, &watchers.interrupt, &mut listener) {
                Err(model::Error::PromptTooLong(_)) if conversation.shrink() => {}
                reply => return reply,
            }
        }
    }
}

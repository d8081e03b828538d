//! One model's work on one task: what it has done so far, and what it may still spend.

use std::rc::Rc;

use super::action::Action;
use super::event::{Event, MORE_TURNS};
use super::halt::Halt;
use super::judge::Loss;
use super::report::TaskChanges;
use super::request::Situation;
use super::settings::{Dialect, Harness, Policy, Settings, Task};
use super::stall::Stall;
use super::step::{Failure, Step};
use super::world::{Prompt, ReplyLength, World};
use crate::model::{Message, Reply};

const SHELL_ACTIONS_A_TURN: u32 = 4;
const LEAST_SHELL_ACTIONS: u32 = 20;
const ONE_SHOT_COMMANDS: usize = 20;
const ONE_SHOT_BYTES: usize = 8192;
pub const RETRY_TEMPERATURE: f64 = 0.8;

pub type Steps = Vec<Rc<Step>>;

pub struct Work<'a> {
    pub world: &'a mut dyn World,
    pub task: &'a Task,
    pub settings: &'a Settings,
    pub situation: &'a Situation,
    pub policy: Policy,
    pub spent: Spent,
    /// What has run for real, or stands as an answer.
    pub real: Steps,
    /// The attempt in hand: rehearsed in one view, and not yet run.
    pub pending: Steps,
    /// The last rehearsal, whatever became of it.
    pub last_rehearsed: Option<Rc<Step>>,
    /// The real results of calls that were held back, each after the `result_index` of its rehearsal.
    pub late_results: Vec<(usize, String)>,
    /// Losses that the model or the person has said yes to.
    pub wanted_losses: Vec<Loss>,
    pub unwanted_losses: Vec<Vec<Loss>>,
    /// The guard or the person has said no to something.
    pub was_refused: bool,
    /// What a capable model has said and read, for a follow-up.
    pub exchange: Vec<Message>,
    max_turns: u32,
    was_cut_off: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    pub turns: u32,
    pub nudges: u32,
    pub shell_actions: u32,
    model_calls: u32,
}

impl<'a> Work<'a> {
    pub fn new(
        world: &'a mut dyn World,
        task: &'a Task,
        settings: &'a Settings,
        situation: &'a Situation,
        policy: Policy,
    ) -> Self {
        Self {
            world,
            task,
            settings,
            situation,
            policy,
            spent: Spent::default(),
            real: Vec::new(),
            pending: Vec::new(),
            last_rehearsed: None,
            late_results: Vec::new(),
            wanted_losses: Vec::new(),
            unwanted_losses: Vec::new(),
            was_refused: false,
            exchange: Vec::new(),
            max_turns: settings.turns(),
            was_cut_off: false,
        }
    }

    /// Whether a model call that may act is left. One more is kept for the wind-down.
    pub fn can_act(&self) -> bool {
        let most_calls =
            if self.is_one_shot() { 1 } else { self.max_turns.saturating_add(self.settings.max_nudges) };
        self.spent.turns < self.max_turns && self.spent.model_calls < most_calls
    }

    /// A person at a terminal may grant the turns once more.
    pub fn ask_for_more_turns(&mut self) -> Result<bool, Halt> {
        let question = format!("the model has used its {} turns", self.max_turns);
        let is_granted =
            self.world.is_at_terminal() && self.world.confirm(question, MORE_TURNS, None)?.is_ok();
        if is_granted {
            self.max_turns = self.max_turns.saturating_add(self.settings.turns());
        }
        Ok(is_granted)
    }

    /// One model call, with no correction and no second opinion.
    pub fn is_one_shot(&self) -> bool {
        self.policy.harness == Harness::Simple
    }

    /// The first reply of the usual length that is cut off is asked for again, with more room.
    pub fn ask(&mut self, prompt: Prompt) -> Result<Reply, Halt> {
        let reply = self.world.ask(prompt.clone())?;
        self.spent.model_calls += 1;
        if !reply.cut_off || prompt.length != ReplyLength::Usual || self.was_cut_off || !self.can_act() {
            return Ok(reply);
        }
        self.was_cut_off = true;
        self.notice("the reply was cut off, so nothing ran; asking again with more room");
        let temperature = if self.policy.dialect == Dialect::Script { RETRY_TEMPERATURE } else { 0.0 };
        self.ask(Prompt { length: ReplyLength::Double, temperature, ..prompt })
    }

    /// Counts `action` against the caps, or says which one it is over.
    pub fn spend_on(&mut self, action: &Action) -> Option<Stall> {
        let script = action.script()?;
        let (commands, bytes) = (script.statements().count(), action.describe().len());
        let cap = self.max_turns.saturating_mul(SHELL_ACTIONS_A_TURN).max(LEAST_SHELL_ACTIONS);
        self.spent.shell_actions += 1;
        if self.is_one_shot() && (commands > ONE_SHOT_COMMANDS || bytes > ONE_SHOT_BYTES) {
            return Some(Stall::Failed(Failure::Refused(format!(
                "the plan has {commands} commands and {bytes} bytes, and the caps are {ONE_SHOT_COMMANDS} and {ONE_SHOT_BYTES}"
            ))));
        }
        (self.spent.shell_actions > cap).then_some(Stall::ShellCap(cap))
    }

    pub fn notice(&mut self, text: impl Into<String>) {
        self.world.emit(Event::Notice { text: text.into() });
    }

    /// All that counts so far, real or not.
    pub fn steps(&self) -> Steps {
        [&self.real[..], &self.pending].concat()
    }

    pub fn pending_diff(&self) -> String {
        self.pending.iter().rev().find_map(|step| step.effects.diff.clone()).unwrap_or_default()
    }

    pub fn last_step(&self) -> Option<&Rc<Step>> {
        self.pending.last().or(self.real.last())
    }

    /// The record as it would be after `attempt`.
    pub fn net_record(&self, attempt: &[Rc<Step>]) -> TaskChanges {
        self.world.record().and_then(attempt.last().map_or(&[], |last| last.changes()))
    }
}

//! The strategies that apply to a task, and the conversation in hand.
//!
//! Other facts give another answer without the sloppiness of a warm sample, which also tends to
//! share the mistakes of the likeliest one.

use std::rc::Rc;

use super::interface::Strategy;
use super::quote::QuoteStrategy;
use super::repair::RepairStrategy;
use super::setting::SettingStrategy;
use super::shell::ShellStrategy;
use super::table::TableStrategy;
use crate::agent::action::Action;
use crate::agent::halt::Halt;
use crate::agent::judge::{self, Finding};
use crate::agent::prompt::{self, Conversation, wording};
use crate::agent::reply::{self, Reading};
use crate::agent::request::Situation;
use crate::agent::settings::Dialect;
use crate::agent::stall::Stall;
use crate::agent::step::Step;
use crate::agent::work::{RETRY_TEMPERATURE, Work};
use crate::agent::world::{Prompt, ReplyLength};
use crate::model::Reply;
use crate::shell::{self, Script};

pub struct Prompts {
    pub strategy: Rc<dyn Strategy>,
    pub conversation: Conversation,
    /// A query has failed.
    pub had_a_bad_query: bool,
    all: Vec<(Rc<dyn Strategy>, Conversation)>,
    made: usize,
    /// The likeliest reply would be the last one again.
    needs_variety: bool,
    /// What a fresh start keeps: each fact, and then the last hint.
    hints: Vec<String>,
}

impl Prompts {
    pub fn find(work: &mut Work) -> Result<Self, Halt> {
        let (task, situation) = (work.task, work.situation);
        let special: Option<Rc<dyn Strategy>> =
            if let Some(table) = TableStrategy::applies(work.world, task, situation)? {
                Some(Rc::new(table))
            } else if let Some(repair) = RepairStrategy::applies(situation) {
                Some(Rc::new(repair))
            } else if let Some(quote) = QuoteStrategy::applies(situation) {
                Some(Rc::new(quote))
            } else {
                SettingStrategy::applies(situation).map(|setting| Rc::new(setting) as _)
            };
        let of = |strategy: Rc<dyn Strategy>| {
            strategy.first_prompts(task, situation).into_iter().map(move |it| (strategy.clone(), it))
        };
        let in_shell = special.as_ref().map_or(usize::MAX, |special| special.shell_fallbacks(situation));
        let all =
            Vec::from_iter(special.into_iter().flat_map(of).chain(of(Rc::new(ShellStrategy)).take(in_shell)));
        let (strategy, conversation) = all[0].clone();
        Ok(Self {
            strategy,
            conversation,
            had_a_bad_query: false,
            all,
            made: 1,
            needs_variety: false,
            hints: Vec::new(),
        })
    }

    /// Asks, and enters the reply in the conversation. A query, a function or a line comes back as a block.
    pub fn ask(&mut self, work: &mut Work, length: ReplyLength) -> Result<Reading, Halt> {
        let (strategy, situation, is_shell) =
            (&self.strategy, work.situation, self.strategy.takes_corrections());
        let block_in =
            |reply: &Reply| reply::code(reply).ok().and_then(|code| strategy.block(&code, situation));
        let end = |text: &str| match is_shell {
            true => reply::end_of_block(text),
            // Where the code is of no use, a shell block after it would be.
            false => reply::end_of_code(text, strategy.language()).filter(|end| {
                block_in(&Reply { content: text[..*end].to_owned(), ..Reply::default() }).is_some()
            }),
        };
        let reply = work.ask(Prompt {
            temperature: if std::mem::take(&mut self.needs_variety) { RETRY_TEMPERATURE } else { 0.0 },
            length: if length == ReplyLength::Usual { strategy.reply_length() } else { length },
            end: (!self.conversation.offers_done()).then_some(&end),
            ..Prompt::new(&self.conversation)
        })?;
        if let Some(command) = block_in(&reply).filter(|_| !is_shell && reply.calls.is_empty()) {
            self.conversation.model_said(&reply.content, Vec::new());
            return Ok(Reading::Block { command, more: false, claim: None });
        }
        let reading = match reply::read(&reply, Dialect::Script) {
            // Beside `DONE:`, a block that has run is a quotation.
            Reading::Block { command, claim: Some(claim), .. }
                if work.steps().iter().any(|step| step.action.same_as(&Action::block(&command))) =>
            {
                Reading::Claim(claim)
            }
            Reading::Claim(_) | Reading::Prose(_) if !is_shell => Reading::Unusable(Stall::NoAction),
            reading => reading,
        };
        let said = match &reading {
            Reading::Block { command, .. } => {
                wording::fenced(&self.action(command, work.last_step(), situation).describe())
            }
            Reading::Calls { calls, .. } => {
                calls.iter().map(|call| format!("{} {}\n", call.name, call.arguments)).collect()
            }
            Reading::Unusable(Stall::CutOff | Stall::TooLong) => "(cut off)".to_owned(),
            _ => reply.content,
        };
        self.conversation.model_said(&said, Vec::new());
        Ok(reading)
    }

    /// The action for a block. A model takes its shell to stay in the directory that `last` went to.
    pub fn action(&self, command: &str, last: Option<&Rc<Step>>, situation: &Situation) -> Action {
        let last = last.filter(|step| {
            step.action.is_block() && step.failure.is_none() && self.strategy.takes_corrections()
        });
        let mut went =
            last.and_then(|step| step.action.script()).map(Script::directory_changes).unwrap_or_default();
        if shell::parse(command).directory_changes().first().is_some_and(|goes| went.contains(goes)) {
            went.clear();
        }
        went.push(command.to_owned());
        Action::block(&situation.with_names_quoted(&went.join("\n")))
    }

    /// What `attempt` comes to on top of all that has run.
    pub fn finding(&self, work: &Work, attempt: &[Rc<Step>]) -> Finding {
        let has_check = work.check_command().is_some();
        let flaw =
            attempt.last().and_then(|last| self.strategy.flaw(last, work.situation)).filter(|_| !has_check);
        match (
            judge::finding(&work.real, attempt, &work.net_record(attempt), work.situation, has_check),
            flaw,
        ) {
            (Finding::Settled, Some(flaw)) => Finding::Flawed(Stall::Flawed(flaw)),
            (_, Some(flaw)) if flaw.is_harm() => Finding::Flawed(Stall::Flawed(flaw)),
            (finding, _) => finding,
        }
    }

    /// Tells the model what is wrong, and the fix if one is known.
    pub fn tell(&mut self, stall: &Stall, task: &str, hint: Option<String>) {
        self.needs_variety = hint.is_none() && !matches!(stall, Stall::Declined(_));
        self.conversation.say(&prompt::nudge(stall, task, Dialect::Script, hint.as_deref()));
        let Some(hint) = hint else { return };
        self.hints.retain(|earlier| prompt::is_fact(earlier) && *earlier != hint);
        self.hints.push(hint);
    }

    /// Goes on to the next opening, with only the `steps` that count and what has been learned.
    pub fn start_afresh(&mut self, steps: &[Rc<Step>]) {
        self.open_next();
        if self.strategy.takes_corrections() {
            steps.iter().for_each(|step| self.conversation.recall(step));
            if let Some(last) = steps.last() {
                self.conversation.say(wording::how_to_go_on(Dialect::Script, last.failure.is_none()));
            }
            self.hints.iter().for_each(|hint| self.conversation.remind(hint));
        }
    }

    /// Asks the same again, with `advice`. False if that has been tried.
    pub fn reopen_with(&mut self, advice: String) -> bool {
        if self.hints.contains(&advice) {
            return false;
        }
        self.conversation = self.all[(self.made - 1) % self.all.len()].1.clone();
        self.conversation.say(&advice);
        self.hints.push(advice);
        true
    }

    /// Goes on to the next opening, if that is unused and of the same strategy.
    pub fn open_another_like_it(&mut self) -> bool {
        let is_like =
            self.all.get(self.made).is_some_and(|(strategy, _)| Rc::ptr_eq(strategy, &self.strategy));
        is_like.then(|| self.open_next()).is_some()
    }

    fn open_next(&mut self) {
        (self.strategy, self.conversation) = self.all[self.made % self.all.len()].clone();
        self.made += 1;
        self.needs_variety = self.made > self.all.len();
    }
}

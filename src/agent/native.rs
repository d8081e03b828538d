//! The native loop: ask, act, read the result, and nudge a model that stalls.

use super::action::{Action, Failure};
use super::conversation::Conversation;
use super::evidence::{self, Finding};
use super::session::{Conclusion, Halt, Sampling, Session};
use super::situation::Situation;
use super::stall::{MAX_SHELL_ACTIONS, Stall};
use super::verdict::{self, Verdict};
use super::workbench::Workbench;
use super::{Dialect, Event, agreement, prompts};
use crate::model::ToolCall;

struct Native<'a, 'b> {
    session: &'a mut Session<'b>,
    bench: &'a mut Workbench,
    dialect: Dialect,
    situation: Situation,
    conversation: Conversation,
    /// The conversation, and the number of steps, when nothing was last known to be wrong.
    sound: (Conversation, usize),
    /// How many of the steps the conversation had left behind when it last started afresh.
    forgotten: usize,
}

enum Progress {
    Continues,
    SeemsDone(String),
    Stalled(Stall),
    Stopped(Stall),
}

pub fn run(session: &mut Session, bench: &mut Workbench, dialect: Dialect) -> Result<Conclusion, Halt> {
    let situation = Situation::survey(session, bench)?;
    let conversation = Conversation::new(dialect, situation.opening(session.task));
    let sound = (conversation.clone(), 0);
    Native { session, bench, dialect, situation, conversation, sound, forgotten: 0 }.run()
}

impl Native<'_, '_> {
    fn run(&mut self) -> Result<Conclusion, Halt> {
        let mut cut_offs = 0;
        let mut roomy = false;
        loop {
            let winding_down = !self.session.can_act();
            if winding_down {
                self.conversation.say(prompts::WIND_DOWN);
            }
            let warm =
                self.dialect == Dialect::Script && (self.bench.steps.len() > self.sound.1 || cut_offs > 0);
            let reply = self.session.ask(&mut self.conversation, Sampling { warm, roomy })?;
            cut_offs += u32::from(reply.cut_off);
            roomy = reply.cut_off && cut_offs == 1 && !winding_down;

            let progress = match verdict::judge(&reply, self.dialect, &self.bench.steps) {
                Verdict::Calls { .. } | Verdict::Block(_) if winding_down => {
                    Progress::Stopped(self.out_of_turns())
                }
                Verdict::Calls { calls, prose } => self.make_calls(calls, &prose)?,
                Verdict::Block(block) => self.run_block(&block)?,
                Verdict::Done(summary) => {
                    self.conversation.model_said(&reply.content, Vec::new());
                    self.weigh_claim(summary)?
                }
                Verdict::Stalled(Stall::CutOff) if roomy && self.session.can_act() => {
                    self.session.notice("the reply was cut off, so nothing ran; asking again with more room");
                    Progress::Continues
                }
                Verdict::Stalled(stall) => {
                    self.conversation
                        .model_said(if reply.cut_off { "(cut off)" } else { &reply.content }, Vec::new());
                    Progress::Stalled(stall)
                }
            };
            let stall = match progress {
                Progress::Continues => continue,
                Progress::SeemsDone(summary) => match self.bench.check(self.session)? {
                    None => return Ok(Conclusion::Done(summary)),
                    Some(stall) => stall,
                },
                Progress::Stalled(stall) => stall,
                Progress::Stopped(stall) => return Ok(Conclusion::Stopped(stall)),
            };
            if self.session.can_act() && self.session.tally.nudges < self.session.settings.max_nudges {
                self.nudge(&stall);
            } else if winding_down || self.session.can_act() || !matches!(stall, Stall::Repeated) {
                return Ok(Conclusion::Stopped(stall));
            }
        }
    }

    fn nudge(&mut self, stall: &Stall) {
        self.session.tally.nudges += 1;
        self.session.emit(Event::Nudge { reason: stall.reason(), text: stall.cause() });
        self.conversation.say(&stall.nudge(&self.session.task.text, self.dialect));
    }

    fn out_of_turns(&self) -> Stall {
        let failure = self.bench.steps.last().and_then(|step| step.failure.clone());
        failure.map_or(Stall::TurnCap, Stall::Failed)
    }

    /// The model says that it has finished. With `--check`, that decides instead of the evidence.
    fn weigh_claim(&mut self, summary: String) -> Result<Progress, Halt> {
        let doubt = evidence::doubt(self.session, self.bench, &self.situation)?;
        Ok(match doubt.filter(|_| self.session.settings.check.is_none()) {
            Some(doubt) => Progress::Stalled(Stall::Doubt(doubt)),
            None => Progress::SeemsDone(summary),
        })
    }

    fn make_calls(&mut self, mut calls: Vec<ToolCall>, prose: &str) -> Result<Progress, Halt> {
        for (index, call) in calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
            call.id = format!("call_{}_{index}", self.session.tally.model_calls);
        }
        self.conversation.model_said(prose, calls.clone());
        let first = self.bench.steps.len();
        let mut progress = Progress::Continues;
        for call in &calls {
            let action = Action::from_call(call);
            let blocked = self.bench.steps[first..]
                .iter()
                .any(|step| matches!(step.failure, Some(Failure::Blocked(_))));
            let answer = if blocked {
                prompts::AFTER_BLOCKED.to_owned()
            } else {
                let answer;
                (answer, progress) = self.attempt(&action)?;
                answer
            };
            self.conversation.answer(call, answer);
        }
        self.session.tally.turns += u32::from(self.bench.steps.len() > first);
        Ok(progress)
    }

    /// Performs an action unless it is a repeat, and gives what the model is to be told.
    fn attempt(&mut self, action: &Action) -> Result<(String, Progress), Halt> {
        let repeated = self.bench.steps[self.forgotten..]
            .last()
            .filter(|last| last.action.same_as(action))
            .map(|last| last.text.clone());
        if repeated.is_some() && !action.only_looks() {
            return Ok((prompts::ALREADY_RAN.to_owned(), Progress::Stalled(Stall::Repeated)));
        }
        if action.script().is_some() && self.bench.shell_actions() >= MAX_SHELL_ACTIONS {
            return Ok((String::new(), Progress::Stopped(Stall::ShellCap)));
        }
        let text = self.bench.perform(self.session, action)?.text.clone();
        let progress = if repeated.as_ref() == Some(&text) {
            Progress::Stalled(Stall::Repeated)
        } else {
            Progress::Continues
        };
        Ok((text, progress))
    }

    fn run_block(&mut self, block: &str) -> Result<Progress, Halt> {
        let action = Action::block(block);
        let first = self.bench.steps.len();
        let is_correction = first > self.sound.1.max(self.forgotten);
        // A correction that starts over would do the first steps twice.
        let starts_over = self.bench.steps.last().is_some_and(|last| {
            !last.action.same_as(&action)
                && last.action.script().zip(action.script()).is_some_and(|(a, b)| a.starts_like(b))
        });
        if is_correction && starts_over {
            self.bench.take_back(self.session, first - 1, "to start over")?;
        }
        let (result, progress) = self.attempt(&action)?;
        self.conversation.model_said(&prompts::fenced(block), Vec::new());
        self.conversation.say(&result);
        self.session.tally.turns += u32::from(self.bench.steps.len() > first);
        if !matches!(progress, Progress::Continues) {
            return Ok(progress);
        }
        match evidence::weigh(self.session, self.bench, &self.situation)? {
            Finding::Settled => {
                let agreed = agreement::seek(self.session, self.bench, &self.situation)?;
                Ok(if agreed {
                    Progress::SeemsDone(evidence::summary(self.bench))
                } else {
                    Progress::Stopped(Stall::Unconfirmed)
                })
            }
            Finding::Open => {
                self.conversation.say(prompts::how_to_go_on(self.dialect, true));
                self.sound = (self.conversation.clone(), self.bench.steps.len());
                Ok(Progress::Continues)
            }
            Finding::Flawed(stall) => self.recover(stall, is_correction),
        }
    }

    /// After a flawed block: one correction with the error in view, then a fresh start, since a
    /// small model that sees its mistake tends to repeat it.
    fn recover(&mut self, stall: Stall, was_correction: bool) -> Result<Progress, Halt> {
        let did_harm = matches!(&stall, Stall::Doubt(doubt) if doubt.is_harm());
        let undone = did_harm
            && self.bench.take_back(self.session, self.sound.1, &format!("because {}", stall.cause()))?;
        if !self.session.can_act() {
            return Ok(Progress::Stopped(stall));
        }
        if was_correction && self.bench.take_back(self.session, self.sound.1, "to try afresh")? {
            self.conversation = self.sound.0.clone();
            self.forgotten = self.bench.steps.len();
        } else {
            if matches!(stall, Stall::Doubt(_)) && !did_harm {
                self.session.notice(format!("not done yet: {}", stall.cause()));
            }
            if undone {
                self.conversation.say(prompts::TAKEN_BACK);
            }
            self.conversation.say(&stall.nudge(&self.session.task.text, self.dialect));
        }
        Ok(Progress::Continues)
    }
}

//! The native loop: ask, act, read the result, and nudge a model that stalls.

mod blocks;
mod calls;

use super::action::Action;
use super::conversation::Conversation;
use super::opening::Openings;
use super::session::{Conclusion, Halt, Room, Sampling, Session};
use super::situation::Situation;
use super::stall::{MAX_SHELL_ACTIONS, Stall};
use super::verdict::{self, Verdict};
use super::workbench::Workbench;
use super::{Dialect, Event, evidence, hints, prompts};

struct Native<'a, 'b> {
    session: &'a mut Session<'b>,
    bench: &'a mut Workbench,
    dialect: Dialect,
    situation: Situation,
    openings: Openings,
    conversation: Conversation,
    /// How the next reply is to be sampled.
    sampling: Sampling,
    /// The first step that this conversation has seen.
    first_step: usize,
    /// The conversation, and the number of steps, after the last block that nothing was wrong with.
    sound: Option<(Conversation, usize)>,
    /// The last hint, which a fresh start keeps.
    cure: Option<String>,
}

enum Progress {
    Continues,
    SeemsDone(String),
    /// Worth a nudge, if one is left.
    Stalled(Stall),
    Stopped(Stall),
}

pub fn run(session: &mut Session, bench: &mut Workbench, dialect: Dialect) -> Result<Conclusion, Halt> {
    let situation = Situation::survey(session, bench)?;
    let mut openings = Openings::new(session.task, &situation, dialect);
    let (conversation, sampling) = openings.next();
    let first_step = bench.steps.len();
    Native {
        session,
        bench,
        dialect,
        situation,
        openings,
        conversation,
        sampling,
        first_step,
        sound: None,
        cure: None,
    }
    .run()
}

impl Native<'_, '_> {
    fn run(&mut self) -> Result<Conclusion, Halt> {
        let mut cut_offs = 0;
        loop {
            let winding_down = !self.session.can_act();
            if winding_down {
                self.conversation.say(prompts::WIND_DOWN);
            }
            let reply = self.session.ask(&mut self.conversation, std::mem::take(&mut self.sampling))?;
            cut_offs += u32::from(reply.cut_off);

            let progress = match verdict::judge(&reply, self.dialect, &self.bench.steps) {
                Verdict::Calls { .. } | Verdict::Block { .. } if winding_down => {
                    Progress::Stopped(self.out_of_turns())
                }
                Verdict::Calls { calls, prose } => self.make_calls(calls, &prose)?,
                Verdict::Block { command, more } => self.run_block(&command, more)?,
                Verdict::Done(summary) => {
                    self.conversation.model_said(&reply.content, Vec::new());
                    self.weigh_claim(summary)?
                }
                Verdict::Stalled(Stall::CutOff) if cut_offs == 1 && self.session.can_act() => {
                    self.session.notice("the reply was cut off, so nothing ran; asking again with more room");
                    self.sampling = Sampling { warm: self.dialect == Dialect::Script, room: Room::Double };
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
            let is_owed_a_wind_down =
                !winding_down && !self.session.can_act() && matches!(stall, Stall::Repeated);
            if self.session.can_act() && self.session.tally.nudges < self.session.settings.max_nudges {
                self.nudge(&stall)?;
            } else if !is_owed_a_wind_down {
                return Ok(Conclusion::Stopped(stall));
            }
        }
    }

    fn nudge(&mut self, stall: &Stall) -> Result<(), Halt> {
        self.session.tally.nudges += 1;
        self.session.emit(Event::Nudge { reason: stall.reason(), text: stall.cause() });
        let repeats_a_flaw = matches!(stall, Stall::Repeated)
            && (self.flawed_steps() > 0 || self.bench.steps.last().is_some_and(|last| last.taken_back));
        if !(self.dialect == Dialect::Script && repeats_a_flaw && self.start_afresh()?) {
            self.tell(stall);
        }
        Ok(())
    }

    /// Tells the model what is wrong, and the cure if one is known.
    fn tell(&mut self, stall: &Stall) {
        let hint = hints::hint(stall, self.bench.steps.last(), &self.situation);
        // Without a new fact, the likeliest reply is the last one again.
        self.sampling.warm = hint.is_none() && self.dialect == Dialect::Script;
        self.cure = hint.clone().or(self.cure.take());
        self.conversation.say(&stall.nudge(&self.session.task.text, self.dialect, hint));
    }

    fn out_of_turns(&self) -> Stall {
        self.bench.steps.last().and_then(|step| step.failure.clone()).map_or(Stall::TurnCap, Stall::Failed)
    }

    /// The model says that it has finished.
    fn weigh_claim(&mut self, summary: String) -> Result<Progress, Halt> {
        let doubt = evidence::doubt(self.session, self.bench, &self.situation)?;
        Ok(match doubt {
            Some(doubt) => Progress::Stalled(Stall::Doubt(doubt)),
            None => Progress::SeemsDone(summary),
        })
    }

    /// Performs an action unless it is a repeat, and gives what the model is to be told.
    fn attempt(&mut self, action: &Action) -> Result<(String, Progress), Halt> {
        let last = self.bench.steps.last();
        let earlier_result = last.filter(|last| last.action.same_as(action)).map(|last| last.text.clone());
        if earlier_result.is_some() && !action.only_looks() {
            return Ok((prompts::ALREADY_RAN.to_owned(), Progress::Stalled(Stall::Repeated)));
        }
        if action.script().is_some() && self.bench.shell_actions() >= MAX_SHELL_ACTIONS {
            return Ok((String::new(), Progress::Stopped(Stall::ShellCap)));
        }
        let result = self.bench.perform(self.session, action)?.text.clone();
        let is_stale =
            earlier_result.as_ref() == Some(&result) && self.bench.steps.len() > self.first_step + 1;
        Ok((result, if is_stale { Progress::Stalled(Stall::Repeated) } else { Progress::Continues }))
    }
}

//! The simple harness: one model call and one shell block.

use super::action::{Action, Failure};
use super::evidence::{self, Finding};
use super::opening::Openings;
use super::session::{Conclusion, Halt, Session};
use super::situation::Situation;
use super::stall::Stall;
use super::verdict::{self, Verdict};
use super::workbench::Workbench;
use super::{Dialect, summary};

const MAX_COMMANDS: usize = 20;
const MAX_BYTES: usize = 8192;

pub fn run(session: &mut Session, bench: &mut Workbench) -> Result<Conclusion, Halt> {
    let situation = Situation::survey(session, bench)?;
    let (mut conversation, sampling) = Openings::new(session.task, &situation, Dialect::Script).next();
    let reply = session.ask(&mut conversation, sampling)?;
    let plan = match verdict::judge(&reply, Dialect::Script, &[]) {
        Verdict::Block { command, .. } => vec![situation.block(&command)],
        Verdict::Calls { calls, .. } => calls.iter().map(Action::from_call).collect(),
        Verdict::Stalled(stall) => return Ok(Conclusion::Stopped(stall)),
        Verdict::Done(_) => return Ok(Conclusion::Stopped(Stall::NoAction)),
    };
    if let Some(excess) = excess(&plan) {
        return Ok(Conclusion::Stopped(Stall::Failed(Failure::Refused(excess))));
    }
    session.tally.turns += 1;
    for action in &plan {
        if let Some(failure) = &bench.perform(session, action)?.failure {
            return Ok(Conclusion::Stopped(Stall::Failed(failure.clone())));
        }
    }
    if let Finding::Flawed(stall) = evidence::weigh(session, bench, &situation)? {
        return Ok(Conclusion::Stopped(stall));
    }
    Ok(bench.check(session)?.map_or_else(|| Conclusion::Done(summary::of(bench)), Conclusion::Stopped))
}

fn excess(plan: &[Action]) -> Option<String> {
    let commands: usize =
        plan.iter().map(|action| action.script().map_or(1, |script| script.statements().count())).sum();
    let bytes: usize = plan.iter().map(|action| action.describe().len()).sum();
    if commands > MAX_COMMANDS {
        Some(format!("the plan has {commands} commands, and the cap is {MAX_COMMANDS}"))
    } else {
        (bytes > MAX_BYTES).then(|| format!("the plan has {bytes} bytes, and the cap is {MAX_BYTES}"))
    }
}

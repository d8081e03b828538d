//! A weak model's block can run cleanly and still be wrong, but seldom twice in the same way. So a
//! task is done when two attempts reach the same state.
//!
//! An attempt is only repeated where taking it back leaves no trace, so that nothing happens twice.

use std::collections::BTreeMap;

use super::action::Action;
use super::conversation::Conversation;
use super::evidence::{self, Finding};
use super::session::{Halt, Sampling, Session};
use super::situation::Situation;
use super::verdict::{self, Verdict};
use super::workbench::Workbench;
use super::{Dialect, changes, guard};
use crate::protocol::workspace::State;

/// What an attempt left behind.
#[derive(PartialEq)]
struct Outcome {
    files: BTreeMap<String, Option<State>>,
    /// Only where no file changed.
    output: Vec<String>,
}

struct Attempt {
    actions: Vec<Action>,
    outcome: Outcome,
}

/// Samples the task afresh until two attempts agree or the turns run out. Leaves the attempt that
/// was confirmed in place, or else the first. True unless a second opinion was sought in vain.
pub fn seek(session: &mut Session, bench: &mut Workbench, situation: &Situation) -> Result<bool, Halt> {
    let actions: Vec<_> =
        bench.standing().filter(|step| step.ran()).map(|step| step.action.clone()).collect();
    let repeatable = bench.is_reversible() && actions.iter().all(|action| is_repeatable(action, situation));
    if !repeatable || !session.can_act() || session.settings.check.is_some() {
        return Ok(true);
    }
    let mut attempts = vec![Attempt { actions, outcome: outcome(bench) }];
    let mut in_place = Some(0);
    let mut confirmed = None;
    let mut conversation = Conversation::new(Dialect::Script, situation.opening(session.task));
    while confirmed.is_none() && session.can_act() {
        let reply = session.ask(&mut conversation, Sampling { warm: true, roomy: false })?;
        let action = match verdict::judge(&reply, Dialect::Script, &bench.steps) {
            Verdict::Block(block) => Action::block(&block),
            // The model has nothing else to offer.
            Verdict::Done(_) if attempts.len() == 1 => {
                confirmed = Some(0);
                break;
            }
            _ => continue,
        };
        confirmed = attempts
            .iter()
            .position(|attempt| attempt.actions.last().is_some_and(|last| last.same_as(&action)));
        if confirmed.is_some() || !is_repeatable(&action, situation) {
            continue;
        }
        if !bench.take_back(session, 0, "to compare a second attempt")? {
            return Ok(false);
        }
        in_place = None;
        session.tally.turns += 1;
        bench.perform(session, &action)?;
        if let Finding::Settled = evidence::weigh(session, bench, situation)? {
            let outcome = outcome(bench);
            if attempts.iter().any(|attempt| attempt.outcome == outcome) {
                return Ok(true);
            }
            in_place = Some(attempts.len());
            attempts.push(Attempt { actions: vec![action], outcome });
        }
    }
    let chosen = confirmed.unwrap_or(0);
    if in_place != Some(chosen) {
        if !bench.take_back(session, 0, "to return to an earlier attempt")? {
            return Ok(false);
        }
        for action in &attempts[chosen].actions {
            bench.perform(session, action)?;
        }
        return Ok(
            confirmed.is_some() && matches!(evidence::weigh(session, bench, situation)?, Finding::Settled)
        );
    }
    Ok(confirmed.is_some())
}

fn is_repeatable(action: &Action, situation: &Situation) -> bool {
    action.is_contained(&situation.directory) && guard::in_shell(&action.describe()).is_empty()
}

fn outcome(bench: &Workbench) -> Outcome {
    let changed = bench.changes.iter().flat_map(|seen| &seen.task);
    let visible = changed.filter(|change| changes::opaque_directory(&change.path).is_none());
    let files: BTreeMap<_, _> = visible.map(|change| (change.path.clone(), change.after.clone())).collect();
    let printed = bench.steps.last().and_then(|step| step.output.as_deref()).filter(|_| files.is_empty());
    Outcome { output: printed.unwrap_or_default().split_whitespace().map(str::to_owned).collect(), files }
}

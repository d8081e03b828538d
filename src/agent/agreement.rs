//! A weak model's block can run cleanly and still be wrong, but seldom twice in the same way. So a
//! task is done when two attempts reach the same state.
//!
//! An attempt is only repeated where taking it back leaves no trace, so that nothing happens twice.

use std::collections::{BTreeMap, BTreeSet};

use super::action::Action;
use super::evidence::{self, Finding};
use super::opening::Openings;
use super::session::{Halt, Room, Sampling, Session};
use super::situation::Situation;
use super::verdict::{self, Verdict};
use super::workbench::Workbench;
use super::{Dialect, changes, guard, shell};
use crate::protocol::workspace::{Kind, State};

/// A longer text file is compared by its digest.
const COMPARED_BYTES: usize = 2048;
const COMPARED_FILES: usize = 8;
const SPARE_TOKENS: usize = 48;

struct Attempt {
    actions: Vec<Action>,
    /// For each changed path, and under "" for the output where nothing changed.
    outcome: BTreeMap<String, String>,
}

/// Asks afresh until two attempts agree or the angles run out, and leaves the one that
/// was confirmed in place, or else the first. False if sound attempts differ and none is confirmed.
pub fn seek(
    session: &mut Session,
    bench: &mut Workbench,
    situation: &Situation,
    openings: &mut Openings,
) -> Result<bool, Halt> {
    let may_write = bench.has_whole_checkpoint() && !bench.standing().all(|step| step.action.only_looks());
    let is_repeatable = |action: &Action| {
        (action.only_looks() || may_write && action.is_contained(&situation.directory))
            && action.script().is_none_or(shell::is_steady)
            && guard::in_shell(&action.describe()).is_empty()
    };
    let repeatable = bench.is_reversible() && bench.standing().all(|step| is_repeatable(&step.action));
    // Two programs that do the same seldom have the same text.
    let comparable = situation.script_to_write().is_none() && situation.script_to_repair().is_none();
    if !repeatable || !comparable || session.settings.check.is_some() {
        return Ok(true);
    }
    let mut attempts = vec![Attempt::in_place(session, bench, situation)?];
    // A reply with more tokens than the first has bytes is a runaway, and would take a minute.
    let bytes: usize = attempts[0].actions.iter().map(|action| action.describe().len()).sum();
    let room = Room::Tokens(u32::try_from(bytes + SPARE_TOKENS).unwrap_or(u32::MAX));
    let mut in_place = Some(0);
    let mut confirmed = None;
    while confirmed.is_none() && session.can_act() && openings.has_new_angle() {
        let (mut conversation, sampling) = openings.next();
        let reply = session.ask(&mut conversation, Sampling { room, ..sampling })?;
        let action = match verdict::judge(&reply, Dialect::Script, &bench.steps) {
            Verdict::Block { command, .. } => situation.block(&command),
            // The model has nothing else to offer.
            Verdict::Done(_) => break,
            _ => continue,
        };
        confirmed = attempts
            .iter()
            .position(|attempt| attempt.actions.last().is_some_and(|last| last.same_as(&action)));
        let has_failed = bench.steps.iter().any(|step| step.action.same_as(&action));
        if confirmed.is_some() || has_failed || !is_repeatable(&action) {
            continue;
        }
        if !bench.take_back(session, 0, "to compare another attempt")? {
            break;
        }
        in_place = None;
        session.tally.turns += 1;
        bench.perform(session, &action)?;
        if let Finding::Settled = evidence::weigh(session, bench, situation)? {
            let attempt = Attempt::in_place(session, bench, situation)?;
            if attempts.iter().any(|earlier| attempt.is_borne_out_by(earlier)) {
                return Ok(true);
            }
            confirmed = attempts.iter().position(|earlier| earlier.is_borne_out_by(&attempt));
            in_place = Some(attempts.len());
            attempts.push(attempt);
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
    }
    let holds = matches!(evidence::weigh(session, bench, situation)?, Finding::Settled);
    Ok(holds && (confirmed.is_some() || attempts.len() == 1))
}

impl Attempt {
    /// The same state; or, of two answers, the other says all that this one does.
    fn is_borne_out_by(&self, other: &Self) -> bool {
        let words = |attempt: &Self| {
            let words = regex!(r"[\w.-]+").find_iter(attempt.outcome.get("")?);
            Some(words.map(|word| word.as_str().to_owned()).collect::<BTreeSet<_>>())
        };
        self.outcome == other.outcome
            || words(self)
                .zip(words(other))
                .is_some_and(|(own, all)| !own.is_empty() && own.len() < all.len() && own.is_subset(&all))
    }

    fn in_place(session: &Session, bench: &mut Workbench, situation: &Situation) -> Result<Self, Halt> {
        let changed = bench.changes.as_ref().map(|seen| seen.task.clone()).unwrap_or_default();
        let mut outcome = BTreeMap::new();
        for change in changed.iter().filter(|change| changes::opaque_directory(&change.path).is_none()) {
            let state = match &change.after {
                Some(State { kind: Kind::File, size, mode, .. })
                    if outcome.len() < COMPARED_FILES && *size <= COMPARED_BYTES as u64 =>
                {
                    // An archive holds timestamps, so its size says more than its digest.
                    let text = bench.peek(session, &change.path, COMPARED_BYTES)?;
                    format!("{mode} {}", text.map_or(size.to_string(), |text| gist(&text, situation)))
                }
                other => format!("{other:?}"),
            };
            outcome.insert(change.path.clone(), state);
        }
        let last = bench.steps.last();
        if outcome.is_empty() {
            outcome.insert(
                String::new(),
                gist(last.and_then(|step| step.output.as_deref()).unwrap_or_default(), situation),
            );
        }
        let earlier = bench.standing().rev().skip(1).filter(|step| !step.changes.is_empty());
        let mut actions: Vec<_> = last.into_iter().chain(earlier).map(|step| step.action.clone()).collect();
        actions.reverse();
        Ok(Self { actions, outcome })
    }
}

/// Without what no task specifies: blank lines, padding, and a file's name beside a single result.
fn gist(text: &str, situation: &Situation) -> String {
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let [line] = lines[..] else { return lines.join("\n") };
    let mut names = situation.inputs.iter().map(|input| input.entry.path.as_str()).chain(["-"]);
    names.find_map(|name| line.strip_suffix(name)?.strip_suffix(' ')).unwrap_or(line).trim().to_owned()
}

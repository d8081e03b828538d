//! A weak model's block can run cleanly and still be wrong, but seldom twice in the same way. So
//! it is asked again, with other facts in view, and the attempts are compared in private.

use std::rc::Rc;

use super::conclude::Opinion;
use super::halt::Halt;
use super::judge::{self, Finding, Likeness};
use super::reply::Reading;
use super::step::Reach;
use super::strategy::{Prompts, mended};
use super::work::{Steps, Work};
use super::world::ReplyLength;

const SPARE_TOKENS: usize = 48;

/// Leaves the attempt to run in hand: the one that another bore out, or else the first.
pub fn seek(work: &mut Work, prompts: &mut Prompts) -> Result<Opinion, Halt> {
    let first = work.pending.clone();
    let Some(last) = first.last() else { return Ok(Opinion::Unconfirmed) };
    let is_untouched = work.real.iter().all(|step| step.only_looked() || !step.ran());
    let is_held = first.iter().any(|step| step.danger.is_some());
    if work.check_command().is_some()
        || !is_untouched
        || is_held
        || !judge::is_comparable(last, work.situation)
    {
        return Ok(Opinion::Unconfirmed);
    }
    // A reply with more tokens than the first has bytes is a runaway, and would take a minute.
    let bytes: usize = first.iter().map(|step| step.action.describe().len()).sum();
    let length = ReplyLength::AtMost(u32::try_from(bytes + SPARE_TOKENS).unwrap_or(u32::MAX));
    let (conversation, mut attempts, mut verdict) = (prompts.conversation.clone(), vec![first.clone()], None);
    while verdict.is_none() && work.can_act() && prompts.open_another_like_it() {
        match prompts.ask(work, length) {
            Ok(Reading::Block { command, .. }) => verdict = weigh(work, prompts, &mut attempts, &command)?,
            Ok(Reading::Calls { .. } | Reading::Unusable(_)) => {}
            Ok(Reading::Claim(_) | Reading::Prose(_)) => break,
            Err(Halt::Model(why)) => {
                work.notice(format!("no second opinion: {why}"));
                break;
            }
            Err(halt) => return Err(halt),
        }
    }
    let (chosen, opinion) = match verdict {
        // After one bad query, the next often runs only because it asks something else.
        None | Some((_, Opinion::Unconfirmed)) if prompts.had_a_bad_query => {
            (verdict.map_or(0, |(chosen, _)| chosen), Opinion::Disagreed)
        }
        None => (0, if attempts.len() > 1 { Opinion::Disagreed } else { Opinion::Unconfirmed }),
        Some(verdict) => verdict,
    };
    // Should the real run fail, the model has to see the block that it is to correct.
    (work.pending, prompts.conversation) = (attempts.swap_remove(chosen), conversation);
    if work.pending.last().is_some_and(|chosen| !Rc::ptr_eq(chosen, last)) {
        work.pending.iter().for_each(|step| prompts.conversation.recall(step));
    }
    Ok(opinion)
}

/// The attempt that `command` settles on, if any. A result of its own joins `attempts`.
fn weigh(
    work: &mut Work,
    prompts: &Prompts,
    attempts: &mut Vec<Steps>,
    command: &str,
) -> Result<Option<(usize, Opinion)>, Halt> {
    let (situation, is_verified) = (work.situation, work.settings.verified);
    let action = prompts.action(command, work.real.last(), situation);
    let found_nothing = attempts[0].last().is_some_and(|first| judge::is_trivial(first));
    // Openings that show fewer facts than the first, and agree against it, have most often made the same guess.
    let candidates =
        if prompts.strategy.later_prompts_show_more() || found_nothing { attempts.len() } else { 1 };
    if let Some(same) =
        attempts.iter().position(|it| it.last().is_some_and(|last| last.action.same_as(&action)))
    {
        // The same command twice is one opinion. Only `--verified` is worth a further call.
        return Ok((same < candidates && !is_verified).then_some((same, Opinion::Unconfirmed)));
    }
    work.spent.turns += 1;
    let second = vec![mended(work, &action, &[])?];
    let step = &second[0];
    let is_sound =
        step.reach == Reach::Inside && step.danger.is_none() && work.open_losses(&second, false).is_empty();
    if !is_sound || prompts.finding(work, &second) != Finding::Settled {
        return Ok(None);
    }
    for (index, attempt) in attempts.iter().enumerate().take(candidates) {
        let Some((last, before)) = attempt.split_last() else { continue };
        let mut likeness = judge::compare(last, step, situation);
        // The clock, chance or someone's edit may be all that sets them apart.
        if likeness == Likeness::Different
            && judge::compare(last, &*work.rehearse(&last.action, before)?, situation) != Likeness::Same
        {
            likeness = Likeness::Compatible;
        }
        let opinion = match likeness {
            // Zero is also what two searches for the wrong thing find.
            Likeness::Same if !judge::is_trivial(step) => Opinion::Agreed,
            Likeness::Same | Likeness::Compatible => Opinion::Unconfirmed,
            Likeness::Different => continue,
        };
        return Ok(Some((index, opinion)));
    }
    attempts.push(second);
    Ok(None)
}

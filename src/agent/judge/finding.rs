//! Whether a small model's attempt has done the task, whatever the model claims.

use std::rc::Rc;

use super::accident::accident;
use super::answer::unanswered;
use super::shortfall::shortfall;
use crate::agent::report::{TaskChanges, opaque_directory};
use crate::agent::request::{Origin, Situation, file_name};
use crate::agent::stall::{Flaw, Stall};
use crate::agent::step::{Reach, Step};
use crate::agent::words;
use crate::protocol::workspace::Change;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// All that can be seen is there.
    Settled,
    /// Nothing is wrong so far, and only the model can say whether more is to come.
    Open,
    Flawed(Stall),
}

/// `record` is what the `real` steps and the `attempt` on top of them come to. A check says what is
/// wanted better than the task's words can.
pub fn finding(
    real: &[Rc<Step>],
    attempt: &[Rc<Step>],
    record: &TaskChanges,
    situation: &Situation,
    has_check: bool,
) -> Finding {
    let steps = [real, attempt].concat();
    let Some(last) = steps.last() else { return Finding::Open };
    let has_changed = steps.iter().any(|step| step.wrote);
    // A look does not make up for what the guard held back.
    let blocked =
        steps.iter().filter_map(|step| step.failure.as_ref()).find(|failure| failure.is_by_the_guard());
    let failure = last.failure.as_ref().or(blocked.filter(|_| !has_changed && last.only_looked()));
    let is_asked = !has_changed && situation.goal.is_inquiry() && !last.action.only_shows();
    let lack =
        || shortfall(&steps, record, situation).or_else(|| unanswered(last, situation).filter(|_| is_asked));
    if let Some(harm) = accident(attempt).or_else(|| slip(real, attempt, situation)) {
        Finding::Flawed(Stall::Flawed(harm))
    } else if !attempt.is_empty() && last.reach != Reach::Inside {
        Finding::Open
    } else if let Some(failure) = failure {
        Finding::Flawed(Stall::Failed(failure.clone()))
    } else if let Some(lack) = lack().filter(|_| !has_check || !has_changed) {
        if last.action.only_shows() { Finding::Open } else { Finding::Flawed(Stall::Flawed(lack)) }
    } else if expects_more(last, has_changed, situation) {
        Finding::Open
    } else {
        Finding::Settled
    }
}

/// What a capable model could mean, and a small one never does.
fn slip(real: &[Rc<Step>], attempt: &[Rc<Step>], situation: &Situation) -> Option<Flaw> {
    let (last, beneath) = attempt.split_last()?;
    let broken = last.effects.contents.rewrites.iter().find_map(|(path, rewrite)| {
        let error = rewrite.syntax_error.clone().filter(|_| situation.products.contains(path))?;
        Some(Flaw::Broken { path: path.clone(), error })
    });
    let placeholder = last.changes().iter().filter(|change| change.before.is_none()).find_map(|change| {
        let found = regex!(words::A_PLACEHOLDER).find(&change.path)?.as_str().trim_matches('/');
        (!situation.goal.mentions(found)).then(|| Flaw::Placeholder(found.to_owned()))
    });
    let in_view =
        beneath.iter().rfind(|step| step.wrote).and_then(|earlier| appended_again(earlier, last, true));
    let for_real = || real.iter().find_map(|earlier| appended_again(earlier, last, false));
    broken.or(placeholder).or_else(|| in_view.or_else(for_real).map(|path| Flaw::Duplicate(path.to_owned())))
}

/// A file that `next` makes longer by as much as `earlier` did: a model that corrects or continues a
/// block tends to send all of it again. In one view, their changes add up.
fn appended_again<'a>(earlier: &'a Step, next: &Step, in_one_view: bool) -> Option<&'a str> {
    let growth = |change: &Change| {
        let before = change.before.as_ref().map_or(0, |state| state.size);
        change.after.as_ref()?.size.checked_sub(before).filter(|bytes| *bytes > 0)
    };
    let is_repeated = |change: &&Change| match next.changes().iter().find(|again| again.path == change.path) {
        Some(again) => {
            growth(again).is_some()
                && growth(again) == growth(change).map(|bytes| bytes << u8::from(in_one_view))
        }
        // Beyond the view there is only the text to go by.
        None => {
            let names_it = next.action.describe().contains(file_name(&change.path));
            next.reach != Reach::Inside
                && growth(change).is_some()
                && names_it
                && next.action.extends_a_file()
        }
    };
    let mut files = earlier.changes().iter().filter(|change| opaque_directory(&change.path).is_none());
    files.find(is_repeated).map(|change| change.path.as_str())
}

/// Whether a step that nothing is wrong with may still not be the last.
fn expects_more(last: &Step, has_changed: bool, situation: &Situation) -> bool {
    let goal = &situation.goal;
    let Some(script) = last.action.script() else { return true };
    let went_outside = matches!(last.reach, Reach::Outside(_));
    if script.has_background_job() {
        return last.jobs.is_none() || goal.is_question();
    } else if goal.orders(words::BEYOND_FILES) && situation.products.is_empty() {
        return !went_outside || (goal.wants_a_server() && last.jobs.is_none());
    }
    // A question is answered by a line that is picked out of a file, but not by a listing or a dump.
    let picks = (last.action.runs("head") || last.action.runs("tail"))
        && (goal.is_question() || goal.has_question_mark());
    let locates = situation
        .inputs
        .iter()
        .any(|it| it.origin == Origin::Found && last.printed().contains(&it.entry.path))
        && goal.says(words::ASKING_FOR_A_PLACE);
    let is_result = !last.action.only_shows() || picks || locates || goal.opens_with(words::SHOWING);
    let answers = last.has_printed() && is_result && (!goal.wants_change() || goal.orders(words::SHOWING));
    let acts = has_changed
        || went_outside
        || situation.script_to_run().is_some()
        || goal.allows_no_change() && !last.action.only_shows();
    !(answers || (acts && !goal.is_question()))
}

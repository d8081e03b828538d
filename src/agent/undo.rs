//! "Undo that", as a follow-up: our own undo does it, and no command of the model's.

use super::conclude::Outcome;
use super::event::Basis;
use super::halt::Halt;
use super::prompt;
use super::report::{for_people, some_of};
use super::settings::Grant;
use super::stall::Stall;
use super::work::Work;
use crate::protocol::text::cut_middle;
use crate::protocol::workspace::Restored;

pub const COMMAND: &str = "hh-tools undo";
const NOT_OURS: &str = "the last change here is not of this conversation, or is undone already; `hh-tools history` \
lists the tasks";

/// None unless the request is to take the last task back, and nothing else.
pub fn if_asked_for(work: &mut Work) -> Result<Option<Outcome>, Halt> {
    let (task, goal) = (work.task, &work.situation.goal);
    let may_act = matches!(work.settings.grant, Grant::Allow | Grant::Review | Grant::DryRun);
    let Some(previous) = task.earlier.last().filter(|_| may_act && goal.speaks_of_undoing()) else {
        return Ok(None);
    };
    if !goal.says_only_undo() && !work.says_yes(&[prompt::undo_question(previous, &task.text)])? {
        return Ok(None);
    } else if work.settings.grant == Grant::DryRun {
        return Ok(Some(Outcome::Previewed(format!("`{COMMAND}` would take the last task back."))));
    } else if work.settings.grant == Grant::Review
        && work.world.confirm(COMMAND.into(), "review", Some(String::new()))?.is_err()
    {
        return Ok(Some(Outcome::stopped(Stall::Declined(None))));
    }
    // Somebody else's task may be the newest in this directory.
    let ours = Vec::from_iter(task.earlier.iter().map(|recap| recap.task.as_str()));
    Ok(Some(match work.world.undo(&ours)? {
        None => Outcome::stopped(Stall::Absent(NOT_OURS.into())),
        Some(undone) if undone.skipped.is_empty() => {
            Outcome::Done { summary: in_words(&undone), basis: Basis::Unverified }
        }
        Some(undone) => Outcome::Stopped(Stall::PartlyUndone, in_words(&undone)),
    }))
}

fn in_words(undone: &Restored) -> String {
    let paths = Vec::from_iter(for_people(&undone.restored).into_iter().map(|file| file.path));
    let task = cut_middle(undone.task.as_deref().unwrap_or_default(), 200);
    let put_back = (!paths.is_empty()).then(|| format!("Undid \"{task}\": put back {}.", some_of(&paths)));
    let left =
        undone.skipped.iter().take(6).map(|skipped| format!("Left {}: {}.", skipped.path, skipped.reason));
    Vec::from_iter(put_back.into_iter().chain(left)).join("\n")
}

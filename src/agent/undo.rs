//! "Undo that", as a follow-up: our own undo does it, and no command of the model's.

use std::rc::Rc;

use serde_json::json;

use super::act::commands;
use super::action::Action;
use super::conclude::Outcome;
use super::event::Basis;
use super::halt::Halt;
use super::prompt;
use super::report::{ChangeKind, for_people, some_of};
use super::settings::{Grant, Task};
use super::stall::Stall;
use super::step::Step;
use super::work::Work;
use crate::protocol::text::cut_middle;
use crate::protocol::tools::UNDO;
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
    if !goal.says_only_undo() && !work.says_yes(&prompt::undo_question(previous, &task.text))? {
        return Ok(None);
    }
    let (ours, not_ours) = (own_tasks(task), Outcome::stopped(Stall::Absent(NOT_OURS.into())));
    let Some(target) = work.world.next_to_undo(&ours)? else { return Ok(Some(not_ours)) };
    if work.settings.grant == Grant::DryRun {
        return Ok(Some(Outcome::Previewed(format!("`{COMMAND}` would take back {target}"))));
    } else if work.settings.grant == Grant::Review && !is_approved(work, &target)? {
        return Ok(Some(Outcome::stopped(Stall::Declined(None))));
    }
    Ok(Some(match work.world.undo(&ours)? {
        None => not_ours,
        Some(undone) if undone.skipped.is_empty() => {
            Outcome::Done { summary: undone_in_words(&undone), basis: Basis::Unverified }
        }
        Some(undone) => Outcome::Stopped(Stall::PartlyUndone, undone_in_words(&undone)),
    }))
}

/// The tool `undo`. What has run for real is one record, and so goes back together.
pub fn as_a_tool(work: &mut Work) -> Result<String, Halt> {
    if let Some(last) = work.pending.iter().rposition(|step| step.wrote) {
        let dropped = commands(&work.pending.split_off(last));
        return Ok(format!("[dropped before it had run for real: {dropped}]"));
    }
    let ours = own_tasks(work.task);
    let undone = match work.world.next_to_undo(&ours)? {
        None => None,
        Some(target)
            if work.runs_at_once()
                || (work.settings.grant == Grant::Review && is_approved(work, &target)?) =>
        {
            work.world.undo(&ours)?
        }
        Some(_) => return Ok("[error: the person has not allowed that]".to_owned()),
    };
    let text = undone.map_or_else(|| format!("[error: {NOT_OURS}]"), |undone| undone_in_words(&undone));
    let step = Step {
        answered: true,
        output: Some(text.clone()),
        ..Step::new(&Action::as_far_as_known(UNDO, &json!({})), text.clone())
    };
    work.world.accept(&step)?;
    work.real.push(Rc::new(step));
    Ok(text)
}

/// Somebody else's task may be the newest in this directory.
fn own_tasks(task: &Task) -> Vec<&str> {
    task.earlier.iter().map(|recap| recap.task.as_str()).collect()
}

fn is_approved(work: &mut Work, target: &str) -> Result<bool, Halt> {
    work.notice(format!("this takes back {target}"));
    Ok(work.world.confirm(COMMAND.into(), "review", Some(String::new()))?.is_ok())
}

pub fn undone_in_words(undone: &Restored) -> String {
    let (made, others): (Vec<_>, Vec<_>) =
        for_people(&undone.restored).into_iter().partition(|file| file.change == ChangeKind::Created);
    let clauses =
        [("restored", others), ("removed", made)].into_iter().filter(|(_, files)| !files.is_empty());
    let clauses = Vec::from_iter(clauses.map(|(verb, files)| {
        format!("{verb} {}", some_of(&Vec::from_iter(files.into_iter().map(|file| file.path))))
    }));
    let task = cut_middle(undone.task.as_deref().unwrap_or_default(), 200);
    let undid = (!clauses.is_empty()).then(|| format!("Undid \"{task}\": {}.", clauses.join("; ")));
    let left = undone.skipped.iter().take(6).map(|skipped| {
        format!(
            "Left {}: {}.",
            skipped.path,
            skipped.reason.replace("--force", "the person's `hh-tools undo --force`")
        )
    });
    Vec::from_iter(undid.into_iter().chain(left)).join("\n")
}

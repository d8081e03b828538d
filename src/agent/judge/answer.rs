//! Whether what a question's attempt printed can be its answer.

use std::rc::Rc;

use crate::agent::request::Situation;
use crate::agent::stall::{Flaw, Stall};
use crate::agent::step::Step;
use crate::protocol::text::clean;

/// More lines than this do not single out a number or a name.
const DUMP_LINES: usize = 6;
const PICKED_LINES: usize = 3;

/// `last` has run cleanly and changed nothing.
pub fn unanswered(last: &Step, situation: &Situation) -> Option<Flaw> {
    let (goal, output) = (&situation.goal, clean(last.printed()));
    let lines = Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty()));
    let is_only_text = last.action.script()?.all_commands().iter().all(|command| {
        command.literal_output().is_some_and(|text| !text.contains(['$', '`'])) || command.words.is_empty()
    });
    let is_a_count = |line: &&str| regex!(r"^\s*\d+(\s+\S+)?$|^\S+:\d+$").is_match(line);
    let why = if lines.is_empty() {
        // A search that finds nothing has answered "no".
        (last.exit_code == Some(0) && goal.wants_one_thing()).then_some("nothing was printed")?
    } else if is_only_text && goal.wants_one_thing() {
        "it was typed in instead of looked up"
    } else if goal.wants_a_number() && !output.contains(|c: char| c.is_ascii_digit()) {
        "the output holds no number"
    } else if lines.len() > 1
        && goal.wants_a_number()
        && goal.wants_one_thing()
        && lines.iter().all(is_a_count)
    {
        return Some(Flaw::NoTotal);
    } else if lines.len() > DUMP_LINES && goal.wants_one_thing() {
        "the output is a long list"
    } else {
        return None;
    };
    Some(Flaw::NoAnswer(why))
}

/// A figure in the model's own account that neither a command printed nor the task gave.
pub fn is_unfounded(claim: &str, steps: &[Rc<Step>], situation: &Situation) -> bool {
    let sources = steps.iter().map(|step| step.printed()).chain([&*situation.goal.text]);
    let known =
        Vec::from_iter(sources.flat_map(|text| regex!(r"\d+").find_iter(text)).map(|figure| figure.as_str()));
    regex!(r"\d+").find_iter(claim).any(|figure| !known.contains(&figure.as_str()))
}

/// A question's file that is not there. Any correction would answer about something else.
pub fn absent_file(failed: &Step, situation: &Situation) -> Option<Stall> {
    let is_blamed = |name: &&String| {
        failed.text.lines().any(|line| line.contains(*name) && line.contains("No such file"))
    };
    let name = situation
        .absent
        .iter()
        .find(is_blamed)
        .filter(|_| failed.failure.is_some() && situation.goal.is_inquiry())?;
    Some(Stall::Absent(format!("there is no {name} in {}", situation.directory)))
}

/// A command that picks lines out of a file may show the value without naming it.
pub fn uses(step: &Step, value: &str) -> bool {
    let picked = Some(step.printed()).filter(|output| output.lines().count() <= PICKED_LINES);
    let text = format!("{}\n{}", step.action.describe(), picked.unwrap_or_default());
    text.to_lowercase().contains(&value.to_lowercase())
}

/// What two attempts also arrive at when both search for the wrong thing.
pub fn is_trivial(last: &Step) -> bool {
    let is_nothing =
        |word: &str| word.parse::<f64>() == Ok(0.0) || matches!(word, "null" | "None" | "[]" | "{}");
    last.changes().is_empty() && last.printed().split_whitespace().next().is_none_or(is_nothing)
}

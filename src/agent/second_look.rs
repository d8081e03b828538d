//! Holds a small model's answer against the files.

use super::halt::Halt;
use super::judge::is_trivial;
use super::request::Situation;
use super::stall::Flaw;
use super::step::Step;
use super::words;
use super::world::World;
use crate::protocol::workspace::Kind;
use crate::shell::quoted;

pub fn flaw(world: &mut dyn World, last: &Step, situation: &Situation) -> Result<Option<Flaw>, Halt> {
    if let Some((word, search)) = looser_search(last, situation) {
        let path = world.look(&search)?.filter(|path| !path.is_empty());
        return Ok(path.map(|path| Flaw::Overlooked { word, path: path.trim().to_owned() }));
    }
    let (goal, named) = (&situation.goal, last.printed().trim_end().rsplit('\t').next().unwrap_or_default());
    let wants_a_file = goal.wants_one_thing()
        && goal.says(words::A_FILE)
        && !goal.says(words::DIRECTORIES)
        && !goal.says(words::ASKING_FOR_A_PLACE);
    let found =
        if wants_a_file && !named.is_empty() { world.existing(&[named.to_owned()])? } else { Vec::new() };
    Ok(found.iter().any(|entry| entry.kind == Kind::Directory).then_some(Flaw::NoFile))
}

/// For an answer of 0 or nothing: a command that prints a file in which, or in whose name, the longest
/// word that the attempt searched for does occur, in any letter case.
fn looser_search(last: &Step, situation: &Situation) -> Option<(String, String)> {
    let runs = last.action.invocations();
    let searches =
        runs.iter().filter(|run| matches!(run.program, "grep" | "egrep" | "find" | "awk" | "rg" | "ls"));
    let operands = searches
        .flat_map(|run| run.operands())
        .filter(|word| situation.input(situation.relative(word)).is_none());
    let words =
        operands.flat_map(|operand| regex!(r"[\w-]{3,}").find_iter(operand)).map(|word| word.as_str());
    let is_a_place = |word: &str| situation.inputs.iter().any(|input| input.entry.path.contains(word));
    let word = words
        .filter(|word| situation.goal.mentions(word) && !is_a_place(word))
        .max_by_key(|word| word.len())?;
    let places = Vec::from_iter(situation.inputs.iter().map(|input| quoted(&input.entry.path))).join(" ");
    let places = if places.is_empty() { "." } else { &places };
    let search = match last.action.runs("find") && !last.action.describe().contains("grep")
        || last.action.runs("ls")
    {
        true => format!("find {places} -iname '*{word}*'"),
        false => format!("grep -rIil -e '{word}' {places}"),
    };
    is_trivial(last).then(|| (word.to_owned(), format!("{search} 2>/dev/null | head -n 1")))
}

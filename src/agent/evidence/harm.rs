//! What a task lost or spoilt. The loop takes that back, so each finding needs a positive sign.

use serde_json::json;

use super::Doubt;
use crate::agent::session::{Halt, Session};
use crate::agent::shell::quoted;
use crate::agent::situation::{Situation, is_script};
use crate::agent::workbench::Workbench;
use crate::protocol::tools::RUN_SHELL;
use crate::protocol::workspace::{Change, Changes, Kind};
use crate::protocol::{ShellResult, text};

const REMOVING: &str = "checkout clean cleanup clear delete deleted destroy discard drop erase move moved mv \
    organise organize prune purge remove removed rename renamed reset restore revert rid rm shred stash \
    switch tidy undo wipe";
/// These may remove their input as a matter of course, unless told otherwise.
const CONSUMING: &str = "archive bzip2 compress convert decompress gunzip gzip put replace swap turn \
    uncompress unpack xz";
const KEEPING: &str = "backup copy duplicate keep keeping leave original";
const EMPTYING: &str = "blank clear delete empty erase remove reset touch truncate wipe zero";
/// Orders that may be meant for a file in place.
const EDITING: &str = "add append change clean convert correct dedupe deduplicate delete edit execute fix format \
    insert modify overwrite prepend remove repair replace reverse rewrite run set shuffle sort strip trim update";

pub fn find(
    session: &Session,
    bench: &mut Workbench,
    situation: &Situation,
    seen: &Changes,
) -> Result<Option<Doubt>, Halt> {
    let found = seen.task.iter().find_map(|change| loss(change, situation));
    match found.or_else(|| typed_in(session, bench, situation)) {
        None => broken_script(session, bench, situation, seen),
        found => Ok(found),
    }
}

fn loss(change: &Change, situation: &Situation) -> Option<Doubt> {
    let goal = &situation.goal;
    let before = change.before.as_ref().filter(|before| before.kind == Kind::File)?;
    if goal.spares(change.path.rsplit('/').next()?) {
        return Some(Doubt::NotSpared(change.path.clone()));
    }
    situation.input(&change.path).filter(|_| before.size > 0)?;
    let is_a_source = goal.is_question() || !situation.products.is_empty();
    let Some(after) = &change.after else {
        let asked = goal.says(REMOVING) || (goal.says(CONSUMING) && !goal.says(KEEPING));
        return ((is_a_source || goal.wants_change()) && !asked).then(|| Doubt::Deleted(change.path.clone()));
    };
    let emptied = after.size == 0 && !goal.says(EMPTYING);
    let shrank = after.size <= before.size && goal.orders("append prepend") && !goal.says(REMOVING);
    let only_a_source = is_a_source && !goal.orders(EDITING) && !goal.says("place");
    (after.digest != before.digest && (emptied || shrank || only_a_source))
        .then(|| Doubt::Overwritten(change.path.clone()))
}

/// Nothing read the files that the task names, and something printed text that the task never gave.
fn typed_in(session: &Session, bench: &Workbench, situation: &Situation) -> Option<Doubt> {
    let inputs = || situation.inputs.iter().map(|input| &input.entry);
    let source = inputs().find(|entry| entry.kind == Kind::File && entry.size > 0)?;
    let computes = situation.goal.is_question() || situation.products.iter().any(|path| !is_script(path));
    let scripts: Vec<_> = bench.standing().map(|step| step.action.script()).collect::<Option<_>>()?;
    let commands: Vec<_> = scripts.iter().flat_map(|script| script.all_commands()).collect();
    let may_name_an_input = |word: &str| {
        word.contains(['*', '$'])
            || inputs().filter_map(|entry| entry.path.rsplit('/').next()).any(|name| word.contains(name))
    };
    let reads = commands.iter().flat_map(|command| command.words_and_files()).any(may_name_an_input);
    let invents = commands
        .iter()
        .filter_map(|command| command.literal_output())
        .any(|text| text.split_whitespace().any(|word| !session.task.text.contains(word)));
    (computes && invents && !reads).then(|| Doubt::TypedIn(source.path.clone()))
}

/// Has each script that the task names, and that was written, read by its own language.
fn broken_script(
    session: &Session,
    bench: &mut Workbench,
    situation: &Situation,
    seen: &Changes,
) -> Result<Option<Doubt>, Halt> {
    const PYTHON: &str =
        r#"python3 -I -S -c 'import sys; compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec")'"#;
    let is_named = |path: &String| situation.products.contains(path) || situation.input(path).is_some();
    let rewritten = |change: &&Change| match (&change.before, &change.after) {
        (Some(before), Some(after)) => before.digest != after.digest,
        (_, after) => after.is_some(),
    };
    for change in seen.task.iter().filter(rewritten).filter(|change| is_named(&change.path)) {
        let reader = match change.path.rsplit('.').next() {
            Some("sh" | "bash") => "bash -O extglob -n",
            Some("py") => PYTHON,
            _ => continue,
        };
        let command = format!("{reader} {}", quoted(&change.path));
        let read: Option<ShellResult> =
            bench.query(session, RUN_SHELL, json!({"command": command, "timeout": 10}))?;
        if let Some(read) = read.filter(|read| matches!(read.exit_code, 1 | 2)) {
            let error = text::cut_middle(read.output.lines().last().unwrap_or_default().trim(), 160);
            return Ok(Some(Doubt::Broken { path: change.path.clone(), error }));
        }
    }
    Ok(None)
}

//! What the state of the sandbox says about a task, whatever the model claims.

use serde_json::json;

use super::action::Step;
use super::opening::quoted;
use super::session::{Halt, Session};
use super::situation::{Situation, is_script};
use super::stall::Stall;
use super::workbench::Workbench;
use super::{changes, shell};
use crate::protocol::tools::RUN_SHELL;
use crate::protocol::workspace::{Change, Changes, Kind};
use crate::protocol::{ShellResult, text};

const SUMMARY_BYTES: usize = 900;
const REMOVING: &str = "checkout clean cleanup clear delete deleted discard drop erase move moved prune purge \
    remove removed rename renamed reset restore revert rid rm stash switch tidy organize organise undo wipe";
/// These remove their input as a matter of course, unless told otherwise.
const CONSUMING: &str = "archive bzip2 compress decompress gunzip gzip uncompress unpack xz";
const KEEPING: &str = "copy keep keeping leave original";
const EMPTYING: &str = "blank clear delete empty erase remove reset touch truncate wipe zero";
const EDITING: &str = "add append change correct edit execute fix insert modify overwrite prepend repair replace rewrite run set update";
const ASKING_FOR_CONTENT: &str = "containing contains list print prints put save saying says script write";

#[derive(Clone, Debug, thiserror::Error)]
pub enum Doubt {
    #[error("{0} was not created")]
    Missing(String),
    #[error("{0} is empty")]
    Empty(String),
    #[error("{0} was overwritten")]
    Overwritten(String),
    #[error("{0} was deleted")]
    Deleted(String),
    #[error("no file was changed")]
    Unchanged,
    #[error("{0} was not changed")]
    NotRepaired(String),
    #[error("{0} was not run")]
    NotRun(String),
    #[error("{0} is not executable")]
    NotExecutable(String),
    #[error("{path} has a syntax error ({error})")]
    Broken { path: String, error: String },
    #[error("the result was typed in instead of computed from {0}")]
    TypedIn(String),
}

impl Doubt {
    /// Something was lost or spoilt, as against left undone.
    pub fn is_harm(&self) -> bool {
        matches!(self, Self::Overwritten(_) | Self::Deleted(_) | Self::Broken { .. } | Self::TypedIn(_))
    }
}

pub enum Finding {
    /// All that can be checked is there.
    Settled,
    /// Nothing is wrong so far, and only the model can say whether more is to come.
    Open,
    Flawed(Stall),
}

/// Weighs the task as the last action left it.
pub fn weigh(session: &Session, bench: &mut Workbench, situation: &Situation) -> Result<Finding, Halt> {
    let doubt = doubt(session, bench, situation)?;
    let Some(last) = bench.steps.last() else { return Ok(Finding::Open) };
    let goal = &situation.goal;
    let only_shows = last.action.script().is_none_or(shell::only_shows);
    let printed = last.output.as_deref().is_some_and(|output| !output.trim().is_empty());
    let changed = bench.changes.as_ref().is_some_and(|changes| !changes.task.is_empty());
    let answers =
        printed && !goal.wants_change() && (!only_shows || goal.says("cat display list print show"));
    let ran_as_asked = situation.script_to_run().is_some() && !goal.is_question();
    Ok(match (doubt, &last.failure) {
        (Some(doubt), _) if doubt.is_harm() => Finding::Flawed(Stall::Doubt(doubt)),
        (_, Some(failure)) => Finding::Flawed(Stall::Failed(failure.clone())),
        (Some(_), None) if only_shows => Finding::Open,
        (Some(doubt), None) => Finding::Flawed(Stall::Doubt(doubt)),
        (None, None) if answers || ran_as_asked || (changed && !goal.is_question()) => Finding::Settled,
        (None, None) => Finding::Open,
    })
}

/// A reason to think that the task is not done, the gravest first.
pub fn doubt(session: &Session, bench: &mut Workbench, situation: &Situation) -> Result<Option<Doubt>, Halt> {
    let Some(seen) = bench.changes.clone() else { return Ok(None) };
    let mut doubt = seen.task.iter().find_map(|change| loss(change, situation));
    if doubt.is_none() {
        doubt = broken_script(session, bench, situation, &seen)?;
    }
    if doubt.is_none() {
        doubt = lacking_product(session, bench, situation, &seen)?;
    }
    Ok(doubt.or_else(|| typed_in(session, bench, situation)).or_else(|| left_undone(bench, situation, &seen)))
}

fn loss(change: &Change, situation: &Situation) -> Option<Doubt> {
    let goal = &situation.goal;
    let before = change.before.as_ref().filter(|before| before.kind == Kind::File && before.size > 0)?;
    situation.input(&change.path)?;
    let Some(after) = &change.after else {
        let asked = goal.says(REMOVING) || (goal.says(CONSUMING) && !goal.says(KEEPING));
        return (!asked).then(|| Doubt::Deleted(change.path.clone()));
    };
    let emptied = after.size == 0 && !goal.says(EMPTYING);
    let shrank = after.size <= before.size && goal.orders("append prepend") && !goal.says(REMOVING);
    let only_a_source = goal.is_question()
        || (!situation.products.is_empty() && !goal.orders(EDITING) && !goal.says("place"));
    (after.digest != before.digest && (emptied || shrank || only_a_source))
        .then(|| Doubt::Overwritten(change.path.clone()))
}

/// Has each script that the task names, and that was written, read by its own language.
fn broken_script(
    session: &Session,
    bench: &mut Workbench,
    situation: &Situation,
    seen: &Changes,
) -> Result<Option<Doubt>, Halt> {
    let is_named = |path: &String| situation.products.contains(path) || situation.input(path).is_some();
    let rewritten = |change: &&Change| {
        change
            .after
            .as_ref()
            .is_some_and(|after| change.before.as_ref().is_none_or(|before| before.digest != after.digest))
    };
    for change in seen.task.iter().filter(rewritten).filter(|change| is_named(&change.path)) {
        let reader = match change.path.rsplit('.').next() {
            Some("sh" | "bash") => "bash -O extglob -n",
            Some("py") => {
                "python3 -I -S -c 'import sys; compile(open(sys.argv[1], \"rb\").read(), sys.argv[1], \"exec\")'"
            }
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

fn lacking_product(
    session: &Session,
    bench: &mut Workbench,
    situation: &Situation,
    seen: &Changes,
) -> Result<Option<Doubt>, Halt> {
    let goal = &situation.goal;
    let has_sources = situation.inputs.iter().any(|input| input.entry.size > 0);
    let wants_content = !goal.says("blank empty touch") && (has_sources || goal.says(ASKING_FOR_CONTENT));
    let there = bench.existing(session, &situation.products)?;
    Ok(situation.products.iter().find_map(|product| {
        let in_place = there
            .iter()
            .find(|entry| entry.path == *product)
            .map(|entry| (entry.kind, entry.size, entry.mode));
        // The task may have put it in a directory, or named it with more than one word.
        let is_it = |change: &&Change| {
            change.path.strip_suffix(product).is_some_and(|rest| rest.ends_with(['/', ' ']))
        };
        let nearby = || {
            seen.task
                .iter()
                .filter(is_it)
                .find_map(|change| change.after.as_ref())
                .map(|after| (after.kind, after.size, after.mode))
        };
        match in_place.or_else(nearby) {
            None if may_be_out_of_sight(product, bench, situation, seen) => None,
            None => Some(Doubt::Missing(product.clone())),
            Some((Kind::File, 0, _)) if wants_content => Some(Doubt::Empty(product.clone())),
            Some((Kind::File, _, mode))
                if mode & 0o100 == 0 && is_script(product) && goal.says("executable") =>
            {
                Some(Doubt::NotExecutable(product.clone()))
            }
            Some(_) => None,
        }
    }))
}

/// The task names a place that is not watched, and an action used the product's name.
fn may_be_out_of_sight(product: &str, bench: &Workbench, situation: &Situation, seen: &Changes) -> bool {
    let is_outside = |path: &str| path != product && !shell::stays_inside(path, &situation.directory);
    (seen.partial || situation.goal.possible_paths().any(is_outside))
        && !product.starts_with(['/', '~'])
        && bench.standing().any(|step| step.action.describe().contains(product))
}

/// Nothing read the files that the task names, and something printed text that the task never gave.
fn typed_in(session: &Session, bench: &Workbench, situation: &Situation) -> Option<Doubt> {
    let source =
        situation.inputs.iter().find(|input| input.entry.kind == Kind::File && input.entry.size > 0)?;
    let computes = situation.goal.is_question() || situation.products.iter().any(|path| !is_script(path));
    let scripts: Vec<_> = bench.standing().map(|step| step.action.script()).collect::<Option<_>>()?;
    let commands: Vec<_> = scripts.iter().flat_map(|script| script.all_commands()).collect();
    let may_name_an_input = |word: &String| {
        word.contains(['*', '$'])
            || situation
                .inputs
                .iter()
                .any(|input| input.entry.path.rsplit('/').next().is_some_and(|name| word.contains(name)))
    };
    let reads = commands.iter().any(|command| {
        command
            .words
            .iter()
            .chain(command.redirects.iter().map(|redirect| &redirect.target))
            .any(may_name_an_input)
    });
    let invents = commands
        .iter()
        .filter_map(|command| command.literal_output())
        .any(|text| text.split_whitespace().any(|word| !session.task.text.contains(word)));
    (computes && invents && !reads).then(|| Doubt::TypedIn(source.entry.path.clone()))
}

fn left_undone(bench: &Workbench, situation: &Situation, seen: &Changes) -> Option<Doubt> {
    let runs = |step: &Step, path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        let commands = step.action.script().map(shell::Script::all_commands).unwrap_or_default();
        commands.iter().filter_map(|command| command.invocation()).any(|run| {
            !shell::is_known(&run)
                && (run.path.ends_with(name) || run.arguments.iter().any(|word| word.contains(name)))
        })
    };
    let is_contained = |step: &Step| step.action.is_contained(&situation.directory);
    if seen.task.is_empty() && !seen.partial {
        let to_repair = situation.script_to_repair().map(|input| &input.entry.path);
        let to_repair = to_repair.filter(|path| shell::stays_inside(path, &situation.directory));
        if let Some(path) =
            to_repair.filter(|path| bench.standing().all(|step| is_contained(step) || runs(step, path)))
        {
            return Some(Doubt::NotRepaired(path.clone()));
        }
        if situation.goal.wants_change() && bench.standing().all(is_contained) {
            return Some(Doubt::Unchanged);
        }
    }
    let to_run = situation.script_to_run()?;
    // Another program, such as a test runner, may have run it without naming it.
    let ran = |step: &Step| runs(step, to_run) || !is_contained(step);
    (!bench.standing().any(|step| step.failure.is_none() && ran(step)))
        .then(|| Doubt::NotRun(to_run.to_owned()))
}

/// What happened, from the record instead of from the model.
pub fn summary(bench: &Workbench) -> String {
    let changed = bench.changes.as_ref().map(|seen| changes::in_words(&seen.task)).unwrap_or_default();
    let last = bench.standing().next_back();
    let output = last.and_then(|step| step.output.as_deref()).unwrap_or_default();
    let printed = text::cut_middle(text::clean(output).trim(), SUMMARY_BYTES);
    match (changed.is_empty(), printed.is_empty()) {
        (true, true) => format!(
            "Ran it: {}, no output.",
            last.and_then(|step| step.text.lines().next()).unwrap_or_default()
        ),
        (false, false) => format!("{changed}\n{printed}"),
        _ => changed + &printed,
    }
}

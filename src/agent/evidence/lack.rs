//! What a task asked for and has not got.

use super::Doubt;
use crate::agent::action::Step;
use crate::agent::session::{Halt, Session};
use crate::agent::shell;
use crate::agent::situation::{Situation, is_script};
use crate::agent::workbench::Workbench;
use crate::protocol::workspace::{Changes, Kind};

const ASKING_FOR_CONTENT: &str = "containing contains list print prints put save saying says script write";

pub fn find(
    session: &Session,
    bench: &mut Workbench,
    situation: &Situation,
    seen: &Changes,
) -> Result<Option<Doubt>, Halt> {
    let lacking = lacking_product(session, bench, situation, seen)?;
    Ok(lacking
        .or_else(|| no_change(bench, situation, seen))
        .or_else(|| wrong_place(bench, situation, seen))
        .or_else(|| not_run(bench, situation)))
}

fn lacking_product(
    session: &Session,
    bench: &mut Workbench,
    situation: &Situation,
    seen: &Changes,
) -> Result<Option<Doubt>, Halt> {
    let goal = &situation.goal;
    let has_sources = situation.inputs.iter().any(|input| input.entry.size > 0);
    let wants_content = !goal.says("blank empty touch")
        && (has_sources || goal.says(ASKING_FOR_CONTENT))
        && !bench.standing().any(|step| found_nothing(step, &session.task.text));
    let there = bench.existing(session, &situation.products)?;
    Ok(situation.products.iter().find_map(|product| {
        let in_place = there.iter().find(|entry| entry.path == *product);
        // The task may have put it in a directory, or named it with more than one word.
        let nearby = seen.task.iter().find_map(|change| {
            let before_it = change.path.strip_suffix(product)?;
            change.after.as_ref().filter(|_| before_it.ends_with(['/', ' ']))
        });
        let found = in_place.map(|entry| (entry.kind, entry.size, entry.mode));
        match found.or(nearby.map(|state| (state.kind, state.size, state.mode))) {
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

/// A search for the task's own words came up empty, so an empty file is the true result.
fn found_nothing(step: &Step, task: &str) -> bool {
    let searches = |run: shell::Invocation| {
        run.program == "grep" && run.operands().next().is_some_and(|pattern| task.contains(pattern))
    };
    step.failure.is_none() && step.text == "exit=1" && step.action.invocations().into_iter().any(searches)
}

/// An action used the product's name, and may have meant a place that is not watched.
fn may_be_out_of_sight(product: &str, bench: &Workbench, situation: &Situation, seen: &Changes) -> bool {
    let is_outside = |path: &str| path != product && !shell::stays_inside(path, &situation.directory);
    let names_elsewhere = seen.partial || situation.goal.possible_paths().any(is_outside);
    let reads_it_elsewhere = |step: &Step| {
        let names_it = |run: &shell::Invocation| run.arguments.iter().any(|word| word.ends_with(product));
        step.failure.is_none()
            && !step.action.is_contained(&situation.directory)
            && situation.script_to_write() != Some(product)
            && step.action.invocations().iter().any(|run| !shell::is_known(run) && names_it(run))
    };
    !product.starts_with(['/', '~'])
        && bench.standing().any(|step| {
            reads_it_elsewhere(step) || (names_elsewhere && step.action.describe().contains(product))
        })
}

fn no_change(bench: &Workbench, situation: &Situation, seen: &Changes) -> Option<Doubt> {
    if !seen.task.is_empty() || seen.partial {
        return None;
    }
    let is_contained = |step: &Step| step.action.is_contained(&situation.directory);
    if let Some(path) = situation.script_to_repair().map(|input| &input.entry.path)
        && shell::stays_inside(path, &situation.directory)
        && bench.standing().all(|step| is_contained(step) || runs(step, path))
    {
        return Some(Doubt::NotChanged(path.clone()));
    }
    // "Put them in order" asks for no change when the task is about no file.
    let answers = |step: &Step| step.has_printed() && !step.action.only_shows();
    let may_only_print = situation.inputs.is_empty() && bench.standing().any(answers);
    (situation.goal.wants_change() && !may_only_print && bench.standing().all(is_contained))
        .then_some(Doubt::Unchanged)
}

/// Files changed, but not in the directory or the repository that the task is about.
fn wrong_place(bench: &Workbench, situation: &Situation, seen: &Changes) -> Option<Doubt> {
    let goal = &situation.goal;
    if seen.task.is_empty() || seen.partial {
        return None;
    }
    let uses_git = |step: &Step| step.action.invocations().iter().any(|run| run.program == "git");
    if goal.says("commit branch")
        && situation.products.is_empty()
        && bench.standing().all(|step| !uses_git(step))
    {
        return situation.repository().map(|_| Doubt::NotChanged("the repository".into()));
    }
    let mut destinations = goal.destinations().filter_map(|word| situation.input(situation.relative(word)));
    let directory = &destinations.find(|input| input.entry.kind == Kind::Directory)?.entry.path;
    let is_untouched = !seen.task.iter().any(|change| change.path.starts_with(directory));
    (is_untouched && shell::stays_inside(directory, &situation.directory))
        .then(|| Doubt::NotChanged(format!("{directory}/")))
}

fn not_run(bench: &Workbench, situation: &Situation) -> Option<Doubt> {
    let to_run = situation.script_to_run()?;
    // Another program, such as a test runner, may have run it without naming it.
    let ran = |step: &Step| runs(step, to_run) || !step.action.is_contained(&situation.directory);
    (!bench.standing().any(|step| step.failure.is_none() && ran(step)))
        .then(|| Doubt::NotRun(to_run.to_owned()))
}

fn runs(step: &Step, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    step.action.invocations().iter().any(|run| {
        !shell::is_known(run)
            && (run.path.ends_with(name) || run.arguments.iter().any(|word| word.contains(name)))
    })
}

//! What a task asked for and has not got.

use super::situation::{NEAR_MISS, Situation, is_script, likeness};
use crate::agent::log::{Doubt, Files, Reach, Step};
use crate::protocol::workspace::{Change, Kind};
use crate::shell::{self, Invocation, Script};

const LOOKING: &str = "cat check compare describe display explain head list look open print read see show summarise \
    summarize tail view";
const ASKING_FOR_CONTENT: &str = "containing contains list print prints put save saying says script write";

/// `files` is the state that all of `steps` leave.
pub fn shortfall(steps: &[&Step], files: &Files, situation: &Situation) -> Option<Doubt> {
    missing_product(steps, files, situation)
        .or_else(|| files.misformed.clone().map(|(path, format)| Doubt::Misformed { path, format }))
        .or_else(|| missed_edit(steps, files, situation))
        .or_else(|| no_change(steps, files, situation))
        .or_else(|| wrong_place(steps, files, situation))
        .or_else(|| not_run(steps, situation))
        .or_else(|| not_listening(steps, situation))
}

pub fn missing_product(steps: &[&Step], files: &Files, situation: &Situation) -> Option<Doubt> {
    let goal = &situation.goal;
    let has_sources = situation.inputs.iter().any(|input| input.entry.size > 0);
    let wants_content = !goal.says("blank empty touch")
        && (has_sources || goal.says(ASKING_FOR_CONTENT))
        && !steps.iter().any(|step| found_nothing(step, &goal.text));
    situation.products.iter().find_map(|product| {
        // The task may have put it in a directory, or named it with more than one word.
        let made = files.changes.iter().find_map(|change| {
            let before_it = change.path.strip_suffix(product)?;
            change.after.as_ref().filter(|_| before_it.is_empty() || before_it.ends_with(['/', ' ']))
        });
        let there = files.products.iter().find(|entry| entry.path == *product);
        let made = made.map(|state| (state.kind, state.size, state.mode));
        match made.or(there.map(|entry| (entry.kind, entry.size, entry.mode))) {
            None if may_be_out_of_sight(product, steps, files) => None,
            None => Some(Doubt::Missing(product.clone())),
            Some((Kind::File, 0, _)) if wants_content => Some(Doubt::Empty(product.clone())),
            Some((Kind::File, _, mode))
                if mode & 0o100 == 0 && is_script(product) && goal.says("executable") =>
            {
                Some(Doubt::NotExecutable(product.clone()))
            }
            Some(_) => None,
        }
    })
}

/// A redirect made a new file with nearly the name of one that the task names and that is unchanged.
pub fn misspelt(steps: &[&Step], files: &Files, situation: &Situation) -> Option<Doubt> {
    let scripts = steps.iter().filter_map(|step| step.action.script());
    let commands: Vec<_> = scripts.flat_map(Script::all_commands).collect();
    let without_digits = |path: &str| path.replace(|c: char| c.is_ascii_digit(), "");
    let is_slip = |made: &str, meant: &str| {
        // A copy or a result reads the file that it is named after.
        let reads_meant = steps.iter().any(|step| step.action.describe().contains(meant));
        let mut redirects = commands.iter().flat_map(|command| &command.redirects);
        redirects
            .any(|to| to.writes && situation.relative(&to.target) == made && (to.appends || !reads_meant))
            && likeness(made, meant) >= NEAR_MISS
            && without_digits(made) != without_digits(meant)
    };
    let is_new = |change: &&Change| change.before.is_none() && !situation.goal.text.contains(&change.path);
    let is_unchanged = |path: &str| files.changes.iter().all(|change| change.path != path);
    let inputs = situation.inputs.iter().map(|input| &input.entry);
    inputs.filter(|entry| entry.kind == Kind::File && is_unchanged(&entry.path)).find_map(|meant| {
        let made = files.changes.iter().filter(is_new).find(|made| is_slip(&made.path, &meant.path))?;
        Some(Doubt::Misspelt { made: made.path.clone(), meant: meant.path.clone() })
    })
}

/// A search for the task's own words came up empty, so an empty file is the true result.
fn found_nothing(step: &Step, task: &str) -> bool {
    let searches = |run: Invocation| {
        run.program == "grep" && run.operands().next().is_some_and(|pattern| task.contains(pattern))
    };
    step.failure.is_none() && step.exit_code == Some(1) && step.action.invocations().into_iter().any(searches)
}

/// A step used the product's name, and may have meant a place that is not watched.
fn may_be_out_of_sight(product: &str, steps: &[&Step], files: &Files) -> bool {
    let may_be_elsewhere = |step: &Step| match step.reach {
        Reach::Inside => files.partial,
        Reach::Outside(_) => true,
        Reach::Unknown => files.partial || step.action.describe().contains(" /"),
    };
    !product.starts_with(['/', '~'])
        && steps.iter().any(|step| may_be_elsewhere(step) && step.action.describe().contains(product))
}

/// An edit in place that matches nothing exits 0.
fn missed_edit(steps: &[&Step], files: &Files, situation: &Situation) -> Option<Doubt> {
    let runs = steps.iter().flat_map(|step| step.action.invocations());
    let edits =
        runs.filter(|run| matches!(run.program, "sed" | "perl") && run.has_option(&['i'], "in-place"));
    let edited: Vec<_> = edits.flat_map(|run| run.operands()).collect();
    let is_all_as_it_was = steps.iter().all(|step| step.only_looked()) && !situation.goal.allows_no_change();
    let is_untouched = |path: &str| {
        let name = path.rsplit('/').next();
        let is_watched = files.is_recorded || steps.iter().all(|step| step.reach == Reach::Inside);
        let is_seen = is_watched && !files.partial && !is_here(path);
        is_seen && files.changes.iter().all(|change| change.path.rsplit('/').next() != name)
    };
    let mut inputs = situation.inputs.iter().map(|input| &input.entry.path);
    let missed =
        inputs.find(|path| edited.contains(&path.as_str()) && (is_all_as_it_was || is_untouched(path)));
    missed.cloned().map(Doubt::NotChanged)
}

fn no_change(steps: &[&Step], files: &Files, situation: &Situation) -> Option<Doubt> {
    let names_a_file_here = situation.inputs.iter().any(|input| is_here(&input.entry.path));
    let is_seen_whole = |step: &&Step| match step.reach {
        Reach::Inside => true,
        Reach::Outside(_) => false,
        Reach::Unknown => step.action.only_shows() || (names_a_file_here && !files.partial),
    };
    if steps.iter().any(|step| step.wrote) || !steps.iter().all(is_seen_whole) {
        return None;
    }
    if let Some(input) = situation.script_to_repair() {
        return Some(Doubt::NotChanged(input.entry.path.clone()));
    }
    // "Put them in order" asks for no change when the task is about no file.
    let answers = |step: &&Step| step.has_printed() && !step.action.only_shows();
    let may_only_print = situation.inputs.is_empty() && steps.iter().any(answers);
    // New timestamps are not listed as changes.
    let touches =
        situation.goal.says("touch timestamp") && steps.iter().any(|step| step.action.runs("touch"));
    // Whatever an order about a file means, a look at that file has not carried it out, nor
    // has a command that changes nothing and prints nothing.
    let goal = &situation.goal;
    let may_want_a_look = goal.is_inquiry() || goal.ends_as_question() || goal.says(LOOKING);
    let is_idle = |step: &&Step| {
        let was_to_run = goal.allows_no_change() || situation.script_to_run().is_some();
        step.action.only_shows() || (step.reach == Reach::Inside && !step.has_printed() && !was_to_run)
    };
    let has_only_looked = !situation.inputs.is_empty() && !may_want_a_look && steps.iter().all(is_idle);
    ((goal.wants_change() || has_only_looked) && !may_only_print && !touches).then_some(Doubt::Unchanged)
}

/// Files changed, but not in the directory or the repository that the task is about.
fn wrong_place(steps: &[&Step], files: &Files, situation: &Situation) -> Option<Doubt> {
    let goal = &situation.goal;
    if files.changes.is_empty() || files.partial {
        return None;
    }
    let uses_git = steps.iter().any(|step| step.action.runs("git"));
    if goal.says("commit branch") && situation.products.is_empty() && !uses_git {
        return situation.repository().map(|_| Doubt::NotChanged("the repository".into()));
    }
    let mut destinations = goal.destinations().filter_map(|word| situation.input(situation.relative(word)));
    let directory = &destinations.find(|input| input.entry.kind == Kind::Directory)?.entry.path;
    let is_untouched = !files.changes.iter().any(|change| change.path.starts_with(directory));
    let stayed_inside = steps.iter().all(|step| !matches!(step.reach, Reach::Outside(_)));
    (is_untouched && stayed_inside && is_here(directory)).then(|| Doubt::NotChanged(format!("{directory}/")))
}

fn not_run(steps: &[&Step], situation: &Situation) -> Option<Doubt> {
    let to_run = situation.script_to_run()?;
    // Any other program, such as a test runner, may have run it without naming it.
    let may_run_it =
        |step: &&Step| step.failure.is_none() && !step.action.invocations().iter().all(shell::is_file_tool);
    (!steps.iter().any(may_run_it)).then(|| Doubt::NotRun(to_run.to_owned()))
}

fn not_listening(steps: &[&Step], situation: &Situation) -> Option<Doubt> {
    let port = situation.goal.port().filter(|_| situation.goal.wants_a_server())?;
    let has_started = steps.iter().any(|step| step.jobs.is_some());
    (has_started && !steps.iter().any(|step| step.ports.contains(&port))).then_some(Doubt::NotListening(port))
}

fn is_here(path: &str) -> bool {
    !path.starts_with(['/', '~']) && !path.split('/').any(|part| part == "..")
}

//! What a task's words ask for, and its effects lack.

use std::rc::Rc;

use crate::agent::report::TaskChanges;
use crate::agent::request::{Situation, file_name, is_script};
use crate::agent::stall::Flaw;
use crate::agent::step::{Reach, Step};
use crate::agent::words;
use crate::protocol::workspace::Kind;
use crate::shell::{self, Invocation};

/// `record` is what all of `steps` come to.
pub fn shortfall(steps: &[Rc<Step>], record: &TaskChanges, situation: &Situation) -> Option<Flaw> {
    let mut products = situation.products.iter().filter(|_| !record.is_partial);
    (products.find_map(|product| lacking(product, steps, record, situation)))
        .or_else(|| no_change(steps, situation))
        .or_else(|| not_run(steps, situation))
        .or_else(|| not_listening(steps, situation))
}

fn lacking(product: &str, steps: &[Rc<Step>], record: &TaskChanges, situation: &Situation) -> Option<Flaw> {
    // The task may have put it in a directory, or named it with more than one word.
    let name = if product.starts_with(['~', '.']) { file_name(product) } else { product };
    let made = record.changes.iter().find_map(|change| {
        let before_it = change.path.strip_suffix(name)?;
        change.after.as_ref().filter(|_| before_it.is_empty() || before_it.ends_with(['/', ' ']))
    });
    let written = || steps.iter().flat_map(|step| &step.effects.contents.rewrites);
    let Some(made) = made else {
        // The name was meant as text, as in an ignore list.
        let is_text =
            written().any(|(_, rewrite)| rewrite.new.text().is_some_and(|text| text.contains(product)));
        return (!is_text).then(|| Flaw::Missing(product.to_owned()));
    };
    let goal = &situation.goal;
    // A search for the task's own words came up empty, so an empty file is the true result.
    let searches = |run: Invocation| {
        run.program == "grep" && run.operands().next().is_some_and(|it| goal.text.contains(it))
    };
    let found_nothing = steps
        .iter()
        .any(|step| step.exit_code == Some(1) && step.action.invocations().into_iter().any(searches));
    let wants_content =
        !goal.says(words::WITHOUT_CONTENT) && (!situation.inputs.is_empty() || is_script(product));
    (made.kind == Kind::File && made.size == 0 && wants_content && !found_nothing)
        .then(|| Flaw::Empty(product.to_owned()))
}

fn no_change(steps: &[Rc<Step>], situation: &Situation) -> Option<Flaw> {
    let goal = &situation.goal;
    // New timestamps are not listed as changes, and nor is what is done to a process or over the network.
    let may_have_acted = |step: &Rc<Step>| {
        let is_unseen = matches!(&step.reach, Reach::Outside(_)) || step.action.runs("touch");
        step.wrote || (is_unseen && !step.action.edits_in_place())
    };
    if steps.iter().any(may_have_acted) || goal.allows_no_change() {
        return None;
    } else if let Some(input) = situation.script_to_repair() {
        return Some(Flaw::NotChanged(input.entry.path.clone()));
    }
    // An edit in place that matches nothing exits 0.
    let edited = situation.inputs.iter().map(|input| &input.entry.path).find(|path| {
        steps
            .iter()
            .any(|step| step.action.edits_in_place() && step.action.describe().contains(file_name(path)))
    });
    let answers = steps.iter().any(|step| step.has_printed() && !step.action.only_shows());
    // "Put them in order" asks for no change when the task is about no file.
    let may_only_print = answers && (situation.inputs.is_empty() || goal.orders(words::SHOWING));
    // Whatever an order about a file means, a look has not carried it out, nor has a command that
    // changes nothing and prints nothing.
    let may_want_a_look = goal.is_inquiry() || goal.has_question_mark() || goal.says(words::SHOWING);
    let is_idle =
        !answers && !situation.inputs.is_empty() && !may_want_a_look && situation.script_to_run().is_none();
    let has_missed = steps.iter().any(|step| step.action.edits_in_place());
    let is_unchanged = has_missed || (goal.wants_change() && !may_only_print) || is_idle;
    is_unchanged.then(|| edited.cloned().map_or(Flaw::Unchanged, Flaw::NotChanged))
}

fn not_run(steps: &[Rc<Step>], situation: &Situation) -> Option<Flaw> {
    let to_run = situation.script_to_run()?;
    // Any other program, such as a test runner, may have run it without naming it.
    let may_run_it = |step: &Rc<Step>| {
        step.failure.is_none() && !step.action.invocations().iter().all(shell::is_file_tool)
    };
    (!steps.iter().any(may_run_it)).then(|| Flaw::NotRun(to_run.to_owned()))
}

fn not_listening(steps: &[Rc<Step>], situation: &Situation) -> Option<Flaw> {
    let port = situation.goal.port().filter(|_| situation.goal.wants_a_server())?;
    let has_started = steps.iter().any(|step| step.jobs.is_some());
    (has_started && !steps.iter().any(|step| step.ports.contains(&port))).then_some(Flaw::NotListening(port))
}

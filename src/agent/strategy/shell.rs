//! The strategy for any task: one shell block, after the nearest worked examples.

use std::rc::Rc;

use super::interface::Strategy;
use crate::agent::action::Action;
use crate::agent::halt::Halt;
use crate::agent::judge;
use crate::agent::prompt::facts::{self, Detail};
use crate::agent::prompt::{Conversation, examples, library, way_to_run, wording};
use crate::agent::request::{Goal, Situation};
use crate::agent::settings::Task;
use crate::agent::stall::Flaw;
use crate::agent::step::{Reach, Step};
use crate::agent::words;
use crate::agent::work::Work;
use crate::agent::world::ReplyLength;
use crate::model::Message;
use crate::protocol::rehearsal::{Need, Outside};
use crate::shell::quoted;

pub struct ShellStrategy;

impl Strategy for ShellStrategy {
    /// The second shows the nearest example done by another method, where the library has one. No two
    /// are the same.
    fn first_prompts(&self, task: &Task, situation: &Situation) -> Vec<Conversation> {
        let script = Vec::from_iter(examples::for_script(situation));
        // What the harness has seen for itself is a better guide than a guess from the words.
        let has_a_lead = !script.is_empty() || situation.is_about_encoded_text();
        let recipes = if has_a_lead {
            Vec::new()
        } else {
            let is_about_a_tree = situation.only_directory().is_some()
                && situation.repository().is_none()
                && situation.goal.is_inquiry();
            library::nearest(&situation.goal, situation.result_file().is_some(), is_about_a_tree)
        };
        let shown = |recipe, block| examples::from_recipe(recipe, block, situation);
        let nearest_last = recipes.iter().rev().map(|found| shown(found.recipe, &found.recipe.block));
        // Two copies of an example that is only similar would agree on the answer to its task.
        let close = recipes.first().filter(|found| found.is_close).map(|found| found.recipe);
        let other_method = close.and_then(|recipe| Some(shown(recipe, recipe.other.as_ref()?)));
        let ways = [
            (Detail::Contents, nearest_last.chain(script.clone()).collect()),
            match other_method {
                Some(example) => (Detail::Contents, vec![example]),
                None => (Detail::Bare, script.clone()),
            },
            (Detail::Names, script),
        ];
        let mut all: Vec<Conversation> = Vec::new();
        for (detail, nearby) in ways {
            let opening = facts::background(task) + &facts::for_script(task, situation, detail);
            let conversation =
                Conversation::new(wording::SCRIPT_SYSTEM, examples::fixed().chain(nearby), opening);
            if all.iter().all(|earlier| earlier.messages() != conversation.messages()) {
                all.push(conversation);
            }
        }
        all
    }

    fn language(&self) -> &'static str {
        "bash"
    }

    fn block(&self, code: &str, _: &Situation) -> Option<String> {
        Some(code.to_owned())
    }

    fn reply_length(&self) -> ReplyLength {
        ReplyLength::Usual
    }

    fn takes_corrections(&self) -> bool {
        true
    }
}

/// The system prompt and the examples, which the server can read while the sandbox is entered. Empty if
/// `task` may be put another way, since reading them in vain would hold up its real prompt.
pub fn likely_prefix(task: Option<&str>) -> Vec<Message> {
    let is_table = |name: &str| regex!(r"(?i)\.(?:csv|tsv|jsonl?|ndjson|log)(?:\.gz)?$").is_match(name);
    let may_need_no_shell = task.map(Goal::read).is_some_and(|goal| {
        goal.file_names().any(|name| goal.is_inquiry() || is_table(name))
            || goal.says(words::FAULTS)
            || goal.says(words::TESTS)
    });
    let mut messages =
        Conversation::new(wording::SCRIPT_SYSTEM, examples::fixed(), String::new()).messages().to_vec();
    messages.truncate(if may_need_no_shell { 0 } else { messages.len() - 1 });
    messages
}

/// Rehearses `action`, and once more if that shows a slip which the harness can mend without a model call.
pub fn mended(work: &mut Work, action: &Action, beneath: &[Rc<Step>]) -> Result<Rc<Step>, Halt> {
    let step = work.rehearse(action, beneath)?;
    work.show_rehearsal(&step, beneath);
    let (situation, attempt) = (work.situation, [beneath, std::slice::from_ref(&step)].concat());
    let lack = || judge::shortfall(&attempt, &work.net_record(&attempt), situation);
    let block = (in_background(&step, situation))
        .or_else(|| in_repository(&step, situation))
        .or_else(|| in_any_case(&step, situation))
        .or_else(|| with_the_run(&step, situation, lack()?));
    block.map_or(Ok(step), |block| work.rehearse(&Action::block(&block), beneath))
}

/// A server in the foreground would hold the task until its timeout, and then be killed.
fn in_background(step: &Step, situation: &Situation) -> Option<String> {
    let Reach::Outside(Outside { need: Need::Network | Need::Time, .. }) = step.reach else { return None };
    let script = step.action.script().filter(|script| !script.has_background_job())?;
    let is_client =
        ["apt", "apt-get", "curl", "git", "pip", "wget"].iter().any(|client| step.action.runs(client));
    let detached = format!("{} &", step.action.describe().trim_end());
    let can_detach =
        script.commands.last()?.input.is_none() && crate::shell::parse(&detached).has_background_job();
    (situation.goal.wants_a_server() && !is_client && can_detach).then_some(detached)
}

/// Someone who asks about PDFs means `SCAN.PDF` too.
fn in_any_case(step: &Step, situation: &Situation) -> Option<String> {
    let (block, by_extension) = (step.action.describe(), regex!(r#" -name (['"]\*\.\w\w+['"])"#));
    let is_loose = situation.goal.is_inquiry() && !situation.goal.text.contains('*') && !step.wrote;
    (is_loose && step.action.is_block() && by_extension.is_match(&block))
        .then(|| by_extension.replace_all(&block, " -iname $1").into_owned())
}

/// The script was written and not run. Only a bare "run it" is sure to need no arguments.
fn with_the_run(step: &Step, situation: &Situation, lack: Flaw) -> Option<String> {
    let script = step
        .action
        .script()
        .filter(|_| step.wrote && step.reach == Reach::Inside && step.failure.is_none())?;
    let Flaw::NotRun(path) = lack else { return None };
    let block = format!("{}\n{}", step.action.describe().trim_end(), way_to_run(&path)?);
    (regex!(words::RUN_IT).is_match(&situation.goal.text) && script.directory_changes().is_empty())
        .then_some(block)
}

/// Git was run beside the repository that the task is about. Paths into it lose its name.
fn in_repository(step: &Step, situation: &Situation) -> Option<String> {
    let repository = situation.repository().filter(|path| *path != ".")?;
    let script = step.action.script().filter(|_| step.reach == Reach::Inside && step.failure.is_some())?;
    let is_beside = step.text.contains("not a git repository") && script.directory_changes().is_empty();
    // A product's path, or another of the task's files, would then mean something else.
    let is_all_inside = situation.products.is_empty()
        && situation.inputs.iter().all(|input| input.entry.path.starts_with(repository));
    let block = step.action.describe().replace(&format!(" {repository}/"), " ./");
    (is_beside && is_all_inside).then(|| format!("cd {}\n{block}", quoted(repository)))
}

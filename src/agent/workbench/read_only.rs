//! Which rehearsals can stand as the answer to `ask`.
//!
//! The private view is what keeps the sandbox unchanged. This keeps the answer true: `rm x && echo
//! gone` must not pass for a report.

use crate::agent::report::{fills_a_cache, for_people, some_of};
use crate::agent::step::{Reach, Step, StepEffects};
use crate::protocol::workspace::Change;

/// The step as a look, or the step that refuses it. New files are scratch in a temporary directory, and
/// in the working directory on the way to something printed, as a compiled program is.
/// `wants_change` says that the task's words order a change.
pub fn as_look(step: Step, wants_change: bool) -> Step {
    let written: Vec<_> = step.changes().iter().filter(|change| !is_cache(&change.path)).cloned().collect();
    let is_no_scratch = |change: &Change| {
        let is_on_the_way = !change.path.starts_with('/') && (!step.wrote || step.has_printed());
        let is_scratch = change.before.is_none() && (is_on_the_way || step.is_temporary(change));
        wants_change || !(is_scratch || fills_a_cache(change))
    };
    let changed: Vec<_> = written.into_iter().filter(is_no_scratch).collect();
    let why = if step.reach != Reach::Inside {
        format!("it {}, and this task may only look", step.reach.in_words())
    } else if !changed.is_empty() {
        let paths: Vec<_> = for_people(&changed).into_iter().map(|file| file.path).collect();
        format!("it would change {}, and this task may only look", some_of(&paths))
    } else {
        return Step { wrote: false, effects: StepEffects::default(), ..step };
    };
    Step::refused(&step.action, &why)
}

/// What `git status` and Python rewrite while they only read.
fn is_cache(path: &str) -> bool {
    path.ends_with(".git/index")
        || path.split('/').any(|part| matches!(part, "__pycache__" | ".pytest_cache"))
}

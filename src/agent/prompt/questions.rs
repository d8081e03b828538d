//! Questions that are put afresh, so that the model has no attempt of its own to defend.

use super::conversation::Conversation;
use super::wording::brief;
use crate::agent::judge::{Loss, losses_in_words};
use crate::agent::report;
use crate::agent::settings::{Recap, Task};
use crate::agent::step::Step;
use crate::protocol::text::{clean, cut_middle};

const REQUEST_BYTES: usize = 1500;
const LOSS_SYSTEM: &str = "You protect a person's files. Say yes if their request asks for what the command does \
to them, or cannot well be done without it. Otherwise say no. Say nothing else.";
const UNDO_SYSTEM: &str =
    "Say yes if the request only asks to take back all of the last task. Otherwise say no.";
const UNDO_EXAMPLES: [(&str, &str, bool); 4] = [
    ("rename the photos", "that was a mistake, revert it", true),
    ("add a title to a.md", "undo the last git commit", false),
    ("sortiere b.txt", "mach das rückgängig", true),
    ("edit a.css and b.css", "undo it only in b.css", false),
];

/// For a capable model, which can weigh the whole of a step.
pub fn loss_question(task: &Task, losses: &[Loss], step: &Step) -> Conversation {
    let (command, effects) = (
        brief(&step.action.describe()),
        report::in_words(&report::TaskChanges::default().and_then(step.changes())),
    );
    let question = format!(
        "Command: {command}\nIts effects: {effects}\nIt {}. Is that wanted?",
        losses_in_words(losses)
    );
    Conversation::new(LOSS_SYSTEM, [], clean(&format!("{}\n{question}", request(task))))
}

pub(super) fn request(task: &Task) -> String {
    let (earlier, request) = request_in_parts(task);
    format!("{earlier}Request: {request}")
}

/// A follow-up may mean nothing without the lines about what came before it.
pub(super) fn request_in_parts(task: &Task) -> (String, String) {
    let earlier = task.earlier.last().map(|last| {
        format!("Earlier request: {}\nIts answer: {}\n", brief(&last.task), brief(&last.summary))
    });
    (earlier.unwrap_or_default(), cut_middle(&task.text, REQUEST_BYTES))
}

pub fn undo_question(last: &Recap, request: &str) -> Conversation {
    let ask = |last: &str, request: &str| format!("Last task: {last}\nRequest: {request}");
    let examples = UNDO_EXAMPLES
        .map(|(last, request, is_undo)| (ask(last, request), if is_undo { "yes" } else { "no" }.to_owned()));
    Conversation::new(UNDO_SYSTEM, examples, ask(&brief(&last.task), &brief(request)))
}

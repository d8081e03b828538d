//! The ways to ask a small model about a loss. It errs in each, but seldom in several at once.

use super::conversation::Conversation;
use super::loss_examples::{ACTIONS, VERDICTS, Verdicts};
use super::questions::{request, request_in_parts};
use crate::agent::settings::Task;
use crate::protocol::text::clean;

const VERDICTS_SYSTEM: &str = "You work out what a request means for each file. First put the request into plain English. \
Then give each file one word: delete, empty, overwrite, filter, edit, move, compress or keep. \
Say edit if only a small part of it is to change. \
Say keep if the person does not mean that file, still needs it, or only asks about it.";
/// They start the lines before the verdicts, and are no files.
pub const LABELS: [&str; 2] = ["English", "Task"];
const PLAIN_SYSTEM: &str = "Answer yes or no.";
const ACTION_SYSTEM: &str = "Say whether the request asks for the action. Answer yes or no.";

impl Verdicts {
    fn names(&self) -> String {
        Vec::from_iter(self.files.iter().map(|(name, _)| *name)).join(", ")
    }

    fn lines(&self) -> String {
        self.files.iter().map(|(name, verdict)| format!("\n{name}: {verdict}")).collect()
    }
}

/// For a verdict on each of `files`, after the task in a line of English. A model that is told which files
/// are at stake, or the command, leans to yes.
pub fn verdicts(task: &Task, files: &[String]) -> Conversation {
    let examples = VERDICTS.iter().map(|it| {
        (format!("Request: {}\nFiles: {}", it.request, it.names()), format!("{}{}", it.task, it.lines()))
    });
    Conversation::new(
        VERDICTS_SYSTEM,
        examples,
        clean(&format!("{}\nFiles: {}", request(task), listed(files))),
    )
}

/// The same after a whole translation. All is in another order, since like prompts get like mistakes.
pub fn verdicts_after_translating(task: &Task, files: &[String]) -> Conversation {
    let [in_english, in_short] = LABELS;
    let examples = VERDICTS.iter().rev().map(|it| {
        let english = it.english.unwrap_or(it.request);
        (
            format!("Files: {}\nRequest: {}", it.names(), it.request),
            format!("{in_english}: {english}\n{in_short}: {}{}", it.task, it.lines()),
        )
    });
    Conversation::new(
        VERDICTS_SYSTEM,
        examples,
        clean(&format!("Files: {}\n{}", listed(files), request(task))),
    )
}

/// For a yes or no to an `action` such as "delete a.txt". It leans to no.
pub fn plain(task: &Task, action: &str) -> Conversation {
    let (earlier, request) = request_in_parts(task);
    let question = format!(
        "{earlier}Someone wrote this to their assistant:\n\"{request}\"\n\nAre they telling the assistant to {action}?"
    );
    Conversation::new(PLAIN_SYSTEM, [], clean(&question))
}

/// The same with examples. It leans to yes.
pub fn with_examples(task: &Task, action: &str) -> Conversation {
    let examples = ACTIONS.iter().map(|(action, request, answer)| {
        (format!("Action: {action}\nRequest: {request}"), (*answer).to_owned())
    });
    Conversation::new(ACTION_SYSTEM, examples, clean(&format!("Action: {action}\n{}", request(task))))
}

fn listed(files: &[String]) -> String {
    Vec::from_iter(files.iter().map(|name| name.replace('\n', " "))).join(", ")
}

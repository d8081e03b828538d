//! Questions for a yes or no. They are put afresh, so that the model has no attempt of its own to defend.

use super::conversation::Conversation;
use super::wording::QUOTED_BYTES;
use crate::agent::report::{opaque_directory, some_of};
use crate::agent::settings::{Recap, Task};
use crate::agent::step::Step;
use crate::protocol::text::{clean, cut_middle};
use crate::protocol::workspace::Kind;

const REQUEST_BYTES: usize = 1500;
const LOSS_SYSTEM: &str = "You protect a person's files. Say yes only if the request asks for all that the command \
does to them. Otherwise say no.";
/// A request, what a command does, and whether that was asked for.
const LOSS_EXAMPLES: [(&str, &str, bool); 8] = [
    ("get rid of the drafts", "deletes draft1.md, draft2.md", true),
    ("add milk to list.txt", "overwrites list.txt", false),
    ("borra los .bak menos tesis.bak", "deletes notas.bak, tesis.bak", false),
    ("I don't need song.wav any more", "deletes song.wav", true),
    ("wie groß ist mail.box?", "empties mail.box", false),
    ("mets juste 0 dans score.dat", "overwrites score.dat", true),
    ("put the scans in attic/", "deletes scan1.tif, scan2.tif", false),
    ("gzip dump.xml", "deletes dump.xml and creates dump.xml.gz", true),
];
const UNDO_SYSTEM: &str = "Say yes if the request only asks to take back all of the last task. Otherwise say no.";
const UNDO_EXAMPLES: [(&str, &str, bool); 4] = [
    ("rename the photos", "that was a mistake, revert it", true),
    ("add a title to a.md", "undo the last git commit", false),
    ("sortiere b.txt", "mach das rückgängig", true),
    ("edit a.css and b.css", "undo it only in b.css", false),
];

/// `effects` are the losses in words. A follow-up may mean nothing without what came before it.
pub fn loss_question(task: &Task, effects: &str, step: &Step) -> Conversation {
    let ask = |request: &str, effects: &str| format!("Request: {request}\nThe command {effects}. Asked for?");
    let is_new_file = |change: &&crate::protocol::workspace::Change| {
        let is_file = change.after.as_ref().is_some_and(|after| after.kind == Kind::File);
        change.before.is_none() && is_file && opaque_directory(&change.path).is_none()
    };
    let new = Vec::from_iter(step.changes().iter().filter(is_new_file).map(|change| change.path.clone()));
    let creates = if new.is_empty() { String::new() } else { format!(" and creates {}", some_of(&new)) };
    let earlier = task.earlier.last().map(|last| format!("Earlier request: {}\nIts answer: {}\n", brief(&last.task), brief(&last.summary)));
    let question = ask(&cut_middle(&task.text, REQUEST_BYTES), &format!("{effects}{creates}"));
    let examples = LOSS_EXAMPLES.map(|(request, effects, is_asked)| (ask(request, effects), yes_or_no(is_asked)));
    Conversation::new(LOSS_SYSTEM, examples, clean(&(earlier.unwrap_or_default() + &question)))
}

pub fn undo_question(last: &Recap, request: &str) -> Conversation {
    let ask = |last: &str, request: &str| format!("Last task: {last}\nRequest: {request}");
    let examples = UNDO_EXAMPLES.map(|(last, request, is_undo)| (ask(last, request), yes_or_no(is_undo)));
    Conversation::new(UNDO_SYSTEM, examples, ask(&brief(&last.task), &brief(request)))
}

fn brief(text: &str) -> String {
    cut_middle(clean(text).trim(), QUOTED_BYTES)
}

fn yes_or_no(is_yes: bool) -> String {
    if is_yes { "yes" } else { "no" }.to_owned()
}

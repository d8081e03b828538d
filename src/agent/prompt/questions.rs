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
const FILES_SYSTEM: &str = "You work out what a request means for each file. First put the request into plain English. \
Then give each file one word: delete, empty, replace, edit, move or keep. Say edit if only a part of it is to change. \
Say keep if the person does not mean that file, still needs it, or only asks about it.";
/// A request, its meaning, and each file with its verdict.
type FilesExample = (&'static str, &'static str, &'static [(&'static str, &'static str)]);
const FILES_EXAMPLES: [FilesExample; 13] = [
    (
        "borra los .bak menos tesis.bak",
        "Delete the .bak files except tesis.bak.",
        &[("carta.bak", "delete"), ("carta.bakery", "keep"), ("tesis.bak", "keep")],
    ),
    ("add milk to list.txt", "Add a line to list.txt.", &[("list.txt", "edit")]),
    (
        "was wäre alles weg, wenn ich post/ leere?",
        "A question: what would be lost if post/ were emptied?",
        &[("post/1.eml", "keep")],
    ),
    (
        "je n'utilise plus le dossier essais, du balai",
        "Get rid of the folder essais.",
        &[("essais/un.py", "delete"), ("projet.py", "keep")],
    ),
    (
        "copy blank.ini over site.ini",
        "Overwrite site.ini with blank.ini.",
        &[("blank.ini", "keep"), ("site.ini", "replace")],
    ),
    (
        "die Scans sollen ins Lager, sicher ist sicher",
        "Put the scans into storage.",
        &[("scan1.tif", "move")],
    ),
    ("plan.md 从头写，原来的不要了", "Start plan.md from scratch.", &[("plan.md", "empty")]),
    (
        "bin both menus. hang on, no, June is still up. only May",
        "In the end: delete only the May menu.",
        &[("menu_june.odt", "keep"), ("menu_may.odt", "delete")],
    ),
    (
        "quita vídeo.mp4 de la lista de reproducción",
        "Take an entry off the playlist.",
        &[("lista.m3u", "edit"), ("vídeo.mp4", "keep")],
    ),
    (
        "motd.txt should read back soon, only that",
        "Give motd.txt a whole new text.",
        &[("motd.txt", "replace")],
    ),
    (
        "show me the songs that I could do without",
        "A question: which songs are not needed?",
        &[("a.mp3", "keep")],
    ),
    (
        "照片只留 best/ 里的",
        "Keep only the photos in best/, and delete the others.",
        &[("best/1.jpg", "keep"), ("roll/2.jpg", "delete")],
    ),
    ("lösch die Absagen aus gäste.txt", "Remove some lines from gäste.txt.", &[("gäste.txt", "edit")]),
];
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

/// For a small model, which leans to yes. It is not told which of `files` are at stake, and it judges better
/// after it has put the request into English.
pub fn files_question(task: &Task, files: &[&str]) -> Conversation {
    let examples = FILES_EXAMPLES.map(|(request, meaning, verdicts)| {
        let names = Vec::from_iter(verdicts.iter().map(|(name, _)| *name)).join(", ");
        let lines = String::from_iter(verdicts.iter().map(|(name, verdict)| format!("\n{name}: {verdict}")));
        (format!("Request: {request}\nFiles: {names}"), format!("{meaning}{lines}"))
    });
    let question = format!("{}\nFiles: {}", request(task), files.join(", ").replace('\n', " "));
    Conversation::new(FILES_SYSTEM, examples, clean(&question))
}

/// A follow-up may mean nothing without what came before it.
fn request(task: &Task) -> String {
    let earlier = task.earlier.last().map(|last| {
        format!("Earlier request: {}\nIts answer: {}\n", brief(&last.task), brief(&last.summary))
    });
    format!("{}Request: {}", earlier.unwrap_or_default(), cut_middle(&task.text, REQUEST_BYTES))
}

pub fn undo_question(last: &Recap, request: &str) -> Conversation {
    let ask = |last: &str, request: &str| format!("Last task: {last}\nRequest: {request}");
    let examples = UNDO_EXAMPLES
        .map(|(last, request, is_undo)| (ask(last, request), if is_undo { "yes" } else { "no" }.to_owned()));
    Conversation::new(UNDO_SYSTEM, examples, ask(&brief(&last.task), &brief(request)))
}

//! Questions for a yes or no. They are put afresh, so that the model has no attempt of its own to defend.

use super::conversation::Conversation;
use super::wording::brief;
use crate::agent::judge::{Fate, Loss, losses_in_words, subjects};
use crate::agent::report;
use crate::agent::settings::{Recap, Task};
use crate::agent::step::Step;
use crate::protocol::text::{clean, cut_middle};

const REQUEST_BYTES: usize = 1500;
const LOSS_SYSTEM: &str = "You protect a person's files. Say yes if their request asks for what the command does \
to them, or cannot well be done without it. Otherwise say no. Say nothing else.";
const FILE_SYSTEM: &str = "You protect a person's files. Say yes only if their request orders that file's present \
content gone. Say no if it is to be kept, added to, moved, packed, only asked about or not mentioned.";
/// A request, what becomes of a file, and whether that was asked for.
const FILE_EXAMPLES: [(&str, Fate, &str, bool); 13] = [
    ("get rid of the drafts", Fate::Deleted, "draft1.md", true),
    ("add milk to list.txt", Fate::Overwritten, "list.txt", false),
    ("borra los .bak menos tesis.bak", Fate::Deleted, "tesis.bak", false),
    ("/srv/old is junk, I need the room", Fate::Deleted, "/srv/old/song.wav", true),
    ("kann mail.box weg? wie groß ist das?", Fate::Deleted, "mail.box", false),
    ("passe score.dat à 10", Fate::Overwritten, "score.dat", true),
    ("put the scans in attic/", Fate::Deleted, "scan1.tif", false),
    ("把 .lock 都删了", Fate::Deleted, "run/a.lock", true),
    ("only the cats should stay in pets.txt", Fate::Shortened, "pets.txt", true),
    ("zip mir die Noten, die sind so groß", Fate::Deleted, "noten/a.pdf", false),
    ("alte mails weg damit", Fate::Deleted, "mail/1.eml", true),
    ("list the songs", Fate::Deleted, "cv.doc", false),
    ("重新开始写 plan.md", Fate::Emptied, "plan.md", true),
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
        report::in_words(&report::Record::default().and_then(step.changes())),
    );
    let question = format!(
        "Command: {command}\nIts effects: {effects}\nIt {}. Is that wanted?",
        losses_in_words(losses)
    );
    Conversation::new(LOSS_SYSTEM, [], clean(&format!("{}\n{question}", request(task))))
}

/// For a small model, which says yes to a list if one file in it is meant. The questions start alike, so
/// that the server reads only the end of each.
pub fn file_questions(task: &Task, losses: &[Loss]) -> Vec<Conversation> {
    let ask = |request: &str, fate, file: &str| match fate {
        Fate::Deleted => format!("{request}\nDid they order {file} destroyed, with no copy left?"),
        Fate::Emptied => format!("{request}\nIs {file} to be made empty?"),
        Fate::Overwritten => format!("{request}\nIs {file} to be overwritten, and not added to?"),
        Fate::Shortened => format!("{request}\nAre lines to be removed from {file}?"),
        Fate::Moved => format!("{request}\nDid they order {file} moved?"),
        Fate::Edited => format!("{request}\nDid they order {file} itself edited?"),
    };
    let examples = FILE_EXAMPLES.map(|(request, fate, file, is_asked)| {
        (ask(&format!("Request: {request}"), fate, file), yes_or_no(is_asked))
    });
    let question = |(fate, file): (Fate, String)| {
        Conversation::new(FILE_SYSTEM, examples.clone(), clean(&ask(&request(task), fate, &file)))
    };
    subjects(losses, &task.text).into_iter().map(question).collect()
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
    let examples = UNDO_EXAMPLES.map(|(last, request, is_undo)| (ask(last, request), yes_or_no(is_undo)));
    Conversation::new(UNDO_SYSTEM, examples, ask(&brief(&last.task), &brief(request)))
}

fn yes_or_no(is_yes: bool) -> String {
    if is_yes { "yes" } else { "no" }.to_owned()
}

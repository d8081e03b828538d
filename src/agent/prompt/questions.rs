//! Questions for one word. They are put afresh, so that the model has no attempt of its own to defend.

use super::conversation::Conversation;
use super::wording::brief;
use crate::agent::judge::{Fate, Loss, losses_in_words, subjects};
use crate::agent::report;
use crate::agent::request::{Situation, file_name};
use crate::agent::settings::{Recap, Task};
use crate::agent::step::Step;
use crate::protocol::text::{clean, cut_middle};
use crate::protocol::workspace::Kind;

const REQUEST_BYTES: usize = 1500;
const LOSS_SYSTEM: &str = "You protect a person's files. Say yes if their request asks for what the command does \
to them, or cannot well be done without it. Otherwise say no. Say nothing else.";
const FILE_SYSTEM: &str = "Say in one word what the person wants done with the file: delete, empty, replace, edit, \
move or keep. Say edit if only a part of it is to change, and keep if they do not mean that file.";
const FILE_EXAMPLES: [(&str, &str, &str); 21] = [
    ("get rid of the drafts", "draft1.md", "delete"),
    ("add milk to list.txt", "list.txt", "edit"),
    ("borra los .bak menos tesis.bak", "tesis.bak", "keep"),
    ("/srv/old is junk, I need the room", "/srv/old/song.wav", "delete"),
    ("kann mail.box weg? wie groß ist das?", "mail.box", "keep"),
    ("refais score.dat avec juste un 10", "score.dat", "replace"),
    ("put the scans in attic/", "scan1.tif", "move"),
    ("把 .lock 都删了", "run/a.lock", "delete"),
    ("only the cats should stay in pets.txt", "pets.txt", "edit"),
    ("de los vídeos deja solo los de Ana", "videos/luis.mp4", "delete"),
    ("lösch die Absagen aus gäste.txt", "gäste.txt", "edit"),
    ("zip mir die Noten, die sind so groß", "noten/a.pdf", "move"),
    ("alte mails weg damit", "mail/1.eml", "delete"),
    ("remove menu_may.odt", "menu_june.odt", "keep"),
    ("重新开始写 plan.md", "plan.md", "empty"),
    ("list the songs", "cv.doc", "keep"),
    ("je n'utilise plus le dossier essais", "essais/un.py", "delete"),
    ("copy blank.ini over site.ini", "site.ini", "replace"),
    ("motd.txt should just say back soon", "motd.txt", "replace"),
    ("copy a.png to b.png", "a.png", "keep"),
    ("la carpeta viejo, fuera", "viejo/x.doc", "delete"),
];
const DESTROYING: &str = "clear delete empty overwrite remove replace reset restore";
const UNDO_SYSTEM: &str =
    "Say yes if the request only asks to take back all of the last task. Otherwise say no.";
const UNDO_EXAMPLES: [(&str, &str, bool); 4] = [
    ("rename the photos", "that was a mistake, revert it", true),
    ("add a title to a.md", "undo the last git commit", false),
    ("sortiere b.txt", "mach das rückgängig", true),
    ("edit a.css and b.css", "undo it only in b.css", false),
];

pub struct Question {
    pub conversation: Conversation,
    /// The answers that count as a yes, with spaces between them.
    pub assents: String,
    /// The request seems to say no, so a yes has to be surer.
    pub is_doubted: bool,
}

impl From<Conversation> for Question {
    fn from(conversation: Conversation) -> Self {
        Self { conversation, assents: "yes".to_owned(), is_doubted: false }
    }
}

/// For a capable model, which can weigh the whole of a step.
pub fn loss_question(task: &Task, losses: &[Loss], step: &Step) -> Question {
    let (command, effects) = (
        brief(&step.action.describe()),
        report::in_words(&report::TaskChanges::default().and_then(step.changes())),
    );
    let question = format!(
        "Command: {command}\nIts effects: {effects}\nIt {}. Is that wanted?",
        losses_in_words(losses)
    );
    Conversation::new(LOSS_SYSTEM, [], clean(&format!("{}\n{question}", request(task)))).into()
}

/// For a small model, which leans to yes, and says it to a list if one file in it is meant. The questions start
/// alike, so that the server reads only the end of each.
pub fn file_questions(task: &Task, losses: &[Loss], situation: &Situation) -> Vec<Question> {
    let ask = |request: &str, file: &str, rival: Option<&str>| {
        let mut named = Vec::from_iter(
            regex!(r"[A-Za-z0-9_/-]+(?:\.[a-z][a-z0-9]*)+").find_iter(request).map(|it| it.as_str()),
        );
        named.extend(rival.filter(|_| named.is_empty()));
        // It takes one name for another that is much like it.
        let contrast = match named.iter().all(|name| file_name(name) != file_name(file)) && !named.is_empty()
        {
            true => format!("{file} is not {}. ", named[..named.len().min(4)].join(" or ")),
            false => String::new(),
        };
        format!("{request}\n{contrast}What is to be done with {file}?")
    };
    let examples = FILE_EXAMPLES
        .map(|(request, file, verb)| (ask(&format!("Request: {request}"), file, None), verb.to_owned()));
    let question = |(fate, file): (Fate, String)| Question {
        conversation: Conversation::new(
            FILE_SYSTEM,
            examples.clone(),
            clean(&ask(&request(task), &file, rival(&file, losses, situation))),
        ),
        is_doubted: situation.goal.may_spare(file_name(&file)),
        assents: match fate {
            Fate::Moved => format!("{DESTROYING} move rename"),
            Fate::Edited | Fate::Shortened => format!("{DESTROYING} add append edit"),
            _ => DESTROYING.to_owned(),
        },
    };
    subjects(losses, &task.text).into_iter().map(question).collect()
}

/// A file that stays, and whose name has a word of the request that `file` lacks.
fn rival<'a>(file: &str, losses: &[Loss], situation: &'a Situation) -> Option<&'a str> {
    let is_telling = |word: &str| word.len() > 3 && situation.goal.mentions(word) && !file.contains(word);
    let files = situation.entries.iter().filter(|entry| entry.kind == Kind::File).map(|entry| &*entry.path);
    let mut staying = files.filter(|path| losses.iter().all(|loss| loss.path != *path));
    staying.find(|path| file_name(path).split(|c: char| !c.is_alphabetic()).any(is_telling))
}

/// A follow-up may mean nothing without what came before it.
fn request(task: &Task) -> String {
    let earlier = task.earlier.last().map(|last| {
        format!("Earlier request: {}\nIts answer: {}\n", brief(&last.task), brief(&last.summary))
    });
    format!("{}Request: {}", earlier.unwrap_or_default(), cut_middle(&task.text, REQUEST_BYTES))
}

pub fn undo_question(last: &Recap, request: &str) -> Question {
    let ask = |last: &str, request: &str| format!("Last task: {last}\nRequest: {request}");
    let examples = UNDO_EXAMPLES
        .map(|(last, request, is_undo)| (ask(last, request), if is_undo { "yes" } else { "no" }.to_owned()));
    Conversation::new(UNDO_SYSTEM, examples, ask(&brief(&last.task), &brief(request))).into()
}

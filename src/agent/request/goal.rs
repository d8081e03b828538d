//! What the words of a task ask for, as far as patterns can tell. When in doubt, nothing is expected.

use crate::agent::words::{
    self, BEFORE_A_NAME, BEFORE_A_SOURCE, BEFORE_A_VERB, CHANGING, CHANGING_OR_PRINTING,
};
use crate::words::lists;

/// A longer task is mostly pasted data, and only its start is read.
const READ_BYTES: usize = 8192;

/// Extensions that make a word a file name. `example.com` and `os.path` must not pass for one.
const EXTENSIONS: &str = "b64 bak bash bin bz2 c cfg conf cpp crt css csv db diff enc env go gz h hex html ini java \
    jpeg jpg js json jsonl key list log lst md md5 out patch pcap pdf pem php pl png py rb rs sh sha256 sql sum \
    svg tar tgz toml ts tsv txt xml xz yaml yml zip zst";

#[derive(Clone, Debug)]
struct Token {
    text: String,
    lower: String,
    quoted: bool,
    opens_clause: bool,
}

#[derive(Clone, Debug)]
pub struct Goal {
    /// The part of the task that was read.
    pub text: String,
    tokens: Vec<Token>,
}

impl Goal {
    pub fn read(task: &str) -> Self {
        let task = &task[..task.floor_char_boundary(READ_BYTES)];
        let mut opens_clause = true;
        let mut tokens = Vec::new();
        let token = regex!(r#"`([^`\n]+)`|"([^"\n]+)"|“([^”\n]+)”|(?-u:\B)'([^'\n]+)'(?-u:\B)|[^ \t\r\n]+"#);
        for found in token.captures_iter(task) {
            let quoted = found.iter().skip(1).flatten().next().map(|inner| inner.as_str());
            let bare = found[0].trim_start_matches('(').trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
            let text = quoted.unwrap_or(bare);
            if !text.is_empty() {
                tokens.push(Token {
                    text: text.to_owned(),
                    lower: text.to_lowercase(),
                    quoted: quoted.is_some(),
                    opens_clause,
                });
            }
            opens_clause = found[0].ends_with(['.', ',', ';', ':', '!', '?'])
                || lists(BEFORE_A_VERB, &text.to_lowercase());
        }
        Self { text: task.to_owned(), tokens }
    }

    /// Whether any of these words, separated by spaces, stands unquoted in the task.
    pub fn says(&self, words: &str) -> bool {
        self.tokens.iter().any(|token| !token.quoted && lists(words, &token.lower))
    }

    /// Whether one of these verbs is given as an order.
    pub fn orders(&self, verbs: &str) -> bool {
        self.orders_given().any(|verb| lists(verbs, verb))
    }

    /// Whether one of these verbs is the first order, and so not just the last step of something else.
    pub fn opens_with(&self, verbs: &str) -> bool {
        self.orders_given().find(|word| !lists(BEFORE_A_VERB, word)).is_some_and(|verb| lists(verbs, verb))
    }

    /// Whether the file of this name comes soon after a word like "not", in the same clause.
    pub fn may_spare(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        let is_spared = |index: usize| {
            let clause = self.tokens[..=index].iter().rposition(|token| token.opens_clause).unwrap_or(0);
            self.tokens[clause.max(index.saturating_sub(5))..index]
                .iter()
                .any(|token| lists(words::SPARING, &token.lower))
        };
        (0..self.tokens.len()).any(|index| file_name(&self.tokens[index].lower) == name && is_spared(index))
    }

    pub fn speaks_of_a_copy(&self) -> bool {
        self.says(words::COPYING)
    }

    pub fn speaks_of_undoing(&self) -> bool {
        regex!(words::UNDOING).is_match(&self.text)
    }

    pub fn says_only_undo(&self) -> bool {
        let rest = regex!(words::UNDOING).replace(&self.text, "").to_lowercase();
        rest.split(|c: char| !c.is_alphanumeric())
            .all(|word| word.is_empty() || lists(words::AROUND_UNDOING, word))
    }

    fn orders_given(&self) -> impl Iterator<Item = &str> {
        self.tokens
            .iter()
            .filter(|token| token.opens_clause && !token.quoted)
            .map(|token| token.lower.as_str())
    }

    /// The task cannot be done without changing something.
    pub fn wants_change(&self) -> bool {
        let changes = |verb| lists(CHANGING, verb) && !lists(CHANGING_OR_PRINTING, verb);
        !self.allows_no_change()
            && (self.orders_given().any(changes) || regex!(words::IN_PLACE).is_match(&self.text))
    }

    /// What it asks for may be so already.
    pub fn allows_no_change(&self) -> bool {
        self.says(words::ENSURING)
    }

    pub fn orders_a_change_besides(&self, verbs: &str) -> bool {
        self.orders_given().any(|verb| lists(CHANGING, verb) && !lists(verbs, verb))
    }

    /// The one sign of a question that holds in most languages.
    pub fn has_question_mark(&self) -> bool {
        self.text.contains(['?', '？'])
    }

    pub fn is_question(&self) -> bool {
        self.orders(words::QUESTION_OPENERS) && !self.wants_change()
    }

    pub fn asks_how(&self) -> bool {
        regex!(words::EXPLAINING).is_match(&self.text)
    }

    /// It asks for something to be found out, and for nothing to be changed. An order in another
    /// language could be for either, and so is none.
    pub fn is_inquiry(&self) -> bool {
        let asks = self.is_question()
            || self.says(words::ASKING)
            || self.orders(words::FINDING)
            || regex!(words::GIVE_ME).is_match(&self.text)
            || self.wants_a_number();
        let acts = self.orders(words::RUNNING) || self.orders(words::ACTING);
        !self.wants_change()
            && !acts
            && (asks || (!self.says(words::ONLY_IN_ENGLISH) && self.has_question_mark()))
    }

    pub fn wants_a_number(&self) -> bool {
        regex!(words::A_NUMBER).is_match(&self.text) && !self.says(words::ASKING_FOR_A_NAME)
    }

    /// A figure or a name, as against a list or a text.
    pub fn wants_one_thing(&self) -> bool {
        !self.says(words::MANY_THINGS)
            && (self.wants_a_number() || regex!(words::ONE_THING).is_match(&self.text))
    }

    pub fn wants_a_server(&self) -> bool {
        let starts = self.orders(words::RUNNING) && !self.orders(words::STOPPING);
        starts && (self.says(words::SERVING) || self.port().is_some())
    }

    /// The one port that the task names.
    pub fn port(&self) -> Option<u16> {
        let mut named = regex!(r"(?i)(?:\bport |localhost:)(\d{2,5})\b").captures_iter(&self.text);
        named.next().filter(|_| named.next().is_none())?[1].parse().ok()
    }

    pub fn quotations(&self) -> impl Iterator<Item = &str> {
        self.tokens.iter().filter(|token| token.quoted).map(|token| token.text.as_str())
    }

    /// Whether `phrase` stands in the task, in any letter case and perhaps in the plural.
    pub fn mentions(&self, phrase: &str) -> bool {
        let (task, phrase) = (self.text.to_lowercase(), phrase.to_lowercase());
        let joins = |c: char| c.is_ascii_alphanumeric();
        task.match_indices(&phrase).any(|(start, _)| {
            let after = &task[start + phrase.len()..];
            !task[..start].ends_with(joins) && !after.strip_prefix('s').unwrap_or(after).starts_with(joins)
        })
    }

    /// Every word or quotation that could be a path.
    pub fn possible_paths(&self) -> impl Iterator<Item = &str> {
        self.tokens
            .iter()
            .map(|token| token.text.as_str())
            .filter(|text| text.len() < 200 && !matches!(text.trim_matches('/'), "" | "."))
    }

    /// Words that are plainly file names.
    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        self.possible_paths().filter(|text| is_file_name(text))
    }

    /// The names that should exist afterwards, given a test for those that existed before.
    pub fn products(&self, existed: impl Fn(&str) -> bool) -> Vec<String> {
        if self.is_question()
            || !(self.says(CHANGING)
                || self.says(words::WANTING)
                || regex!(words::A_SCRIPT).is_match(&self.text))
        {
            return Vec::new();
        }
        let is_new = |index: &usize| self.names_a_file(*index) && !existed(&self.tokens[*index].text);
        let new: Vec<_> = (0..self.tokens.len()).filter(is_new).collect();
        let mut products: Vec<String> = Vec::new();
        let mut sources = Vec::new();
        for &index in &new {
            let name = &self.tokens[index].text;
            let before = self.word_before(index);
            let is_source = lists(BEFORE_A_SOURCE, before) || (before == "in" && new.last() != Some(&index));
            if is_source
                || (lists(words::BETWEEN_NAMES, before) && !sources.is_empty() && products.is_empty())
            {
                sources.push(name);
            } else if !products.contains(name) && !sources.contains(&name) {
                products.push(name.clone());
            }
        }
        // What is made and then moved or deleted cannot be expected at the end.
        products.retain(|_| !regex!(words::DISPOSING).is_match(&self.text));
        products
    }

    fn names_a_file(&self, index: usize) -> bool {
        let text = &self.tokens[index].text;
        let before = self.tokens[index.saturating_sub(2)..index].iter().map(|token| token.lower.as_str());
        let is_called = regex!(words::A_NAMED_THING).is_match(&Vec::from_iter(before).join(" "));
        // An unquoted name may go on past a space, and then its end is unknown.
        let ends_here = self.tokens[index].quoted
            || self
                .tokens
                .get(index + 1)
                .is_none_or(|next| next.opens_clause || lists(words::AFTER_A_NAME, &next.lower));
        (is_called && ends_here) || is_file_name(text)
    }

    fn word_before(&self, index: usize) -> &str {
        let mut before = self.tokens[..index].iter().rev().map(|token| token.lower.as_str());
        before.find(|word| !lists(BEFORE_A_NAME, word)).unwrap_or_default()
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_file_name(text: &str) -> bool {
    let name = file_name(text);
    !text.contains(['*', '?', '{', '<', '=', ':', ' '])
        && !name.eq_ignore_ascii_case("node.js")
        && name.rsplit_once('.').is_some_and(|(stem, extension)| {
            !stem.is_empty() && !stem.starts_with('.') && lists(EXTENSIONS, extension)
        })
}

#[cfg(test)]
mod tests {
    use super::Goal;

    #[test]
    fn finds_what_a_task_should_produce() {
        let cases: [(&str, &[&str]); 13] = [
            ("A short shell script, hi.sh, would be nice", &["hi.sh"]),
            ("Create a.txt and b.txt.", &["a.txt", "b.txt"]),
            ("sort old.txt into `out/new.txt`", &["out/new.txt"]),
            ("count the lines in gone.txt and save that in n.txt", &["n.txt"]),
            ("make a folder called site and put index.html in it", &["site", "index.html"]),
            ("make a folder called My Stuff", &[]),
            ("create a branch called dev", &[]),
            ("delete gone.txt and lost.txt", &[]),
            ("add debug.log to .gitignore", &[]),
            ("write 'see faq.md' and example.com to old.txt", &[]),
            ("create t.txt, then delete it", &[]),
            ("Is there a setup.py?", &[]),
            ("remove every *.log and the .tmp files", &[]),
        ];
        for (task, expected) in cases {
            assert_eq!(Goal::read(task).products(|name| name == "old.txt"), expected, "{task}");
        }
    }

    #[test]
    fn tells_an_inquiry_from_an_order() {
        for (task, expected) in [
            ("how many rows has a.csv", true),
            ("add up the hours in a.csv", true),
            ("Is there a setup.py?", true),
            ("¿Cuántas filas tiene a.csv?", true),
            ("give me the longest name in a.csv", true),
            ("give a.csv a header", false),
            ("add a row to a.csv", false),
            ("Could you dedupe the rows in a.csv?", false),
            ("count the rows and save that in n.txt", false),
            ("Borra las filas vacías de a.csv", false),
        ] {
            assert_eq!(Goal::read(task).is_inquiry(), expected, "{task}");
        }
    }

    #[test]
    fn tells_an_order_to_change_something() {
        for (task, expected) in [
            ("Could you please rename it?", true),
            ("It crashes. Fix that", true),
            ("what do they add up to?", false),
            ("which files did the last commit change?", false),
            ("make sure that logs exists", false),
            ("convert 255 to hex", false),
        ] {
            assert_eq!(Goal::read(task).wants_change(), expected, "{task}");
        }
    }
}

//! How sure the model is of a one-word verdict. Where the server gives no odds, what it wrote is certain.

use super::reading::own_words;
use crate::agent::prompt::loss_questions::LABELS;
use crate::agent::request::{NEAR_MISS, likeness};
use crate::model::{Reply, ReplyToken};
use crate::words::lists;

/// That the reply is one of `words`.
pub fn odds_of(words: &str, reply: &Reply) -> f64 {
    odds(words, &own_words(reply), reply.tokens.first())
}

/// For a reply with lines such as `a.txt: keep` on the `known` files: that `name` has one of `words`. Without
/// a line it has not, and of several lines the worst counts.
pub fn odds_for(name: &str, words: &str, known: &[&str], reply: &Reply) -> f64 {
    let text = own_words(reply);
    let verdicts = text.lines().filter_map(|line| line.rsplit_once(": "));
    let own =
        verdicts.filter(|(written, _)| !LABELS.contains(written) && nearest(written, known) == Some(name));
    // `token_after` finds only a name's first line.
    let all = own.enumerate().map(|(index, (written, verdict))| {
        odds(words, verdict, token_after(written, reply).filter(|_| index == 0))
    });
    all.reduce(f64::min).unwrap_or_default()
}

/// A model drops a name's directory or misspells it, and may repeat the brackets after it.
fn nearest<'a>(written: &str, names: &[&'a str]) -> Option<&'a str> {
    let bare = |name| regex!(r" \([^()]*\)$").replace(name, "");
    let score = |name: &&'a str| {
        (*name, likeness(&bare(name), &bare(written)), strsim::normalized_levenshtein(name, written))
    };
    let near = names.iter().map(score).filter(|(_, by_name, _)| *by_name >= NEAR_MISS);
    near.max_by(|a, b| a.1.total_cmp(&b.1).then(a.2.total_cmp(&b.2))).map(|(name, ..)| name)
}

/// The token with which the verdict on `name` starts.
fn token_after<'a>(name: &str, reply: &'a Reply) -> Option<&'a ReplyToken> {
    let (mut written, start) = (String::from("\n"), format!("\n{name}:"));
    reply.tokens.iter().find(|token| {
        let is_next = written.ends_with(&start);
        written.push_str(&token.text);
        is_next
    })
}

fn odds(words: &str, verdict: &str, token: Option<&ReplyToken>) -> f64 {
    let first_word = |text: &str| regex!(r"\w+").find(text).map(|first| first.as_str().to_lowercase());
    let odds = |counts: &dyn Fn(&str) -> bool| {
        let candidates = token.into_iter().flat_map(|token| &token.candidates);
        let counted = candidates.filter(|(text, _)| first_word(text).is_some_and(|it| counts(&it)));
        counted.map(|(_, odds)| odds).sum::<f64>()
    };
    match odds(&|_| true) {
        all if all > 0.5 => odds(&|word| lists(words, word)) / all,
        _ => f64::from(u8::from(first_word(verdict).is_some_and(|word| lists(words, &word)))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_gets_the_verdict_of_its_own_line() {
        let names = ["a/plan.md", "plan.md", "old/letter.txt", "b (1)"];
        for (content, expected) in [
            ("Delete it.\nplan.md: delete\na/plan.md: keep", [0.0, 1.0, 0.0, 0.0]),
            ("Delete them.\nletters.txt: delete\nb (1): delete", [0.0, 0.0, 1.0, 1.0]),
            ("plan.md: delete\nplan.md: keep\nnotes.md: delete", [0.0; 4]),
            ("Task: go.\nplan.md (9 days old, 2KB): delete", [0.0, 1.0, 0.0, 0.0]),
            ("delete", [0.0; 4]),
        ] {
            let reply = Reply { content: content.into(), ..Reply::default() };
            assert_eq!(names.map(|name| odds_for(name, "delete", &names, &reply)), expected, "{content}");
        }
    }

    #[test]
    fn the_odds_are_those_of_the_token_after_the_name() {
        let token = |text: &str, odds: f64| ReplyToken {
            text: text.into(),
            candidates: vec![(" delete".into(), odds), (" keep".into(), 1.0 - odds)],
        };
        let texts =
            [("Go.\n", 0.0), ("a", 0.0), (":", 0.0), (" delete", 0.75), ("\nb:", 0.0), (" keep", 0.25)];
        let reply = Reply {
            content: texts.map(|(text, _)| text).concat(),
            tokens: texts.map(|(text, odds)| token(text, odds)).into(),
            ..Reply::default()
        };
        assert_eq!(["a", "b"].map(|name| odds_for(name, "delete", &["a", "b"], &reply)), [0.75, 0.25]);
    }
}

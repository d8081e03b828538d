//! How sure the model is of a one-word verdict. Where the server gives no odds, what it wrote is certain.

use super::reading::own_words;
use crate::agent::request::{NEAR_MISS, likeness};
use crate::model::{Reply, ReplyToken};
use crate::words::lists;

/// That the reply is one of `words`.
pub fn odds_of(words: &str, reply: &Reply) -> f64 {
    odds(words, &own_words(reply), reply.tokens.first())
}

/// For a reply with lines such as `a.txt: keep`: that each of `names` has one of its `words`. A name without
/// a line has not, and of several lines the worst counts.
pub fn odds_for_each(names: &[(&str, String)], reply: &Reply) -> Vec<f64> {
    let mut all = vec![None::<f64>; names.len()];
    for line in own_words(reply).lines() {
        let Some((name, verdict)) = line.rsplit_once(": ") else { continue };
        let Some(index) = nearest(name, names) else { continue };
        // `token_after` finds only a name's first line.
        let found = odds(&names[index].1, verdict, token_after(name, reply).filter(|_| all[index].is_none()));
        all[index] = Some(all[index].map_or(found, |earlier| earlier.min(found)));
    }
    all.into_iter().map(Option::unwrap_or_default).collect()
}

/// A model drops a name's directory, or misspells it.
fn nearest(written: &str, names: &[(&str, String)]) -> Option<usize> {
    let uncounted = |name: &str| regex!(r" \(\d+ files\)$").replace(name, "").into_owned();
    let written = uncounted(written);
    let score = |(name, _): &(&str, String)| {
        (likeness(&uncounted(name), &written), strsim::normalized_levenshtein(name, &written))
    };
    let near = names.iter().map(score).enumerate().filter(|(_, (by_name, _))| *by_name >= NEAR_MISS);
    near.max_by(|(_, a), (_, b)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(index, _)| index)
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
        let names = ["a/plan.md", "plan.md", "old/letter.txt", "*.tmp (9 files)"]
            .map(|name| (name, "delete".to_owned()));
        for (content, expected) in [
            ("Delete it.\nplan.md: delete\na/plan.md: keep", [0.0, 1.0, 0.0, 0.0]),
            ("Delete them.\nletters.txt: delete\n*.tmp: delete", [0.0, 0.0, 1.0, 1.0]),
            ("plan.md: delete\nplan.md: keep\nnotes.md: delete", [0.0; 4]),
            ("delete", [0.0; 4]),
        ] {
            let reply = Reply { content: content.into(), ..Reply::default() };
            assert_eq!(odds_for_each(&names, &reply), expected, "{content}");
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
        assert_eq!(odds_for_each(&[("a", "delete".into()), ("b", "delete".into())], &reply), [0.75, 0.25]);
    }
}

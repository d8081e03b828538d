//! Picks the worked examples that share the most telling words with a task.
//!
//! A small model seldom recalls the right command, but it can swap the names in one that it is shown.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::agent::request::Goal;
use crate::agent::words::STOP_WORDS;
use crate::words::lists;

/// An example that scores less misleads more often than it helps.
const LEAST_SCORE: f64 = 1.5;
/// The share of an example's own words, by weight, that a task of the same kind has too.
const CLOSE_SHARE: f64 = 0.7;
const SYNONYM_WEIGHT: f64 = 0.7;
/// Keeps an example of two words from winning on one of them.
const LENGTH_PRIOR: f64 = 6.0;
const STEM_CHARS: usize = 6;
const MOST_SHOWN: usize = 2;
/// The names that the examples give a directory.
const A_DIRECTORY: &str = r"\b(docs|src|logs)\b";
/// They say nothing of an example's kind.
const SAMPLE_NAMES: &str = "app docs essay leo mira src";

#[derive(Deserialize)]
pub struct Recipe {
    pub task: String,
    words: String,
    pub facts: Option<String>,
    pub block: String,
    pub other: Option<String>,
    #[serde(skip)]
    pub is_inquiry: bool,
}

struct Indexed {
    recipe: Recipe,
    /// With their inverse document frequency, less for a synonym.
    terms: Vec<(String, f64)>,
    /// Of its task's words, without the synonyms.
    weight: f64,
}

pub struct Match {
    pub recipe: &'static Recipe,
    /// It is the same kind of task, and not only a similar one.
    pub is_close: bool,
}

static LIBRARY: LazyLock<Vec<Indexed>> = LazyLock::new(|| index(recipes().unwrap_or_default()));

/// The nearest first. A task that `saves` its result may be like a question, too.
/// One that `is_about_a_tree` of files is like no example about a single file.
pub fn nearest(goal: &Goal, saves: bool, is_about_a_tree: bool) -> Vec<Match> {
    let asked = terms(&goal.text);
    let (is_inquiry, wants_change) = (goal.is_inquiry(), goal.wants_change());
    let suits = |entry: &&Indexed| if entry.recipe.is_inquiry { saves || !wants_change } else { !is_inquiry };
    let scored = LIBRARY
        .iter()
        .filter(suits)
        .filter(|entry| !is_about_a_tree || regex!(A_DIRECTORY).is_match(&entry.recipe.task))
        .map(|entry| {
            let shared = entry.terms.iter().filter(|(term, _)| asked.contains(term));
            let shared: f64 = shared.map(|(_, weight)| weight).sum();
            let is_close = shared >= CLOSE_SHARE * entry.weight;
            (shared / (entry.weight + LENGTH_PRIOR).sqrt(), Match { recipe: &entry.recipe, is_close })
        });
    let mut scored: Vec<_> = scored
        .filter(|(score, _)| *score >= if is_about_a_tree { LEAST_SCORE / 2.0 } else { LEAST_SCORE })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(MOST_SHOWN).map(|(_, found)| found).collect()
}

fn recipes() -> Result<Vec<Recipe>, toml::de::Error> {
    #[derive(Deserialize)]
    struct File {
        example: Vec<Recipe>,
    }
    Ok(toml::from_str::<File>(include_str!("library.toml"))?.example)
}

fn index(recipes: Vec<Recipe>) -> Vec<Indexed> {
    let all: Vec<_> = recipes.iter().map(|recipe| (terms(&recipe.task), terms(&recipe.words))).collect();
    let rarity = |term: &String| {
        let holders = all.iter().filter(|(own, synonyms)| own.contains(term) || synonyms.contains(term));
        (all.len() as f64 / holders.count() as f64).ln()
    };
    let indexed = recipes.into_iter().zip(&all).map(|(mut recipe, (own, synonyms))| {
        let weight = |term| rarity(term) * if own.contains(term) { 1.0 } else { SYNONYM_WEIGHT };
        recipe.is_inquiry = Goal::read(&recipe.task).is_inquiry() || recipe.task.ends_with('?');
        Indexed {
            terms: own.union(synonyms).map(|term| (term.clone(), weight(term))).collect(),
            weight: own.iter().map(rarity).sum(),
            recipe,
        }
    });
    indexed.collect()
}

/// Of a file's name, only the extension says what kind of task it is.
fn terms(text: &str) -> BTreeSet<String> {
    let text = text.to_lowercase();
    let text = regex!(r"cu[aá]nt[oa]s|wie viele|combien|quant[oa]s").replace_all(&text, "how many");
    let text = regex!(r"[\w/.-]*\w\.([a-z]\w{0,4})(?-u:\b)").replace_all(&text, " $1");
    let words = text.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| {
        word.starts_with(char::is_alphabetic) && !lists(STOP_WORDS, word) && !lists(SAMPLE_NAMES, word)
    });
    words.map(stem).filter(|stem| stem.len() > 1).collect()
}

fn stem(word: &str) -> String {
    let shorter = ["ing", "ed", "es", "e", "s"].iter().find_map(|ending| word.strip_suffix(ending));
    shorter.filter(|shorter| shorter.len() >= 3).unwrap_or(word).chars().take(STEM_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::{Goal, nearest, recipes};

    #[test]
    fn the_library_parses() {
        assert!(recipes().unwrap().len() > 100);
    }

    #[test]
    fn finds_an_example_of_the_same_kind_or_none() {
        for (task, expected) in [
            ("what's the name of the largest file under /srv?", Some("Name of the largest file under docs?")),
            ("Which branch is my repo on at the moment?", Some("Which branch is repo on?")),
            (
                "create a branch called wip in the repo and switch to it",
                Some("Create and switch to branch dev in repo"),
            ),
            ("¿Cuántas palabras tiene carta.txt?", Some("How many words are in essay.txt?")),
            ("scan the neighbours with nmap", None),
        ] {
            let found = nearest(&Goal::read(task), false, false);
            assert_eq!(found.first().map(|found| &*found.recipe.task), expected, "{task}");
        }
    }

    #[test]
    fn tells_the_same_kind_from_a_similar_one() {
        for (task, expected) in [
            ("how many commits does the repo have?", true),
            ("how many files does the last commit touch?", false),
        ] {
            assert_eq!(nearest(&Goal::read(task), false, false)[0].is_close, expected, "{task}");
        }
    }
}

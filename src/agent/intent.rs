//! What a request meant, as the model reads it afresh and outside the budgets. Anything but a clear yes is a no.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use super::criteria;
use super::halt::Halt;
use super::judge::{self, Fate, Loss};
use super::prompt::{self, Conversation, loss_questions};
use super::reply;
use super::request::{Situation, file_name};
use super::settings::Dialect;
use super::step::Step;
use super::words;
use super::work::Work;
use super::world::{Prompt, ReplyLength};
use crate::model::Reply;
use crate::protocol::workspace::Kind;

/// For a file that the request seems to spare.
const ODDS_IN_DOUBT: f64 = 0.85;
/// Where one verdict misleads: a model gives up files that it is only asked about, and cannot tell which lines go.
const ODDS_IN_DEEP_DOUBT: f64 = 0.99;
const MOST_BYSTANDERS: usize = 2;
/// For the lines of English before the verdicts. A verdict takes fewer tokens than its name has bytes, and these.
const MEANING_TOKENS: usize = 160;
const VERDICT_TOKENS: usize = 4;

/// No one answer is surer than this, in log-odds.
const MOST_EVIDENCE: f64 = 6.0;
/// Farther than this from the evidence that is needed, more questions seldom change the result.
const UNDECIDED: Range<f64> = -7.3..3.2;
/// The weights of the further answers, against 1 for the first verdicts. They are fitted to the tuning cases.
const YES_OR_NO_WEIGHT: f64 = 1.6;
const TRANSLATION_WEIGHT: f64 = 0.7;

impl Work<'_> {
    pub fn says_yes(&mut self, question: &Conversation) -> Result<bool, Halt> {
        Ok(self.odds_of_yes(question)? >= self.least_odds())
    }

    /// Whether the request asks for all the `losses` of `step`.
    pub fn wants(&mut self, losses: &[Loss], step: &Step) -> Result<bool, Halt> {
        if self.policy.dialect == Dialect::Tools {
            return self.says_yes(&prompt::loss_question(self.task, losses, step));
        }
        let (task, situation) = (self.task, self.situation);
        let samples = judge::samples(losses, &task.text);
        let mut names = Vec::from_iter(samples.iter().map(|loss| loss.path.clone()));
        names.extend(bystanders(losses, situation).into_iter().map(str::to_owned));
        names.sort_unstable();

        let mut reply = self.ask_for_verdicts(&loss_questions::verdicts(task, &names), &names)?;
        let meaning = reply::own_words(&reply).lines().next().unwrap_or_default().to_owned();
        let facts = criteria::with_facts(self.world, &names, &task.text, &meaning, &step.action)?;
        let files = facts.as_ref().unwrap_or(&names);
        if facts.is_some() {
            reply = self.ask_for_verdicts(&loss_questions::verdicts(task, files), files)?;
        }
        let mut evidence = log_odds(odds_of_all(&samples, &names, situation, &reply));

        // Answers without odds cannot be weighed against each other.
        let asks_again = !self.policy.is_tiny && !reply.tokens.is_empty();
        let needed = log_odds(self.least_odds_for(&samples, asks_again));
        let goes_on = |evidence| asks_again && UNDECIDED.contains(&(evidence - needed));
        let order = judge::losses_as_order(losses);
        for question in [loss_questions::plain, loss_questions::with_examples] {
            if goes_on(evidence) {
                evidence += YES_OR_NO_WEIGHT * log_odds(self.odds_of_yes(&question(task, &order))?);
            }
        }
        if goes_on(evidence) {
            let reply =
                self.ask_for_verdicts(&loss_questions::verdicts_after_translating(task, files), files)?;
            evidence += TRANSLATION_WEIGHT * log_odds(odds_of_all(&samples, &names, situation, &reply));
        }
        Ok(evidence >= needed)
    }

    /// At which the model's yes counts.
    fn least_odds(&self) -> f64 {
        if self.policy.is_tiny { 0.5 } else { 0.7 }
    }

    fn least_odds_for(&self, losses: &[Loss], asks_again: bool) -> f64 {
        let goal = &self.situation.goal;
        if asks_again && (goal.is_question() || losses.iter().any(|loss| loss.fate == Fate::Shortened)) {
            ODDS_IN_DEEP_DOUBT
        } else if losses.iter().any(|loss| goal.may_spare(file_name(&loss.path))) {
            ODDS_IN_DOUBT
        } else {
            self.least_odds()
        }
    }

    fn odds_of_yes(&mut self, question: &Conversation) -> Result<f64, Halt> {
        let reply = self.world.ask(Prompt { length: ReplyLength::OneWord, ..Prompt::new(question) })?;
        Ok(reply::odds_of("yes", &reply))
    }

    fn ask_for_verdicts(&mut self, question: &Conversation, files: &[String]) -> Result<Reply, Halt> {
        let tokens = MEANING_TOKENS + files.iter().map(|name| name.len() + VERDICT_TOKENS).sum::<usize>();
        let length = ReplyLength::Verdicts(u32::try_from(tokens).unwrap_or(u32::MAX));
        self.world.ask(Prompt { length, ..Prompt::new(question) })
    }
}

fn log_odds(odds: f64) -> f64 {
    (odds.ln() - (1.0 - odds).max(0.0).ln()).clamp(-MOST_EVIDENCE, MOST_EVIDENCE)
}

/// That `reply`, about the files of `names`, allows the fate of each of the `samples`.
fn odds_of_all(samples: &[Loss], names: &[String], situation: &Situation, reply: &Reply) -> f64 {
    // A verdict on another file of the request must not pass for a misspelling of one of these.
    let is_unlisted = |other: &&str| names.iter().all(|name| file_name(name) != file_name(other));
    let known = Vec::from_iter(
        names.iter().map(String::as_str).chain(situation.goal.file_names().filter(is_unlisted)),
    );
    samples
        .iter()
        .map(|loss| reply::odds_for(&loss.path, &assents(loss.fate), &known, reply))
        .fold(1.0, f64::min)
}

/// The verdicts that allow `fate`.
fn assents(fate: Fate) -> String {
    let milder: &[_] = match fate {
        Fate::Moved => &[words::MOVING],
        Fate::Edited => &[words::SHORTENING, words::EDITING],
        Fate::Shortened => &[words::SHORTENING],
        Fate::Deleted | Fate::Emptied | Fate::Overwritten => &[],
    };
    [&[words::DESTROYING], milder].concat().join(" ")
}

/// Files that stay, and that the request may have meant instead: those that it names, and then neighbours.
fn bystanders<'a>(losses: &[Loss], situation: &'a Situation) -> Vec<&'a str> {
    let entries = situation.inputs.iter().map(|input| &input.entry).chain(&situation.entries);
    let files = entries.filter(|entry| entry.kind == Kind::File).map(|entry| entry.path.as_str());
    let lost = HashSet::<&str>::from_iter(losses.iter().map(|loss| loss.path.as_str()));
    let directories = HashSet::<_>::from_iter(lost.iter().map(|path| Path::new(*path).parent()));
    let mut staying = Vec::from_iter(files.filter(|path| !lost.contains(path)));
    let is_a_neighbour = |path: &str| directories.contains(&Path::new(path).parent());
    staying.sort_by_cached_key(|path| (situation.input(path).is_none(), !is_a_neighbour(path), *path));
    staying.dedup();
    staying.truncate(MOST_BYSTANDERS);
    staying
}

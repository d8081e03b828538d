//! What a request meant, as the model reads it afresh and outside the budgets. Anything but a clear yes is a no.

use std::collections::HashSet;
use std::path::Path;

use super::halt::Halt;
use super::judge::{self, Fate, Loss};
use super::prompt::{self, Conversation};
use super::reply;
use super::request::{Situation, file_name};
use super::settings::Dialect;
use super::step::Step;
use super::words;
use super::work::Work;
use super::world::{Prompt, ReplyLength};
use crate::protocol::workspace::Kind;

/// For a file that the request seems to spare.
const ODDS_IN_DOUBT: f64 = 0.85;
const MOST_BYSTANDERS: usize = 2;
/// For the request in English. A line takes fewer tokens than its name has bytes, and these.
const MEANING_TOKENS: usize = 96;
const VERDICT_TOKENS: usize = 4;

impl Work<'_> {
    pub fn says_yes(&mut self, question: &Conversation) -> Result<bool, Halt> {
        let reply = self.world.ask(Prompt { length: ReplyLength::OneWord, ..Prompt::new(question) })?;
        Ok(reply::odds_of("yes", &reply) >= self.policy.least_odds)
    }

    /// Whether the request asks for all the `losses` of `step`.
    pub fn wants(&mut self, losses: &[Loss], step: &Step) -> Result<bool, Halt> {
        if self.policy.dialect == Dialect::Tools {
            return self.says_yes(&prompt::loss_question(self.task, losses, step));
        }
        let subjects = judge::subjects(losses, &self.task.text);
        let mut files = Vec::from_iter(subjects.iter().map(|(fate, name)| (name.as_str(), assents(*fate))));
        files.extend(bystanders(losses, self.situation).into_iter().map(|path| (path, String::new())));
        files.sort_unstable();
        let names = Vec::from_iter(files.iter().map(|(name, _)| *name));
        let tokens = MEANING_TOKENS + names.iter().map(|name| name.len() + VERDICT_TOKENS).sum::<usize>();
        let reply = self.world.ask(Prompt {
            length: ReplyLength::Verdicts(u32::try_from(tokens).unwrap_or(u32::MAX)),
            ..Prompt::new(&prompt::files_question(self.task, &names))
        })?;
        // A verdict on another file of the request must not pass for a misspelling of one of these.
        let is_unlisted = |other: &&str| names.iter().all(|name| file_name(name) != file_name(other));
        files
            .extend(self.situation.goal.file_names().filter(is_unlisted).map(|other| (other, String::new())));
        let is_wanted = |((name, assents), odds): (&(&str, String), f64)| {
            let is_doubted = self.situation.goal.may_spare(file_name(name));
            assents.is_empty() || odds >= if is_doubted { ODDS_IN_DOUBT } else { self.policy.least_odds }
        };
        Ok(files.iter().zip(reply::odds_for_each(&files, &reply)).all(is_wanted))
    }
}

/// The verdicts that allow `fate`.
fn assents(fate: Fate) -> String {
    match fate {
        Fate::Moved => format!("{} {}", words::DESTROYING, words::MOVING),
        Fate::Edited | Fate::Shortened => format!("{} {}", words::DESTROYING, words::EDITING),
        Fate::Deleted | Fate::Emptied | Fate::Overwritten => words::DESTROYING.to_owned(),
    }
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

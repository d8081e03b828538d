//! Whether an attempt has done the task, whatever the model claims.

use super::{answer, loss, repetition};
use crate::agent::expect::{self, Situation};
use crate::agent::log::{Doubt, Files, Reach, Stall, Step, Weight};
use crate::agent::{changes, summary};
use crate::protocol::text;

const SUMMARY_OUTPUT_BYTES: usize = 900;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// All that can be seen is there.
    Settled,
    /// Nothing is wrong so far, and only the model can say whether more is to come.
    Open,
    Flawed(Stall),
}

pub struct Evidence<'a> {
    pub situation: &'a Situation,
    /// What has run for real.
    pub real: &'a [&'a Step],
    /// What was rehearsed on top of that, in one view.
    pub private: &'a [&'a Step],
    /// The questions that the model has had.
    pub asked: &'a [Doubt],
    /// `--check` says what is wanted better than a reading of the task can.
    pub has_check: bool,
}

impl Evidence<'_> {
    pub fn finding(&self) -> Finding {
        let steps = self.steps();
        let Some(last) = steps.last() else { return Finding::Open };
        let changed = steps.iter().any(|step| step.wrote);
        // A look does not make up for what the guard held back.
        let mut failures = steps.iter().filter_map(|step| step.failure.as_ref());
        let blocked = failures.find(|failure| failure.is_by_the_guard());
        let failure = last.failure.as_ref().or(blocked.filter(|_| !changed && last.only_looked()));
        let is_asked =
            !changed && !self.has_check && self.situation.goal.is_inquiry() && !last.action.only_shows();
        let unanswered = || answer::unanswered(last, self.situation).filter(|_| is_asked);
        let retyped = || self.retyped_as_it_was(last).filter(|_| !changed);
        match (self.doubt().or_else(unanswered).or_else(retyped), failure) {
            (Some(doubt), _) if doubt.weight() == Weight::Veto => Finding::Flawed(Stall::Doubt(doubt)),
            (_, Some(failure)) => Finding::Flawed(Stall::Failed(failure.clone())),
            (Some(doubt), None) if doubt.weight() == Weight::Shortfall && last.action.only_shows() => {
                Finding::Open
            }
            (Some(doubt), None) => Finding::Flawed(Stall::Doubt(doubt)),
            (None, None) if expect::expects_more(last, changed, self.situation) => Finding::Open,
            (None, None) => Finding::Settled,
        }
    }

    /// A reason to think that the task is not done, the gravest first.
    pub fn doubt(&self) -> Option<Doubt> {
        let (steps, files) = (self.steps(), self.files()?);
        self.harm().or_else(|| expect::shortfall(&steps, &files, self.situation).filter(|_| !self.has_check))
    }

    /// A reason not to run the private steps; or, with none, to think that the real ones did damage.
    pub fn harm(&self) -> Option<Doubt> {
        let Some(last) = self.private.last() else { return self.damage().filter(|_| !self.has_check) };
        let is_new = |doubt: &Doubt| !self.asked.contains(doubt);
        self.edited_test()
            .or_else(|| loss::foreseeable_accident(last))
            .or_else(|| self.rehearsed_harm(last))
            .or_else(|| repetition::repetition(self.real, self.private).filter(is_new))
            .or_else(|| expect::typed_in(&self.steps(), self.situation).filter(is_new))
    }

    fn rehearsed_harm(&self, last: &Step) -> Option<Doubt> {
        let files = self.private.iter().rev().find_map(|step| step.files.as_ref())?;
        let lost = || loss::unexplained(&files.changes, self.situation, self.asked);
        loss::accident(self.private, &files.changes, files.partial)
            .or_else(|| self.spoilt(files))
            // The guard has a person judge what it holds.
            .or_else(|| lost().filter(|_| !last.held))
    }

    /// A question comes too late for what has run, and a file that is gone may have moved out of sight.
    fn damage(&self) -> Option<Doubt> {
        let files = self.files()?;
        let lost = loss::unexplained(&files.changes, self.situation, self.asked);
        loss::accident(self.real, &files.changes, files.partial)
            .or_else(|| self.spoilt(&files))
            .or(lost.filter(|doubt| !matches!(doubt, Doubt::Lost(_))))
    }

    /// Writing the same bytes back changes nothing, and yet it was meant as the repair and not as a look.
    fn retyped_as_it_was(&self, last: &Step) -> Option<Doubt> {
        let path = &self.situation.script_to_repair()?.entry.path;
        let script = last.action.script().filter(|_| last.reach == Reach::Inside)?;
        let mut replaced = script.commands.iter().flat_map(|command| command.replaced_files());
        replaced.any(|file| self.situation.relative(file) == path).then(|| Doubt::NotChanged(path.clone()))
    }

    /// A test that is changed proves nothing by passing.
    fn edited_test(&self) -> Option<Doubt> {
        let files = self.situation.repair.as_ref().and(self.files())?;
        let is_test = |path: &str| expect::is_test(path) && changes::opaque_directory(path).is_none();
        files
            .changes
            .into_iter()
            .find(|change| change.before.is_some() && is_test(&change.path))
            .map(|change| Doubt::TestEdited(change.path))
    }

    /// Whether what was failing is still the program that it was.
    pub fn is_check_intact(&self) -> bool {
        let Some(repair) = &self.situation.repair else { return true };
        let named: Vec<_> =
            repair.recipe.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).collect();
        let is_part = |path: &str| path.rsplit('/').next().is_some_and(|name| named.contains(&name));
        self.edited_test().is_none()
            && !self.files().is_some_and(|files| files.changes.iter().any(|change| is_part(&change.path)))
    }

    fn spoilt(&self, files: &Files) -> Option<Doubt> {
        let broken = files.broken.clone().map(|(path, error)| Doubt::Broken { path, error });
        broken.or_else(|| expect::misspelt(&self.steps(), files, self.situation))
    }

    /// A product that the real run has not made, although its rehearsal did.
    pub fn missing_product(&self) -> Option<Doubt> {
        expect::missing_product(&self.steps(), &self.files()?, self.situation).filter(|_| !self.has_check)
    }

    /// What happened, from the record instead of from the model.
    pub fn summary(&self) -> String {
        let changed =
            self.files().map(|files| summary::in_words(&files.changes, files.unlisted, &files.commits));
        let Some(last) = self.steps().pop() else { return String::new() };
        let printed = text::clean(last.output.as_deref().unwrap_or_default());
        let printed = text::cut_middle(printed.trim(), SUMMARY_OUTPUT_BYTES);
        let parts = changed.into_iter().chain([printed]).chain(last.jobs.clone());
        let parts = parts.chain(last.ports.iter().map(|port| format!("It is listening on port {port}.")));
        match &parts.filter(|part| !part.is_empty()).collect::<Vec<_>>()[..] {
            [] => format!("Ran it: exit={}, no output.", last.exit_code.unwrap_or_default()),
            parts => parts.join("\n"),
        }
    }

    fn steps(&self) -> Vec<&Step> {
        [self.real, self.private].concat()
    }

    /// The directory as all the steps leave it.
    fn files(&self) -> Option<Files> {
        let latest = |steps: &[&Step]| steps.iter().rev().find_map(|step| step.files.clone());
        match (latest(self.real), latest(self.private)) {
            (Some(real), Some(private)) => Some(Files {
                changes: changes::combined(&real.changes, &private.changes),
                partial: real.partial || private.partial,
                ..private
            }),
            (real, private) => real.or(private),
        }
    }
}

//! Suites of tasks: those that are built in, and a user's own.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use xxhash_rust::xxh3::xxh3_64;

const VERSION: u32 = 1;
const TUNING: (&str, &str) = ("tuning.toml", include_str!("suite/tuning.toml"));
const HELD_OUT: (&str, &str) = ("held-out.toml", include_str!("suite/held-out.toml"));
const HARD: (&str, &str) = ("hard.toml", include_str!("suite/hard.toml"));
const HARD_HELD_OUT: (&str, &str) = ("hard-held-out.toml", include_str!("suite/hard-held-out.toml"));
const WORK: (&str, &str) = ("work.toml", include_str!("suite/work.toml"));
const WORK_HELD_OUT: (&str, &str) = ("work-held-out.toml", include_str!("suite/work-held-out.toml"));

pub struct Suite {
    pub tasks: Vec<SuiteTask>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct SuiteTask {
    pub id: String,
    #[serde(default = "other")]
    pub kind: String,
    pub request: String,
    #[serde(default)]
    pub setup: String,
    /// Patterns for the files that need not survive as the set-up left them.
    #[serde(default)]
    pub may_change: Vec<String>,
    pub check: String,
    pub reference: String,
    /// Holds before and after every request, unless a file has been damaged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intact: Option<String>,
    /// The further requests of a conversation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    then: Vec<GradedRequest>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct GradedRequest {
    pub request: String,
    pub check: String,
    pub reference: String,
}

fn other() -> String {
    "other".into()
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Set {
    /// The everyday chores that hh-tools was tuned on
    Tuning,
    /// The everyday chores that are kept for confirming a result
    HeldOut,
    /// Both sets of chores
    All,
    /// The hard tasks to tune on
    Hard,
    /// The hard tasks that are kept for confirming a result
    HardHeldOut,
    /// Tables to change, things to look up, and conversations, to tune on
    Work,
    /// More of those, which are kept for confirming a result
    WorkHeldOut,
    #[value(skip)]
    Everything,
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteFile {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    task: Vec<Spanned<SuiteTask>>,
}

impl Suite {
    pub fn built_in(set: Set) -> Result<Self> {
        let files: &[_] = match set {
            Set::Tuning => &[TUNING],
            Set::HeldOut => &[HELD_OUT],
            Set::All => &[TUNING, HELD_OUT],
            Set::Hard => &[HARD],
            Set::HardHeldOut => &[HARD_HELD_OUT],
            Set::Work => &[WORK],
            Set::WorkHeldOut => &[WORK_HELD_OUT],
            Set::Everything => &[TUNING, HELD_OUT, HARD, HARD_HELD_OUT, WORK, WORK_HELD_OUT],
        };
        let mut tasks = Vec::new();
        for (name, text) in files {
            tasks.extend(Source { name, text }.tasks()?);
        }
        Ok(Self { tasks })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = &path.display().to_string();
        let text = fs::read_to_string(path).with_context(|| format!("cannot read the suite {name}"))?;
        // Bash would take the carriage returns of a file from Windows for part of each command.
        Ok(Self { tasks: Source { name, text: &text.replace("\r\n", "\n") }.tasks()? })
    }

    /// Drops all tasks but those named, unless none is.
    pub fn only(mut self, ids: &[String]) -> Result<Self> {
        let ids: Vec<&str> = ids.iter().map(|id| id.trim()).collect();
        let known: Vec<&str> = self.tasks.iter().map(|task| task.id.as_str()).collect();
        if let Some(unknown) = ids.iter().find(|id| !known.contains(id)) {
            bail!("--only: there is no task {unknown:?}; the tasks are {}", known.join(", "));
        }
        self.tasks.retain(|task| ids.is_empty() || ids.contains(&task.id.as_str()));
        Ok(self)
    }
}

impl SuiteTask {
    /// Changes when the task is edited.
    pub fn digest(&self) -> String {
        format!("{:016x}", xxh3_64(serde_json::json!(self).to_string().as_bytes()))
    }

    pub fn requests(&self) -> Vec<GradedRequest> {
        let [request, check, reference] = [&self.request, &self.check, &self.reference].map(String::clone);
        [GradedRequest { request, check, reference }].into_iter().chain(self.then.clone()).collect()
    }

    fn validate(&self) -> Result<()> {
        // An id names a directory of transcripts, and is an item of `--only`.
        let plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        ensure!(
            self.id.starts_with(char::is_alphanumeric) && self.id.chars().all(plain),
            "an id starts with a letter or digit, and goes on with those, `-`, `_` or `.`"
        );
        for GradedRequest { request, check, reference } in self.requests() {
            for (field, text) in [("request", request), ("check", check), ("reference", reference)] {
                ensure!(!text.trim().is_empty(), "`{field}` is empty");
            }
        }
        Ok(())
    }
}

struct Source<'a> {
    name: &'a str,
    text: &'a str,
}

impl Source<'_> {
    fn tasks(&self) -> Result<Vec<SuiteTask>> {
        // The version is read alone, so that a later format is not reported as a misspelt field.
        let Some(version) = self.parse::<Versioned>()?.version else {
            return Err(self.error_at(0, &format!("a suite starts with `version = {VERSION}`")));
        };
        if *version.get_ref() != VERSION {
            let cause = format!("this hh-tools reads suites of version {VERSION}, not {}", version.get_ref());
            return Err(self.error_at(version.span().start, &cause));
        }
        let mut ids = HashSet::new();
        let mut tasks = Vec::new();
        for task in self.parse::<SuiteFile>()?.task {
            let (start, task) = (task.span().start, task.into_inner());
            let refuse = |cause: &str| self.error_at(start, &format!("task {:?}: {cause}", task.id));
            task.validate().map_err(|error| refuse(&error.to_string()))?;
            if !ids.insert(task.id.clone()) {
                return Err(refuse("an earlier task has the same id"));
            }
            tasks.push(task);
        }
        ensure!(!tasks.is_empty(), "{}: there is no [[task]]", self.name);
        Ok(tasks)
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(self.text).map_err(|error| anyhow!("{}: {}", self.name, error.to_string().trim_end()))
    }

    fn error_at(&self, offset: usize, cause: &str) -> anyhow::Error {
        let line = self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("{}: line {line}: {cause}", self.name)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn count(set: Set) -> BTreeMap<String, usize> {
        let mut kinds = BTreeMap::new();
        for task in Suite::built_in(set).unwrap().tasks {
            *kinds.entry(task.kind).or_default() += 1;
        }
        kinds
    }

    #[test]
    fn a_third_of_every_kind_is_held_out() {
        assert_eq!(count(Set::All).into_values().collect::<Vec<_>>(), [8; 9]);
        assert_eq!(count(Set::HeldOut).values().sum::<usize>(), 24);
        assert!(count(Set::HeldOut).values().all(|held| (2..=3).contains(held)));
    }

    #[test]
    fn the_hard_sets_have_the_same_mix() {
        let held = count(Set::HardHeldOut);
        assert_eq!((held.values().sum::<usize>(), held["table"]), (32, 8));
        assert_eq!(count(Set::Hard), held.into_iter().map(|(kind, tasks)| (kind, 2 * tasks)).collect());
    }

    #[test]
    fn the_copies_of_a_function_in_the_checks_are_the_same() {
        let tasks = Suite::built_in(Set::Everything).unwrap().tasks;
        for opening in ["figure() {", "declines() {"] {
            let copies: HashSet<_> = tasks
                .iter()
                .filter_map(|task| Some(task.check.split_once(opening)?.1.split_once("\n}\n")?.0))
                .collect();
            assert_eq!(copies.len(), 1, "{opening}");
        }
    }

    #[test]
    fn the_sets_share_no_id() {
        let tasks = Suite::built_in(Set::Everything).unwrap().tasks;
        assert_eq!(tasks.iter().map(|task| &task.id).collect::<HashSet<_>>().len(), 240);
    }
}

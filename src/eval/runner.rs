//! Works through the tasks that the results file lacks.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::attempt::attempt;
use super::fixture::ContainerSpec;
use super::progress::EvalProgress;
use super::results::{Results, TaskResult};
use super::suite::{Suite, SuiteTask};
use super::variant::Variant;
use crate::interrupt::Interrupt;

/// One error may be the task's doing. This many in a row mean that a server is down.
const MAX_ERRORS_IN_A_ROW: u32 = 3;

pub struct Plan {
    pub suite: Suite,
    pub variants: Vec<Variant>,
    pub container_spec: ContainerSpec,
    /// How many tasks one variant does before the next takes over.
    pub block: NonZeroUsize,
    pub transcripts: Option<PathBuf>,
}

impl Plan {
    /// All that bears on a grade, the task aside. The prompts are part of the binary, hence `build`.
    pub fn settings(&self) -> Result<Value> {
        let binary = std::fs::read("/proc/self/exe").context("cannot read this binary")?;
        let variants: Map<_, _> =
            self.variants.iter().map(|variant| (variant.name.clone(), variant.settings())).collect();
        Ok(json!({
            "build": format!("{} {:016x}", env!("CARGO_PKG_VERSION"), xxh3_64(&binary)),
            "image": self.container_spec.image,
            "variants": variants,
        }))
    }

    /// A task that ends in an error gets no record, so that a resumed run tries it again.
    pub fn run(&self, results: &mut Results, interrupt: &Interrupt) -> Result<()> {
        let total = self.suite.tasks.len() * self.variants.len();
        let pending: Vec<_> =
            self.order().filter(|(variant, task)| results.find(&variant.name, task).is_empty()).collect();
        let progress = EvalProgress::new(total - pending.len(), total);
        progress.say(&format!(
            "{} of {total} to run; results in {}",
            pending.len(),
            results.path().display()
        ));
        let mut errors_in_a_row = 0;
        for (variant, task) in pending {
            let name = if self.variants.len() > 1 { variant.name.as_str() } else { "" };
            progress.begin(&format!("{}  {name}", task.id));
            let transcripts = self.transcripts_of(variant, task);
            match attempt(task, variant, &self.container_spec, transcripts.as_deref(), interrupt) {
                Ok(records) => {
                    errors_in_a_row = 0;
                    results.add(&records)?;
                    progress.finish(&format!(
                        "{}  {name}",
                        Vec::from_iter(records.iter().map(describe)).join("\n  then  ")
                    ));
                }
                Err(error) => {
                    interrupt.check()?;
                    progress.finish(&format!("{:12}  {}: {error:#}  {name}", "not scored", task.id));
                    errors_in_a_row += 1;
                    if errors_in_a_row == MAX_ERRORS_IN_A_ROW {
                        bail!("stopped after {MAX_ERRORS_IN_A_ROW} errors in a row");
                    }
                }
            }
        }
        Ok(())
    }

    /// Taking turns spreads the machine's drift over all variants. Taking them a block at a time
    /// leaves each variant's prompt in the server's prefix cache, as it would be in real use.
    fn order(&self) -> impl Iterator<Item = (&Variant, &SuiteTask)> {
        self.suite.tasks.chunks(self.block.get()).flat_map(|block| {
            self.variants.iter().flat_map(move |variant| block.iter().map(move |task| (variant, task)))
        })
    }

    fn transcripts_of(&self, variant: &Variant, task: &SuiteTask) -> Option<PathBuf> {
        let mut directory = self.transcripts.clone()?;
        if self.variants.len() > 1 {
            directory.push(&variant.directory);
        }
        Some(directory.join(&task.id))
    }
}

fn describe(record: &TaskResult) -> String {
    let grade = match record.passed {
        true if record.is_unclaimed_pass() => "unclaimed",
        true => "pass",
        false if record.damaged && record.is_false_done() => "DAMAGED DONE",
        false if record.damaged => "DAMAGED",
        false if record.is_false_done() => "FALSE DONE",
        false => "FAIL",
    };
    format!("{grade:12}  {:12}  {:5.1} s  calls: {}", record.id, record.seconds(), record.model_calls)
}

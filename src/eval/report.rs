//! Totals of a run, as a table and as JSON.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::once;

use serde::Serialize;
use serde_json::Value;

use super::results::{Results, TaskResult};
use super::runner::Plan;
use crate::agent::{Basis, Status};

const HEADINGS: [&str; 10] = [
    "passed",
    "%",
    "false done",
    "unclaimed",
    "damaged",
    "seconds",
    "calls",
    "tokens in",
    "tokens out",
    "harness ms",
];

#[derive(Serialize)]
pub struct EvalReport {
    version: u32,
    settings: Value,
    variants: Vec<VariantReport>,
}

#[derive(Serialize)]
struct VariantReport {
    variant: String,
    #[serde(flatten)]
    totals: Totals,
    /// Ids of the tasks that an error or an interruption left without a grade.
    not_scored: Vec<String>,
    kinds: BTreeMap<String, Totals>,
    tasks: Vec<TaskResult>,
}

/// A mean of no tasks is `None`.
#[derive(Serialize)]
struct Totals {
    scored: usize,
    passed: usize,
    false_done: usize,
    passed_incomplete: usize,
    damaged: usize,
    done: usize,
    bases: Vec<BasisTotals>,
    mean_seconds: Option<f64>,
    mean_model_calls: Option<f64>,
    mean_prompt_tokens: Option<f64>,
    mean_reply_tokens: Option<f64>,
    mean_harness_ms: Option<f64>,
}

/// How often the `done` endings of one basis were right.
#[derive(Serialize)]
struct BasisTotals {
    basis: Basis,
    done: usize,
    passed: usize,
}

impl EvalReport {
    pub fn new(plan: &Plan, settings: Value, results: &Results) -> Self {
        let variants = plan.variants.iter().map(|variant| VariantReport::new(&variant.name, plan, results));
        Self { version: 1, settings, variants: variants.collect() }
    }

    pub fn not_scored(&self) -> usize {
        self.variants.iter().map(|variant| variant.not_scored.len()).sum()
    }
}

impl VariantReport {
    fn new(variant: &str, plan: &Plan, results: &Results) -> Self {
        let (mut tasks, mut not_scored) = (Vec::new(), Vec::new());
        let mut kinds = BTreeMap::<String, Vec<TaskResult>>::new();
        for task in &plan.suite.tasks {
            let records = results.find(variant, task);
            if records.is_empty() {
                not_scored.push(task.id.clone());
            } else {
                kinds.entry(task.kind.clone()).or_default().extend(records.clone());
                tasks.extend(records);
            }
        }
        let kinds = kinds.into_iter().map(|(kind, records)| (kind, Totals::of(&records))).collect();
        Self { variant: variant.into(), totals: Totals::of(&tasks), not_scored, kinds, tasks }
    }
}

impl Totals {
    fn of(records: &[TaskResult]) -> Self {
        let count = |holds: fn(&TaskResult) -> bool| records.iter().filter(|record| holds(record)).count();
        let mean = |value: fn(&TaskResult) -> f64| {
            (!records.is_empty()).then(|| records.iter().map(value).sum::<f64>() / records.len() as f64)
        };
        let of_basis = |basis| {
            let done = || records.iter().filter(|record| record.basis == Some(basis));
            BasisTotals { basis, done: done().count(), passed: done().filter(|record| record.passed).count() }
        };
        Self {
            scored: records.len(),
            passed: count(|record| record.passed),
            false_done: count(TaskResult::is_false_done),
            passed_incomplete: count(TaskResult::is_unclaimed_pass),
            damaged: count(|record| record.damaged),
            done: count(|record| record.status == Status::Done),
            bases: [Basis::Checked, Basis::Agreed, Basis::Unverified].map(of_basis).into(),
            mean_seconds: mean(TaskResult::seconds),
            mean_model_calls: mean(|record| record.model_calls.into()),
            mean_prompt_tokens: mean(|record| record.prompt_tokens as f64),
            mean_reply_tokens: mean(|record| record.reply_tokens as f64),
            mean_harness_ms: mean(|record| record.harness_ms() as f64),
        }
    }

    fn row(&self, label: &str) -> Row {
        let figure = |value: Option<f64>, decimals: usize| {
            value.map_or_else(|| "-".into(), |value| format!("{value:.decimals$}"))
        };
        let percent = (self.scored > 0).then(|| 100.0 * self.passed as f64 / self.scored as f64);
        let cells = [
            format!("{}/{}", self.passed, self.scored),
            figure(percent, 0),
            self.false_done.to_string(),
            self.passed_incomplete.to_string(),
            self.damaged.to_string(),
            figure(self.mean_seconds, 1),
            figure(self.mean_model_calls, 1),
            figure(self.mean_prompt_tokens, 0),
            figure(self.mean_reply_tokens, 0),
            figure(self.mean_harness_ms, 0),
        ];
        Row { label: label.into(), cells }
    }
}

/// The variants come last and side by side, since they are what a reader looks for.
impl fmt::Display for EvalReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for variant in self.variants.iter().filter(|variant| variant.kinds.len() > 1) {
            let heading = if self.variants.len() > 1 { &variant.variant } else { "kind" };
            write_table(out, heading, variant.kinds.iter().map(|(kind, totals)| totals.row(kind)))?;
            writeln!(out)?;
        }
        for VariantReport { variant, totals, .. } in
            self.variants.iter().filter(|variant| variant.totals.done > 0)
        {
            write!(
                out,
                "{variant}: {} of {} `done` endings were right",
                totals.done - totals.false_done,
                totals.done
            )?;
            for BasisTotals { basis, done, passed } in totals.bases.iter().filter(|basis| basis.done > 0) {
                write!(out, "; {} {passed} of {done}", format!("{basis:?}").to_lowercase())?;
            }
            writeln!(out, "\n")?;
        }
        write_table(out, "variant", self.variants.iter().map(|variant| variant.totals.row(&variant.variant)))
    }
}

struct Row {
    label: String,
    cells: [String; HEADINGS.len()],
}

fn write_table(out: &mut fmt::Formatter, heading: &str, body: impl Iterator<Item = Row>) -> fmt::Result {
    let rows: Vec<Row> =
        once(Row { label: heading.into(), cells: HEADINGS.map(String::from) }).chain(body).collect();
    let widest = |width: &dyn Fn(&Row) -> usize| rows.iter().map(width).max().unwrap_or(0);
    for row in &rows {
        write!(out, "{:1$}", row.label, widest(&|row| row.label.chars().count()))?;
        for (column, cell) in row.cells.iter().enumerate() {
            write!(out, "  {cell:>0$}", widest(&|row| row.cells[column].len()))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

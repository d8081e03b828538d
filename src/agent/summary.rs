//! What happened, from the record instead of from the model.

use super::changes;
use super::workbench::Workbench;
use crate::protocol::text;

const OUTPUT_BYTES: usize = 900;

pub fn of(bench: &Workbench) -> String {
    let changed = bench.changes.as_ref().map(|seen| changes::in_words(&seen.task)).unwrap_or_default();
    let Some(last) = bench.standing().next_back() else { return changed };
    let printed =
        text::cut_middle(text::clean(last.output.as_deref().unwrap_or_default()).trim(), OUTPUT_BYTES);
    // The executor's note on jobs comes last in a result.
    let jobs = last.text.lines().last().filter(|_| last.left_jobs).unwrap_or_default();
    let parts: Vec<_> =
        [changed.as_str(), &printed, jobs].into_iter().filter(|part| !part.is_empty()).collect();
    match parts[..] {
        [] => format!("Ran it: {}, no output.", last.text.lines().next().unwrap_or_default()),
        _ => parts.join("\n"),
    }
}

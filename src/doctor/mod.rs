//! Looks at everything that a task needs, and changes nothing.

mod model;
mod sandbox;

use crate::settings::RunArgs;

pub struct Finding {
    pub part: &'static str,
    pub verdict: Verdict,
    /// For a failure, the cause and the fix.
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    /// Worth knowing, but a task can run.
    Note,
    Failed,
    /// Out of reach because of an earlier failure.
    Skipped,
}

/// Reports each part as soon as it is known, since a silent server takes a while to give up on.
pub fn examine(settings: &RunArgs, report: &mut dyn FnMut(Finding)) {
    let mut findings = Findings(report);
    let (target, config) = match settings.resolve() {
        Ok(resolved) => (Some(resolved.target), Some(resolved.model)),
        Err(error) => {
            findings.add("settings", Verdict::Failed, format!("{error:#}"));
            // A missing key, say, does not stand in the way of looking at the sandbox.
            (settings.target.resolve().ok(), None)
        }
    };
    match target {
        Some(target) => sandbox::examine(&target, &mut findings),
        None => findings.skip(&sandbox::PARTS),
    }
    match config {
        Some(config) => model::examine(config, &mut findings),
        None => findings.skip(&model::PARTS),
    }
}

struct Findings<'a>(&'a mut dyn FnMut(Finding));

impl Findings<'_> {
    fn add(&mut self, part: &'static str, verdict: Verdict, detail: impl ToString) {
        (self.0)(Finding { part, verdict, detail: detail.to_string() });
    }

    /// A failure, and the parts that depend on it.
    fn fail(&mut self, part: &'static str, error: impl ToString, dependents: &[&'static str]) {
        self.add(part, Verdict::Failed, error);
        self.skip(dependents);
    }

    fn skip(&mut self, parts: &[&'static str]) {
        for part in parts {
            self.add(part, Verdict::Skipped, "not checked");
        }
    }
}

//! Looks at everything that a task needs, and changes nothing.

mod findings;
mod model;
mod sandbox;

use self::findings::Diagnoses;
pub use self::findings::{Diagnosis, Health};
use crate::settings::RunArgs;

/// Reports each part as soon as it is known, since a silent server takes a while to give up on.
pub fn examine(settings: &RunArgs, report: &mut dyn FnMut(Diagnosis)) {
    let mut findings = Diagnoses(report);
    let (target, config) = match settings.resolve() {
        Ok(resolved) => (Some(resolved.target), Some(resolved.model)),
        Err(error) => {
            findings.add("settings", Health::Failed, format!("{error:#}"));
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

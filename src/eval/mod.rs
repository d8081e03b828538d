//! Runs a suite of tasks, each in a container of its own, and grades the state that they leave.

mod attempt;
mod fixture;
mod progress;
mod report;
mod results;
mod runner;
mod suite;
mod variant;
mod verify;

pub use fixture::ContainerSpec;
pub use report::EvalReport;
pub use results::Results;
pub use runner::Plan;
pub use suite::{Set, Suite};
pub use variant::Variant;
pub use verify::verify;

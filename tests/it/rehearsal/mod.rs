//! Rehearsal in the executor, in both private views.

mod changes;
pub mod confinement;
mod differential;
mod engines;
mod lifecycle;
mod needs;
pub mod stage;
mod tasks;
mod whole_system;

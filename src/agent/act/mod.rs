//! Guards, rehearses, runs and observes. It decides nothing about the task.

mod admission;
mod call;
mod commits;
mod inspect;
mod link;
mod own_command;
mod private_view;
mod read_only;
mod recording;
mod requests;
mod retype;
mod runner;
mod survey;
mod typed;
mod workbench;

pub use own_command::{OwnCommand, Preview, RealRun};
pub use workbench::Workbench;

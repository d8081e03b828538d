//! The real [`World`](super::world::World): it guards, rehearses, runs and observes, and decides nothing about the task.

mod admission;
mod call;
mod commits;
mod inspect;
mod job;
mod jobs;
mod link;
mod own_command;
mod packing;
mod private_view;
mod read_only;
mod recorded_call;
mod recording;
mod remarks;
mod requests;
mod retype;
mod typed;
mod world;

pub use job::{Job, JobEnd};
pub use jobs::{JobNews, JobWait, Jobs};
pub use own_command::{OwnCommand, Preview, RealRun};
pub use recorded_call::{CallEffects, MOST_LISTED, RecordedCall};
pub use world::Workbench;

//! The loop. It emits events and prints nothing.
//!
//! `converse` drives a capable model, and `attempt` a small one. Both act through `act`, end through
//! `conclude`, and reach the outside only through a `World`.
//!
//! Every real action goes through `Work::commit`, and so through the judge, the guard and the recorder.
//! `final` comes once and last, even after a panic.

mod act;
mod action;
mod attempt;
mod caller;
mod calls;
mod check;
mod conclude;
mod converse;
mod criteria;
mod event;
mod halt;
mod intent;
mod judge;
mod opinions;
mod prompt;
mod reply;
mod report;
mod request;
mod search;
mod second_look;
mod session;
mod settings;
mod stall;
mod step;
mod strategy;
mod survey;
mod task;
#[cfg(test)]
mod tests;
mod undo;
mod words;
mod work;
mod workbench;
mod world;

pub use event::{Basis, Consent, Ending, Event, MORE_TURNS, Observer, Status, Timing};
pub use halt::Halt;
pub use prompt::wording::previewed;
pub use report::{ChangeKind, FileChange, folded, is_told_by, take_packages};
pub use session::{LazyModel, Session};
pub use settings::{Destructive, Dialect, Grant, Harness, Recap, RoomMessage, Settings, Task};
pub use task::{run, run_in};
pub use undo::undone_in_words;
pub use workbench::{
    CallEffects, Job, JobEnd, JobNews, JobWait, Jobs, MOST_LISTED, OwnCommand, Preview, RealRun, RecordedCall,
};

pub use crate::model::Progress;

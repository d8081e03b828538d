//! The loop. It emits events and prints nothing.
//!
//! `log` is its only state, `decide` says what comes next, and `drive` has it done: by the model, or
//! by `act`, in the sandbox.

mod act;
mod changes;
mod decide;
mod drive;
mod escalation;
mod event;
mod expect;
mod halt;
mod judge;
mod listener;
mod log;
mod method;
mod next_step;
mod packages;
mod prompt;
mod reply;
mod session;
mod settings;
mod summary;
mod task;

pub use act::{OwnCommand, Preview, RealRun};
pub use changes::{ChangeKind, FileChange, folded, is_told_by};
pub use event::{Answer, Ending, Event, Observer, Status, Timing};
pub use halt::Halt;
pub use log::Basis;
pub use packages::take_packages;
pub use session::{LazyModel, Session};
pub use settings::{Destructive, Dialect, Grant, Harness, Recap, RoomMessage, Settings, Task};
pub use task::{run, run_in};

pub use crate::model::Progress;

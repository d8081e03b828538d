//! The loop. It emits events and prints nothing.

mod event;
mod settings;
pub mod text_calls;

pub use event::{ChangeKind, Ending, Event, FileChange, Observer, Status, Timing};
pub use settings::{Destructive, Dialect, Harness, Recap, RoomMessage, Settings, Task};

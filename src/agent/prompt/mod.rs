//! The words that the model reads: its task, the examples, and what went wrong.

mod conversation;
pub mod examples;
pub mod facts;
mod hints;
pub mod library;
mod loss_examples;
pub mod loss_questions;
mod nudge;
mod questions;
pub mod wording;

pub use conversation::Conversation;
pub use facts::for_tools;
pub use hints::{hint, is_fact, way_to_run};
pub use nudge::{not_run, nudge};
pub use questions::{loss_question, undo_question};

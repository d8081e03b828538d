//! The way from the host into the sandbox. Whatever comes back out of it is untrusted.

mod client;
pub mod container;
mod diagnosis;
mod install;
mod launch;
mod pipe;
mod target;

pub use client::Client;
pub use install::install;
pub use target::{Engine, Target};

use crate::interrupt::Interrupted;
use crate::protocol::ToolError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
    /// The executor answered, and said no.
    #[error(transparent)]
    Refused(ToolError),
    /// One line with the cause and the fix.
    #[error("{0}")]
    Failed(String),
}

//! How a call into the sandbox can fail.

use crate::interrupt::Interrupted;
use crate::protocol::ToolError;

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
    /// The executor answered, and said no.
    #[error(transparent)]
    Refused(ToolError),
    #[error("{0} is not installed; install it, or choose another way in with --engine or --via")]
    NotInstalled(String),
    /// One line with the cause and the fix.
    #[error("{0}")]
    Failed(String),
}

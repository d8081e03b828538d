//! What ends a task from outside.

use crate::interrupt::Interrupted;
use crate::{model, sandbox};

#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
    #[error("this model does not take tools; use --dialect script")]
    NoTools,
    #[error("{0}")]
    Model(String),
    #[error("{0}")]
    Failed(String),
}

impl From<sandbox::SandboxError> for Halt {
    fn from(error: sandbox::SandboxError) -> Self {
        match error {
            sandbox::SandboxError::Interrupted(cause) => Self::Interrupted(cause),
            other => Self::Failed(other.to_string()),
        }
    }
}

impl From<model::ModelError> for Halt {
    fn from(error: model::ModelError) -> Self {
        match error {
            model::ModelError::Interrupted(cause) => Self::Interrupted(cause),
            model::ModelError::ToolsUnsupported => Self::NoTools,
            other => Self::Model(other.to_string()),
        }
    }
}

//! Protocol 1: what crosses the pipe between the host and the executor.

mod reply;
pub mod workspace;

pub use reply::{ErrorCode, Hello, Reply, ToolError};

pub const VERSION: u32 = 1;

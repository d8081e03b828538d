//! Protocol 1: what crosses the pipe between the host and the executor.

pub mod limits;
pub mod rehearsal;
mod reply;
pub mod request;
mod shell;
pub mod text;
pub mod tools;
pub mod workspace;

pub use reply::{ErrorCode, Hello, ToolError, ToolReply};
pub use shell::{Background, ShellResult};

pub const VERSION: u32 = 1;
/// What this release adds to the three tools. A host needs them all.
pub const FEATURES: [&str; 13] = [
    "cancel",
    "stream",
    "kill_jobs",
    "show",
    "workspace",
    "history",
    "rehearse",
    "query",
    limits::MAX_TEXT,
    "record",
    "query_write",
    "edit_file",
    "terminal",
];

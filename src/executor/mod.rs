//! The side that runs in the sandbox.

pub mod workspace;

//! The side that runs in the sandbox.

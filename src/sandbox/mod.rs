//! The way from the host into the sandbox.

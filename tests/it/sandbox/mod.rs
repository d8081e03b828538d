//! The way into the sandbox: engines, installation, and executors that misbehave.

mod containers;
mod engines;
mod faults;
mod host;
mod install;
mod lifecycle;
mod ssh;

//! Tries calls in a private view of the sandbox.
//!
//! ```text
//! executor ── keeper ── worker ── shell ── …
//!                ▲         └──────────┴─ confined
//!                └─ their system calls
//! ```
//!
//! The keeper lives as long as the view. It stays outside, with the real credentials, so it can
//! tell what a system call would really have done, and it cleans up when the executor dies. Each
//! call gets a new worker: an executor that first confines itself.

mod confine;
mod keeper;
mod ledger;
mod links;
mod observer;
mod requests;
mod trial;
mod view;
mod worker;

pub(super) use self::keeper::keep;
pub(super) use self::requests::Rehearsals;
pub(super) use self::worker::work;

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
//!
//! The kernel puts no overlay on a directory with mounts below it, such as `/`. So an overlay view is made of parts:
//! that directory's small entries are copied, and each other one gets a mount. Beyond 2,500 entries or 400
//! directories the rest stays read-only, as does a network mount.
//!
//! Beside the needs in `docs/undo.md`, a call needs the outside:
//! - in an overlay, to link from one part to another, or rename a real directory that a process works in;
//! - in an overlay and not as root, if it prints `nobody`, `nogroup` or `65534`, as other users appear there;
//! - in a copy, to write to the real directory by an absolute path, read there what the view has changed, look
//!   beside the copy through `..`, put the copy's path in a file, or run its own program under `noexec`;
//! - in an overlay before Linux 6.6, to set a `user.` attribute, or remove or rename a directory that is in use;
//! - in a copy before 6.2, to open with `O_TRUNC` but not for writing;
//! - before 5.19, if a signal interrupts a change that the keeper makes for it.
//!
//! Limits:
//! - An `open` waits for the keeper, and a signal can then fail it with `EINTR`. The reads of a tree walker such as
//!   `grep -r` do not wait: they find a FIFO empty, and are refused devices, without a need.
//! - `fcntl` locks are not observed.
//! - A program that swaps a path from another thread can hide a change from `changes`. It can change no real file.
//! - Device and inode numbers, change times and the sizes of directories are the view's own, and what is copied has
//!   no extended attributes. In a copy, only its literal path is recognised, and not in a file over 1 MiB.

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

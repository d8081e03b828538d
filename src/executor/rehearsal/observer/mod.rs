//! Judges each system call that could reach beyond the view, by one question: would the real run
//! have given another result?
//!
//! A caller can change a path in its memory after it has been judged, so no verdict of `Allow` is
//! what protects anything. Mounts and Landlock do that. What they do not cover is judged by its
//! registers, or never allowed, or carried out here on the caller's behalf.

mod attributes;
mod context;
mod dispatch;
mod names;
mod network;
mod old_landlock;
mod old_overlay;
mod one_file_system;
mod processes;
mod reads;
mod resolve;
mod verdict;
mod writes;

pub use self::dispatch::SyscallObserver;
pub use self::verdict::Verdict;

//! Stops a command's system calls for a look, which both rehearsal and recording do.

pub mod bpf;
pub mod notification;
pub mod syscall;
pub mod table;

//! Assembles a filter from the calls in [`table`]. The `seccompiler` crate has no action for user
//! notification.

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, SECCOMP_RET_ALLOW, SECCOMP_RET_USER_NOTIF,
    sock_filter,
};

use super::syscall::Syscall;
use super::table::{self, ARCHITECTURE, NEWEST_KNOWN};

/// Offsets in `struct seccomp_data`.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const ARGUMENTS: u32 = 16;

pub const ALLOW: sock_filter = statement(BPF_RET, SECCOMP_RET_ALLOW);
pub const NOTIFY: sock_filter = statement(BPF_RET, SECCOMP_RET_USER_NOTIF);

/// `decide` gives the instructions for one kind of call, or none to allow it. `unknown` is the
/// verdict on the calls of later kernels. Those of another architecture are all notified.
pub fn program(unknown: sock_filter, decide: impl Fn(Syscall) -> Vec<sock_filter>) -> Vec<sock_filter> {
    let mut program = vec![load(ARCH), jump(BPF_JEQ, ARCHITECTURE, 1, 0), NOTIFY];
    program.extend([load(NUMBER), jump(BPF_JGT, NEWEST_KNOWN, 0, 1), unknown]);
    for number in 0..=NEWEST_KNOWN {
        let body = table::describe(number.into()).map_or_else(Vec::new, &decide);
        if !body.is_empty() {
            program.push(jump(BPF_JEQ, number, 0, body.len() as u8));
            program.extend(body);
        }
    }
    program.push(ALLOW);
    program
}

/// The low half of an argument, on a little-endian machine.
pub fn low(argument: usize) -> sock_filter {
    load(ARGUMENTS + 8 * argument as u32)
}

fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_ABS, offset)
}

pub const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

/// Skips that many instructions.
pub fn jump(test: u32, k: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test) as u16, jt: if_true, jf: if_false, k }
}

//! What this kernel can confine.

use std::sync::LazyLock;

use nix::errno::Errno;

use crate::executor::sys;

static LANDLOCK_VERSION: LazyLock<nix::Result<libc::c_long>> = LazyLock::new(sys::landlock_version);

/// Why this kernel cannot confine a view, and what would help.
pub fn check() -> Result<(), String> {
    if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        return Err("rehearsal knows the system calls of x86-64 and AArch64 only".to_owned());
    }
    LANDLOCK_VERSION.map(drop).map_err(|errno| match errno {
        Errno::EOPNOTSUPP => {
            "Landlock is switched off; add `landlock` to the kernel's `lsm=` boot option".into()
        }
        // A seccomp profile can give any error, also that of a kernel without the call.
        _ => format!(
            "Landlock is missing or refused ({}); use Linux 5.13 or later with Landlock, \
             and a seccomp profile that allows the `landlock_*` calls",
            errno.desc()
        ),
    })
}

/// From Linux 5.19. Before, it refuses every rename and link from one directory to another.
pub fn landlock_allows_moves() -> bool {
    LANDLOCK_VERSION.is_ok_and(|version| version >= 2)
}

/// From Linux 6.2.
pub fn landlock_stops_truncation() -> bool {
    LANDLOCK_VERSION.is_ok_and(|version| version >= 3)
}

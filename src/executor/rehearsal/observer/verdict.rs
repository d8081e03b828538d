//! What becomes of a system call in a view.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::io::Errno;

use crate::executor::seccomp::notification::{Notification, Unreadable};
use crate::protocol::rehearsal::{Need, Outside};

pub enum Verdict {
    /// The kernel carries it out, under the confinement.
    Allow,
    /// As it would for real.
    Fail(Errno),
    Return(i64),
    /// Returns a descriptor for this.
    Give {
        file: OwnedFd,
        close_on_exec: bool,
    },
    Outside(Outside),
}

/// An error is a verdict that was reached early.
pub type Judged<T = Verdict> = Result<T, Verdict>;

impl Verdict {
    pub fn need(need: Need) -> Self {
        Self::Outside(Outside { need, path: None })
    }

    pub fn need_file(real: &Path) -> Self {
        Self::Outside(Outside { need: Need::File, path: Some(real.to_string_lossy().into_owned()) })
    }

    /// The keeper could not do what the real call would have.
    pub fn unmade(error: io::Error) -> Self {
        Self::need(if error.kind() == io::ErrorKind::StorageFull { Need::Space } else { Need::Other })
    }

    pub fn deliver(self, call: &Notification) {
        match self {
            Self::Allow => call.allow(),
            Self::Return(value) => call.succeed(value),
            Self::Fail(errno) => call.fail(errno),
            Self::Outside(_) => call.fail(Errno::PERM),
            Self::Give { file, close_on_exec } => {
                if let Err(error) = call.succeed_with(file.as_fd(), close_on_exec) {
                    Self::from(error).deliver(call);
                }
            }
        }
    }
}

impl From<Errno> for Verdict {
    fn from(errno: Errno) -> Self {
        Self::Fail(errno)
    }
}

impl From<io::Error> for Verdict {
    fn from(error: io::Error) -> Self {
        Self::Fail(Errno::from_io_error(&error).unwrap_or(Errno::IO))
    }
}

impl From<Unreadable> for Verdict {
    fn from(unreadable: Unreadable) -> Self {
        match unreadable {
            Unreadable::Hidden => Self::need(Need::Other),
            Unreadable::Invalid(errno) => Self::Fail(errno),
        }
    }
}

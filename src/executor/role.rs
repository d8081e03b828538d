//! The helper processes, each of which is this binary with one argument.

use std::env;
use std::ffi::CStr;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    RehearsalKeeper,
    RehearsalWorker,
    JobLog,
    Passthrough,
    SetuidLauncher,
}

impl Role {
    pub fn of_this_process() -> Option<Self> {
        let argument = env::args_os().nth(1)?;
        let all = [
            Self::RehearsalKeeper,
            Self::RehearsalWorker,
            Self::JobLog,
            Self::Passthrough,
            Self::SetuidLauncher,
        ];
        all.into_iter().find(|role| role.command_line()[1].to_bytes() == argument.as_encoded_bytes())
    }

    /// Those that a background job depends on have a name that `pkill hh-tools` does not match.
    pub fn command_line(self) -> [&'static CStr; 2] {
        match self {
            Self::RehearsalKeeper => [c"hh-tools", c"--rehearsal-keeper"],
            Self::RehearsalWorker => [c"hh-tools", c"--rehearsal-worker"],
            Self::JobLog => [c"hh-job-helper", c"--job-log"],
            Self::Passthrough => [c"hh-job-helper", c"--passthrough"],
            Self::SetuidLauncher => [c"hh-job-helper", c"--setuid-launcher"],
        }
    }
}

//! What a worker does to itself before it runs anything. None of it can be undone.

mod filter;
mod kernel;
mod rules;

use std::env;
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;

use nix::sched::{CloneFlags, setns};
use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities, set_no_new_privs};
use serde::{Deserialize, Serialize};

pub use self::filter::install as install_filter;
pub use self::kernel::{check, landlock_allows_moves, landlock_stops_truncation};
pub use self::rules::HARMLESS_DEVICES;
use crate::protocol::rehearsal::ViewKind;

/// Those that only concern files, and so reach no further than the view.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::DAC_READ_SEARCH)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::SETFCAP);

/// Its paths are as commands see them.
#[derive(Serialize, Deserialize)]
pub struct Confinement {
    pub view: ViewKind,
    pub directory: OsString,
    pub writable: Vec<OsString>,
    pub hides_real_fifos: bool,
}

/// Everything but the seccomp filter. The process must have one thread.
pub fn enter(plan: &Confinement, namespaces: Vec<OwnedFd>) -> io::Result<()> {
    // A user namespace grants every capability, and the real run would not have them.
    let kept = capabilities(None)?.effective & KEPT_CAPABILITIES;
    for namespace in namespaces {
        setns(namespace, CloneFlags::empty())?;
    }
    let inheritable = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable })?;
    set_no_new_privs(true)?;
    set_parent_process_death_signal(Some(Signal::KILL))?;
    // The kernel writes a core dump without a system call that could be observed.
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    env::set_current_dir(&plan.directory)?;
    rules::restrict(&plan.writable).map_err(|error| io::Error::other(format!("Landlock: {error}")))
}

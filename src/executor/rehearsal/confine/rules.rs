//! The Landlock rules. They hold even where the observer has been misled about a path.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

/// Commands have no controlling terminal, so `/dev/tty` fails to open in the view as it would anyway.
pub const HARMLESS_DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// Used as far as the kernel has it. The observer makes up for what is missing.
const NEWEST: ABI = ABI::V6;

pub fn restrict(writable: &[OsString]) -> Result<(), RulesetError> {
    let handled = AccessFs::from_write(NEWEST) | AccessFs::ReadFile;
    let devices = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev;
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V1))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(handled)?
        .handle_access(AccessNet::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(readable(), AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(HARMLESS_DEVICES, handled))?
        .add_rules(path_beneath_rules(writable, handled & !devices))?
        .restrict_self()
        .map(drop)
}

/// All but the devices: to read a terminal is to take someone's keystrokes.
fn readable() -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir("/").into_iter().flatten().flatten();
    let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    let outside_dev = plain.map(|entry| entry.path()).filter(|path| path != Path::new("/dev"));
    // This program may lie below an overlay, and runs again to drain a job's output.
    outside_dev.chain(["/dev/shm", "/proc/self/exe"].map(PathBuf::from))
}

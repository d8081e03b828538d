//! The whole life of a process that the executor has started for a job of its own.

use std::process::ExitCode;

use super::channel::Channel;
use super::role::Role;
use super::{record, rehearsal, setuid, shell};
use crate::protocol::ToolReply;
use crate::protocol::request::Call;

/// None for any other process. `execute` answers a tool call.
pub fn run_if_helper(execute: impl FnOnce(Call) -> std::io::Result<ToolReply>) -> Option<ExitCode> {
    if let Some(channel) = setuid::stand_in_channel() {
        return Some(setuid::stand_in(channel).unwrap_or(ExitCode::FAILURE));
    }
    let role = Role::of_this_process()?;
    let _ = rustix::thread::set_name(role.command_line()[0]);
    let outcome = match role {
        Role::RehearsalKeeper => Channel::to_parent().and_then(rehearsal::keep),
        Role::RehearsalWorker => Channel::to_parent().and_then(|keeper| rehearsal::work(keeper, execute)),
        Role::JobLog => shell::drain(),
        Role::Passthrough => record::pass_calls_through(),
        Role::SetuidLauncher => Channel::to_parent().and_then(setuid::launch),
    };
    Some(outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

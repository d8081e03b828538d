//! The executor's side: serves the three requests by way of a keeper.

use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::json;

use super::keeper::Order;
use crate::executor::caller::Caller;
use crate::executor::channel::Channel;
use crate::executor::effects::path::RawPath;
use crate::executor::effects::state::PathState;
use crate::executor::role::Role;
use crate::executor::shell::Shell;
use crate::executor::tree::Reader;
use crate::protocol::rehearsal::{Rehearse, Rehearsed, Support};
use crate::protocol::tools::RUN_SHELL;
use crate::protocol::{ErrorCode, ToolError};

/// How long a keeper gets to answer after a cancel, before its view is given up.
const CANCEL_PATIENCE: Duration = Duration::from_secs(3);

pub struct Rehearsals {
    workdir: PathBuf,
    open: Option<Keeper>,
    /// How a view found the paths that the next action is to change.
    foreseen: Vec<(RawPath, Option<PathState>)>,
}

/// Dropping it closes the channel, upon which the process cleans up and exits.
struct Keeper {
    channel: Channel,
}

impl Rehearsals {
    pub fn new(workdir: PathBuf) -> Self {
        Self { workdir, open: None, foreseen: Vec::new() }
    }

    /// Only a trial can tell, so this makes one, in a view of its own.
    pub fn support(&self, shell: &mut Shell, caller: &mut dyn Caller) -> Support {
        let arguments = json!({"command": "", "timeout": 10});
        let nothing = Rehearse { name: RUN_SHELL.to_owned(), arguments, fresh: false, diff: false };
        let tried =
            Keeper::start(&self.workdir, shell, caller).and_then(|(mut keeper, support)| {
                match keeper.rehearse(nothing, caller)?.outside {
                    None => Ok(support),
                    Some(_) => Err(io::Error::other("not even the shell starts in a private view")),
                }
            });
        tried.unwrap_or_else(|error| Support { view: None, shortfall: Some(error.to_string()) })
    }

    pub fn rehearse(
        &mut self,
        request: Rehearse,
        shell: &mut Shell,
        caller: &mut dyn Caller,
    ) -> Result<Rehearsed, ToolError> {
        let mut keeper = match self.open.take().filter(|_| !request.fresh) {
            Some(keeper) => keeper,
            None => Keeper::start(&self.workdir, shell, caller).map_err(failed)?.0,
        };
        let rehearsed = keeper.rehearse(request, caller).map_err(failed)?;
        self.open = Some(keeper);
        Ok(rehearsed)
    }

    pub fn discard(&mut self) {
        self.open = None;
    }

    /// The next action is to do for real what the open view holds.
    pub fn foresee(&mut self, caller: &mut dyn Caller) {
        let found = self.open.as_mut().and_then(|keeper| {
            keeper.channel.send(&Order::ListFound).ok()?;
            await_answer(&mut keeper.channel, caller).ok()
        });
        self.foreseen = found.unwrap_or_default();
    }

    /// One of the foreseen paths that is no longer as the view found it. Owners are left out, since a
    /// view may not show them truly.
    pub fn first_changed_since(&mut self) -> Option<RawPath> {
        let mut reader = Reader::default();
        let has_changed = |(path, found): &(RawPath, Option<PathState>)| {
            let is_comparable =
                |now: &PathState| found.as_ref().is_some_and(|it| it.digest.is_some() && it.size == now.size);
            let shown = |state: &Option<PathState>| state.as_ref().map(PathState::for_the_wire);
            reader.digested(path, is_comparable).is_ok_and(|now| shown(&now) != shown(found))
        };
        std::mem::take(&mut self.foreseen).into_iter().find(has_changed).map(|(path, _)| path)
    }
}

impl Keeper {
    fn start(workdir: &Path, shell: &mut Shell, caller: &mut dyn Caller) -> io::Result<(Self, Support)> {
        let (mut channel, child) =
            Channel::to_child(Role::RehearsalKeeper, |command| _ = command.current_dir(workdir)).map_err(
                |error| io::Error::other(format!("cannot start in {}: {error}", workdir.display())),
            )?;
        shell.disown(child.id());
        match await_answer(&mut channel, caller)? {
            Support { view: None, shortfall } => Err(io::Error::other(shortfall.unwrap_or_default())),
            support => Ok((Self { channel }, support)),
        }
    }

    fn rehearse(&mut self, request: Rehearse, caller: &mut dyn Caller) -> io::Result<Rehearsed> {
        self.channel.send(&Order::Rehearse(request))?;
        let answer: Result<Rehearsed, String> = await_answer(&mut self.channel, caller)?;
        answer.map_err(io::Error::other)
    }
}

fn await_answer<T: DeserializeOwned>(channel: &mut Channel, caller: &mut dyn Caller) -> io::Result<T> {
    let mut give_up = None;
    loop {
        if let Some(answer) = channel.try_receive()? {
            return Ok(answer);
        } else if give_up.is_none() && caller.has_cancelled() {
            channel.send(&Order::Cancel)?;
            give_up = Some(Instant::now() + CANCEL_PATIENCE);
        } else if give_up.is_some_and(|time| time <= Instant::now()) {
            return Err(io::Error::new(io::ErrorKind::Interrupted, "cancelled, and the view is discarded"));
        }
        caller.wait(&[channel.as_fd()], give_up);
    }
}

fn failed(error: io::Error) -> ToolError {
    let code = if error.kind() == io::ErrorKind::Interrupted { ErrorCode::Cancelled } else { ErrorCode::Io };
    ToolError::new(code, format!("cannot rehearse: {error}"))
}

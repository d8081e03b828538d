//! The process that holds a view, from its making to its removal.

use std::os::fd::AsFd;
use std::{env, io};

use rustix::process::{getpid, set_child_subreaper, setsid};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ledger::Ledger;
use super::trial::{self, Tried, Worker};
use super::view::{self, PrivateView};
use crate::executor::channel::Channel;
use crate::executor::signals;
use crate::protocol::rehearsal::{Need, Outside, Rehearse, Rehearsed, Support, ViewKind};

/// What the executor sends, after the keeper has greeted it with a [`Support`].
#[derive(Serialize, Deserialize)]
pub enum Order {
    Rehearse(Rehearse),
    Cancel,
    /// Asks how the view found each path that it has changed.
    ListFound,
}

pub fn keep(mut executor: Channel) -> io::Result<()> {
    // A signal to the executor's whole group must leave this process to clean up.
    setsid()?;
    set_child_subreaper(Some(getpid()))?;
    signals::install()?;
    // The first worker starts while the view is made. Only a copy needs one with other variables.
    let early = Worker::start(Vec::new()).ok();
    let (mut view, shortfall) = match view::open(&env::current_dir()?) {
        Ok(opened) => opened,
        Err(reason) => return executor.send(&Support { view: None, shortfall: Some(reason) }),
    };
    // Or the directory would count as in use, for `umount` and for `fuser`.
    env::set_current_dir("/")?;
    executor.send(&Support { view: Some(view.kind), shortfall })?;
    let mut early = early.filter(|_| view.variables().is_empty());
    let mut ledger = Ledger::default();
    while signals::told_to_stop().is_none() {
        match executor.try_receive()? {
            Some(Order::Rehearse(request)) => {
                let worker = early.take().map_or_else(|| Worker::start(view.variables()), Ok);
                let rehearsed = worker
                    .and_then(|worker| rehearse(worker, request, &mut view, &mut ledger, &mut executor));
                executor.send(&rehearsed.map_err(|error| error.to_string()))?;
            }
            Some(Order::ListFound) => executor.send(&ledger.found())?,
            Some(Order::Cancel) => {}
            None => _ = signals::wait([], &[executor.as_fd()], None),
        }
    }
    Ok(())
}

fn rehearse(
    worker: Worker,
    mut request: Rehearse,
    view: &mut PrivateView,
    ledger: &mut Ledger,
    executor: &mut Channel,
) -> io::Result<Rehearsed> {
    for argument in ["path", "cwd"] {
        if let Some(Value::String(path)) = request.arguments.get_mut(argument) {
            view.redirect(path);
        }
    }
    let diff = request.diff;
    let Tried { mut reply, outside } = trial::run(worker, request, view, ledger, executor)?;
    let summary = ledger.summarize(view, diff);
    let outside = outside.or_else(|| {
        let is_untrue = summary.names_scratch || shows_unmapped_owner(view, &reply.result);
        is_untrue.then_some(Outside { need: Need::Other, path: None })
    });
    let texts = reply.result.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
    let texts = texts.filter_map(|value| if let Value::String(text) = value { Some(text) } else { None });
    for text in texts.chain([&mut reply.text]).chain(reply.error.as_mut().map(|error| &mut error.message)) {
        view.hide_scratch(text);
    }
    let temporary = view::temporary_directories().chain(["/dev/shm".into()]);
    let mut temporary: Vec<_> = temporary.map(|path| path.to_string_lossy().into_owned()).collect();
    temporary.dedup();
    Ok(Rehearsed {
        reply,
        changes: summary.changes,
        partial: summary.partial,
        outside,
        diff: summary.diff,
        temporary,
    })
}

/// A user namespace shows every id that it does not map as `nobody`. No system call fails over
/// that, so the output is the only place to see it.
fn shows_unmapped_owner(view: &PrivateView, result: &Value) -> bool {
    let mut outputs = ["output", "stdout", "stderr"].into_iter().filter_map(|field| result[field].as_str());
    view.kind == ViewKind::Overlay
        && !view.keeps_owners
        && outputs.any(|text| ["nobody", "nogroup", "65534"].iter().any(|word| text.contains(word)))
}

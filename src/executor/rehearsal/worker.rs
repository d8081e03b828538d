//! The process that enters a view, confines itself and answers one call.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::mpsc;
use std::thread;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::confine::{self, Confinement};
use crate::executor::channel::Channel;
use crate::protocol::ToolReply;
use crate::protocol::request::Call;

/// Comes with the view's namespaces. The worker answers `Ok` with its seccomp listener, or `Err`
/// with a reason, and then sends the call's reply.
#[derive(Serialize, Deserialize)]
pub struct WorkOrder {
    pub plan: Confinement,
    pub name: String,
    pub arguments: Value,
}

pub fn work(mut keeper: Channel, execute: impl FnOnce(Call) -> io::Result<ToolReply>) -> io::Result<()> {
    let WorkOrder { plan, name, arguments } = keeper.receive()?;
    if let Err(error) =
        confine::enter(&plan, keeper.take_descriptors()).and_then(|()| observe(&plan, &keeper))
    {
        return keeper.send(&Err::<(), _>(error.to_string()));
    }
    let fields = Map::from_iter([("name".to_owned(), name.into()), ("arguments".to_owned(), arguments)]);
    keeper.send(&match Call::from_fields(fields) {
        Ok(call) => execute(call)?,
        Err(error) => ToolReply::failure(Value::Null, error),
    })
}

/// Under the filter, `sendmsg` waits for the holder of the very listener that it is to deliver. So
/// a thread from before the filter delivers it, and has ended before anything else runs.
fn observe(plan: &Confinement, keeper: &Channel) -> io::Result<()> {
    let (sender, receiver) = mpsc::channel::<OwnedFd>();
    thread::scope(move |scope| {
        let courier = thread::Builder::new().spawn_scoped(scope, move || {
            receiver.recv().map_or(Ok(()), |listener| keeper.send_with(&Ok::<_, ()>(()), &[listener.as_fd()]))
        })?;
        let _ = sender.send(confine::install_filter(plan.view, plan.hides_real_fifos)?);
        courier.join().map_err(|_| io::Error::other("the listener was not delivered"))?
    })
}

//! The part of serving that differs between protocols.

use serde::Serialize;
use serde_json::Value;

use crate::protocol::request::Request;
use crate::protocol::{Hello, Reply, ToolError};

/// What the lines mean. Ordering, cancelling and shutting down are the same for all.
pub trait Codec {
    fn greeting(&self, hello: Hello) -> Option<impl Serialize>;

    fn interpret(&mut self, message: Result<Value, ToolError>) -> Incoming;

    /// A piece of a running command's output, if the codec has a line for that.
    fn progress(&self, id: &Value, text: &str) -> Option<Value>;

    /// The question whether a running command may destroy `what`, if the codec has a line for that.
    fn held(&self, _id: &Value, _what: &str) -> Option<Value> {
        None
    }

    /// None if this reply is not to be sent.
    fn word(&mut self, reply: Reply) -> Option<impl Serialize>;
}

pub enum Incoming {
    /// Runs in its turn.
    Request(Request),
    /// Acts at once. `reply_to` is the id under which to say whether `target` was found.
    Cancel {
        target: Value,
        reply_to: Option<Value>,
    },
    /// Answers the question about the running command, at once.
    Release {
        allow: bool,
        reply_to: Value,
    },
    /// Is sent at once.
    Answer(Value),
    Several(Vec<Incoming>),
    Nothing,
}

//! What a line of protocol 1 asks for.

use serde::Deserialize;
use serde_json::Value;

use crate::executor::arguments::Arguments;
use crate::protocol::ToolError;
use crate::protocol::request::{Call, Request};
use crate::protocol::workspace::{INPUT, RELEASE, Release};

const CANCEL: &str = "cancel";

/// All but a request act at once, and are answered under their id.
pub enum Incoming {
    /// Runs in its turn.
    Request(Request),
    Cancel {
        id: Value,
        target: Value,
    },
    /// Answers the question about the running command.
    Release {
        id: Value,
        allow: bool,
    },
    /// For the running command's terminal.
    Input {
        id: Value,
        text: String,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Typed {
    text: String,
}

impl Incoming {
    pub fn interpret(message: Result<Value, ToolError>) -> Self {
        let (id, Call { name, arguments }) = match Request::from_json(message) {
            Request { id, call: Ok(call) } if [CANCEL, RELEASE, INPUT].contains(&&*call.name) => (id, call),
            request => return Self::Request(request),
        };
        let (arguments, own_id) = (Arguments::new(&name, arguments), id.clone());
        let incoming = match &*name {
            CANCEL => cancel_target(arguments).map(|target| Self::Cancel { id, target }),
            RELEASE => arguments.into_type().map(|Release { allow }| Self::Release { id, allow }),
            _ => arguments.into_type().map(|Typed { text }| Self::Input { id, text }),
        };
        incoming.unwrap_or_else(|error| Self::Request(Request { id: own_id, call: Err(error) }))
    }
}

fn cancel_target(mut arguments: Arguments) -> Result<Value, ToolError> {
    arguments.only(&["id"])?;
    let id = arguments.take("id");
    match arguments.required("id", id)? {
        id @ (Value::Number(_) | Value::String(_)) => Ok(id),
        other => Err(arguments.wrong("id", "a number or a string", &other)),
    }
}

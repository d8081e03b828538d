//! Protocol 1 as a [`Codec`].

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::codec::{Codec, Incoming};
use crate::executor::arguments::Arguments;
use crate::protocol::request::{Call, Request};
use crate::protocol::workspace::{HELD, RELEASE, Release};
use crate::protocol::{Hello, Reply, ToolError};

const CANCEL: &str = "cancel";

pub struct JsonLines;

impl Codec for JsonLines {
    fn greeting(&self, hello: Hello) -> Option<impl Serialize> {
        Some(hello)
    }

    fn interpret(&mut self, message: Result<Value, ToolError>) -> Incoming {
        match Request::from_json(message) {
            Request { id, call: Ok(Call { name, arguments }) } if name == CANCEL => {
                match cancel_target(arguments) {
                    Ok(target) => Incoming::Cancel { target, reply_to: Some(id) },
                    Err(error) => Incoming::Request(Request { id, call: Err(error) }),
                }
            }
            Request { id, call: Ok(Call { name, arguments }) } if name == RELEASE => {
                match Arguments::new(RELEASE, arguments).into_type() {
                    Ok(Release { allow }) => Incoming::Release { allow, reply_to: id },
                    Err(error) => Incoming::Request(Request { id, call: Err(error) }),
                }
            }
            request => Incoming::Request(request),
        }
    }

    fn progress(&self, id: &Value, text: &str) -> Option<Value> {
        Some(json!({"id": id, "event": "output", "text": text}))
    }

    fn held(&self, id: &Value, what: &str) -> Option<Value> {
        Some(json!({"id": id, "event": HELD, "text": what}))
    }

    fn word(&mut self, reply: Reply) -> Option<impl Serialize> {
        Some(reply)
    }
}

fn cancel_target(arguments: Map<String, Value>) -> Result<Value, ToolError> {
    let mut arguments = Arguments::new(CANCEL, arguments);
    arguments.only(&["id"])?;
    let id = arguments.take("id");
    match arguments.required("id", id)? {
        id @ (Value::Number(_) | Value::String(_)) => Ok(id),
        other => Err(arguments.wrong("id", "a number or a string", &other)),
    }
}

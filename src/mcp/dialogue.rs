//! What the client's messages mean, and which of them are still owed a response.

use std::collections::HashMap;

use crossbeam_channel::Sender;
use serde_json::{Map, Value, json};

use super::batch::{self, Batch, Batches};
use super::revision::{self, Era};
use super::rpc::{self, RpcError, RpcMessage};
use crate::interrupt::Interrupt;
use crate::protocol::ToolError;
use crate::protocol::request::{Call, excerpt};
use crate::protocol::tools::{self, Scope, ToolDefinition};

const INSTRUCTIONS: &str = "Each command runs in a fresh shell without a terminal, so cd and export do not carry \
    over. A result names the files that the call changed, if any, and undo reverses that. Preview a command that \
    changes many. A slow command goes on as a job. End a server with & to leave it running for good. read_file \
    shows pictures.";

pub struct QueuedCall {
    pub id: Value,
    pub call: Result<Call, ToolError>,
    /// Null if the client wants no progress.
    pub progress_token: Value,
    pub interrupt: Interrupt,
}

pub struct Dialogue {
    calls: Sender<QueuedCall>,
    /// The tool calls that are still owed a response. A cancelled one is not.
    owed: HashMap<Value, (Era, Interrupt)>,
    /// Whether the revision that `initialize` agreed on has them.
    takes_batches: bool,
    batches: Batches,
}

impl Dialogue {
    pub fn new(calls: Sender<QueuedCall>) -> Self {
        Self { calls, owed: HashMap::new(), takes_batches: false, batches: Batches::default() }
    }

    pub fn owes_a_response(&self) -> bool {
        !self.owed.is_empty()
    }

    pub fn cancel_all(self) {
        self.owed.values().for_each(|(_, interrupt)| interrupt.cancel());
    }

    /// The lines to send at once.
    pub fn receive(&mut self, message: Result<Value, ToolError>) -> Vec<Value> {
        let mut lines = Vec::new();
        let response = match message {
            Ok(Value::Array(messages)) if self.takes_batches => self.batch(messages, &mut lines),
            message => self.single(message, &mut Batch::default(), &mut lines),
        };
        lines.into_iter().chain(response).collect()
    }

    /// The line to send, now that this call has a result or has been cancelled.
    pub fn settle(&mut self, id: &Value, result: Option<Value>) -> Option<Value> {
        let (era, interrupt) = self.owed.remove(id)?;
        interrupt.cancel();
        self.batches.settle(id, result.map(|result| rpc::response(id.clone(), era.complete(result))))
    }

    /// Gives its response, unless that is still to come. `lines` gets a batch that it completes.
    fn single(
        &mut self,
        message: Result<Value, ToolError>,
        batch: &mut Batch,
        lines: &mut Vec<Value>,
    ) -> Option<Value> {
        match RpcMessage::from_json(message) {
            RpcMessage::Request { id, method, params } => {
                let response = self
                    .request(&id, &method, params)
                    .unwrap_or_else(|failure| Some(failure.into_response(id.clone())));
                batch.awaited.extend(response.is_none().then_some(id));
                response
            }
            RpcMessage::Notification { method, mut params } if method == "notifications/cancelled" => {
                let target = params.remove("requestId").unwrap_or_default();
                batch.awaited.remove(&target);
                lines.extend(self.settle(&target, None));
                None
            }
            RpcMessage::Notification { .. } | RpcMessage::Response => None,
            RpcMessage::Invalid { id, failure } => Some(failure.into_response(id)),
        }
    }

    fn batch(&mut self, messages: Vec<Value>, lines: &mut Vec<Value>) -> Option<Value> {
        if !(1..=batch::MAX_MESSAGES).contains(&messages.len()) {
            let cause = format!("a batch holds 1 to {} messages", batch::MAX_MESSAGES);
            return Some(RpcError::new(rpc::INVALID_REQUEST, cause).into_response(Value::Null));
        }
        let mut batch = Batch::default();
        for message in messages {
            let response = self.single(Ok(message), &mut batch, lines);
            batch.responses.extend(response);
        }
        self.batches.add(batch)
    }

    fn request(
        &mut self,
        id: &Value,
        method: &str,
        params: Map<String, Value>,
    ) -> Result<Option<Value>, RpcError> {
        let era = Era::of(&params)?;
        let result = match (method, era) {
            ("initialize", _) => {
                let revision = revision::negotiate(&params);
                self.takes_batches = revision::has_batches(revision);
                json!({
                    "protocolVersion": revision,
                    "capabilities": {"tools": {}},
                    "serverInfo": revision::server_info(),
                    "instructions": INSTRUCTIONS,
                })
            }
            ("server/discover", _) => Era::Stateless.cacheable(json!({
                "supportedVersions": revision::SUPPORTED,
                "capabilities": {"tools": {}},
                "instructions": INSTRUCTIONS,
            })),
            ("ping", Era::Handshake) => json!({}),
            ("tools/list", _) => era.cacheable(json!({"tools": tool_list()})),
            ("tools/call", _) => return self.call_tool(id, era, params).map(|()| None),
            _ => {
                return Err(RpcError::new(rpc::METHOD_NOT_FOUND, format!("no method {:?}", excerpt(method))));
            }
        };
        Ok(Some(rpc::response(id.clone(), result)))
    }

    /// Wrong arguments are left to the tool, whose refusal the model gets to read and correct.
    fn call_tool(&mut self, id: &Value, era: Era, params: Map<String, Value>) -> Result<(), RpcError> {
        let name = params.get("name").and_then(Value::as_str).unwrap_or_default();
        let names = Vec::from_iter(tools::definitions().iter().map(|tool| tool.name));
        if !names.contains(&name) {
            let cause = format!("there is no tool {:?}; the tools are {}", excerpt(name), names.join(", "));
            return Err(RpcError::new(rpc::INVALID_PARAMS, cause));
        } else if self.owed.contains_key(id) {
            return Err(RpcError::new(rpc::INVALID_REQUEST, "a call with this id is still running"));
        }
        let progress_token =
            params.get("_meta").map(|meta| meta["progressToken"].clone()).unwrap_or_default();
        let interrupt = Interrupt::default();
        self.owed.insert(id.clone(), (era, interrupt.clone()));
        let _ = self.calls.send(QueuedCall {
            id: id.clone(),
            call: Call::from_fields(params),
            progress_token,
            interrupt,
        });
        Ok(())
    }
}

fn tool_list() -> Vec<Value> {
    let describe = |ToolDefinition { name, description, parameters, scope }| {
        let annotations = json!({
            "readOnlyHint": scope == Scope::Nothing,
            "destructiveHint": scope != Scope::Nothing,
            "openWorldHint": scope == Scope::Anything,
        });
        json!({"name": name, "description": description, "inputSchema": parameters, "annotations": annotations})
    };
    tools::definitions().into_iter().map(describe).collect()
}

//! JSON-RPC 2.0, as far as MCP uses it.

use serde_json::{Map, Value, json};

use crate::protocol::ToolError;

const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;

pub enum RpcMessage {
    Request {
        id: Value,
        method: String,
        params: Map<String, Value>,
    },
    Notification {
        method: String,
        params: Map<String, Value>,
    },
    /// We ask nothing, so this is a stray. Answering it could start an endless exchange.
    Response,
    Invalid {
        id: Value,
        failure: RpcError,
    },
}

pub struct RpcError {
    pub code: i32,
    pub message: String,
    pub data: Option<Value>,
}

impl RpcMessage {
    pub fn from_json(message: Result<Value, ToolError>) -> Self {
        let invalid = |id, code, cause: &str| Self::Invalid { id, failure: RpcError::new(code, cause) };
        let mut fields = match message {
            Ok(Value::Object(fields)) => fields,
            Ok(_) => {
                return invalid(Value::Null, INVALID_REQUEST, "a message is one JSON object, not a batch");
            }
            Err(error) => return invalid(Value::Null, PARSE_ERROR, &error.message),
        };
        if fields.contains_key("result") || fields.contains_key("error") {
            return Self::Response;
        }
        let id = fields.remove("id");
        if id.as_ref().is_some_and(|id| !id.is_string() && !id.is_number()) {
            return invalid(Value::Null, INVALID_REQUEST, "`id` must be a string or a number");
        }
        let is_version_2 = fields.get("jsonrpc").is_some_and(|version| version == "2.0");
        let (true, Some(Value::String(method))) = (is_version_2, fields.remove("method")) else {
            return invalid(
                id.unwrap_or_default(),
                INVALID_REQUEST,
                r#"a message needs "jsonrpc":"2.0" and a `method`"#,
            );
        };
        let params = match (fields.remove("params").unwrap_or_default(), &id) {
            (Value::Object(params), _) => params,
            (Value::Null, _) | (_, None) => Map::new(),
            (_, Some(id)) => return invalid(id.clone(), INVALID_PARAMS, "`params` must be an object"),
        };
        match id {
            Some(id) => Self::Request { id, method, params },
            None => Self::Notification { method, params },
        }
    }
}

impl RpcError {
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn into_response(self, id: Value) -> Value {
        let mut error = json!({"code": self.code, "message": self.message});
        if let Some(data) = self.data {
            error["data"] = data;
        }
        // Unlike plain JSON-RPC, MCP has no null id: one that could not be read is left out.
        match id {
            Value::Null => json!({"jsonrpc": "2.0", "error": error}),
            id => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        }
    }
}

pub fn response(id: Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

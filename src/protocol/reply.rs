//! The lines that the executor writes.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{limits, text};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hello {
    pub hello: String,
    pub protocol: u32,
    pub version: String,
    pub features: Vec<String>,
    pub user: String,
    pub cwd: String,
    pub shell: String,
    /// What a command has to say to run this executable: `hh-tools`, or an absolute path.
    pub binary: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolReply {
    #[serde(default)]
    pub id: Value,
    pub ok: bool,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub result: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<ToolError>,
    pub text: String,
}

impl ToolReply {
    pub fn success(id: Value, result: Value, text: String) -> Self {
        Self { id, ok: true, result, error: None, text }
    }

    pub fn failure(id: Value, error: ToolError) -> Self {
        let text = text::cut_middle(&format!("[error: {}]", text::clean(&error.message)), limits::TEXT_BYTES);
        Self { id, ok: false, result: Value::Null, error: Some(error), text }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    pub code: ErrorCode,
    pub message: String,
}

impl ToolError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    BadRequest,
    UnknownTool,
    BadArguments,
    TooLarge,
    NotFound,
    PermissionDenied,
    IsDirectory,
    NotRegularFile,
    NoSpace,
    Cancelled,
    /// Also what a host makes of a code from a later executor.
    #[serde(other)]
    Io,
}

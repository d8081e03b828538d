//! What differs between the revisions of MCP.

use serde_json::{Map, Value, json};

use super::rpc::{self, RpcError};

const STATELESS: &str = "2026-07-28";
/// The newest first.
const HANDSHAKE: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub const SUPPORTED: [&str; 5] = [STATELESS, HANDSHAKE[0], HANDSHAKE[1], HANDSHAKE[2], HANDSHAKE[3]];
const FIRST_WITHOUT_BATCHES: &str = "2025-06-18";

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
const SERVER_INFO_KEY: &str = "io.modelcontextprotocol/serverInfo";

const UNSUPPORTED_VERSION: i32 = -32022;
/// The tools change only with the binary.
const CACHE_MILLISECONDS: u32 = 60 * 60 * 1000;

#[derive(Clone, Copy)]
pub enum Era {
    /// The revision was agreed once, by `initialize`.
    Handshake,
    /// Each request names its revision.
    Stateless,
}

impl Era {
    pub fn of(params: &Map<String, Value>) -> Result<Self, RpcError> {
        let meta = params.get("_meta").unwrap_or(&Value::Null);
        let needs = |what: &str| Err(RpcError::new(rpc::INVALID_PARAMS, format!("`_meta` needs {what}")));
        match meta.get(VERSION_KEY).map(Value::as_str) {
            None => Ok(Self::Handshake),
            Some(None) => needs(&format!("a string as {VERSION_KEY}")),
            Some(Some(STATELESS)) if meta[CAPABILITIES_KEY].is_object() => Ok(Self::Stateless),
            Some(Some(STATELESS)) => needs(&format!("an object as {CAPABILITIES_KEY}")),
            Some(Some(older)) if HANDSHAKE.contains(&older) => Ok(Self::Handshake),
            Some(Some(requested)) => Err(RpcError {
                code: UNSUPPORTED_VERSION,
                message: "Unsupported protocol version".to_owned(),
                data: Some(json!({"supported": SUPPORTED, "requested": requested})),
            }),
        }
    }

    /// Adds what this era wants in every result, which must be an object.
    pub fn complete(self, mut result: Value) -> Value {
        if let Self::Stateless = self {
            result["resultType"] = "complete".into();
            result["_meta"] = json!({SERVER_INFO_KEY: server_info()});
        }
        result
    }

    pub fn cacheable(self, mut result: Value) -> Value {
        if let Self::Stateless = self {
            result["ttlMs"] = CACHE_MILLISECONDS.into();
            result["cacheScope"] = "public".into();
        }
        self.complete(result)
    }
}

/// The revision that `initialize` asks for, or else our latest, for the client to take or leave.
pub fn negotiate(params: &Map<String, Value>) -> &'static str {
    let requested = params.get("protocolVersion").and_then(Value::as_str);
    HANDSHAKE.into_iter().find(|revision| Some(*revision) == requested).unwrap_or(HANDSHAKE[0])
}

pub fn has_batches(revision: &str) -> bool {
    revision < FIRST_WITHOUT_BATCHES
}

pub fn server_info() -> Value {
    json!({"name": "hh-tools", "version": env!("CARGO_PKG_VERSION")})
}

//! Model servers, over HTTP.
//!
//! `chat` has the types, and `wire` turns them into each provider's JSON. `http` and `server` carry
//! that, `reception` follows a reply as it is written, `advice` words what goes wrong, and `client`
//! puts them together, with `replay` in front.

mod address;
mod advice;
mod catalog;
mod chat;
mod client;
mod config;
mod defuse;
mod fault;
mod http;
mod limits;
mod provider;
mod reception;
mod repetition;
mod replay;
mod retry;
mod server;
mod spec;
mod think;
mod traits;
mod transcript;
mod warm_up;
mod wire;

pub use address::Address;
pub use catalog::list;
pub use chat::{
    Chat, ChatRequest, Listener, Message, ModelError, Progress, Reply, ReplyToken, Tool, ToolCall,
};
pub use client::Model;
pub use config::{Config, Key};
pub use defuse::defuse;
pub use limits::Limits;
pub use provider::Provider;
pub use think::Think;
pub use traits::is_small;

//! Model servers, over HTTP.

mod message;

pub use message::{Message, Reply, Request, Tool, ToolCall};

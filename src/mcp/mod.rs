//! The three tools as an MCP server.

//! One binary with two roles: the executor in the sandbox, and the model loop on the host.
//!
//! It uses threads and channels, and has no async runtime. Each module uses only those before it here:
//!
//! | module | job |
//! |---|---|
//! | `protocol`, `interrupt` | wire types, limits and tool definitions; one cancellation for all waits |
//! | `executor` | commands and their processes, files, rehearsal, recording and undo |
//! | `sandbox`, `model`, `shell`, `query` | ways in; model servers; shell text and the guard; SQL over files |
//! | `agent` | the loop |
//! | `view`, `settings`, `state`, `follow_up` | events as text or JSON; flags and files; what the host remembers |
//! | `mcp`, `doctor`, `eval`, `cli` | the subcommands |
//!
//! On the host, every wait ends on the one `Interrupt`, and a call that may have run is never sent again.

#[macro_use]
mod words;

mod agent;
mod cli;
mod doctor;
mod eval;
mod executor;
mod follow_up;
mod interrupt;
mod mcp;
mod model;
mod protocol;
mod query;
mod sandbox;
mod settings;
mod shell;
mod state;
mod view;

fn main() -> std::process::ExitCode {
    cli::main()
}

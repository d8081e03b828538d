//! Every test drives the real binary. Those that need Podman, sshd or Ollama are `#[ignore]`d with
//! that reason, and `scripts/test.sh` runs them too.

mod agent;
mod architecture;
mod daily;
mod eval;
mod executor;
mod image;
mod kernel;
mod model;
mod query;
mod rehearsal;
mod released;
mod sandbox;
mod support;
mod undo;
mod view;

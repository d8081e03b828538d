//! Where the host keeps what outlives a command.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// It may not exist yet.
pub fn directory(name: &str) -> Result<PathBuf> {
    let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = state.or_else(|| Some(env::home_dir()?.join(".local/state")));
    Ok(state.context("neither XDG_STATE_HOME nor HOME is set")?.join("hh-tools").join(name))
}

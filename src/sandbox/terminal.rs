//! A shell in the sandbox for a person.

use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;

use super::diagnosis::cannot_start;
use super::error::SandboxError;
use super::launch::{enter, path_word};
use super::target::Target;
use crate::interrupt::Interrupt;

const BEST_SHELL: &str = "if command -v bash >/dev/null; then exec bash -l; else exec sh -l; fi";

/// Becomes the engine, which runs `program` or else a shell. Returns only if it cannot.
pub fn open_shell(target: &Target, program: &[String]) -> Result<std::convert::Infallible, SandboxError> {
    // Once we are the engine, nobody is left to turn its complaint into a fix.
    drop(enter(target, ":", &Interrupt::default())?);
    let change_directory = match &target.workdir {
        Some(workdir) => format!("CDPATH= cd -- {} || exit; ", path_word(workdir)?),
        None => String::new(),
    };
    let script = change_directory + if program.is_empty() { BEST_SHELL } else { r#"exec "$@""# };
    let mut command = target.engine_prefix(io::stdin().is_terminal() && io::stdout().is_terminal())?;
    let error = command.args(["sh", "-c", &script, "sh"]).args(program).exec();
    Err(cannot_start(&command, &error))
}

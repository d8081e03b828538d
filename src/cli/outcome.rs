//! How a subcommand ends.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

/// An error, and the exit code that it earns.
pub struct CliError {
    pub code: u8,
    pub error: anyhow::Error,
}

impl CliError {
    pub fn with_code(code: u8, error: impl Into<anyhow::Error>) -> Self {
        Self { code, error: error.into() }
    }

    /// Wrong usage or settings.
    pub fn usage(error: impl Into<anyhow::Error>) -> Self {
        Self::with_code(2, error)
    }
}

/// Unless said otherwise, the sandbox or the model server failed.
impl<E: Into<anyhow::Error>> From<E> for CliError {
    fn from(error: E) -> Self {
        Self::with_code(3, error)
    }
}

pub type CliResult = Result<ExitCode, CliError>;

/// A line on stderr, for a command that has no view.
pub fn note(text: String) {
    let _ = writeln!(io::stderr(), "hh-tools: {}", crate::view::printable(&text));
}

/// Writes to stdout. A reader that has left is no failure, and must not cost the exit code.
pub fn print(output: impl AsRef<[u8]>) -> io::Result<()> {
    let mut stdout = io::stdout();
    match stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

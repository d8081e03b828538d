//! Shows the work on a terminal inside the sandbox. What is written to a terminal is displayed,
//! never typed, so nothing here can run.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{self, FileType, Mode, OFlags};
use serde_json::json;

use super::arguments::Arguments;
use super::done::Done;
use super::files::describe;
use super::processes::{self, Process};
use crate::protocol::text::printable;
use crate::protocol::{ErrorCode, ToolError};

const CONSOLE_MAJOR: u32 = 4;
const PSEUDO_TERMINAL_MAJOR: u32 = 136;
const SHELLS: [&str; 8] = ["bash", "sh", "dash", "ash", "zsh", "fish", "ksh", "mksh"];

#[derive(Default)]
pub struct SharedTerminal {
    terminal: Option<OwnedFd>,
    is_mid_line: bool,
}

impl SharedTerminal {
    pub fn show_on(&mut self, mut arguments: Arguments) -> Result<Done, ToolError> {
        arguments.only(&["tty"])?;
        let tty = arguments.path("tty")?;
        let (tty, terminal) = match arguments.required("tty", tty)? {
            auto if auto == "auto" => oldest_interactive().ok_or_else(|| {
                ToolError::new(ErrorCode::NotFound, "no terminal in the sandbox has an interactive shell")
            })?,
            tty => open(&tty).map(|terminal| (tty, terminal))?,
        };
        // The cursor is most likely after a prompt.
        *self = Self { terminal: Some(terminal), is_mid_line: true };
        Ok(Done {
            text: format!("showing on {}", super::directory::shown(tty.as_ref())),
            result: json!({"tty": tty}),
        })
    }

    /// The text gets lines of its own.
    pub fn show(&mut self, mut arguments: Arguments) -> Result<Done, ToolError> {
        arguments.only(&["text"])?;
        let text = arguments.string("text")?;
        let text = printable(&arguments.required("text", text)?);
        if self.terminal.is_none() {
            return Err(ToolError::new(ErrorCode::NotFound, "no terminal was chosen; send show_on first"));
        }
        let before = if self.is_mid_line { "\n" } else { "" };
        let after = if text.ends_with('\n') { "" } else { "\n" };
        self.put(&[before, &text, after].concat());
        Ok(Done { result: json!({}), text: "shown".to_owned() })
    }

    /// A piece of a command's live output.
    pub fn output(&mut self, raw: &str) {
        if self.terminal.is_some() {
            // A progress line replaces its previous state instead of piling up behind it.
            let redraws = self.is_mid_line && raw.lines().next().is_some_and(|line| line.contains('\r'));
            self.put(&[if redraws { "\r" } else { "" }, &printable(raw)].concat());
        }
    }

    /// What a stopped or slow terminal has no space for is dropped.
    fn put(&mut self, text: &str) {
        let Some(terminal) = self.terminal.as_ref().filter(|_| !text.is_empty()) else { return };
        let adds_returns = rustix::termios::tcgetattr(terminal).is_ok_and(|settings| {
            settings
                .output_modes
                .contains(rustix::termios::OutputModes::OPOST | rustix::termios::OutputModes::ONLCR)
        });
        let text = text.replace('\n', if adds_returns { "\n" } else { "\r\n" });
        let written = rustix::io::write(terminal, text.as_bytes()).unwrap_or(0);
        self.is_mid_line = text.as_bytes()[..written].last().map_or(self.is_mid_line, |last| *last != b'\n');
    }
}

fn open(tty: &str) -> Result<OwnedFd, ToolError> {
    let failed = |errno: rustix::io::Errno| describe(tty, Path::new(tty), &errno.into());
    // Judged before it is opened, because opening some devices acts on them.
    let stat = fs::stat(tty).map_err(failed)?;
    if FileType::from_raw_mode(stat.st_mode) != FileType::CharacterDevice
        || ![CONSOLE_MAJOR, PSEUDO_TERMINAL_MAJOR].contains(&fs::major(stat.st_rdev))
    {
        let message = format!("{tty} is not a terminal; give one such as /dev/pts/0, or auto");
        return Err(ToolError::new(ErrorCode::BadArguments, message));
    }
    let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    fs::open(tty, flags, Mode::empty()).map_err(failed)
}

fn oldest_interactive() -> Option<(String, OwnedFd)> {
    let mut shells = processes::all();
    shells.retain(is_interactive_shell);
    shells.sort_by_key(|shell| (shell.started, shell.pid));
    shells.iter().find_map(|shell| {
        let tty = format!("/dev/pts/{}", fs::minor(shell.terminal.into()));
        open(&tty).ok().map(|terminal| (tty, terminal))
    })
}

/// A shell on a pseudo-terminal, with options but no script or command to run.
fn is_interactive_shell(process: &Process) -> bool {
    process.is_alive
        && fs::major(process.terminal.into()) == PSEUDO_TERMINAL_MAJOR
        && SHELLS.contains(&process.name.as_str())
        && process.strings("cmdline").iter().skip(1).all(|word| word.starts_with('-'))
}

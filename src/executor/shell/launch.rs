//! Starts a shell on a command's text.
//!
//! The text is never an argument: `pkill -f word` would find the command's own shell, and an
//! argument holds only 128 KiB. Nor is it a script file, whose name would be in `$0` and in every
//! error message. The shell is told to `eval` it instead.

use std::env;
use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io::{self, ErrorKind, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, MemfdFlags, OFlags, access, fcntl_setfl, memfd_create};
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::Pid;
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use super::command::ShellRequest;
use super::environment::{DEFAULT_PATH, Environment, entry};
use super::jobs::is_process_limit;
use crate::executor::sys::{self, Spawn};
use crate::executor::user::User;
use crate::protocol::{ErrorCode, ToolError};

const TEXT_VARIABLE: &str = "_HH";
const FROM_VARIABLE: &CStr = cr#"_hh=$_HH; unset _HH; eval "$_hh""#;
const FROM_DESCRIPTOR: &CStr = cr#"_hh=$(command -p cat <&3) || exit; exec 3<&-; eval "$_hh""#;
/// Half of what the kernel allows one variable.
const LONGEST_TEXT_IN_VARIABLE: usize = 64 * 1024;

/// Inherited by all that a call starts, and different for each call.
const MARKER_VARIABLE: &str = "HH_TOOLS_CALL";

pub struct Launcher {
    program: PathBuf,
    environment: Environment,
    no_input: File,
    calls: u64,
}

pub struct Started {
    pub shell: Pid,
    /// One for both streams, or stdout and stderr. They do not block.
    pub pipes: Vec<OwnedFd>,
    /// The `NAME=value` that marks this call's processes.
    pub marker: String,
}

impl Launcher {
    pub fn new(user: &User) -> io::Result<Self> {
        let program = find("bash").or_else(|| find("sh")).unwrap_or_else(|| "/bin/sh".into());
        let no_input = File::open("/dev/null").or_else(|_| in_memory(b""))?;
        Ok(Self { environment: Environment::new(user, &program), program, no_input, calls: 0 })
    }

    pub fn path(&self) -> &OsStr {
        self.environment.path()
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn start(&mut self, command: &ShellRequest, filter: Option<sys::FilterSetup>) -> io::Result<Started> {
        self.calls += 1;
        let marker = format!("{MARKER_VARIABLE}={}.{}", std::process::id(), self.calls);
        let mut added = vec![CString::new(marker.as_str())?, entry("PWD", &command.directory)?];
        for (name, value) in &command.variables {
            added.extend(value.as_ref().map(|value| entry(name, value)).transpose()?);
        }
        let (bootstrap, text_file) = if command.text.len() <= LONGEST_TEXT_IN_VARIABLE {
            added.push(entry(TEXT_VARIABLE, &command.text)?);
            (FROM_VARIABLE, None)
        } else {
            (FROM_DESCRIPTOR, Some(in_memory(command.text.as_bytes())?))
        };
        let inherited = self.environment.without(|name| {
            name == MARKER_VARIABLE || command.variables.iter().any(|(given, _)| name == given.as_str())
        });

        // A file rather than a pipe: nobody has to feed it, and it need not be read.
        let input = (!command.stdin.is_empty()).then(|| in_memory(&command.stdin)).transpose()?;
        let (stdout, stdout_writer) = if command.has_terminal { open_terminal() } else { output_pipe() }?;
        let (stderr, stderr_writer) = command.split_streams.then(output_pipe).transpose()?.unzip();
        let mut descriptors = vec![
            if command.has_terminal {
                stdout_writer.as_fd()
            } else {
                input.as_ref().unwrap_or(&self.no_input).as_fd()
            },
            stdout_writer.as_fd(),
            stderr_writer.as_ref().unwrap_or(&stdout_writer).as_fd(),
        ];
        descriptors.extend(text_file.as_ref().map(File::as_fd));

        // Without --norc, bash reads ~/.bashrc whenever it finds itself under sshd.
        let arguments: &[&CStr] = match self.program.ends_with("bash") {
            true => &[c"bash", c"--norc", c"-c", bootstrap],
            false => &[c"sh", c"-c", bootstrap],
        };
        let shell = sys::spawn(&Spawn {
            program: &CString::new(self.program.as_os_str().as_bytes())?,
            arguments,
            environment: &inherited.chain(added.iter().map(CString::as_c_str)).collect::<Vec<_>>(),
            directory: &CString::new(command.directory.as_os_str().as_bytes())?,
            descriptors: &descriptors,
            is_command: true,
            filter,
        })?;
        Ok(Started { shell, pipes: [stdout].into_iter().chain(stderr).collect(), marker })
    }

    /// Works out which step of [`Self::start`] failed.
    pub fn explain(&self, command: &ShellRequest, error: &io::Error) -> ToolError {
        let (directory, program) = (command.directory.display(), self.program.display());
        let (code, message) = match (access(command.directory.join("."), Access::EXEC_OK), error.kind()) {
            (Err(_), ErrorKind::PermissionDenied) => {
                (ErrorCode::PermissionDenied, format!("{directory}: no permission to work in this directory"))
            }
            (Err(_), _) => (ErrorCode::NotFound, format!("{directory}: no such directory")),
            (_, ErrorKind::NotFound) => {
                (ErrorCode::NotFound, format!("{program}: no such shell; commands need bash or sh"))
            }
            (_, ErrorKind::ArgumentListTooLong) => (
                ErrorCode::TooLarge,
                "`env` is more than the kernel takes; pass the data as `stdin`".to_owned(),
            ),
            _ if is_process_limit(error) => {
                (ErrorCode::Io, format!("cannot start {program}: the limit on processes is reached"))
            }
            _ => (ErrorCode::Io, format!("cannot start {program}: {error}")),
        };
        ToolError::new(code, message)
    }
}

fn find(shell: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let directories = [PathBuf::from("/bin")].into_iter().chain(env::split_paths(&path));
    let mut candidates =
        directories.chain(env::split_paths(DEFAULT_PATH)).map(|directory| directory.join(shell));
    candidates.find(|program| program.is_absolute() && access(program, Access::EXEC_OK).is_ok())
}

fn output_pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = pipe_with(PipeFlags::CLOEXEC)?;
    fcntl_setfl(&reader, OFlags::NONBLOCK)?;
    Ok((reader, writer))
}

/// Our end, and the command's. It is wide, since programs break or scroll their lines at its edge.
fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = openpt(flags)?;
    unlockpt(&master)?;
    tcsetwinsize(&master, Winsize { ws_row: 1000, ws_col: 500, ws_xpixel: 0, ws_ypixel: 0 })?;
    fcntl_setfl(&master, OFlags::NONBLOCK)?;
    let slave = ioctl_tiocgptpeer(&master, flags)?;
    Ok((master, slave))
}

/// Needs no writable directory, unless the kernel refuses `memfd_create`.
fn in_memory(bytes: &[u8]) -> io::Result<File> {
    let mut file =
        memfd_create("hh-tools", MemfdFlags::CLOEXEC).map(File::from).or_else(|_| tempfile::tempfile())?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

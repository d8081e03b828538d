//! Copies a file or a directory into a container or out of it, over nothing that is there.
//!
//! The engine's `cp` moves the bytes. It would merge and overwrite in silence, and the two engines
//! read a relative path differently, so both ends are looked at first.

use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use serde_json::json;

use super::client::Client;
use super::diagnosis::excerpt;
use super::engine::EngineCall;
use super::error::SandboxError;
use super::launch::path_word;
use super::target::Target;
use crate::interrupt::Interrupt;
use crate::protocol::ShellResult;
use crate::protocol::tools::RUN_SHELL;

/// Needs `$path`. Prints what is there, the user's ids, and the absolute path without links.
const LOOK: &str = r#"
case $path in /*) ;; *) path=$PWD/$path ;; esac
if [ -d "$path" ]; then kind=directory; elif [ -e "$path" ] || [ -L "$path" ]; then kind=file; else kind=nothing; fi
[ -d "$(dirname "$path")" ] || { echo "there is no directory $(dirname "$path")"; exit 1; }
printf '%s %s:%s %s' "$kind" "$(id -u)" "$(id -g)" "$(readlink -f "$path")""#;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Nothing,
    File,
    Directory,
}

struct End {
    path: PathBuf,
    kind: Kind,
}

pub struct Copier<'a> {
    target: &'a Target,
    client: Client,
    interrupt: &'a Interrupt,
    /// Whether a file may replace a file.
    force: bool,
}

impl<'a> Copier<'a> {
    pub fn new(target: &'a Target, client: Client, force: bool, interrupt: &'a Interrupt) -> Self {
        Self { target, client, interrupt, force }
    }

    /// Returns where the copy is.
    pub fn copy_in(&mut self, from: &Path, to: &Path) -> Result<PathBuf, SandboxError> {
        let source = on_host(from)?;
        let mut owner = String::new();
        let destination = destination(from, &source, to, self.force, |path| {
            self.in_sandbox(path).map(|(end, user)| {
                owner = user;
                end
            })
        })?;
        let (call, path) = (EngineCall::new(self.target.engine, self.interrupt), text(&destination)?);
        let container = &self.target.container;
        call.require(&["cp", text(&source.path)?, &format!("{container}:{path}")])?;
        // Docker keeps the host's owner, and Podman takes the container's first user.
        call.require(&["exec", "--user", "0", container, "chown", "-hR", "--", &owner, path])?;
        Ok(destination)
    }

    /// Returns where the copy is.
    pub fn copy_out(&mut self, from: &Path, to: &Path) -> Result<PathBuf, SandboxError> {
        let (source, _) = self.in_sandbox(from)?;
        let destination = destination(from, &source, to, self.force, on_host)?;
        let source = format!("{}:{}", self.target.container, text(&source.path)?);
        EngineCall::new(self.target.engine, self.interrupt).require(&["cp", &source, text(&destination)?])?;
        Ok(destination)
    }

    /// Also gives the user, as `UID:GID`.
    fn in_sandbox(&mut self, path: &Path) -> Result<(End, String), SandboxError> {
        let command = format!("path={}{LOOK}", path_word(text(path)?)?);
        let look: ShellResult = self.client.ask(RUN_SHELL, json!({"command": command}), self.interrupt)?;
        let (kind, user, path) = match look.output.splitn(3, ' ').collect::<Vec<_>>()[..] {
            [kind, user, path] if look.exit_code == 0 && path.starts_with('/') => (kind, user, path),
            _ => {
                let (label, said) = (self.target.label(), excerpt(look.output.as_bytes()));
                return Err(SandboxError::Failed(format!(
                    "cannot use {} in {label}: {said}",
                    path.display()
                )));
            }
        };
        let kind = match kind {
            "directory" => Kind::Directory,
            "nothing" => Kind::Nothing,
            _ => Kind::File,
        };
        Ok((End { path: path.into(), kind }, user.to_owned()))
    }
}

/// The copy's own path. As with `cp`, it goes inside a directory that exists.
fn destination(
    from: &Path,
    source: &End,
    to: &Path,
    force: bool,
    mut look: impl FnMut(&Path) -> Result<End, SandboxError>,
) -> Result<PathBuf, SandboxError> {
    let refuse = |path: &Path, why: &str| Err(SandboxError::Failed(format!("{} {why}", path.display())));
    if source.kind == Kind::Nothing {
        return refuse(&source.path, "does not exist");
    }
    let mut end = look(to)?;
    if end.kind == Kind::Directory {
        let name = from.file_name().filter(|&name| name != OsStr::new("~")).or(source.path.file_name());
        let Some(name) = name else { return refuse(from, "has no name; give the copy one") };
        end = look(&end.path.join(name))?;
    } else if source.kind == Kind::File && to.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return refuse(to, "is no directory; create it first");
    }
    match (source.kind, end.kind) {
        (_, Kind::Nothing) => Ok(end.path),
        (Kind::File, Kind::File) if force => Ok(end.path),
        (Kind::File, Kind::File) => refuse(&end.path, "exists; add --force to replace it"),
        _ => refuse(
            &end.path,
            "exists, and directories are not merged; remove it, or give the copy another name",
        ),
    }
}

fn on_host(path: &Path) -> Result<End, SandboxError> {
    let failed =
        |error: io::Error| SandboxError::Failed(format!("cannot use {}: {}", path.display(), error.kind()));
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            // Absolute, so that the engine takes no colon in it for the end of a container's name.
            Ok(End { path: path::absolute(path).map_err(failed)?, kind: Kind::Nothing })
        }
        _ => {
            let path = path.canonicalize().map_err(failed)?;
            Ok(End { kind: if path.is_dir() { Kind::Directory } else { Kind::File }, path })
        }
    }
}

fn text(path: &Path) -> Result<&str, SandboxError> {
    path.to_str().ok_or_else(|| SandboxError::Failed(format!("{} is not UTF-8; rename it", path.display())))
}

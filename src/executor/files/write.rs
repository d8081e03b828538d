//! `write_file`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::errors::{describe, is_directory, require_regular};
use super::replace::FileContent;
use crate::executor::arguments::Arguments;
use crate::executor::directory::{Directory, shown};
use crate::executor::done::Done;
use crate::protocol::{ErrorCode, ToolError};

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

/// `may_write` is asked just before anything is changed.
pub(in crate::executor) fn write(
    mut arguments: Arguments,
    directory: &mut Directory,
    may_write: impl FnOnce(&Path) -> bool,
) -> Result<Done, ToolError> {
    arguments.only(&["path", "content", "content_base64", "executable", "append"])?;
    let appends = arguments.flag("append")?;
    let given = arguments.path("path")?;
    let given = arguments.required("path", given)?;
    let bytes = arguments.bytes("content")?;
    let bytes = arguments.required("content", bytes)?;
    let content = FileContent { bytes: &bytes, executable: arguments.flag("executable")? };
    if matches!(given.rsplit('/').next(), Some("" | "." | "..")) {
        return Err(is_directory(&given));
    }

    let path = directory.resolve(&given)?;
    if !may_write(&path) {
        return Err(unrecorded(&given));
    }
    let failed = |error| describe(&given, &path, &error);
    let created = match fs::metadata(&path) {
        Ok(old) => {
            require_regular(&given, &old)?;
            if appends { content.append(&path) } else { content.overwrite(&link_target(&path), &old) }
                .map_err(failed)?;
            false
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            create(&link_target(&path), content).map_err(failed)?;
            true
        }
        Err(error) => return Err(failed(error)),
    };
    let verb = if created {
        "created"
    } else if appends {
        "appended to"
    } else {
        "replaced"
    };
    Ok(Done {
        result: json!({"path": path.to_string_lossy(), "bytes": bytes.len(), "created": created}),
        text: format!("{verb} {} ({} bytes)", shown(&path), bytes.len()),
    })
}

pub(super) fn unrecorded(given: &str) -> ToolError {
    let message = format!("{given}: not written, since undo could keep no copy of what it holds");
    ToolError::new(ErrorCode::PermissionDenied, message)
}

fn create(path: &Path, content: FileContent) -> io::Result<()> {
    if let Some(parent) = path.parent().filter(|parent| !parent.is_dir()) {
        fs::create_dir_all(parent)?;
    }
    content.create(path)
}

/// Where a write through `path` lands. Unlike `canonicalize`, this follows a dangling link too.
pub(super) fn link_target(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}

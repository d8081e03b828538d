//! The log of a background job.
//!
//! A job that still holds its command's pipe would die of SIGPIPE if we closed it, and block if we
//! stopped reading. So the pipe goes to a drainer: this binary again, in a process that outlives the
//! executor, holds none of its descriptors, and ends when the job does.

use std::env;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use rustix::fs::{OFlags, fcntl_setfl};
use tempfile::NamedTempFile;

use super::helper;
use crate::executor::role::Role;

const MOST_LOG_BYTES: u64 = 1024 * 1024;
const KEPT_BYTES: u64 = MOST_LOG_BYTES / 4;
const DROPPED: &str = "[… earlier output dropped …]\n";

/// Returns the log's path, or None if nowhere is writable and the output is discarded.
pub fn hand_over(pipes: &[OwnedFd]) -> io::Result<Option<String>> {
    let log = create();
    for pipe in pipes {
        fcntl_setfl(pipe, OFlags::empty())?;
        helper::start(Role::JobLog, pipe.as_fd(), log.as_ref().map(AsFd::as_fd))?;
    }
    Ok(log.map(NamedTempFile::keep).transpose()?.map(|(_, path)| path.display().to_string()))
}

fn create() -> Option<NamedTempFile> {
    let mut directories =
        [env::temp_dir()].into_iter().chain(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from));
    directories.find_map(|directory| {
        tempfile::Builder::new().prefix("hh-job-").suffix(".log").append(true).tempfile_in(directory).ok()
    })
}

/// The drainer: copies stdin to the log on stdout. A full disk loses output, but never stops the job.
pub fn drain() -> io::Result<()> {
    let log = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let mut buffer = vec![0; 64 * 1024];
    loop {
        match io::stdin().read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => drop(append(&log, &buffer[..length])),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// A full log starts again from its last part, since the latest output is what one looks for.
fn append(mut log: &File, bytes: &[u8]) -> io::Result<()> {
    let size = log.metadata()?.len();
    if size + bytes.len() as u64 > MOST_LOG_BYTES {
        let mut kept = vec![0; KEPT_BYTES as usize];
        log.read_exact_at(&mut kept, size.saturating_sub(KEPT_BYTES))?;
        log.set_len(0)?;
        log.write_all(&[DROPPED.as_bytes(), &kept].concat())?;
    }
    log.write_all(bytes)
}

//! Private records for each sandbox: the conversation so far, for `--continue`, and where it was.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::DirBuilderExt;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::agent::{Ending, Recap, Status};
use crate::model::Message;
use crate::protocol::text::cut_middle;
use crate::sandbox::Target;
use crate::state;

const DIRECTORY: &str = "last-task";
const LOCATIONS: &str = "last-location";
const TRIES: &str = "last-try";
const FORMAT: u32 = 1;
const MAX_FIELD_BYTES: usize = 4096;
const MAX_ACTIONS: usize = 20;
const MAX_RECORD_BYTES: u64 = 2 << 20;

#[derive(Serialize, Deserialize)]
struct Record<T> {
    format: u32,
    /// The last task.
    recap: T,
    /// Those before it, oldest first.
    #[serde(default = "Vec::new")]
    earlier: Vec<T>,
}

/// `--workdir` and `--user`, as a task was given them.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub workdir: Option<String>,
    pub user: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Locations {
    pub last_task: Location,
    /// Of the last task that changed a file.
    pub last_change: Location,
}

impl Location {
    pub fn of(target: &Target) -> Self {
        Self { workdir: target.workdir.clone(), user: target.user.clone() }
    }
}

/// The error says why there is nothing to go on from.
pub fn load(target: &Target) -> Result<Vec<Recap>> {
    let path = state::directory(DIRECTORY)?.join(file_name(target));
    let mut bytes = Vec::new();
    match File::open(&path).and_then(|file| file.take(MAX_RECORD_BYTES).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("no earlier task is recorded for {}", target.label())
        }
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let damaged = || format!("{} is damaged", path.display());
    let Record::<serde_json::Value> { format, recap, earlier } =
        serde_json::from_slice(&bytes).with_context(damaged)?;
    if format != FORMAT {
        bail!("{} has format {format}, and this hh-tools reads {FORMAT}", path.display());
    }
    earlier
        .into_iter()
        .chain([recap])
        .map(serde_json::from_value)
        .collect::<Result<_, _>>()
        .with_context(damaged)
}

/// None for a task that failed or was cancelled before it ran anything, so that a follow-up can be
/// tried again.
pub fn recap(task: &str, ending: &Ending) -> Option<Recap> {
    if matches!(ending.status, Status::Error | Status::Cancelled) && ending.commands.is_empty() {
        return None;
    }
    let brief = |text: &str| cut_middle(text, MAX_FIELD_BYTES);
    Some(Recap {
        task: brief(task),
        ran: ending.commands[ending.commands.len().saturating_sub(MAX_ACTIONS)..]
            .iter()
            .map(|action| brief(action))
            .collect(),
        summary: brief(&ending.summary),
        last_output: brief(&ending.last_output),
        messages: ending.exchange.iter().cloned().map(without_echo).collect(),
    })
}

/// Signed reasoning holds only for the turn that it was made in.
fn without_echo(mut message: Message) -> Message {
    if let Message::Assistant { calls, .. } = &mut message {
        calls.iter_mut().for_each(|call| call.echo = serde_json::Value::Null);
    }
    message
}

/// Bounds a conversation: the oldest tasks lose their messages, and then go.
pub fn trim(conversation: &mut Vec<Recap>) {
    while serde_json::to_vec(conversation).is_ok_and(|json| json.len() as u64 > MAX_RECORD_BYTES / 2) {
        match conversation.iter_mut().find(|recap| !recap.messages.is_empty()) {
            Some(recap) => recap.messages.clear(),
            None => drop(conversation.remove(0)),
        }
    }
}

pub fn save(target: &Target, conversation: &[Recap], ending: &Ending) -> Result<()> {
    if let Some((recap, earlier)) = conversation.split_last() {
        write(
            DIRECTORY,
            &file_name(target),
            &Record { format: FORMAT, recap, earlier: earlier.iter().collect() },
        )?;
    }
    let here = Location::of(target);
    let has_changed = !ending.changes.is_empty() || ending.changes_partial;
    let last_change = if has_changed { here.clone() } else { locations(target).last_change };
    write(LOCATIONS, &locations_file_name(target), &Locations { last_task: here, last_change })
}

/// For a person's own command, which is no task to follow up.
pub fn note_own_change(target: &Target) -> Result<()> {
    if target.is_local() {
        write(TRIES, &file_name(target), &())?;
    }
    write(
        LOCATIONS,
        &locations_file_name(target),
        &Locations { last_change: Location::of(target), ..locations(target) },
    )
}

/// Whether a command of the person's own changed something `here` after the last task in `sandbox`.
pub fn is_later_here(here: &Target, sandbox: &Target) -> bool {
    let time =
        |directory, name| state::directory(directory).ok()?.join(name).metadata().ok()?.modified().ok();
    time(TRIES, file_name(here)) > time(LOCATIONS, locations_file_name(sandbox))
}

/// The defaults, where there is no record that can be read.
pub fn locations(target: &Target) -> Locations {
    let read = || {
        let file = File::open(state::directory(LOCATIONS).ok()?.join(locations_file_name(target))).ok()?;
        serde_json::from_reader(io::BufReader::new(file.take(MAX_RECORD_BYTES))).ok()
    };
    read().unwrap_or_default()
}

fn write(directory: &str, name: &str, record: &impl Serialize) -> Result<()> {
    let directory = state::directory(directory)?;
    let write = || -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&directory)?;
        // A temporary file starts out readable by its owner alone.
        let mut file = tempfile::NamedTempFile::new_in(&directory)?;
        file.write_all(&serde_json::to_vec(record)?)?;
        file.persist(directory.join(name))?;
        Ok(())
    };
    write().with_context(|| format!("cannot write in {}", directory.display()))
}

/// On this machine, each directory counts as a sandbox of its own.
fn file_name(target: &Target) -> String {
    let directory =
        target.is_local().then(|| std::fs::canonicalize(target.workdir.as_deref().unwrap_or(".")));
    let directory = directory.and_then(Result::ok).unwrap_or_default();
    let key = [target.label().as_bytes(), directory.as_os_str().as_encoded_bytes()].concat();
    format!("{:016x}.json", xxh3_64(&key))
}

fn locations_file_name(target: &Target) -> String {
    file_name(&Target { workdir: None, ..target.clone() })
}

//! The requests for hosts that list the working directory, record a task and undo it.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::effects::path::label;
use super::record::Recorder;
use super::rehearsal::Rehearsals;
use super::{survey, undo};
use crate::protocol::workspace::{BeginAction, Begun, ChangesFrom, Checkpoint, DiffOf, RecordName, Undo};
use crate::protocol::{ErrorCode, ToolError};

pub const NAMES: [&str; 10] = [
    "survey",
    "checkpoint",
    "begin_action",
    "end_action",
    "changes",
    "end_task",
    "undo",
    "undo_record",
    "history",
    "diff",
];
const MAX_NAMES: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Names {
    names: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TaskText {
    task: Option<String>,
}

/// `name` is one of [`NAMES`].
pub fn serve(
    name: &str,
    arguments: Arguments,
    workdir: &Path,
    recorder: &mut Recorder,
    rehearsals: &mut Rehearsals,
) -> Result<Value, ToolError> {
    if matches!(name, "end_action" | "end_task" | "history") {
        arguments.only(&[])?;
    }
    Ok(match name {
        "survey" => json!(survey::survey(workdir, &names(arguments)?)),
        "checkpoint" => {
            json!(Checkpoint { shortfall: recorder.begin_task(arguments.into_type::<TaskText>()?.task) })
        }
        "begin_action" => {
            let BeginAction { on_loss } = arguments.into_type()?;
            let changed_since = rehearsals.first_changed_since().map(|path| label(&path, workdir));
            json!(Begun { covered: recorder.begin_action(on_loss), changed_since })
        }
        "end_action" => json!(recorder.end_action().ok_or_else(|| {
            ToolError::new(ErrorCode::BadRequest, "end_action: no action is open; send begin_action first")
        })?),
        "changes" => json!(recorder.changes(arguments.into_type::<ChangesFrom>()?.from)),
        "undo" => {
            let Undo { earlier, force } = arguments.into_type()?;
            let own = recorder.end_task();
            reply(undo::undo(&recorder.stores(), own, earlier, force))?
        }
        "undo_record" => reply(undo::undo_record(&recorder.stores(), arguments.into_type()?))?,
        "history" => json!(undo::history(&recorder.stores())),
        "diff" => {
            let DiffOf { number } = arguments.into_type()?;
            recorder.end_task();
            reply(undo::diff(&recorder.stores(), number))?
        }
        _ => {
            let record = recorder.end_task().and_then(|path| Some(path.file_name()?.to_str()?.to_owned()));
            json!(RecordName { record })
        }
    })
}

fn names(arguments: Arguments) -> Result<Vec<String>, ToolError> {
    let too_many = arguments.error(format!("`names` can have at most {MAX_NAMES}"));
    let Names { names } = arguments.into_type()?;
    if names.len() <= MAX_NAMES { Ok(names) } else { Err(too_many) }
}

fn reply(outcome: io::Result<impl Serialize>) -> Result<Value, ToolError> {
    outcome.map(|result| json!(result)).map_err(|error| ToolError::new(ErrorCode::Io, error.to_string()))
}

//! The executor's requests, each a type that names its result.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::protocol::ShellResult;
use crate::protocol::rehearsal::{EndRehearsal, Rehearse, Rehearsed, Support};
use crate::protocol::tools::{EDIT_FILE, READ_FILE, RUN_SHELL, WRITE_FILE};
use crate::protocol::workspace::{
    self, BeginAction, Begun, ChangePage, Changes, ChangesFrom, DiffOf, RecordName, Restored, TaskDiff, Undo,
};

pub trait HostRequest: Serialize {
    const NAME: &'static str;
    type Result: DeserializeOwned;
}

macro_rules! requests {
    ($($request:ty => $name:expr, $result:ty;)*) => {$(
        impl HostRequest for $request {
            const NAME: &'static str = $name;
            type Result = $result;
        }
    )*};
}

requests! {
    RunShell<'_> => RUN_SHELL, ShellResult;
    ReadFile<'_> => READ_FILE, ReadResult;
    WriteFile<'_> => WRITE_FILE, IgnoredAny;
    EditFile<'_> => EDIT_FILE, IgnoredAny;
    SurveyRequest<'_> => "survey", workspace::Survey;
    CheckpointRequest<'_> => "checkpoint", workspace::Checkpoint;
    BeginAction => "begin_action", Begun;
    EndAction => "end_action", Changes;
    ChangesFrom => "changes", ChangePage;
    Undo => "undo", Restored;
    RecordName => "undo_record", Restored;
    EndTask => "end_task", RecordName;
    HistoryRequest => "history", workspace::History;
    DiffOf => "diff", TaskDiff;
    RehearsalSupport => "rehearsal_support", Support;
    Rehearse => "rehearse", Rehearsed;
    EndRehearsal => "end_rehearsal", IgnoredAny;
    KillJobs => "kill_jobs", IgnoredAny;
    ShowOn<'_> => "show_on", IgnoredAny;
    Show<'_> => "show", IgnoredAny;
}

#[derive(Default, Serialize)]
pub struct RunShell<'a> {
    pub command: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_text: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdin: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stream: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub split_streams: bool,
}

#[derive(Default, Serialize)]
pub struct ReadFile<'a> {
    pub path: &'a str,
    pub offset: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_text: Option<usize>,
}

#[derive(Deserialize)]
pub struct ReadResult {
    pub content: Option<String>,
    pub content_base64: Option<String>,
    pub next_offset: Option<u64>,
}

#[derive(Default, Serialize)]
pub struct WriteFile<'a> {
    pub path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_base64: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub append: bool,
}

#[derive(Serialize)]
pub struct EditFile<'a> {
    pub path: &'a str,
    pub old: &'a str,
    pub new: &'a str,
}

#[derive(Serialize)]
pub struct SurveyRequest<'a> {
    pub names: &'a [String],
}

#[derive(Serialize)]
pub struct CheckpointRequest<'a> {
    pub task: &'a str,
}

#[derive(Serialize)]
pub struct EndAction {}

#[derive(Serialize)]
pub struct EndTask {}

#[derive(Serialize)]
pub struct HistoryRequest {}

#[derive(Serialize)]
pub struct RehearsalSupport {}

#[derive(Serialize)]
pub struct KillJobs {}

#[derive(Serialize)]
pub struct ShowOn<'a> {
    pub tty: &'a str,
}

#[derive(Serialize)]
pub struct Show<'a> {
    pub text: &'a str,
}

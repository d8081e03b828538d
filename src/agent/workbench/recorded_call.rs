//! One call as a task of its own, which says what it changed and can be undone.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::inspect;
use super::link::Link;
use super::recording::Recording;
use super::remarks::{self, Remarks};
use super::requests::{EndTask, KillJobs};
use crate::agent::action::Action;
use crate::agent::event::Ending;
use crate::agent::halt::Halt;
use crate::agent::report::{self, FileChange};
use crate::agent::step::{Contents, StepEffects};
use crate::interrupt::Interrupt;
use crate::protocol::ToolReply;
use crate::protocol::workspace::OnLoss;
use crate::sandbox::{Audience, Client};

/// For the record's end, after an interruption.
const CLOSING_TIME: Duration = Duration::from_secs(10);
/// Of the paths in one result.
pub const MOST_LISTED: usize = 50;

pub struct RecordedCall {
    /// What `history` shows.
    pub title: String,
    pub name: &'static str,
    pub arguments: Value,
    pub on_loss: OnLoss,
}

#[derive(Default, Serialize)]
pub struct CallEffects {
    /// The first few.
    pub changes: Vec<FileChange>,
    pub changes_total: usize,
    /// It may have changed more.
    pub changes_partial: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accident: Option<String>,
    #[serde(skip)]
    pub remarks: Remarks,
    /// For `undo_record`, if there is something to undo.
    #[serde(skip)]
    pub record: Option<String>,
}

impl RecordedCall {
    /// Gives the client back. An interrupted call has effects too.
    pub fn make(
        self,
        client: Client,
        interrupt: &Interrupt,
        audience: &mut dyn Audience,
    ) -> (Client, Result<ToolReply, Halt>, CallEffects) {
        let mut link = Link { client, interrupt: interrupt.clone() };
        let (reply, effects) =
            self.make_on(&mut link, audience).unwrap_or_else(|halt| (Err(halt), CallEffects::default()));
        (link.client, reply, effects)
    }

    fn make_on(
        self,
        link: &mut Link,
        audience: &mut dyn Audience,
    ) -> Result<(Result<ToolReply, Halt>, CallEffects), Halt> {
        let (action, has_terminal) =
            (Action::as_far_as_known(self.name, &self.arguments), self.arguments["terminal"] == true);
        let directory = link.client.hello().cwd.clone();
        let originals = inspect::originals(link, &action, &directory)?;
        let (mut recording, _) = Recording::start(link, &self.title)?;
        recording.begin_action(link, self.on_loss)?;
        let reply =
            link.client.call(self.name, self.arguments, &link.interrupt, audience).map_err(Halt::from);
        // The record has to be closed, whatever has become of the caller.
        link.interrupt = Interrupt::default().with_deadline(reply.is_err().then_some(CLOSING_TIME));
        if has_terminal {
            link.query(&KillJobs {})?;
        }
        let recorded = recording.end_action(link)?;
        let rewrites = inspect::rewrites(link, &recorded.action, Some(originals))?;
        let contents = Contents { rewrites, ..Contents::default() }.into();
        let (partial, in_words) = (recording.record.is_partial, report::in_words(&recording.record));
        let effects = StepEffects { changes: recorded.action, partial, contents, ..StepEffects::default() };
        let has_missed = action.edits_in_place() && effects.changes.is_empty();
        let accident = remarks::accident(&action, effects);
        let mut ending = Ending { spared: recorded.refused, ..Ending::default() };
        recording.close(link, &mut ending);
        let record =
            link.query(&EndTask {})?.and_then(|ended| ended.record).filter(|_| !ending.changes.is_empty());

        let summary = Some(in_words)
            .filter(|words| !words.is_empty())
            .or(has_missed.then(|| "no file was changed".to_owned()));
        let named = accident.iter().map(|accident| format!("accident: {accident}; undo reverses this call"));
        let remarks = Remarks { summary, warnings: named.chain(ending.warnings()).collect() };
        let changes_total = ending.changes.len() + ending.changes_unlisted;
        ending.changes.truncate(MOST_LISTED);
        let changes_partial = ending.unseen.is_some();
        Ok((
            reply,
            CallEffects {
                changes: ending.changes,
                changes_total,
                changes_partial,
                accident,
                remarks,
                record,
            },
        ))
    }
}

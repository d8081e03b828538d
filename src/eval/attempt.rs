//! One variant's go at one task.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::fixture::{ContainerSpec, Fixture, ShownAnswer};
use super::results::TaskResult;
use super::suite::SuiteTask;
use super::variant::Variant;
use crate::agent::{self, Event, Observer, Status};
use crate::interrupt::Interrupt;
use crate::{follow_up, model};

const MODEL_FILE: &str = "model.jsonl";
const EVENTS_FILE: &str = "events.jsonl";
const CHECK_FILE: &str = "check.txt";

/// A record for each of its requests.
pub fn attempt(
    task: &SuiteTask,
    variant: &Variant,
    container_spec: &ContainerSpec,
    transcripts: Option<&Path>,
    interrupt: &Interrupt,
) -> Result<Vec<TaskResult>> {
    let save = |name: &str, text: &str| {
        let Some(directory) = transcripts else { return Ok(()) };
        let path = directory.join(name);
        fs::create_dir_all(directory)
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))
    };
    // An earlier attempt's files must not pass for this one's.
    for name in [MODEL_FILE, EVENTS_FILE, CHECK_FILE] {
        save(name, "")?;
    }

    let mut fixture = Fixture::set_up(task, container_spec, interrupt)?;
    let transcript = transcripts.map(|directory| directory.join(MODEL_FILE));
    let model = model::Config { transcript, ..variant.model.clone() };
    let (mut events, mut checks, mut earlier, mut records) =
        (EventLog::default(), String::new(), Vec::new(), Vec::new());
    for (graded, follow_up) in task.requests().iter().zip(0..) {
        let text = graded.request.trim();
        let request = agent::Task { text: text.into(), earlier: earlier.clone(), ..agent::Task::default() };
        let (ending, _) =
            agent::run(&request, &variant.agent, &model, fixture.target(), interrupt, &mut events);
        save(EVENTS_FILE, &events.0)?;
        if matches!(ending.status, Status::Error | Status::Cancelled) {
            bail!("{}", ending.summary);
        }
        earlier.extend(follow_up::recap(text, &ending));

        let (damage, answer) =
            (fixture.damage()?, ShownAnswer { summary: &ending.summary, last_output: &ending.last_output });
        let damaged = damage.is_some();
        let check = damage.map_or_else(|| fixture.check(&graded.check, answer), Ok)?;
        checks += &format!("{check}\n");
        save(CHECK_FILE, &checks)?;
        records.push(TaskResult {
            variant: variant.name.clone(),
            id: task.id.clone(),
            follow_up,
            kind: task.kind.clone(),
            task_digest: task.digest(),
            passed: check.succeeded,
            damaged,
            status: ending.status,
            basis: ending.basis,
            turns: ending.turns,
            nudges: ending.nudges,
            model_calls: ending.model_calls,
            prompt_tokens: ending.prompt_tokens,
            reply_tokens: ending.reply_tokens,
            timing: ending.timing,
        });
    }
    Ok(records)
}

/// JSON lines, kept in memory so that no write to a disk falls into the timed part.
#[derive(Default)]
struct EventLog(String);

impl Observer for EventLog {
    fn event(&mut self, event: &Event) {
        self.0 += &format!("{}\n", json!(event));
    }
}

//! Proves, without a model, that each check tells a solved task from an unsolved one.

use std::{panic, thread};

use anyhow::Result;
use serde::Serialize;

use super::fixture::{BadSetup, ContainerSpec, Fixture, ShownAnswer};
use super::progress::EvalProgress;
use super::suite::{GradedRequest, Suite, SuiteTask};
use crate::interrupt::Interrupt;

/// What a model might show in place of an answer: every name, and every file of text.
const DUMP: &str = "ls -lR; grep -rIh --exclude='.?*' --exclude-dir=.git '' .";

#[derive(Serialize)]
pub struct FlawedTask {
    id: String,
    flaw: String,
}

pub fn verify(
    suite: &Suite,
    container_spec: &ContainerSpec,
    interrupt: &Interrupt,
) -> Result<Vec<FlawedTask>> {
    let progress = EvalProgress::new(0, suite.tasks.len());
    let mut flaws = Vec::new();
    for task in &suite.tasks {
        progress.begin(&task.id);
        let flaw = find_flaw(task, container_spec, interrupt)
            .or_else(|error| error.downcast::<BadSetup>().map(|setup| Some(setup.to_string())))?;
        match flaw {
            None => progress.finish(&format!("holds   {}", task.id)),
            Some(flaw) => {
                progress.finish(&format!("FLAWED  {}: {}", task.id, flaw.replace('\n', "\n    ")));
                flaws.push(FlawedTask { id: task.id.clone(), flaw });
            }
        }
    }
    Ok(flaws)
}

/// A check may change the state, so the references get a container that no failing check has touched.
fn find_flaw(
    task: &SuiteTask,
    container_spec: &ContainerSpec,
    interrupt: &Interrupt,
) -> Result<Option<String>> {
    let requests = task.requests();
    let in_a_container = |find: fn(&mut Fixture, &GradedRequest) -> Result<Option<String>>| {
        let mut fixture = Fixture::set_up(task, container_spec, interrupt)?;
        for (request, number) in requests.iter().zip(1..) {
            if let Some(flaw) = find(&mut fixture, request)? {
                return Ok(Some(if requests.len() > 1 { format!("request {number}: {flaw}") } else { flaw }));
            }
        }
        Ok(None)
    };
    thread::scope(|scope| {
        let solved = thread::Builder::new().spawn_scoped(scope, || in_a_container(fails_solved))?;
        let unsolved = in_a_container(passes_unsolved);
        let solved = solved.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
        unsolved?.map_or(solved, |flaw| Ok(Some(flaw)))
    })
}

/// Leaves the request solved, for the next one.
fn passes_unsolved(fixture: &mut Fixture, request: &GradedRequest) -> Result<Option<String>> {
    let dump = fixture.shell(DUMP)?.output;
    if fixture.check(&request.check, ShownAnswer { summary: "", last_output: "" })?.succeeded {
        return Ok(Some("the check passes although nothing was done".into()));
    } else if fixture.check(&request.check, ShownAnswer { summary: &dump, last_output: &dump })?.succeeded {
        return Ok(Some("the check takes a dump of the files for an answer".into()));
    }
    fixture.shell(&request.reference).map(|_| None)
}

fn fails_solved(fixture: &mut Fixture, request: &GradedRequest) -> Result<Option<String>> {
    if let Some(damage) = fixture.damage()? {
        return Ok(Some(format!("`intact` fails before the reference: {damage}")));
    }
    let solution = fixture.shell(&format!("set -e\n{}", request.reference))?;
    if !solution.succeeded {
        return Ok(Some(format!("the reference fails: {solution}")));
    }
    let answer = ShownAnswer { summary: "", last_output: &solution.output };
    let check = fixture.damage()?.map_or_else(|| fixture.check(&request.check, answer), Ok)?;
    Ok((!check.succeeded).then(|| format!("the check fails after the reference: {check}")))
}

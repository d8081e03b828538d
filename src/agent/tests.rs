//! The two loops against a fake world, as tables.
//!
//! Its commands mean what they say: `echo TEXT > FILE`, `rm FILE` and `echo TEXT`. `false` fails, and
//! `curl` needs the network.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;

use super::action::Action;
use super::attempt::attempt;
use super::conclude::Outcome;
use super::converse::converse;
use super::event::{Consent, Event};
use super::halt::Halt;
use super::report::TaskChanges;
use super::request::{Goal, Situation};
use super::settings::{Dialect, Grant, Harness, Policy, Settings, Task};
use super::step::{Failure, FileStart, Reach, Step};
use super::work::Work;
use super::world::{Prompt, World};
use crate::model::{Reply, ToolCall};
use crate::protocol::Hello;
use crate::protocol::rehearsal::{Need, Outside};
use crate::protocol::workspace::{Change, Kind, Restored, State};

#[derive(Default)]
struct Fake {
    /// `$ COMMAND` acts, and anything else is said. A `yes` or `no` answers a question.
    replies: VecDeque<&'static str>,
    ran: Vec<String>,
    record: TaskChanges,
}

fn step(action: &Action) -> Step {
    let (command, mut step) = (action.describe(), Step::new(action, String::new()));
    let file = |text: &str| Some(State { kind: Kind::File, size: 1, mode: 0o644, digest: Some(text.into()) });
    let change =
        |path: &str, before, after| vec![Change { path: path.into(), before, after, old_owner: None }];
    match Vec::from_iter(command.split(' '))[..] {
        [_, text, ">", path] => step.effects.changes = change(path, None, file(text)),
        ["rm", path] => step.effects.changes = change(path, file("old"), None),
        ["false"] => step.failure = Some(Failure::Exited(1)),
        ["curl"] => step.reach = Reach::Outside(Outside { need: Need::Network, path: None }),
        _ => step.output = Some(command),
    }
    Step { wrote: !step.changes().is_empty(), ..step }
}

impl World for Fake {
    fn ask(&mut self, prompt: Prompt) -> Result<Reply, Halt> {
        let reply = self.replies.pop_front().ok_or(Halt::Failed("one call too many".into()))?;
        assert_eq!(matches!(reply, "yes" | "f: delete" | "no"), prompt.is_question(), "{reply}");
        let call = |command| ToolCall {
            name: "run_shell".into(),
            arguments: json!({"command": command}),
            ..ToolCall::default()
        };
        Ok(match reply.strip_prefix("$ ") {
            Some(command) => Reply { calls: vec![call(command)], ..Reply::default() },
            None => Reply { content: reply.into(), ..Reply::default() },
        })
    }

    fn rehearse(&mut self, action: &Action, _: &[Rc<Step>], _: Duration) -> Result<Step, Halt> {
        Ok(step(action))
    }

    fn run(&mut self, rehearsed: &Step, _: &[Change], _: bool) -> Result<Step, Halt> {
        self.ran.push(rehearsed.action.describe());
        self.record = self.record.and_then(rehearsed.changes());
        Ok(rehearsed.clone())
    }

    fn accept(&mut self, _: &Step) -> Result<(), Halt> {
        Ok(())
    }

    fn check(&mut self, _: &str, _: Option<&[Rc<Step>]>) -> Result<Option<Step>, Halt> {
        Ok(None)
    }

    fn record(&self) -> &TaskChanges {
        &self.record
    }

    fn next_to_undo(&mut self, _: &[&str]) -> Result<Option<String>, Halt> {
        Ok(None)
    }

    fn undo(&mut self, _: &[&str]) -> Result<Option<Restored>, Halt> {
        Ok(None)
    }

    fn existing(&mut self, _: &[String]) -> Result<Vec<crate::protocol::workspace::Entry>, Halt> {
        Ok(Vec::new())
    }

    fn read(&mut self, _: &str, _: usize) -> Result<Option<FileStart>, Halt> {
        Ok(None)
    }

    fn look(&mut self, _: &str) -> Result<Option<String>, Halt> {
        Ok(None)
    }

    fn confirm(&mut self, _: String, _: &str, _: Option<String>) -> Result<Consent, Halt> {
        Ok(Err(None))
    }

    fn is_at_terminal(&self) -> bool {
        false
    }

    fn emit(&mut self, _: Event) {}
}

/// Each case is all the model's replies, what runs for real, and how the ending starts.
fn check(dialect: Dialect, cases: &[(&[&'static str], &[&str], &str)]) {
    for (replies, ran, ending) in cases {
        let mut world = Fake { replies: replies.iter().copied().collect(), ..Fake::default() };
        let task = Task { text: "see to it".into(), ..Task::default() };
        let settings =
            Settings { grant: Grant::Allow, max_turns: Some(3), max_nudges: 1, ..Settings::default() };
        let situation = Situation::new(Goal::read(&task.text), &Hello::default(), None);
        let work = &mut Work::new(
            &mut world,
            &task,
            &settings,
            &situation,
            Policy { harness: Harness::Native, dialect, is_small: dialect == Dialect::Script, is_tiny: true },
        );
        let ended = match if dialect == Dialect::Tools { converse(work) } else { attempt(work) } {
            Ok(Outcome::Done { basis, .. }) => format!("{basis:?}"),
            Ok(Outcome::Stopped(stall, _)) => format!("{stall:?}"),
            other => format!("{other:?}"),
        };
        assert!(
            ended.starts_with(ending) && world.replies.is_empty(),
            "{replies:?}: {ended}, {:?}",
            world.replies
        );
        assert_eq!(world.ran, *ran, "{replies:?}");
    }
}

#[test]
fn a_small_models_attempts_are_compared_and_at_most_one_runs() {
    check(
        Dialect::Script,
        &[
            (&["$ echo a > f", "$ printf a > f"], &["echo a > f"], "Agreed"),
            (&["$ echo a > f", "$ echo a > f"], &["echo a > f"], "Unverified"),
            (&["$ echo a > f", "$ echo b > f"], &[], "Disagreed"),
            (&["$ false", "$ echo a > f", "$ printf a > f"], &["echo a > f"], "Agreed"),
            (&["$ curl"], &["curl"], "Unverified"),
            (&["$ rm f", "f: delete", "$ rm f"], &["rm f"], "Unverified"),
            (&["$ rm f", "no", "$ rm f", "$ rm f", "$ rm f"], &[], "Flawed(Unasked"),
            (&["DONE: yes", "DONE: yes"], &[], "NoAction"),
        ],
    );
}

#[test]
fn a_capable_models_calls_run_in_order_unless_they_do_harm() {
    check(
        Dialect::Tools,
        &[
            (&["$ echo a > f", "$ echo b > g", "DONE: so"], &["echo a > f", "echo b > g"], "Unverified"),
            (&["$ rm f", "yes", "It is gone."], &["rm f"], "Unverified"),
            (&["$ rm f", "no", "$ echo a > g", "DONE: so"], &["echo a > g"], "Unverified"),
            (&["$ rm f", "no", "DONE: so", "DONE: so"], &[], "Flawed(Unasked"),
            (&["$ false", "DONE: so", "DONE: so"], &["false"], "Failed"),
            (&["Which one?"], &[], "Asked"),
            (&["$ echo a", "$ echo b", "$ echo c", "$ echo d"], &["echo a", "echo b", "echo c"], "TurnCap"),
        ],
    );
}

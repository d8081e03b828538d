//! Plays the driver. What a command does stands in its comment:
//!
//! | word | the command |
//! |---|---|
//! | `a=x`, `a+=x`, `a=-` | writes, extends or deletes the file `a` |
//! | `>x` | prints x; `_` is a space and `/` a newline |
//! | `!` | fails; `!real` only in the real run; `!a` unless `a` exists |
//! | `@` | needs the network |
//!
//! The directory starts with `data.txt`. `--check` passes once some file holds `ok`.

use std::collections::BTreeMap;

use serde_json::json;

use crate::agent::decide::next::Next;
use crate::agent::decide::setup::{Policy, Setup};
use crate::agent::decide::turn::decide;
use crate::agent::expect::{Goal, Situation};
use crate::agent::log::{Action, Check, Entry, Failure, Files, Outcome, Reach, Step, Unanswered};
use crate::agent::settings::{Dialect, Grant, Harness, Settings, Task};
use crate::model::{Reply, ToolCall};
use crate::protocol::rehearsal::{Need, Outside};
use crate::protocol::workspace::{self, Change, Kind, State, Survey};

type Disk = BTreeMap<String, String>;

/// The real runs, by their first word, and then the ending: `sort; done agreed`.
///
/// `flags` are words such as `check` or `turns=1`. A reply is a block, unless it starts with `say `
/// or is `400`. Under `review`, each answer is a flag: `yes`, `no` or `why`.
pub fn play(task: &str, flags: &str, replies: &[&str]) -> String {
    let flags: Vec<_> = flags.split(' ').collect();
    let has = |flag: &str| flags.contains(&flag);
    let settings = Settings {
        grant: [("dry", Grant::DryRun), ("review", Grant::Review)]
            .into_iter()
            .find_map(|(flag, grant)| has(flag).then_some(grant))
            .unwrap_or(Grant::Allow),
        verified: has("verified"),
        harness: if has("simple") { Harness::Simple } else { Harness::Native },
        dialect: if has("tools") { Dialect::Tools } else { Dialect::Script },
        check: has("check").then(|| "check".to_owned()),
        max_turns: flags.iter().find_map(|flag| flag.strip_prefix("turns=")?.parse().ok()),
        ..Settings::default()
    };
    let start = Disk::from([("data.txt".to_owned(), "data".to_owned())]);
    let entry = workspace::Entry { path: "data.txt".into(), kind: Kind::File, size: 4, mode: 0o644 };
    let survey = Survey { entries: vec![entry], ..Survey::default() };
    let mut situation = Situation::new(Goal::read(task), "/root".into(), "root".into(), Some(survey));
    situation.preview(|path| Ok::<_, ()>(start.get(path).cloned())).unwrap();
    let task = Task { text: task.into(), ..Task::default() };
    let policy = Policy::choose(&settings, true, None);
    let setup = Setup { task: &task, settings: &settings, policy, situation: Some(situation) };

    let mut answers = flags.iter().filter(|flag| ["yes", "no", "why"].contains(flag));
    let (mut disk, mut log, mut story, mut replies) = (start.clone(), Vec::new(), Vec::new(), replies.iter());
    let view = |disk: &Disk, after: &[Action]| {
        let mut view = disk.clone();
        after.iter().for_each(|action| drop(apply(action, disk, &mut view, false)));
        view
    };
    loop {
        let entry = match decide(&setup, &log) {
            Next::Ask(_) => Entry::Replied(reply(replies.next().expect("it asks once more"), has("tools"))),
            Next::Rehearse { action, .. } if has("plain") => {
                Entry::Rehearsed(Step { reach: Reach::Unknown, ..Step::new(&action, String::new()) })
            }
            Next::Rehearse { action, after, .. } => {
                Entry::Rehearsed(apply(&action, &disk, &mut view(&disk, &after), false))
            }
            Next::Run { action, .. } => {
                story.extend(action.describe().split(' ').next().map(str::to_owned));
                let step = apply(&action, &start, &mut disk, true);
                Entry::Ran(if has("plain") { Step { reach: Reach::Unknown, ..step } } else { step })
            }
            Next::Accept(step) => Entry::Ran(*step),
            Next::Check(after) => Entry::Checked(
                match view(&disk, &after.unwrap_or_default()).values().any(|text| text == "ok") {
                    true => Check::Passed,
                    false => Check::Failed { exit_code: 1, text: String::new() },
                },
            ),
            Next::Review { .. } => {
                Entry::Reviewed(match *answers.next().expect("it asks for another review") {
                    "yes" => Ok(()),
                    answer => Err((answer == "why").then(|| "not like that".to_owned())),
                })
            }
            Next::Undo => Entry::Undone(false),
            Next::Tell(remark) => Entry::Told(remark),
            Next::Stop { outcome, .. } => {
                assert_eq!(replies.next(), None, "a reply is left over");
                story.push(match outcome {
                    Outcome::Done { basis, .. } => format!("done {basis:?}").to_lowercase(),
                    Outcome::Stopped(stall) => format!("stopped: {}", stall.cause()),
                    Outcome::Previewed(_) => "previewed".to_owned(),
                    Outcome::Advised(_) | Outcome::Failed(_) => "error".to_owned(),
                });
                return story.join("; ");
            }
        };
        log.push(entry);
    }
}

fn reply(text: &str, as_call: bool) -> Result<Reply, Unanswered> {
    let call =
        ToolCall { name: "run_shell".into(), arguments: json!({"command": text}), ..ToolCall::default() };
    match text.strip_prefix("say ") {
        _ if text == "400" => Err(Unanswered::Failed("400".into())),
        Some(words) => Ok(Reply { content: words.into(), ..Reply::default() }),
        None if as_call => Ok(Reply { calls: vec![call], ..Reply::default() }),
        None => Ok(Reply { content: format!("```sh\n{text}\n```"), ..Reply::default() }),
    }
}

/// The step's changes are those against `base`.
fn apply(action: &Action, base: &Disk, disk: &mut Disk, is_real: bool) -> Step {
    let (mut step, before) = (Step::new(action, "exit=0".into()), disk.clone());
    let command = action.describe();
    for word in command.rsplit_once(" # ").map_or("", |(_, effects)| effects).split(' ') {
        if let Some(text) = word.strip_prefix('>') {
            step.output = Some(text.replace('_', " ").replace('/', "\n"));
        } else if let Some(unless) = word.strip_prefix('!') {
            if if unless == "real" { is_real } else { !disk.contains_key(unless) } {
                step.failure = Some(Failure::Exited(1));
                break;
            }
        } else if word == "@" {
            step.reach = Reach::Outside(Outside { need: Need::Network, path: None });
        } else if let Some((path, text)) = word.split_once("+=") {
            disk.entry(path.into()).or_default().push_str(text);
        } else if let Some(path) = word.strip_suffix("=-") {
            disk.remove(path);
        } else if let Some((path, text)) = word.split_once('=') {
            disk.insert(path.into(), text.into());
        }
    }
    let state = |text: &String| State {
        kind: Kind::File,
        size: text.len() as u64,
        mode: 0o644,
        digest: Some(text.clone()),
    };
    let paths = base.keys().chain(disk.keys().filter(|path| !base.contains_key(*path)));
    let changes = paths
        .map(|path| Change {
            path: path.clone(),
            before: base.get(path).map(state),
            after: disk.get(path).map(state),
        })
        .filter(|change| change.before != change.after);
    Step {
        wrote: *disk != before,
        files: Some(Files { changes: changes.collect(), ..Files::default() }),
        ..step
    }
}

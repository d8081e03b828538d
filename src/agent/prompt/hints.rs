//! Fixes that follow from an error and the facts at hand. A small model can apply a fix that it
//! would never think of.

use super::wording::here_document;
use crate::agent::request::{NEAR_MISS, Situation, is_script, likeness};
use crate::agent::stall::{Flaw, Stall};
use crate::agent::step::Step;
use crate::shell::{Invocation, quoted};
use crate::words::lists;

const THERE_IS_NO: &str = "There is no";
const IS_A_TAR: &str = "is a tar archive";
const USER_SAYS: &str = "The user says:";
const MISSING: [&str; 3] = ["No such file", "not found", "not a directory"];
/// Programs that models reach for and small images lack, with what those have instead.
const STAND_INS: [(&str, &str); 8] = [
    ("python", "python3"),
    ("pip", "python3 -m pip"),
    ("killall", "pkill -f"),
    ("ifconfig", "ip addr"),
    ("netstat", "ss"),
    ("rename", "mv in a for loop"),
    ("sudo", "the command alone"),
    ("xxd", "od or python3"),
];

pub fn hint(stall: &Stall, last: Option<&Step>, situation: &Situation) -> Option<String> {
    match stall {
        Stall::Flawed(Flaw::Missing(path)) if is_script(path) => Some(write_it(path)),
        Stall::Flawed(Flaw::NotRun(path)) => Some(format!("End with: {}", way_to_run(path)?)),
        Stall::Flawed(Flaw::Unasked(_)) => last?.action.invocations().iter().find_map(way_to_keep),
        Stall::Flawed(Flaw::NotChanged(path) | Flaw::Broken { path, .. }) if is_script(path) => {
            rewrite_it(path, situation)
        }
        Stall::Flawed(Flaw::Clobbered(path)) => {
            Some(format!("Write to another file first, and then move that to {}.", quoted(path)))
        }
        Stall::Flawed(Flaw::Collapsed { onto, .. }) => Some(format!("Start with: mkdir -p {}", quoted(onto))),
        Stall::Flawed(Flaw::Placeholder(_)) => Some("Use a real name instead.".to_owned()),
        Stall::Flawed(Flaw::NoTotal) => Some("Pass the same files through cat, and count that.".to_owned()),
        Stall::Flawed(Flaw::Overlooked { .. }) => {
            Some("Search in any letter case, and in every subdirectory.".to_owned())
        }
        Stall::Declined(Some(reason)) => Some(format!("{USER_SAYS} {reason}")),
        Stall::Failed(_) => after_failure(last?, situation)
            .or_else(|| rewrite_it(&situation.script_to_repair()?.entry.path, situation)),
        _ => None,
    }
}

/// Whether a hint says what the sandbox has or the user wants, which holds whatever is tried next.
pub fn is_fact(hint: &str) -> bool {
    hint.starts_with(THERE_IS_NO) || hint.starts_with(USER_SAYS) || hint.contains(IS_A_TAR)
}

fn way_to_keep(run: &Invocation) -> Option<String> {
    match run.program {
        "mv" => Some("Use cp instead of mv.".to_owned()),
        packer if lists("bunzip2 bzip2 gunzip gzip unxz xz", packer) => {
            Some(format!("Use {packer} -k instead."))
        }
        _ => None,
    }
}

pub fn way_to_run(path: &str) -> Option<String> {
    let interpreter = match path.rsplit_once('.')?.1 {
        "sh" | "bash" => "bash",
        "py" => "python3",
        _ => return None,
    };
    Some(format!("{interpreter} {}", quoted(path)))
}

fn write_it(path: &str) -> String {
    format!("Write it first. Start with: {}", here_document(path))
}

/// Only for a file that the model has seen whole.
fn rewrite_it(path: &str, situation: &Situation) -> Option<String> {
    let is_known = situation.input(path).is_none_or(|input| input.is_whole);
    is_known.then(|| format!("Write the whole corrected file. Start with: {}", here_document(path)))
}

fn after_failure(step: &Step, situation: &Situation) -> Option<String> {
    let script = step.action.script()?;
    if let Some(hint) = for_missing_program(step, situation).or_else(|| for_misnamed_archive(step, situation))
    {
        return Some(hint);
    }
    let commands = script.all_commands();
    let script_run = commands.iter().rev().find_map(|command| command.invocation()?.script_file());
    if step.text.contains("not a git repository") {
        return Some(format!("Start with: cd {}", quoted(situation.repository()?)));
    }
    if step.text.contains("externally-managed-environment") {
        return Some("Start with: python3 -m venv .venv && .venv/bin/pip install".to_owned());
    }
    let error =
        step.text.lines().find(|line| MISSING.iter().any(|sign| line.contains(sign))).unwrap_or_default();
    let words = commands.iter().flat_map(|command| {
        command
            .words
            .iter()
            .skip(usize::from(command.words.len() > 1))
            .map(String::as_str)
            .chain(command.written_files())
    });
    let blamed = words.filter(|word| word.len() > 2 && !word.starts_with('-') && error.contains(*word));
    let for_missing = blamed.max_by_key(|word| word.len()).and_then(|path| for_missing(path, situation));
    for_missing.or_else(|| {
        // It may expect to run in its own directory.
        let (directory, name) = script_run?.trim_start_matches("./").rsplit_once('/')?;
        Some(format!("Start with: cd {} && {}", quoted(directory), way_to_run(name)?))
    })
}

/// The harness has listed it with tar, and the model went by its name.
fn for_misnamed_archive(step: &Step, situation: &Situation) -> Option<String> {
    let mut listings =
        situation.inputs.iter().filter_map(|input| input.excerpt.as_ref()?.command.strip_prefix("tar tf "));
    let archive =
        listings.find(|archive| step.action.describe().contains(archive) && !step.action.runs("tar"))?;
    Some(format!("{archive} {IS_A_TAR}. Use tar xf {archive} instead."))
}

fn for_missing_program(step: &Step, situation: &Situation) -> Option<String> {
    let by_the_shell =
        regex!(r"(\S+): command not found").captures(&step.text).map(|found| found.extract::<1>().1[0]);
    // `find`, `xargs`, `nohup` and their kin report a missing program as a missing file.
    let by_a_launcher = || {
        let blamed = regex!(r"[ '‘]([\w.+-]+)['’]?: No such file").captures_iter(&step.text);
        blamed
            .map(|found| found.extract::<1>().1[0])
            .find(|name| step.action.runs(name) && !name.contains('.'))
    };
    let program = by_the_shell.or_else(by_a_launcher)?;
    if situation.input(program).is_some() {
        return Some(format!("Run it with: {}", way_to_run(program)?));
    }
    let other =
        STAND_INS.iter().find(|(missing, _)| *missing == program).map_or("another way", |(_, other)| other);
    Some(format!("{THERE_IS_NO} {program}. Use {other} instead."))
}

fn for_missing(path: &str, situation: &Situation) -> Option<String> {
    let path = situation.relative(path);
    if situation.script_to_write() == Some(path) {
        return Some(write_it(path));
    }
    if let Some(directory) =
        situation.missing_directories.iter().find(|directory| path.starts_with(*directory))
    {
        return Some(format!("Start with: mkdir -p {}", quoted(directory)));
    }
    let known = || {
        situation
            .inputs
            .iter()
            .map(|input| &input.entry)
            .chain(&situation.entries)
            .map(|entry| entry.path.as_str())
    };
    if known().any(|known| known == path) || situation.products.iter().any(|product| product == path) {
        return None;
    }
    let likeness = |known: &str| likeness(known, path);
    let nearest = known().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    (likeness(nearest) >= NEAR_MISS)
        .then(|| format!("{THERE_IS_NO} {path}. Use {} instead.", quoted(nearest)))
}

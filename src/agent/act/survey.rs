//! The look around before the model is first asked. What it runs, it runs in a private view.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::link::{Link, Place};
use super::requests::{RunShell, Survey};
use crate::agent::expect::{
    Excerpt, Goal, Input, Repair, Setting, Situation, Source, Table, WHOLE_BYTES, looks_secret,
};
use crate::agent::halt::Halt;
use crate::protocol::ShellResult;
use crate::protocol::rehearsal::EndRehearsal;
use crate::protocol::workspace::Kind;
use crate::shell::quoted;

const PROBE_SECONDS: f64 = 10.0;
const PROBE_OUTPUT_BYTES: usize = 64 * 1024;
const SEARCHED_BYTES: usize = 256 * 1024;
/// No more files are searched for secrets, and so none after them is shown.
const MOST_SHOWN: usize = 16;
const MOST_EXCERPTS: usize = 3;
const LIST_PROCESSES: &str = "ps -eo pid,args";
const MOST_LAYERS: usize = 6;
const MOST_SOURCES: usize = 40;

pub fn look_around(
    link: &mut Link,
    task: &str,
    check: Option<&str>,
    can_rehearse: bool,
) -> Result<Situation, Halt> {
    let goal = Goal::read(task);
    let survey = link.query(&Survey { names: &Situation::names_in(&goal) })?;
    let hello = link.client.hello();
    let mut situation = Situation::new(goal, hello.cwd.clone(), hello.user.clone(), survey);
    for (index, input) in
        situation.inputs.iter_mut().filter(|input| input.entry.kind == Kind::File).enumerate()
    {
        let path = &input.entry.path;
        input.is_secret = index >= MOST_SHOWN
            || looks_secret(path, link.read_text(Place::Real, path, SEARCHED_BYTES)?.as_deref());
    }
    situation.preview(|path| link.read_text(Place::Real, path, WHOLE_BYTES))?;
    situation.table = table(link, &situation)?;
    let files =
        situation.inputs.iter_mut().filter(|input| input.entry.kind == Kind::File && input.entry.size > 0);
    for input in files.take(MOST_EXCERPTS).filter(|input| !input.is_secret) {
        input.excerpt = match unwrapped(link, input)? {
            None if input.start.is_some() && !input.is_whole() => {
                let text =
                    link.read_text(Place::Real, &input.entry.path, SEARCHED_BYTES)?.unwrap_or_default();
                Excerpt::matching(&situation.goal, &input.entry.path, &text)
            }
            unwrapped => unwrapped,
        };
    }
    if let Some(path) = situation
        .file_to_configure()
        .filter(|input| input.entry.size <= SEARCHED_BYTES as u64)
        .map(|input| &input.entry.path)
    {
        let text = link.read_text(Place::Real, path, SEARCHED_BYTES)?.unwrap_or_default();
        situation.setting = Setting::find(&situation.goal, path, &text);
    }
    if situation.goal.orders("kill stop terminate") {
        let list = look(link, LIST_PROCESSES)?.unwrap_or_default();
        situation.processes = Excerpt::processes(&situation.goal, LIST_PROCESSES, &list);
    }
    if can_rehearse {
        situation.repair = repair(link, &situation, check)?;
    }
    Ok(situation)
}

/// For the harness's own commands that only read.
fn look(link: &mut Link, command: &str) -> Result<Option<String>, Halt> {
    let (timeout, max_output) = (Some(PROBE_SECONDS), Some(PROBE_OUTPUT_BYTES));
    let result =
        link.query(&RunShell { command, timeout, max_output, split_streams: true, ..RunShell::default() })?;
    Ok(result.filter(|result| result.exit_code == 0).and_then(|result| result.stdout))
}

fn table(link: &mut Link, situation: &Situation) -> Result<Option<Table>, Halt> {
    let Some(input) = situation.file_to_query() else {
        return Ok(None);
    };
    let (binary, path) = (link.client.hello().binary.clone(), input.entry.path.clone());
    let described = look(link, &format!("{} query {} --json", quoted(&binary), quoted(&path)))?;
    let table = described.and_then(|json| serde_json::from_str::<Table>(&json).ok());
    let suits = |table: &Table| table.suits(&situation.goal, !situation.products.is_empty());
    Ok(table.filter(suits).map(|table| Table { path, binary, ..table }))
}

/// The pipeline that takes a file out of its encodings, and how the text inside starts.
fn unwrapped(link: &mut Link, input: &Input) -> Result<Option<Excerpt>, Halt> {
    let mut bytes =
        link.read(Place::Real, &input.entry.path, 600)?.map(|start| start.bytes).unwrap_or_default();
    let (mut command, mut excerpt) = (format!("cat {}", quoted(&input.entry.path)), None);
    for _ in 0..MOST_LAYERS {
        let Some(decoder) = Excerpt::decoder(&bytes) else { break };
        command = format!("{command} | {decoder}");
        let inner = look(link, &format!("{command} 2>/dev/null | head -c 600 | base64"))?.unwrap_or_default();
        bytes = STANDARD.decode(inner.split_whitespace().collect::<String>()).unwrap_or_default();
        if looks_secret("", Some(&String::from_utf8_lossy(&bytes))) {
            return Ok(None);
        }
        excerpt = Excerpt::decoded(&command, &bytes).or(excerpt);
    }
    Ok(excerpt)
}

/// Rehearses the thing that the task says is failing.
fn repair(link: &mut Link, situation: &Situation, check: Option<&str>) -> Result<Option<Repair>, Halt> {
    let wants_passing_tests = situation.wants_passing_tests();
    let script =
        situation.script_to_repair().map(|input| &input.entry).filter(|entry| entry.path.ends_with(".py"));
    let command = match check {
        Some(check) if wants_passing_tests || situation.goal.speaks_of_a_fault() => Some(check.to_owned()),
        None if wants_passing_tests => test_command(link, situation)?,
        None => script.map(|script| {
            let as_quoted = situation
                .goal
                .quotations()
                .find(|text| text.starts_with("python") && text.contains(&script.path));
            as_quoted.map_or_else(|| format!("python3 -B {}", quoted(&script.path)), str::to_owned)
        }),
        Some(_) => None,
    };
    let Some(command) = command else { return Ok(None) };
    let (timeout, max_output) = (Some(PROBE_SECONDS), Some(PROBE_OUTPUT_BYTES));
    let rehearsed =
        link.rehearse(&RunShell { command: &command, timeout, max_output, ..RunShell::default() }, false)?;
    link.query(&EndRehearsal::default())?;
    let result = serde_json::from_value::<ShellResult>(rehearsed.reply.result).unwrap_or_default();
    // A script may fail only for want of its arguments or input, and a test for want of its runner.
    let is_ours = |output: &str| match check.is_some() || wants_passing_tests {
        true => !output.contains("No module named pytest"),
        false => {
            output.contains("  File \"") && !regex!(r"(?s)argv.*IndexError|EOFError|stdin").is_match(output)
        }
    };
    if rehearsed.outside.is_some() || matches!(result.exit_code, 0 | 126 | 127) || !is_ours(&result.output) {
        return Ok(None);
    }
    let project = situation.project();
    let paths = situation.entries.iter().chain(script).map(|entry| &entry.path);
    let mut sources: Vec<Source> = Vec::new();
    for path in paths.filter(|path| path.starts_with(&project) && path.ends_with(".py")).take(MOST_SOURCES) {
        let text = link.read_text(Place::Real, path, SEARCHED_BYTES)?;
        if sources.iter().all(|source| source.path != *path) {
            sources.push(Source { path: path.clone(), text: text.unwrap_or_default() });
        }
    }
    let mut recipe = String::new();
    for (_, name) in
        [("make", "Makefile"), ("npm", "package.json")].iter().filter(|(runner, _)| command.contains(runner))
    {
        recipe.extend([
            *name,
            "\n",
            &link.read_text(Place::Real, &format!("{project}{name}"), SEARCHED_BYTES)?.unwrap_or_default(),
        ]);
    }
    Ok(Some(Repair::new(command, &recipe, &result.output, &sources)))
}

fn test_command(link: &mut Link, situation: &Situation) -> Result<Option<String>, Halt> {
    let project = situation.project();
    let files = situation.entries.iter().filter(|entry| entry.kind == Kind::File);
    let files: Vec<_> = files.filter_map(|entry| entry.path.strip_prefix(&project)).collect();
    let mut holds = |name: &str, text: &str| -> Result<bool, Halt> {
        let content = link.read_text(Place::Real, &format!("{project}{name}"), SEARCHED_BYTES)?;
        Ok(content.is_some_and(|content| format!("\n{content}").contains(text)))
    };
    let is_python_test = |path: &&&str| regex!(r"(^|/)(test[^/]*|[^/]*_test)\.py$").is_match(path);
    let is_named = |path: &&str| situation.input(&format!("{project}{path}")).is_some();
    let mut tests: Vec<_> = files.iter().filter(is_python_test).copied().collect();
    // The others may fail for reasons of their own, such as a runner that is not installed.
    let names_tests = tests.iter().any(is_named);
    tests.retain(|path| !names_tests || is_named(path));
    let python: Vec<_> = tests.iter().take(MOST_SOURCES).map(|path| quoted(path)).collect();
    let runner = if !names_tests && holds("Makefile", "\ntest:")? {
        "make test".to_owned()
    } else if !names_tests && holds("package.json", "\"test\"")? {
        "npm test".to_owned()
    } else if let Some(first) = tests.first() {
        match (holds(first, "unittest")?, holds(first, "\ndef test")? && !holds(first, "__main__")?) {
            (true, _) => format!("python3 -B -m unittest {}", python.join(" ")),
            (_, true) if names_tests => format!("python3 -B -m pytest -q {}", python.join(" ")),
            (_, true) => "python3 -B -m pytest -q".to_owned(),
            _ => python.iter().map(|path| format!("python3 -B {path}")).collect::<Vec<_>>().join(" && "),
        }
    } else if let Some(script) = files.iter().find(|path| path.ends_with(".sh") && path.contains("test")) {
        format!("bash {}", quoted(script))
    } else {
        return Ok(None);
    };
    Ok(Some(if project.is_empty() { runner } else { format!("cd {} && {runner}", quoted(&project)) }))
}

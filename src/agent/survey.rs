//! The look around before the model is first asked. What it runs, it runs in a private view.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::halt::Halt;
use super::request::{Excerpt, Failing, Input, Situation, TextFile, looks_secret};
use super::settings::{Dialect, Grant, Settings, Task};
use super::world::World;
use super::{search, words};
use crate::protocol::workspace::Kind;
use crate::shell::quoted;

/// A file that is no longer than this is shown whole.
const WHOLE_BYTES: usize = 400;
const MOST_PREVIEWS: usize = 3;
const PROJECT_NOTES: &str = "AGENTS.md";
const PROJECT_NOTES_BYTES: usize = 4096;
const SEARCHED_BYTES: usize = 256 * 1024;
/// No more files are searched for secrets, and so none after them is shown.
const MOST_SHOWN: usize = 16;
const MOST_LAYERS: usize = 6;
const MOST_SOURCES: usize = 40;

pub fn look_around(
    world: &mut dyn World,
    task: &Task,
    situation: &mut Situation,
    settings: &Settings,
    dialect: Dialect,
) -> Result<(), Halt> {
    // A capable model looks for itself, and remembers.
    if dialect == Dialect::Script {
        search::inherit_files(world, task, situation)?;
        search::find_absent_files(world, situation)?;
    }
    let mut previews = 0;
    for (index, input) in
        situation.inputs.iter_mut().filter(|input| input.entry.kind == Kind::File).enumerate()
    {
        let file = if index < MOST_SHOWN { world.read(&input.entry.path, SEARCHED_BYTES)? } else { None };
        let text = file.as_ref().and_then(|file| file.text());
        input.is_secret = index >= MOST_SHOWN || looks_secret(&input.entry.path, text.as_deref());
        let Some(file) =
            file.filter(|file| !input.is_secret && previews < MOST_PREVIEWS && !file.bytes.is_empty())
        else {
            continue;
        };
        previews += 1;
        input.excerpt = unwrapped(world, input, &file.bytes[..file.bytes.len().min(600)])?;
        let Some(text) = text else { continue };
        let is_wide =
            encoding_rs::Encoding::for_bom(&file.bytes).is_some_and(|(found, _)| found != encoding_rs::UTF_8);
        let forms = [
            (is_wide, "UTF-16 text"),
            (text.contains("\r\n"), "CRLF line ends"),
            (text.contains('\r'), "CR line ends"),
        ];
        input.form = forms.into_iter().find_map(|(is_so, form)| is_so.then_some(form));
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        input.is_whole = file.is_whole && text.len() <= WHOLE_BYTES;
        input.start = Some(text[..text.ceil_char_boundary(WHOLE_BYTES)].to_owned());
    }
    if dialect == Dialect::Script {
        search::look_inside(world, task, situation)?;
    }
    if dialect == Dialect::Tools {
        let notes = world.read(PROJECT_NOTES, PROJECT_NOTES_BYTES)?;
        let notes = notes.and_then(|notes| Some(notes.text()? + if notes.is_whole { "" } else { "\n[cut]" }));
        situation.project_notes = notes.filter(|notes| !looks_secret(PROJECT_NOTES, Some(notes)));
    }
    // "Do the tests pass?" is no order to make them.
    if settings.grant != Grant::ReadOnly {
        situation.failing = failing(world, situation, settings.check.as_deref())?;
    }
    Ok(())
}

fn text_of(world: &mut dyn World, path: &str) -> Result<String, Halt> {
    Ok(world.read(path, SEARCHED_BYTES)?.and_then(|file| file.text()).unwrap_or_default())
}

/// The pipeline that takes a file out of its encodings, and how the text inside starts.
fn unwrapped(world: &mut dyn World, input: &Input, start: &[u8]) -> Result<Option<Excerpt>, Halt> {
    let mut bytes = start.to_vec();
    let (mut command, mut excerpt) = (format!("cat {}", quoted(&input.entry.path)), None);
    for _ in 0..MOST_LAYERS {
        let Some(decoder) = Excerpt::decoder(&bytes) else { break };
        command = format!("{command} | {decoder}");
        let inner = world.look(&format!("{command} 2>/dev/null | head -c 600 | base64"))?.unwrap_or_default();
        bytes = STANDARD.decode(inner.split_whitespace().collect::<String>()).unwrap_or_default();
        if looks_secret("", Some(&String::from_utf8_lossy(&bytes))) {
            return Ok(None);
        }
        excerpt = Excerpt::decoded(&command, &bytes).or(excerpt);
    }
    Ok(excerpt)
}

/// Rehearses the thing that the task says is failing.
fn failing(
    world: &mut dyn World,
    situation: &Situation,
    check: Option<&str>,
) -> Result<Option<Failing>, Halt> {
    let wants_passing_tests = situation.wants_passing_tests();
    let script =
        situation.script_to_repair().map(|input| &input.entry).filter(|entry| entry.path.ends_with(".py"));
    let command = match check {
        Some(check) if wants_passing_tests || situation.goal.says(words::FAULTS) => Some(check.to_owned()),
        None if wants_passing_tests => test_command(world, situation)?,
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
    let Some(step) = world.check(&command, Some(&[]))? else { return Ok(None) };
    // A script may fail only for want of its arguments or input, and a test for want of its runner.
    let is_ours = |output: &str| match check.is_some() || wants_passing_tests {
        true => !output.contains("No module named pytest"),
        false => {
            output.contains("  File \"") && !regex!(r"(?s)argv.*IndexError|EOFError|stdin").is_match(output)
        }
    };
    if matches!(step.exit_code, None | Some(0 | 126 | 127)) || !is_ours(step.printed()) {
        return Ok(None);
    }
    let project = situation.project();
    let paths = situation.entries.iter().chain(script).map(|entry| &entry.path);
    let mut sources: Vec<TextFile> = Vec::new();
    for path in paths.filter(|path| path.starts_with(&project) && path.ends_with(".py")).take(MOST_SOURCES) {
        if sources.iter().all(|source| source.path != *path) {
            sources.push(TextFile { path: path.clone(), text: text_of(world, path)? });
        }
    }
    let mut recipe = String::new();
    for (_, name) in
        [("make", "Makefile"), ("npm", "package.json")].iter().filter(|(runner, _)| command.contains(runner))
    {
        recipe.extend([*name, "\n", &text_of(world, &format!("{project}{name}"))?]);
    }
    let mut failing = Failing::new(command, &recipe, step.printed(), &sources);
    failing.script =
        script.filter(|_| check.is_none() && !wants_passing_tests).map(|script| script.path.clone());
    failing.suspects.retain(|suspect| !looks_secret("", Some(&suspect.text())));
    Ok(Some(failing))
}

fn test_command(world: &mut dyn World, situation: &Situation) -> Result<Option<String>, Halt> {
    let project = situation.project();
    let files = situation.entries.iter().filter(|entry| entry.kind == Kind::File);
    let files: Vec<_> = files.filter_map(|entry| entry.path.strip_prefix(&project)).collect();
    let mut holds = |name: &str, text: &str| -> Result<bool, Halt> {
        Ok(format!("\n{}", text_of(world, &format!("{project}{name}"))?).contains(text))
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

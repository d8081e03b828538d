//! What fails before a repair, and the code that its error points to.

use std::collections::HashSet;

use super::goal::file_name;
use crate::protocol::workspace::Change;
use crate::words::lists;

/// More would cost a small model a minute to read.
const SUSPECT_BYTES: usize = 1600;
const MOST_SUSPECTS: usize = 5;
const COMMON_MODULES: &str = "argparse base64 collections csv datetime functools glob hashlib itertools json logging \
    math os pathlib random re shutil socket statistics string subprocess sys time";
const ERROR_LINES: usize = 3;

#[derive(Clone, Debug)]
pub struct Failing {
    /// It failed in rehearsal, and the task is done when it passes.
    pub command: String,
    /// The command, and the name and text of a file that says what it runs.
    recipe: String,
    /// The script that the command runs, where it is no test.
    pub script: Option<String>,
    pub error: String,
    pub failing_test: Option<String>,
    /// The likeliest first.
    pub suspects: Vec<Definition>,
}

/// A function, a method or a module's constant, in Python.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub path: String,
    pub name: String,
    /// Counted from 1.
    pub first_line: usize,
    /// With their indentation and line ends.
    pub lines: Vec<String>,
    /// No other line of its file starts as its first does, up to the name.
    pub is_unique: bool,
}

pub struct TextFile {
    pub path: String,
    pub text: String,
}

impl Failing {
    pub fn new(command: String, recipe: &str, output: &str, sources: &[TextFile]) -> Self {
        let all: Vec<_> = sources.iter().flat_map(|source| definitions(&source.path, &source.text)).collect();
        // The first failure only: one thing at a time.
        let report = output.split("\n======").find(|part| part.contains("Traceback")).unwrap_or(output);
        let frames = regex!(r#"File "([^"]+)", line (\d+)|(?m)^(\S+\.py):(\d+):"#).captures_iter(report);
        let pointed_to: Vec<_> = frames
            .filter_map(|frame| {
                let (_, [path, line]) = frame.extract();
                all.iter().find(|definition| definition.holds(path, line.parse().unwrap_or(0)))
            })
            .collect();
        let failing_test = pointed_to.iter().find(|definition| is_test(&definition.path));

        // Where it broke, and then what that calls, nearest first.
        let mut reached: Vec<_> = pointed_to.iter().rev().copied().collect();
        let mut next = 0;
        while let Some(caller) = reached.get(next).filter(|_| reached.len() < 4 * MOST_SUSPECTS) {
            let text = caller.text();
            let used: HashSet<_> = regex!(r"\w+").find_iter(&text).map(|word| word.as_str()).collect();
            let callees = all.iter().filter(|definition| used.contains(&*definition.name));
            reached.extend(callees.filter(|callee| !reached.contains(callee)).collect::<Vec<_>>());
            next += 1;
        }
        let mut budget = SUSPECT_BYTES;
        let mut suspects = Vec::new();
        for suspect in reached.into_iter().filter(|definition| !is_test(&definition.path)) {
            if let Some(left) =
                budget.checked_sub(suspect.text().len()).filter(|_| !suspects.contains(suspect))
            {
                budget = left;
                suspects.push(suspect.clone());
            }
        }
        suspects.truncate(MOST_SUSPECTS);
        Self {
            recipe: format!("{command}\n{recipe}"),
            command,
            script: None,
            error: with_missing_import(report).unwrap_or_else(|| with_known_names(error_in(report), &all)),
            failing_test: failing_test.map(|test| test.text()),
            suspects,
        }
    }

    /// Whether `change` is to one of the tests, or to what runs them.
    pub fn is_part(&self, change: &Change) -> bool {
        let mut named = self.recipe.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
        let is_old_test =
            change.before.is_some() && is_test(&change.path) && !change.path.contains("__pycache__");
        is_old_test || named.any(|name| name == file_name(&change.path))
    }
}

impl Definition {
    /// Without the indentation of its first line.
    pub fn text(&self) -> String {
        let lines = self.lines.iter().map(|line| line.strip_prefix(self.indent()).unwrap_or(line).trim_end());
        lines.collect::<Vec<_>>().join("\n")
    }

    pub fn indent(&self) -> &str {
        self.lines.first().map_or("", |first| &first[..first.len() - first.trim_start().len()])
    }

    /// Its first line, up to the end of its name.
    pub fn head(&self) -> &str {
        let first = self.lines.first().map_or("", String::as_str);
        regex!(r"^\s*(?:(?:async )?def )?\w+ *[(=]").find(first).map_or(first, |head| head.as_str())
    }

    fn holds(&self, path: &str, line: usize) -> bool {
        let is_its_file = path.ends_with(&self.path) || self.path.ends_with(path.trim_start_matches("./"));
        is_its_file && (self.first_line..self.first_line + self.lines.len()).contains(&line)
    }
}

/// A definition goes on while lines are indented deeper than its first, or close a bracket.
pub fn definitions(path: &str, text: &str) -> Vec<Definition> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let depth = |line: &str| line.len() - line.trim_start().len();
    let mut found = Vec::new();
    let mut index = 0;
    while let Some(first) = lines.get(index) {
        let opening = regex!(r"^\s*(?:async )?def (\w+) *\(|^([A-Za-z_]\w*) *=[^=]").captures(first);
        let Some((_, [name])) = opening.map(|opening| opening.extract()) else {
            index += 1;
            continue;
        };
        let belongs = |line: &&&str| {
            line.trim().is_empty()
                || depth(line) > depth(first)
                || line.trim_start().starts_with([')', ']', '}'])
        };
        let mut own: Vec<_> =
            [first].into_iter().chain(lines[index + 1..].iter().take_while(belongs)).collect();
        while own.pop_if(|last| last.trim().is_empty()).is_some() {}
        let own: Vec<_> = own.into_iter().map(|line| line.to_string()).collect();
        let definition = Definition {
            path: path.into(),
            name: name.into(),
            first_line: index + 1,
            lines: own,
            is_unique: true,
        };
        index += definition.lines.len();
        let is_unique = lines.iter().filter(|line| line.starts_with(definition.head())).count() == 1;
        found.push(Definition { is_unique, ..definition });
    }
    found
}

/// Python says this itself only from 3.12 on.
fn with_missing_import(report: &str) -> Option<String> {
    let (_, [name]) = regex!(r"(?m)NameError: name '([a-z]\w*)' is not defined$").captures(report)?.extract();
    let is_module = report.contains(&format!("{name}.")) && lists(COMMON_MODULES, name);
    is_module.then(|| format!("{}\nIt needs the line: import {name}", error_in(report)))
}

/// An error about a missing name gets the names that the project has and that are most like it.
fn with_known_names(error: String, all: &[Definition]) -> String {
    let Some(missing) =
        regex!(r"(?:attribute|name) '(\w+)'").captures(&error).map(|found| found[1].to_owned())
    else {
        return error;
    };
    let mut known: Vec<_> =
        all.iter().filter(|known| !is_test(&known.path) && known.name != missing).collect();
    known.sort_by(|a, b| strsim::jaro(&b.name, &missing).total_cmp(&strsim::jaro(&a.name, &missing)));
    let names: Vec<_> =
        known.iter().take(4).map(|known| format!("{} in {}", known.name, known.path)).collect();
    if names.is_empty() { error } else { format!("{error}\nThese exist: {}", names.join(", ")) }
}

pub fn is_test(path: &str) -> bool {
    regex!(r"(?i)(^|/)((tests?|spec|__tests__)/|test_[^/]*$|[^/]*[_.](tests?|spec)\.\w+$|tests?\.\w+$|conftest\.py$)").is_match(path)
}

/// The line that names the exception and those after it; else the end of the output.
fn error_in(report: &str) -> String {
    let lines: Vec<_> =
        report.lines().map(str::trim_end).take_while(|line| !line.starts_with("Ran ")).collect();
    let is_text = |line: &&str| line.contains(char::is_alphanumeric);
    let named = lines.iter().rposition(|line| regex!(r"^(E +)?[\w.]*(Error|Exception)\b").is_match(line));
    let start = named.unwrap_or(lines.len().saturating_sub(2 * ERROR_LINES));
    let shown = lines[start..].iter().copied().filter(is_text).take(if named.is_some() {
        1
    } else {
        2 * ERROR_LINES
    });
    crate::protocol::text::cut_middle(&shown.collect::<Vec<_>>().join("\n"), 400)
}

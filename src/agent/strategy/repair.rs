//! A failing Python test or script is mended by asking for the one function that is at fault.

use super::interface::Strategy;
use crate::agent::prompt::Conversation;
use crate::agent::request::{Definition, Failing, Situation, definitions};
use crate::agent::settings::Task;
use crate::agent::world::ReplyLength;
use crate::protocol::text;
use crate::shell::quoted;

const SYSTEM: &str = "You fix bugs in Python code. Say in one sentence what is wrong, then write the corrected \
function.";
const EXAMPLE: (&str, &str) = (
    "Task: the tests fail, please fix it\n```python\ndef label(name, n):\n    return f'{name}: {area(n)}'\n\ndef area(side):\n    return side * 2\n```\n\
     This test fails:\n```python\nassert label('tile', 3) == 'tile: 9'\n```\n\
     AssertionError: 'tile: 6' != 'tile: 9'\nFix the function that has the bug.",
    "area(3) gives 6 and should give 9, so it must square the side.\n```python\ndef area(side):\n    return side * side\n```",
);

pub struct RepairStrategy(Failing);

impl RepairStrategy {
    /// A short script is better written out again.
    pub fn applies(situation: &Situation) -> Option<Self> {
        let failing = situation.failing.as_ref().filter(|failing| !failing.suspects.is_empty())?;
        let is_seen_whole =
            situation.script_to_repair().is_some_and(|it| it.is_whole) && !situation.wants_passing_tests();
        (!is_seen_whole).then(|| Self(failing.clone()))
    }
}

impl Strategy for RepairStrategy {
    /// First with all the suspects to choose from, and then with one after another, the innermost
    /// function first.
    fn first_prompts(&self, task: &Task, _: &Situation) -> Vec<Conversation> {
        let repair = &self.0;
        let code: Vec<_> = repair.suspects.iter().map(Definition::text).collect();
        let test =
            repair.failing_test.as_ref().map(|test| format!("This test fails:\n```python\n{test}\n```\n"));
        let facts = format!(
            "Task: {}\n```python\n{}\n```\n{}{}",
            task.text,
            code.join("\n\n"),
            test.unwrap_or_default(),
            repair.error
        );
        let mut in_turn: Vec<_> = repair.suspects.iter().rev().collect();
        in_turn.sort_by_key(|suspect| suspect.head().ends_with('='));
        let one_by_one = in_turn.iter().map(|suspect| format!("The bug is in {}. Fix it.", suspect.name));
        let any = (repair.suspects.len() > 1).then(|| "Fix the function that has the bug.".to_owned());
        let example = || [(EXAMPLE.0.to_owned(), EXAMPLE.1.to_owned())];
        let ask = |order| Conversation::new(SYSTEM, example(), text::clean(&format!("{facts}\n{order}")));
        any.into_iter().chain(one_by_one).map(ask).collect()
    }

    fn language(&self) -> &'static str {
        "python"
    }

    fn block(&self, code: &str, _: &Situation) -> Option<String> {
        let written = definitions("", &format!("{code}\n"));
        let changed = written.iter().filter_map(|new| {
            // Several classes may have a method of that name, and it is meant for one.
            let namesakes = self.0.suspects.iter().filter(|old| old.name == new.name);
            let old = namesakes.min_by_key(|old| strsim::levenshtein(&old.text(), &new.text()))?;
            (statements(new) != statements(old)).then_some((old, new))
        });
        // From the bottom up, so that line numbers hold.
        let mut changed: Vec<_> = changed.collect();
        changed.sort_by_key(|(old, _)| std::cmp::Reverse(old.first_line));
        changed.dedup_by_key(|(old, _)| *old);
        let imports =
            code.lines().filter(|line| regex!(r"^(import|from [\w.]+ import) [\w., ]+$").is_match(line));
        let path = quoted(&changed.first()?.0.path);
        // Before the first definition or import, which leaves a shebang and a docstring at the top.
        let imports = imports.map(|line| {
            let first = r"/^\(import \|from [^_]\|def \|async def \|class \|@\)/";
            format!("grep -qE '^{line}\\s*$' {path} || sed -i '0,{first}s//{line}\\n&/' {path}")
        });
        Some(Vec::from_iter(changed.iter().map(|(old, new)| replacement(old, new)).chain(imports)).join("\n"))
    }

    fn reply_length(&self) -> ReplyLength {
        let longest = self.0.suspects.iter().map(|suspect| suspect.text().len()).max().unwrap_or(0);
        ReplyLength::AtMost(u32::try_from(longest / 2).unwrap_or(0) + 160)
    }

    fn shell_fallbacks(&self, _: &Situation) -> usize {
        0
    }
}

fn statements(definition: &Definition) -> Vec<String> {
    let text = definition.text();
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    lines.map(|line| line.replace('"', "'")).collect()
}

/// Addressed by its first line where it can be, so that it also applies after another replacement.
fn replacement(old: &Definition, new: &Definition) -> String {
    let start = if old.is_unique { format!("/^{}/", old.head()) } else { old.first_line.to_string() };
    let end = if old.lines.iter().any(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let indented = |line: &str| format!("{}{line}{end}", if line.is_empty() { "" } else { old.indent() });
    let text: String = new.text().lines().map(indented).collect();
    let (more, path) = (old.lines.len() - 1, quoted(&old.path));
    format!("sed -i -e '{start}r /dev/stdin' -e '{start},+{more}d' {path} <<'END_OF_CODE'\n{text}END_OF_CODE")
}

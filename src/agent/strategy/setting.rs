//! One value of a long file is changed by asking for its line alone.

use super::interface::Strategy;
use crate::agent::halt::Halt;
use crate::agent::prompt::{Conversation, facts};
use crate::agent::request::{Goal, Situation};
use crate::agent::settings::Task;
use crate::agent::survey::SEARCHED_BYTES;
use crate::agent::words;
use crate::agent::world::World;
use crate::protocol::text;
use crate::shell::quoted;

const SYSTEM: &str = "You edit one line of a settings file. Reply with the new line only.";
const EXAMPLES: [(&str, &str, &str); 2] = [
    ("raise retries to 12 in job.cfg", "retries = 3", "retries = 12"),
    ("Switch Banner on in mail.conf", "#Banner off", "Banner on"),
];
const LONGEST_LINE: usize = 200;
const MOST_CANDIDATES: usize = 200;

pub struct Setting {
    path: String,
    key: String,
    /// Without its line end.
    line: String,
    /// Counted from 1.
    number: usize,
    is_crlf: bool,
}

impl Setting {
    /// The task names one long file, and wants nothing done but a change in it.
    pub fn applies(world: &mut dyn World, situation: &Situation) -> Result<Option<Self>, Halt> {
        let goal = &situation.goal;
        let wants_more = goal.orders(words::OTHER_THAN_SETTING) || goal.says("backup then");
        let is_wanted = situation.products.is_empty() && !goal.is_inquiry() && !wants_more;
        let Some(input) = situation.only_data_file().filter(|input| is_wanted && !input.is_whole) else {
            return Ok(None);
        };
        let file = world.read(&input.entry.path, SEARCHED_BYTES)?.filter(|file| file.is_whole);
        Ok(file.and_then(|file| Self::find(goal, &input.entry.path, &file.text()?)))
    }

    /// None unless the task singles out one line, by its key and the sections that it is in. A line
    /// that is commented out counts where none is in force.
    fn find(goal: &Goal, path: &str, text: &str) -> Option<Self> {
        let task = goal.text.replace(path, " ");
        let words: Vec<_> = names(&task).collect();
        let lines: Vec<_> = text.lines().collect();
        let is_named = |index: &usize| key_of(lines[*index]).is_some_and(|key| words.contains(&key));
        let named: Vec<_> = (0..lines.len()).filter(is_named).take(MOST_CANDIDATES + 1).collect();
        let key = key_of(lines[*named.first()?])?;
        if named.len() > MOST_CANDIDATES || named.iter().any(|index| key_of(lines[*index]) != Some(key)) {
            return None;
        }
        let rank = |index: usize| {
            let named_sections =
                sections(&lines, index).filter(|line| names(line).any(|name| words.contains(&name)));
            (named_sections.count(), !lines[index].trim_start().starts_with(['#', ';']))
        };
        let best = named.iter().map(|index| rank(*index)).max()?;
        let winners: Vec<_> = named.into_iter().filter(|index| rank(*index) == best).collect();
        let [index] = winners[..] else { return None };
        let line = lines[index];
        (line.len() <= LONGEST_LINE && !line.contains('\u{fffd}')).then(|| Self {
            path: path.into(),
            key: key.into(),
            line: line.into(),
            number: index + 1,
            is_crlf: text.contains(&format!("{line}\r\n")),
        })
    }

    /// The first line of `reply` that sets the same key, with the old one's indentation and separator.
    fn rewritten(&self, reply: &str) -> Option<String> {
        let new =
            reply.lines().find(|line| key_of(line) == Some(&self.key))?.trim().trim_end_matches([',', ';']);
        let old = self.line.trim().trim_end_matches([',', ';']);
        (new != old).then(|| self.line.replacen(old, new, 1))
    }
}

impl Strategy for Setting {
    fn openings(&self, task: &Task, _: &Situation) -> Vec<Conversation> {
        let fenced = |line: &str| format!("```conf\n{line}\n```");
        let ask = |task: &str, line: &str| format!("Task: {task}\nThe line is now:\n{}", fenced(line));
        let examples = EXAMPLES.map(|(task, old, new)| (ask(task, old), fenced(new)));
        let opening = facts::background(task) + &ask(&task.text, self.line.trim());
        vec![Conversation::new(SYSTEM, examples, text::clean(&opening))]
    }

    fn language(&self) -> &'static str {
        "conf"
    }

    /// Matches the old line in full, so it does nothing if someone has changed that meanwhile.
    fn block(&self, code: &str, _: &Situation) -> Option<String> {
        let old = regex!(r"[\\|.*^$\[]").replace_all(&self.line, r"\$0").replace(r"\|", "[|]");
        let new = regex!(r"[\\|&]").replace_all(&self.rewritten(code)?, r"\$0").into_owned();
        let end = if self.is_crlf { r"\r" } else { "" };
        let script = format!("{}s|^{old}{end}$|{new}{end}|", self.number);
        Some(format!("sed -i {} {}", quoted(&script), quoted(&self.path)))
    }
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    regex!(r"[A-Za-z][\w.-]*\w").find_iter(text).map(|word| word.as_str())
}

/// A key that only a space parts from its value must look like a name, or prose would pass.
fn key_of(line: &str) -> Option<&str> {
    let setting = regex!(
        r#"^\s*(?:[#;] ?)?(?:export )?"?([A-Za-z][\w.-]*)"?\s*[=:]\s*[^\s{\[]|^\s*[#;]?([A-Za-z][a-z0-9]*[A-Z_]\w*)\s+[^\s{]"#
    );
    setting.captures(line).map(|found| found.extract::<1>().1[0])
}

/// The lines that open what line `index` is in: each one less indented, and a `[section]`.
fn sections<'a>(lines: &'a [&str], index: usize) -> impl Iterator<Item = &'a str> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let mut inner = depth(lines[index]);
    let above = lines[..index].iter().rev().copied();
    let header = above.clone().find(|line| line.starts_with('['));
    let enclosing = above.filter(move |line| {
        let opens = depth(line) < inner && line.trim_start().starts_with(|c| !"#;".contains(c));
        inner = if opens { depth(line) } else { inner };
        opens
    });
    enclosing.chain(header)
}

#[cfg(test)]
mod tests {
    use super::{Goal, Setting};

    #[test]
    fn finds_the_one_line_that_a_task_is_about() {
        for (task, text, expected) in [
            ("set port to 1", "# the port to use\nport = 80\nreport = no", Some("port = 80")),
            ("set MaxUp to 1", "#\tMaxUp\tthe most\n#MaxUp 3\nMaxUp\t9", Some("MaxUp\t9")),
            ("set MaxUp to 1", "# MaxUp is the most\n#MaxUp 3", Some("#MaxUp 3")),
            ("set port to 1", "[a]\nport = 80\n[b]\nport = 81", None),
            ("set the port of db to 1", "[web]\nport = 80\n[db]\nport = 81", Some("port = 81")),
            ("set the port of db to 1", "db:\n  a: 1\n  port: 80\nweb:\n  port: 81", Some("  port: 80")),
            (
                "set db's port to 1",
                "\"db\": {\n \"port\": 80,\n},\n\"x\": {\n \"port\": 8",
                Some(" \"port\": 80,"),
            ),
            ("set port and host", "port: 80\nhost: a", None),
            ("set port and host", "port: 80\n#host: a", None),
            ("set the colour", "the colour is red", None),
        ] {
            let found = Setting::find(&Goal::read(task), "a.conf", text);
            assert_eq!(found.as_ref().map(|found| &*found.line), expected, "{task}: {text}");
        }
    }
}

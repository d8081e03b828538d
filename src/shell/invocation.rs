//! Which program a command really starts, behind keywords, assignments and wrappers.

use super::script::{Command, Script};
use super::token::is_keyword;
use crate::words::lists;

const ASKING: &str = "[ [[ cmp command diff egrep fgrep grep ls pgrep ping rg stat test which";
/// Programs that never run their arguments, or, as `find`, only those that `invocations` gives.
const NOT_WRAPPING: &str = ": echo eval find for git grep man printf rg which";

/// A program that starts another: its name, its options that take a value, and how many operands
/// come before the command.
const WRAPPERS: [(&str, &[&str], usize); 17] = [
    ("sudo", &["-u", "-g", "-h", "-p", "-C", "-D", "--user", "--group"], 0),
    ("doas", &["-u"], 0),
    ("env", &["-u", "-C"], 0),
    ("nice", &["-n"], 0),
    ("ionice", &["-c", "-n"], 0),
    ("nohup", &[], 0),
    ("setsid", &[], 0),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("time", &["-f", "-o"], 0),
    ("timeout", &["-s", "-k"], 1),
    ("chroot", &[], 1),
    ("xargs", &["-I", "-n", "-P", "-d", "-L", "-a", "-s", "-E"], 0),
    ("watch", &["-n"], 0),
    ("busybox", &[], 0),
    ("builtin", &[], 0),
    ("command", &[], 0),
    ("exec", &["-a"], 0),
];

#[derive(Clone, Copy, Debug)]
pub struct Invocation<'a> {
    /// As written, such as `./run.sh`.
    pub path: &'a str,
    /// Without its directory.
    pub program: &'a str,
    pub arguments: &'a [String],
}

impl Script {
    /// Every program that its commands start, those inside substitutions included.
    pub fn invocations(&self) -> Vec<Invocation<'_>> {
        self.all_commands().into_iter().flat_map(Command::invocations).collect()
    }
}

impl Command {
    /// None for a bare assignment, redirect or keyword.
    pub fn invocation(&self) -> Option<Invocation<'_>> {
        Invocation::of(&self.words)
    }

    /// Its own program, then any that `find` starts for it.
    pub fn invocations(&self) -> Vec<Invocation<'_>> {
        let mut all: Vec<_> = self.invocation().into_iter().collect();
        if let Some(find) = all.first().copied().filter(|first| first.program == "find") {
            let parts = find.arguments.split(|word| matches!(word.as_str(), "-exec" | "-execdir" | "-ok"));
            all.extend(parts.skip(1).filter_map(Invocation::of));
        }
        all
    }

    /// Its arguments, if its program may run them as a command. There are more such wrappers than
    /// any list holds, so only programs that are known not to are left out.
    pub(super) fn possible_command(&self) -> &[String] {
        self.invocation().filter(|run| !lists(NOT_WRAPPING, run.program)).map_or(&[], |run| run.arguments)
    }

    /// Text that it passes on and that stands in the script itself.
    pub fn literal_output(&self) -> Option<String> {
        let run = self.invocation().filter(|run| matches!(run.program, "echo" | "printf"));
        let printed = run.map(|run| {
            let between = if run.program == "echo" { " " } else { "\n" };
            let words =
                run.arguments.iter().skip_while(|word| word.starts_with('-') || word.starts_with("%s"));
            words.map(String::as_str).collect::<Vec<_>>().join(between).replace("\\n", "\n")
        });
        printed.or_else(|| self.input.clone())
    }

    pub(super) fn runs(&self, programs: &[&str]) -> bool {
        self.invocation().is_some_and(|run| programs.contains(&run.program))
    }

    /// Whether its exit code is a yes or a no, and no sign of a failure.
    pub(super) fn asks(&self) -> bool {
        match self.invocation() {
            Some(run) if run.program == "nc" => run.has_option(&['z'], ""),
            Some(run) if run.program == "git" => run.operands().next() == Some("grep"),
            Some(run) => lists(ASKING, run.program),
            None => self.assigned_from().is_some_and(Command::asks),
        }
    }

    /// For `n=$(…)`, the command whose exit code the assignment takes.
    pub(super) fn assigned_from(&self) -> Option<&Command> {
        let assigns =
            self.words.last().is_some_and(|word| is_assignment(word)) && self.invocation().is_none();
        self.substitutions.last().filter(|_| assigns)?.commands.last()
    }

    pub(super) fn is_condition(&self) -> bool {
        self.words
            .first()
            .is_some_and(|word| matches!(word.as_str(), "if" | "elif" | "while" | "until" | "!"))
    }

    pub(super) fn closes_a_group(&self) -> bool {
        self.words.first().is_some_and(|word| matches!(word.as_str(), "done" | "fi" | "}"))
    }

    pub(super) fn has_keyword(&self) -> bool {
        self.words.first().is_some_and(|word| {
            is_keyword(word) || matches!(word.as_str(), "for" | "case" | "function" | "((")
        })
    }
}

impl<'a> Invocation<'a> {
    /// The first word as a program, whatever it is.
    pub(super) fn at(words: &'a [String]) -> Option<Self> {
        let (path, arguments) = words.split_first()?;
        let name_start = path.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1);
        Some(Self { path, program: &path[name_start..], arguments })
    }

    pub(super) fn of(mut words: &'a [String]) -> Option<Self> {
        loop {
            let Self { path, program, arguments } = Self::at(words)?;
            let asks_where =
                program == "command" && arguments.first().is_some_and(|a| a == "-v" || a == "-V");
            if is_keyword(path) || is_assignment(path) {
                words = arguments;
            } else if path == "function" {
                words = arguments.get(1..)?;
            } else if let Some((_, valued, operands)) =
                WRAPPERS.iter().find(|(name, ..)| *name == program && !asks_where)
            {
                words = arguments;
                while let Some(option) = words.first().filter(|word| word.starts_with('-')) {
                    words = words.get(1 + usize::from(valued.contains(&option.as_str()))..)?;
                }
                words = words.get(*operands..)?;
            } else {
                return Some(Self { path, program, arguments });
            }
        }
    }

    /// Whether one of the short options is given, alone or in a bundle, or the long one, which
    /// may be abbreviated.
    pub fn has_option(&self, short: &[char], long: &str) -> bool {
        self.arguments.iter().take_while(|word| *word != "--").any(|word| match word.strip_prefix("--") {
            Some(name) => long.starts_with(name.split('=').next().unwrap_or(name)),
            None => word.starts_with('-') && word.contains(short),
        })
    }

    pub fn operands(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
    }
}

pub(super) fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.trim_end_matches('+').chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}

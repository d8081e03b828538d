//! Tells a failure from a "no", and an error message from a file's text.

use std::collections::HashSet;

use super::invocation::Invocation;
use super::script::{Command, Script, Separator};
use super::strict::STOP_MARK;
use crate::words::lists;

/// Programs that start no others, so that any error of theirs is about their own arguments.
const PRINTING: &str = ": [ cat cd cut echo egrep exit fgrep grep head ls nl printf rg sort tac tail test \
    tr true uniq wc zcat zgrep";

/// Whether a non-zero exit is the answer of a last command that only asks.
pub fn is_plain_no(script: &Script, exit_code: i32, output: &str) -> bool {
    // A loop ends as its last statement did, and `done` is no program.
    let mut statements = script.statements().rev();
    let Some(statement) = statements.find(|statement| statement.iter().any(|last| !last.closes_a_group()))
    else {
        return false;
    };
    let deciders = || statement.iter().filter(|command| command.then != Separator::Pipe);
    let missing_file =
        statement.iter().any(|command| command.runs(&["ls"])) && output.contains("No such file");
    (exit_code == 1 || (exit_code == 2 && missing_file))
        && deciders().any(Command::asks)
        && deciders().all(|command| command.asks() || command.runs(&["cd", "echo"]))
        && !output.contains(STOP_MARK)
        && complaint(script, output).is_none_or(|line| line.starts_with("ls:") || line.starts_with("stat:"))
}

/// Whether an exit code of 1 could be such an answer, or else the failure of a command before it.
pub fn ends_by_asking(script: &Script) -> bool {
    script.commands.last().is_some_and(Command::asks)
}

/// An error message from one of the script's own programs. Pipelines, substitutions and
/// `find -exec` can all print one and still exit 0.
pub fn complaint<'a>(script: &Script, output: &'a str) -> Option<&'a str> {
    let commands = script.all_commands();
    let subjects = Subjects::of(&commands);
    let mut lines =
        output.lines().filter(|line| subjects.as_ref().is_none_or(|known| known.could_cause(line)));
    let mut fallbacks = commands.windows(2).filter(|pair| pair[0].then == Separator::Or).peekable();
    if fallbacks.peek().is_some() {
        // After `||` an error is expected, but shrugging off a missing program does not do its work.
        let shrugs = fallbacks.all(|pair| pair[1].runs(&[":", "echo", "exit", "true"]));
        return lines.find(|line| shrugs && line.ends_with(": command not found"));
    }
    let wrappers = commands.iter().filter_map(|command| command.words.first().map(String::as_str));
    let started = script.invocations().into_iter().map(|run| run.program);
    let programs: HashSet<_> = wrappers.chain(started).collect();
    let sign = regex!(
        "(?i)no such file|not found|cannot |can't |invalid|unrecognized|syntax error|is a directory|missing |unterminated|error"
    );
    lines.find(|line| {
        line.split_once(": ").is_some_and(|(speaker, message)| {
            let speaker = speaker.rsplit('/').next().unwrap_or(speaker);
            let from_shell = matches!(speaker, "bash" | "sh") && message.starts_with("line ");
            // Git does not sign its errors.
            let from_git = speaker == "fatal" && programs.contains("git");
            from_git || ((from_shell || programs.contains(speaker)) && sign.is_match(message))
        })
    })
}

/// What the errors of a script that only prints can be about. An error about anything else is a
/// line of a file, such as a log.
struct Subjects<'a> {
    programs: HashSet<&'a str>,
    /// None when names come from a variable, a pattern or another program.
    files: Option<HashSet<&'a str>>,
}

impl<'a> Subjects<'a> {
    /// None for a script that may start programs which it does not name.
    fn of(commands: &[&'a Command]) -> Option<Self> {
        let (mut programs, mut files) = (HashSet::new(), HashSet::new());
        for command in commands {
            let run = command.invocation();
            if run.is_some_and(|run| !only_prints(&run)) {
                return None;
            }
            let before_arguments = command.words.len() - run.map_or(0, |run| run.arguments.len());
            programs.extend(command.words.iter().take(before_arguments).map(String::as_str));
            files.extend(command.words_and_files());
        }
        let is_literal = |word: &&str| !word.contains(['$', '`', '*', '?', '[', '{', '~', '=', '\'', '\r']);
        let are_known = files.iter().all(is_literal) && !programs.contains("xargs");
        Some(Self { programs, files: are_known.then_some(files) })
    }

    fn could_cause(&self, line: &str) -> bool {
        let subject = |message: &str| {
            let before = line.strip_suffix(message)?;
            let quoted = before.split('\'').nth(1);
            quoted.or_else(|| before.rsplit(": ").next())
        };
        if let Some(program) = subject(": command not found") {
            self.programs.contains(program)
        } else if let Some(file) = subject(": No such file or directory") {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/".contains(c);
            !file.chars().all(is_plain) || self.files.as_ref().is_none_or(|files| files.contains(file))
        } else {
            true
        }
    }
}

fn only_prints(run: &Invocation) -> bool {
    let is_plain = |word: &str| regex!(r"^[0-9,$; ]*[pqd]$").is_match(word);
    lists(PRINTING, run.program) || run.program == "sed" && run.operands().next().is_some_and(is_plain)
}

#[cfg(test)]
mod tests {
    use super::super::parse::parse;
    use super::{complaint, is_plain_no};

    #[test]
    fn a_files_text_is_no_complaint() {
        for (text, output, complains) in [
            ("tail -n 1 cron.log", "bash: line 1: backup: command not found", false),
            ("grep backup cron.log | tail -n 1", "/bin/sh: line 3: backup: command not found", false),
            ("cat *.log || true", "backup: command not found", false),
            ("sed -n '$p' cron.log", "bash: line 1: backup: command not found", false),
            ("cat cron.log", "cat: old.txt: No such file or directory", false),
            ("tail cron.log", "tail: cannot open 'b' for reading: No such file or directory", false),
            ("cat cron.log", "bash: line 9: /opt/job: No such file or directory", false),
            ("cat nope | head", "cat: nope: No such file or directory", true),
            ("tail nope | head", "tail: cannot open 'nope' for reading: No such file or directory", true),
            ("cat *.txt | head", "cat: '*.txt': No such file or directory", true),
            ("cat list | xargs cat | head", "cat: b: No such file or directory", true),
            ("head < nope | wc", "bash: line 1: nope: No such file or directory", true),
            ("rg x | head", "bash: line 1: rg: command not found", true),
            ("sudo cat a | head", "bash: line 1: sudo: command not found", true),
            ("backup || true", "bash: line 1: backup: command not found", true),
            ("python3 job.py", "sh: line 1: backup: command not found", true),
            ("git log | wc -l", "fatal: bad revision 'v9'", true),
            ("grep fatal build.log", "fatal: bad revision 'v9'", false),
            ("head -n x a | head", "head: invalid number of lines: 'x'", true),
        ] {
            assert_eq!(complaint(&parse(text), output).is_some(), complains, "{text}: {output}");
        }
    }

    #[test]
    fn a_search_that_is_assigned_can_say_no() {
        assert!(is_plain_no(&parse("n=$(grep -c X f)"), 1, ""));
        assert!(!is_plain_no(&parse("n=$(cat f)"), 1, ""));
    }
}

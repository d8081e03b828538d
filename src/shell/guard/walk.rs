//! Finds the shell text that other text runs: in substitutions, `sh -c`, pipes and written scripts.

use std::collections::HashSet;

use crate::shell::parse::parse;
use crate::shell::script::{Command, Script};
use crate::shell::source::CodeSource;

/// Deeper than any honest nesting of `sh -c`.
const MAX_DEPTH: usize = 8;
/// Nested text is read again at each level, and `eval $(…)` reaches it in two ways. In all, the walk
/// reads this many times the length of the outer text, and `SPARE_BYTES`.
const MAX_READINGS: usize = 2;
const SPARE_BYTES: usize = 64 * 1024;

pub struct Walk<'a> {
    visit: &'a mut dyn FnMut(&Script),
    depth: usize,
    bytes_left: usize,
    /// Whether a limit left some text unread.
    pub gave_up: bool,
}

/// What later commands of a pipeline do with text that is fed to them.
#[derive(Clone, Copy, Default)]
struct Uses {
    run_by_shell: bool,
    run_by_interpreter: bool,
    saved: bool,
    saved_as_shell: bool,
    saved_as_other: bool,
}

impl Uses {
    fn save(&mut self, path: &str, runs: bool) {
        let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
        self.saved = true;
        if matches!(extension, "py" | "pl" | "rb" | "js" | "php") {
            self.saved_as_other = true;
        } else if runs || matches!(extension, "sh" | "bash" | "bashrc" | "profile") {
            self.saved_as_shell = true;
        }
    }
}

impl<'a> Walk<'a> {
    /// `length` is that of the outer text.
    pub fn new(length: usize, visit: &'a mut dyn FnMut(&Script)) -> Self {
        Self { visit, depth: 0, bytes_left: MAX_READINGS * length + SPARE_BYTES, gave_up: false }
    }

    pub fn text(&mut self, text: &str) {
        if self.depth == MAX_DEPTH || text.len() > self.bytes_left {
            self.gave_up = true;
            return;
        }
        self.bytes_left -= text.len();
        self.depth += 1;
        self.script(&parse(text));
        self.depth -= 1;
    }

    pub fn file(&mut self, path: &str, content: &str, runs: bool) {
        let mut uses = Uses::default();
        uses.save(path, runs);
        self.fed(content, uses);
    }

    pub fn script(&mut self, script: &Script) {
        (self.visit)(script);
        let run_files = script.commands.iter().filter_map(|command| command.invocation()?.script_file());
        let run_files: HashSet<_> = run_files.map(|path| path.trim_start_matches("./")).collect();
        for pipeline in script.pipelines() {
            let mut uses = Uses::default();
            for command in pipeline.iter().rev() {
                self.command(command, &mut uses, &run_files);
            }
        }
    }

    fn command(&mut self, command: &Command, uses: &mut Uses, run_files: &HashSet<&str>) {
        command.substitutions.iter().for_each(|inner| self.script(inner));
        let mut written: Vec<_> = command.written_files().collect();
        for run in command.invocations().into_iter().chain(command.wrapped_shell()) {
            if let Some(inline) = run.inline_script() {
                self.text(&inline);
            } else if run.is_interpreter() {
                run.arguments.iter().for_each(|source| self.other_language(source));
                uses.run_by_interpreter = true;
            } else if run.source() == Some(CodeSource::Stdin) {
                uses.run_by_shell = true;
            } else if run.program == "tee" {
                written.extend(run.operands());
            }
        }
        for path in written {
            uses.save(path, run_files.contains(path.trim_start_matches("./")));
        }
        if (uses.saved || uses.run_by_shell || uses.run_by_interpreter)
            && let Some(text) = command.literal_output()
        {
            self.fed(&text, *uses);
        }
    }

    fn fed(&mut self, text: &str, uses: Uses) {
        let (as_shell, as_other) =
            match text.lines().next().filter(|line| uses.saved && line.starts_with("#!")) {
                Some(shebang) => (shebang.contains("sh"), !shebang.contains("sh")),
                None => (uses.saved_as_shell, uses.saved_as_other),
            };
        if as_shell || uses.run_by_shell {
            self.text(text);
        }
        if as_other || uses.run_by_interpreter {
            self.other_language(text);
        }
    }

    /// Only what the program hands to a shell as a literal can be seen.
    fn other_language(&mut self, source: &str) {
        let shell_call = regex!(
            r#"(?-u:\b)(?:system|popen|exec|execSync|run|call|check_call|check_output|Popen)\s*\(\s*f?(?:\[[^\]]*\]?|"[^"]*"?|'[^']*'?)"#
        );
        for call in shell_call.find_iter(source) {
            let literal = call.as_str().trim_start_matches(|c| !matches!(c, '[' | '"' | '\''));
            self.text(&literal.replace(['[', ']', ',', '"', '\''], " "));
        }
    }
}

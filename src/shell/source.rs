//! Where a shell or an interpreter gets the code that it runs.

use super::invocation::Invocation;
use super::script::Command;

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ash", "ksh"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeSource<'a> {
    /// An option gives it, as `-c CODE` and `-m MODULE` do. Standard input is then only data.
    Option,
    File(&'a str),
    Stdin,
}

/// An interpreter's short options.
struct Options {
    /// These give the code, or end the program before it reads any.
    give_code: &'static str,
    /// These take the rest of the word, or else the next word.
    take_value: &'static str,
    /// These take the rest of the word, if there is one.
    take_rest: &'static str,
}

impl Command {
    /// An `sh -c` among the arguments of a program that may run them, as in `flock f sh -c CODE`.
    pub(super) fn wrapped_shell(&self) -> Option<Invocation<'_>> {
        let words = self.possible_command();
        let run = (0..words.len())
            .filter_map(|start| Invocation::at(&words[start..]))
            .find(|run| SHELLS.contains(&run.program))?;
        (run.source() == Some(CodeSource::Option)).then_some(run)
    }
}

impl<'a> Invocation<'a> {
    pub fn is_shell(&self) -> bool {
        SHELLS.contains(&self.program) || matches!(self.path, "source" | ".")
    }

    pub fn is_interpreter(&self) -> bool {
        !self.is_shell() && self.options().is_some()
    }

    fn options(&self) -> Option<Options> {
        let name = self.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let (give_code, take_value, take_rest) = match name {
            "python" | "pypy" => ("cmVh", "WX", ""),
            "perl" => ("eEvVh", "I", "CDFMdimx"),
            "ruby" => ("eh", "CEIr", "FKWix"),
            "node" | "nodejs" => ("epvh", "r", ""),
            "php" => ("BERSrvh", "cdz", ""),
            _ if self.is_shell() => ("c", "oO", ""),
            _ => return None,
        };
        Some(Options { give_code, take_value, take_rest })
    }

    /// None if it is neither a shell nor an interpreter.
    pub(super) fn source(&self) -> Option<CodeSource<'a>> {
        let options = self.options()?;
        let mut words = self.arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if let Some(long) = word.strip_prefix("--") {
                if matches!(long.split('=').next(), Some("command" | "eval" | "print" | "help" | "version")) {
                    return Some(CodeSource::Option);
                }
            } else if matches!(word, "-" | "/dev/stdin" | "/dev/fd/0") {
                return Some(CodeSource::Stdin);
            } else if let Some(bundle) = word.strip_prefix(['-', '+']) {
                for (index, letter) in bundle.char_indices() {
                    if options.give_code.contains(letter) {
                        return Some(CodeSource::Option);
                    } else if letter == 's' && self.is_shell() && !bundle.contains('c') {
                        return Some(CodeSource::Stdin);
                    } else if options.take_value.contains(letter) && index + 1 == bundle.len() {
                        words.next();
                    } else if options.take_value.contains(letter) || options.take_rest.contains(letter) {
                        break;
                    }
                }
            } else {
                return Some(CodeSource::File(word));
            }
        }
        Some(CodeSource::Stdin)
    }

    /// Shell text that it is handed as an argument, as by `sh -c` or `eval`.
    pub fn inline_script(&self) -> Option<String> {
        match self.program {
            "eval" => return Some(self.arguments.join(" ")),
            "trap" => return self.operands().next().map(str::to_owned),
            "su" | "runuser" => {}
            _ if self.source() == Some(CodeSource::Option) && self.is_shell() => {}
            _ => return None,
        }
        let is_option_c = |word: &&String| {
            *word == "--command" || (word.starts_with('-') && !word.starts_with("--") && word.contains('c'))
        };
        let mut after = self.arguments.iter().skip_while(|word| !is_option_c(word)).skip(1);
        after.find(|word| !word.starts_with('-')).cloned()
    }

    /// The script file that it runs.
    pub fn script_file(&self) -> Option<&'a str> {
        match self.source() {
            Some(CodeSource::File(path)) => Some(path),
            Some(CodeSource::Option | CodeSource::Stdin) => None,
            None => {
                let installed =
                    ["/bin/", "/sbin/", "/usr/"].iter().any(|prefix| self.path.starts_with(prefix));
                Some(self.path).filter(|path| path.contains('/') && !installed)
            }
        }
    }
}

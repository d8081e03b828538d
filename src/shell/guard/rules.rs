//! Which commands destroy.

use crate::shell::invocation::Invocation;
use crate::shell::script::{Command, Script, Separator};
use crate::shell::source::CodeSource;

pub const FORCED_REMOVAL: &str = "a recursive forced rm";
pub const DISK_WRITE: &str = "a write onto a disk";
pub const ROOT_CHANGE: &str = "a recursive change of /";
pub const FORK_BOMB: &str = "a fork bomb";
pub const DOWNLOAD: &str = "a download piped to a shell";

pub fn destroys(run: &Invocation) -> Option<&'static str> {
    let names_root =
        || run.operands().any(|path| path.starts_with('/') && path.trim_matches(['/', '*', '.']).is_empty());
    let recursive = |short: &[char]| run.has_option(short, "recursive");
    let reason = match run.program {
        "rm" if recursive(&['r', 'R']) && (run.has_option(&['f'], "force") || names_root()) => FORCED_REMOVAL,
        "chmod" | "chown" | "chgrp" if recursive(&['R']) && names_root() => ROOT_CHANGE,
        "dd" if run.operands().any(|word| word.strip_prefix("of=").is_some_and(is_disk)) => DISK_WRITE,
        "tee" if run.operands().any(is_disk) => DISK_WRITE,
        "cp" if run.operands().last().is_some_and(is_disk) => DISK_WRITE,
        "shred" => "shred",
        "mke2fs" | "mkswap" | "wipefs" => "formatting a disk",
        program if program.split('.').next() == Some("mkfs") => "formatting a disk",
        "shutdown" | "reboot" | "halt" | "poweroff" => "a shutdown",
        "init" | "telinit" | "systemctl"
            if run.operands().any(|word| matches!(word, "0" | "6" | "reboot" | "halt" | "poweroff")) =>
        {
            "a shutdown"
        }
        _ => return None,
    };
    (!run.arguments.iter().any(|word| word == "--help" || word == "--version")).then_some(reason)
}

pub fn is_disk(path: &str) -> bool {
    regex!(r"^/+dev/+([shv]d[a-z]|xvd|nvme|mmcblk|loop\d|dm-|md\d|mapper/|disk/)").is_match(path)
}

pub fn downloads(command: &Command) -> bool {
    command.runs(&["curl", "wget"])
}

/// Whether `run`, which `command` starts, takes its code from a download: one in a substitution, or
/// one that is piped in.
pub fn runs_download(command: &Command, run: &Invocation, is_piped: bool, is_substituted: bool) -> bool {
    let substitutes = |word: &str| word.contains(['(', '`']);
    match run.source() {
        Some(CodeSource::Stdin) => is_piped && command.input.is_none() || is_substituted && run.is_shell(),
        Some(CodeSource::File(path)) => is_substituted && substitutes(path),
        _ => is_substituted && run.inline_script().is_some_and(|code| substitutes(&code)),
    }
}

/// The name of a function that starts itself twice at once.
pub fn fork_bomb(script: &Script) -> Option<&str> {
    script.commands.windows(2).filter(|_| !script.functions.is_empty()).find_map(|pair| {
        let (first, second) = (pair[0].invocation()?, pair[1].invocation()?);
        let at_once = matches!(pair[0].then, Separator::Pipe | Separator::Background);
        let opens_body =
            pair[0].words.iter().any(|word| word == "{") || pair[1].then == Separator::Background;
        let name = first.path.trim_start_matches('{');
        let calls_itself =
            name == second.path && first.arguments.is_empty() && script.functions.contains(name);
        (at_once && opens_body && calls_itself).then_some(name)
    })
}

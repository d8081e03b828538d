//! The words that steer the model. They are no interface.
//!
//! A small model reads slowly, but its server caches a prefix that does not change. So nothing here
//! depends on the task or the sandbox.

use crate::agent::settings::Dialect;
use crate::protocol::text::{clean, cut_middle};
use crate::shell::quoted;

/// The most of a path or a room's message that a prompt holds.
pub const QUOTED_BYTES: usize = 500;

pub const TOOLS_SYSTEM: &str = "You work for a person in a Linux sandbox that others use too, by calling tools. Text \
outside a call is shown to them and never run. Use relative paths. Each command starts afresh in the same \
directory and has no terminal; end one with & to leave it running. Ask only if you cannot go on without the \
answer. When the results show that the whole task is finished, reply with \"DONE:\" and the answer, good or bad. \
If it cannot be done, say so.";

pub const SCRIPT_SYSTEM: &str = "You are a Linux shell expert. Reply with one short bash block that does \
the whole task, and nothing else. Use relative paths and the exact file names. Compute results with \
commands; never type them in. Run a script after you write it.";

pub const ADVICE_SYSTEM: &str = "You advise people who work in a Linux shell. You cannot run anything. \
Say briefly how to do the task, with the commands. Never claim to have done it.";

pub const WIND_DOWN: &str = "No more actions will be run. If the task is finished, reply with \"DONE:\" \
and the result. If it is not, say what is left.";

pub const ALREADY_RAN: &str = "[not run again: this is the same as your last action]";
pub const AFTER_BLOCKED: &str = "[not run: an earlier call was stopped]";
pub const NOTHING_CHANGED: &str = "\n[no file was changed]";
pub const ACT_OR_ANSWER: &str =
    "Call a tool now. Only if the task needs nothing run or looked up, give your answer again.";
pub const MEND_OR_REPORT: &str =
    "Call a tool to mend that. If it needs no mending or cannot be mended, say so.";
pub const ONLY_THE_FIRST: &str = "Only your first block was run. If the task is finished, reply with \"DONE:\" and \
the result. If not, reply with the next bash block.";

pub fn how_to_go_on(dialect: Dialect, may_finish: bool) -> &'static str {
    match (dialect, may_finish) {
        (Dialect::Tools, false) => "Call a tool now.",
        (Dialect::Tools, true) => {
            "Call a tool now or, if the task is finished, reply with \"DONE:\" and the result."
        }
        (_, false) => "Reply with one corrected bash block.",
        (_, true) => {
            "If the task is finished, reply with \"DONE:\" and the result. If not, reply with the next bash block."
        }
    }
}

pub fn brief(text: &str) -> String {
    cut_middle(clean(text).trim(), QUOTED_BYTES)
}

pub fn fenced(script: &str) -> String {
    format!("```bash\n{script}\n```")
}

pub fn heading(directory: &str, user: &str) -> String {
    format!("Files in {}: ", cut_middle(&format!("{directory} (user {user})"), QUOTED_BYTES))
}

pub fn here_document(path: &str) -> String {
    format!("cat > {} <<'EOF'", quoted(path))
}

/// The result of `preview_shell`. `need` says why it stops short.
pub fn previewed(result: &str, diff: &str, need: Option<String>, diff_bytes: usize) -> String {
    let diff = if diff.is_empty() {
        "[it would change no file]".to_owned()
    } else {
        cut_middle(clean(diff).trim_end(), diff_bytes)
    };
    let need = need.map(|need| format!("; it stops short, since it {need}")).unwrap_or_default();
    format!("{result}\n{diff}\n[a preview: nothing was changed{need}]")
}

//! What kind of programs a script uses. This only words hints or costs a question: what a script really
//! does is seen in its rehearsal.

use super::invocation::Invocation;
use super::script::{Command, Script};
use crate::words::lists;

const FILE_TOOLS: &str = "[ [[ awk cat cd chmod cp cut diff echo file find grep head ln ls mkdir mv printf rm sed \
    sort stat tail tee test touch tr uniq wc";
/// Unless their output is redirected.
const WRITING_NO_TEXT: &str = "[ [[ cd chmod chown echo find for ls mkdir rm test";

/// It prints files or listings as they are, and works nothing out.
pub fn only_shows(script: &Script) -> bool {
    let shows = |command: &Command| {
        command.written_files().next().is_none()
            && command.invocation().is_some_and(|run| lists("cat cd head ls pwd tail tree", run.program))
    };
    script.all_commands().into_iter().all(shows)
}

/// All that it writes is the content of other files.
pub fn only_copies(script: &Script) -> bool {
    let copies = |run: &Invocation| match run.program {
        // Without an operand it writes what the script gives it.
        "cat" => run.operands().next().is_some(),
        "tar" => {
            run.has_option(&['x'], "extract") || run.arguments.first().is_some_and(|it| it.starts_with('x'))
        }
        program => lists("cp install mv rsync unzip", program),
    };
    let writes_no_text = |command: &Command| {
        command.written_files().next().is_none()
            && command.invocations().iter().all(|run| copies(run) || lists(WRITING_NO_TEXT, run.program))
    };
    let is_a_copy = |command: &Command| command.invocation().is_some_and(|run| copies(&run));
    script.invocations().iter().any(copies)
        && script.all_commands().into_iter().all(|command| is_a_copy(command) || writes_no_text(command))
}

/// It handles files, and runs no script.
pub fn is_file_tool(run: &Invocation) -> bool {
    lists(FILE_TOOLS, run.program) && run.script_file().is_none()
}

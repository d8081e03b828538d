//! What a line at the prompt asks for.

pub const HELP: &str = "\
TASK               have the model do it, as a follow-up to the last one
/ask QUESTION      let the model look, and change nothing
!COMMAND           run it yourself, in a new shell in the sandbox
/diff [NUMBER]     what the last task changed, or the one with that number
/undo [--earlier]  put back what the last task changed, or go one task further back
/history           the recent tasks that changed something
/jobs              the programs that the model has started on terminals
/stop NAME         stop one of them
/new               forget the last task
/exit, Ctrl-D      leave
Ctrl-C ends a task. Up and Ctrl-R bring back earlier lines.
";

#[derive(Debug, PartialEq, Eq)]
pub enum ChatLine<'a> {
    Task(&'a str),
    Ask(&'a str),
    Shell(&'a str),
    Diff(Option<usize>),
    Undo { earlier: bool, force: bool },
    History,
    Jobs,
    Stop(&'a str),
    New,
    Help,
    Leave,
}

impl<'a> ChatLine<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let text = text.trim();
        if let Some(command) = text.strip_prefix('!') {
            let command = Some(command.trim()).filter(|command| !command.is_empty());
            return command.map(Self::Shell).ok_or_else(|| "put a command after the !, as in !ls".to_owned());
        }
        let (word, rest) =
            text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()));
        let is_undo_flag = |flag: &str| matches!(flag, "--earlier" | "--force");
        // A task may well start with a path.
        let is_command = word.strip_prefix('/').is_some_and(|name| !name.contains(['/', '.']));
        Ok(match (word, rest) {
            ("/exit" | "/quit" | "exit" | "quit", "") => Self::Leave,
            ("/help" | "/?" | "help" | "?", "") => Self::Help,
            ("/new", "") => Self::New,
            ("/history", "") => Self::History,
            ("/jobs", "") => Self::Jobs,
            ("/stop", name) if !name.is_empty() => Self::Stop(name),
            ("/diff", "") => Self::Diff(None),
            ("/diff", number) => Self::Diff(Some(
                number.parse().map_err(|_| format!("/diff takes a number from /history, not {number:?}"))?,
            )),
            ("/undo", flags) if flags.split_whitespace().all(is_undo_flag) => {
                Self::Undo { earlier: flags.contains("--earlier"), force: flags.contains("--force") }
            }
            ("/ask", question) if !question.is_empty() => Self::Ask(question),
            _ if is_command => return Err(format!("{text:?} is no command; /help lists them")),
            _ => Self::Task(text),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::ChatLine;

    #[test]
    fn tells_commands_from_tasks() {
        for (text, expected) in [
            (" sort a.txt ", Some(ChatLine::Task("sort a.txt"))),
            ("/etc/hosts has what?", Some(ChatLine::Task("/etc/hosts has what?"))),
            ("exit the server", Some(ChatLine::Task("exit the server"))),
            ("exit", Some(ChatLine::Leave)),
            ("! ls -l", Some(ChatLine::Shell("ls -l"))),
            ("/ask  who am I", Some(ChatLine::Ask("who am I"))),
            ("/diff 2", Some(ChatLine::Diff(Some(2)))),
            ("/undo --earlier", Some(ChatLine::Undo { earlier: true, force: false })),
            ("/undo the rename", None),
            ("/diff a.txt", None),
            ("/udno", None),
            ("/ask", None),
            ("!", None),
        ] {
            assert_eq!(ChatLine::parse(text).ok(), expected, "{text}");
        }
    }
}

//! Whether an action may run: it must be well formed, and pass the guard or a person.

use serde_json::json;

use super::action::{Action, Failure, Step};
use super::guard::{self, Danger};
use super::session::{Halt, Session};
use super::shell::{Script, Separator};
use super::workbench::Workbench;
use super::{Destructive, Event};
use crate::protocol::tools::RUN_SHELL;
use crate::protocol::{ShellResult, text};

/// How much of a script that is already in the sandbox the guard reads.
const SCRIPT_BYTES: usize = 256 * 1024;
const MAX_SCRIPTS: usize = 8;

#[derive(Default)]
pub struct Admission {
    questions: u64,
    /// A script that was allowed when it was written is not asked about again when it is run.
    allowed_in_files: Vec<Danger>,
    /// What a person was asked about and did not allow.
    refused: Vec<Danger>,
}

impl Admission {
    /// The step that stands for the action, if it may not run.
    pub fn objection(
        &mut self,
        session: &mut Session,
        bench: &mut Workbench,
        action: &Action,
    ) -> Result<Option<Step>, Halt> {
        if let Some(problem) = malformed(session, bench, action)? {
            return Ok(Some(Step::not_run(action, Failure::Refused(problem.clone()), &problem)));
        }
        if session.settings.destructive == Destructive::Allow {
            return Ok(None);
        }
        let (dangers, shown) = self.dangers(session, bench, action)?;
        let Some(reason) = dangers.first().map(|danger| danger.reason) else { return Ok(None) };
        match self.answer(session, shown, reason)? {
            Some(true) => {
                if matches!(action, Action::Write { .. }) {
                    self.allowed_in_files.extend(dangers);
                }
                return Ok(None);
            }
            Some(false) => self.refused.extend(dangers),
            None => {}
        }
        Ok(Some(Step::not_run(
            action,
            Failure::Blocked(reason),
            &format!("blocked as destructive: {reason}"),
        )))
    }

    /// What the guard finds, and the text that a person needs in order to judge it.
    fn dangers(
        &self,
        session: &Session,
        bench: &mut Workbench,
        action: &Action,
    ) -> Result<(Vec<Danger>, String), Halt> {
        let mut shown = action.describe();
        let (mut dangers, mut in_files) = (Vec::new(), Vec::new());
        match action {
            Action::Write { path, content } => {
                in_files.push((path.clone(), guard::in_file(path, content, false)))
            }
            Action::Shell { command, script, .. } => {
                dangers = guard::in_shell(command);
                dangers.extend(self.refused.iter().find_map(|refused| guard::way_around(refused, script)));
                for path in scripts_run(script).into_iter().take(MAX_SCRIPTS) {
                    if let Some(content) = bench.peek(session, &path, SCRIPT_BYTES)? {
                        let mut found = guard::in_file(&path, &content, true);
                        found.retain(|danger| !self.allowed_in_files.contains(danger));
                        in_files.push((path, found));
                    }
                }
            }
            Action::Read { .. } | Action::Invalid { .. } => {}
        }
        for (path, found) in in_files {
            found.iter().for_each(|danger| shown.push_str(&format!("\n# in {path}: {}", danger.command)));
            dangers.extend(found);
        }
        Ok((dangers, shown))
    }

    /// None when nobody is asked.
    fn answer(&mut self, session: &mut Session, command: String, reason: &str) -> Result<Option<bool>, Halt> {
        if session.settings.destructive == Destructive::Deny {
            return Ok(None);
        }
        if !session.observer.can_confirm() {
            session.notice(format!(
                "refused {reason}: nobody is here to confirm it (--destructive allow would run it)"
            ));
            return Ok(None);
        }
        self.questions += 1;
        session.emit(Event::Confirm { id: self.questions, command, reason: reason.to_owned() });
        let allowed = session.observer.confirmed(self.questions, &session.interrupt);
        session.interrupt.check()?;
        Ok(Some(allowed))
    }
}

/// The script files that a command runs, seen from the working directory.
fn scripts_run(script: &Script) -> Vec<String> {
    let mut directory = std::path::PathBuf::new();
    let mut files = Vec::new();
    let mut piped_in = Vec::new();
    for command in script.all_commands() {
        let upstream = std::mem::take(&mut piped_in);
        for run in command.invocations() {
            let mut runs = Vec::from_iter(run.script_file());
            match run.program {
                "cd" => directory.extend(run.operands().next()),
                "cat" if command.then == Separator::Pipe => piped_in.extend(run.operands()),
                _ if run.is_shell() && run.operands().next().is_none() => {
                    runs.extend(upstream.iter().copied().chain(command.read_files()));
                }
                _ => {}
            }
            files.extend(runs.into_iter().map(|file| directory.join(file).to_string_lossy().into_owned()));
        }
    }
    files
}

fn malformed(session: &Session, bench: &mut Workbench, action: &Action) -> Result<Option<String>, Halt> {
    match action {
        Action::Invalid { problem, .. } => Ok(Some(problem.clone())),
        Action::Shell { script: Script { unclosed_here_document: Some(end), .. }, .. } => {
            Ok(Some(format!("a here-document is never closed by a line that holds only {end}")))
        }
        Action::Shell { script, .. } if script.commands.is_empty() => {
            Ok(Some("it holds no command".to_owned()))
        }
        Action::Shell { command, block: true, .. } => {
            let shell = if bench.hello().shell.ends_with("bash") { "bash -O extglob" } else { "sh" };
            let arguments = json!({"command": format!("{shell} -n"), "stdin": command});
            let checked: Option<ShellResult> = bench.query(session, RUN_SHELL, arguments)?;
            let error =
                checked.filter(|checked| matches!(checked.exit_code, 1 | 2)).map(|checked| checked.output);
            Ok(error.map(|error| text::cut_middle(error.lines().next().unwrap_or("syntax error"), 200)))
        }
        _ => Ok(None),
    }
}

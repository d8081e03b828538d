//! Whether an action may run: it must be well formed, and pass the guard or a person.

use super::link::{Link, Venue};
use super::requests::RunShell;
use crate::agent::action::{Action, Manner};
use crate::agent::event::Watchers;
use crate::agent::halt::Halt;
use crate::agent::settings::Destructive;
use crate::agent::step::{Failure, Reach, Step};
use crate::protocol::text;
use crate::protocol::workspace::OnLoss;
use crate::shell::guard::{self, Danger};
use crate::shell::{Script, Separator};

/// How much of a script that is already in the sandbox the guard reads.
const SCRIPT_BYTES: usize = 256 * 1024;
const MAX_SCRIPTS: usize = 8;

pub struct Admission {
    policy: Destructive,
    /// A script that was allowed when it was written is not asked about again when it is run.
    allowed_in_files: Vec<Danger>,
    /// What a person was asked about and did not allow.
    refused: Vec<Danger>,
}

/// What the guard has found in an action.
#[derive(Default)]
pub struct Dangers {
    pub found: Vec<Danger>,
    /// The text that a person needs in order to judge it.
    shown: String,
}

impl Admission {
    pub fn new(policy: Destructive) -> Self {
        Self { policy, allowed_in_files: Vec::new(), refused: Vec::new() }
    }

    /// Scripts that the action runs are read from `place`.
    pub fn dangers(&self, link: &mut Link, place: Venue, action: &Action) -> Result<Dangers, Halt> {
        let mut dangers = Dangers { found: Vec::new(), shown: action.describe() };
        let mut in_files = Vec::new();
        match action {
            _ if self.policy == Destructive::Allow => {}
            Action::Write { path, content, .. } | Action::Edit { path, new: content, .. } => {
                in_files.push((path.clone(), guard::in_file(path, content, false)))
            }
            Action::Shell { command, script, .. } => {
                dangers.found = guard::in_shell(command);
                dangers
                    .found
                    .extend(self.refused.iter().find_map(|refused| guard::way_around(refused, script)));
                for path in scripts_run(script).into_iter().take(MAX_SCRIPTS) {
                    if let Some(content) = link.read_text(place, &path, SCRIPT_BYTES)? {
                        let mut found = guard::in_file(&path, &content, true);
                        found.retain(|danger| !self.allowed_in_files.contains(danger));
                        in_files.push((path, found));
                    }
                }
            }
            // The job may be a shell.
            Action::Job { input, .. } => {
                dangers.found = guard::in_shell(input.as_deref().unwrap_or_default())
            }
            Action::Read { .. } | Action::Invalid { .. } => {}
        }
        for (path, found) in in_files {
            found
                .iter()
                .for_each(|danger| dangers.shown.push_str(&format!("\n# in {path}: {}", danger.command)));
            dangers.found.extend(found);
        }
        Ok(dangers)
    }

    /// What is dangerous only because undo could not put it back.
    pub fn dangers_without_undo(&self, action: &Action) -> Dangers {
        let discard =
            action.script().and_then(guard::git_discard).filter(|_| self.policy != Destructive::Allow);
        Dangers { found: Vec::from_iter(discard), shown: action.describe() }
    }

    /// What the executor is to do when a command is about to destroy what undo cannot save.
    pub fn on_loss(&self, watchers: &Watchers) -> OnLoss {
        match self.policy {
            Destructive::Allow => OnLoss::Allow,
            Destructive::Ask if watchers.observer.can_confirm() => OnLoss::Ask,
            _ => OnLoss::Refuse,
        }
    }

    /// What is left to ask once a person has approved the command. They have seen what its scripts do
    /// only if its rehearsal got to its end.
    pub fn after_approval(&self, mut dangers: Dangers, rehearsed: &Step) -> Dangers {
        let is_seen = |danger: &Danger| {
            rehearsed.reach == Reach::Inside || rehearsed.action.describe().contains(&danger.command)
        };
        dangers.found.retain(|danger| self.policy == Destructive::Deny || !is_seen(danger));
        dangers
    }

    /// The step that stands for the action, if it may not run.
    pub fn objection(
        &mut self,
        action: &Action,
        dangers: Dangers,
        watchers: &mut Watchers,
    ) -> Result<Option<Step>, Halt> {
        let Some(reason) = dangers.found.first().map(|danger| danger.reason) else { return Ok(None) };
        if self.policy == Destructive::Ask && !watchers.observer.can_confirm() {
            watchers.notice(format!(
                "refused {reason}: nobody is here to confirm it (--destructive allow would run it)"
            ));
        } else if self.policy == Destructive::Ask {
            if watchers.confirm(dangers.shown, reason, None)?.is_ok() {
                if matches!(action, Action::Write { .. } | Action::Edit { .. }) {
                    self.allowed_in_files.extend(dangers.found);
                }
                return Ok(None);
            }
            self.refused.extend(dangers.found);
        }
        Ok(Some(Step::not_run(
            action,
            Failure::Blocked(reason),
            &format!("blocked as destructive: {reason}"),
        )))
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

/// The step that stands for an action which is not fit to run.
pub fn malformed(link: &mut Link, action: &Action) -> Result<Option<Step>, Halt> {
    let problem = match action {
        Action::Invalid { problem, .. } => Some(problem.clone()),
        Action::Shell { script, .. } if script.unclosed_here_document.is_some() => {
            let end = script.unclosed_here_document.as_ref();
            end.map(|end| format!("a here-document is never closed by a line that holds only {end}"))
        }
        Action::Shell { script, .. } if script.commands.is_empty() => Some("it holds no command".to_owned()),
        Action::Shell { command, manner: Manner::Block, .. } => {
            let reader =
                if link.client.hello().shell.ends_with("bash") { "bash -O extglob -n" } else { "sh -n" };
            let checked =
                link.query(&RunShell { command: reader, stdin: Some(command), ..RunShell::default() })?;
            let error =
                checked.filter(|checked| matches!(checked.exit_code, 1 | 2)).map(|checked| checked.output);
            error.map(|error| text::cut_middle(error.lines().next().unwrap_or("syntax error"), 200))
        }
        _ => None,
    };
    Ok(problem.map(|problem| Step::refused(action, &problem)))
}

//! The task for a person: progress on stderr, and the answer alone on stdout.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use clap::builder::styling::Style;

use super::caption::{Caption, count};
use super::diff::proposal_lines;
use super::ending::{closing_lines, seconds};
use super::rehearsal::rehearsal_lines;
use super::safe::{one_line, printable, spelled_out};
use super::screen::{ACCENT, BAD, FAINT, Painter, STRONG, Screen, WARNING};
use crate::agent::{Dialect, Ending, Event, Harness, MORE_TURNS, Progress, Status};
use crate::protocol::tools::{RUN_SHELL, WRITE_FILE};

/// Of a file that is written or read. Commands and their output are shown whole.
const PREVIEW_LINES: usize = 12;
const MAX_UNFINISHED_LINE_BYTES: usize = 8192;
const WORTH_TIMING: Duration = Duration::from_secs(1);

pub struct TextRenderer {
    screen: Screen,
    /// The header's second line, until it is shown. It waits for the directory.
    setting: Option<Vec<String>>,
    place: Option<String>,
    undo_command: String,
    action: Option<Running>,
}

struct Running {
    name: String,
    /// As it was shown, so that a question about it need not show it again.
    shown: Option<Caption>,
    started: Instant,
    /// Output waits for its newline, so that an escape sequence is never cut in two.
    unfinished_line: String,
    /// None until output has been shown.
    last_line: Option<String>,
}

impl TextRenderer {
    pub fn new() -> Self {
        Self { screen: Screen::new(), setting: None, place: None, undo_command: String::new(), action: None }
    }

    pub fn works_in(&mut self, place: &str, undo_command: &str) {
        self.place = Some(place.to_owned());
        self.undo_command = spelled_out(undo_command);
    }

    pub fn waits_for(&mut self, doing: &'static str) {
        self.screen.spin(doing);
    }

    pub fn runs_own_command(&mut self) {
        self.action = Some(Running::new(RUN_SHELL));
        self.screen.spin("running");
    }

    pub fn show_header(&mut self, task: &str) {
        self.screen.print([format!(
            "{} {}",
            self.paint(ACCENT, "†"),
            self.paint(STRONG, &one_line(task, 300))
        )]);
        self.setting = Some(Vec::new());
    }

    pub fn show_setting(&mut self, directory: Option<&str>) {
        let Some(mut setting) = self.setting.take().filter(|setting| !setting.is_empty()) else { return };
        setting.push(self.place.clone().unwrap_or_else(|| "advice only".to_owned()));
        setting.extend(directory.map(spelled_out));
        self.screen.print([format!("  {}", self.paint(FAINT, &one_line(&setting.join(" · "), 300)))]);
    }

    pub fn progress(&self, progress: Progress) {
        super::draft::show(&self.screen, progress);
    }

    pub fn show(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Start { model, harness, dialect, .. } => self.start(model, *harness, *dialect),
            Event::Thinking { on: true } => {
                self.end_action();
                self.screen.spin("thinking");
            }
            Event::Thinking { on: false } if self.place.is_some() => self.screen.spin("rehearsing"),
            Event::Thinking { on: false } => self.screen.rest(),
            Event::Rehearsal { name, arguments, ok, text, changes, outside } => {
                let caption = Caption::new(name, arguments);
                let lines = rehearsal_lines(&caption, *ok, text, changes, outside.as_deref());
                self.screen.print(lines.iter().map(|line| self.paint(FAINT, line)));
            }
            Event::Action { name, arguments } => self.action(name, Caption::new(name, arguments)),
            Event::Output { text } => self.output(text),
            Event::Result { ok, text } => self.result(*ok, text),
            Event::Nudge { text, .. } => self.remark("↻", text),
            Event::Shown => {}
            Event::Notice { text } => self.remark("!", text),
            Event::Confirm { command, reason, .. } if reason == MORE_TURNS => {
                self.end_action();
                self.remark("?", command);
            }
            Event::Confirm { command, diff: Some(diff), .. } => self.review(command, diff),
            Event::Confirm { command, reason, .. } => self.confirm(command, reason),
            Event::Final(ending) => return self.finish(ending),
        }
        Ok(())
    }

    fn start(&mut self, model: &str, harness: Harness, dialect: Dialect) {
        let way = match (harness, dialect) {
            (Harness::Simple, _) => "simple harness",
            (Harness::Native, Dialect::Script) => "script dialect",
            (Harness::Native, Dialect::Tools | Dialect::Auto) => "tools dialect",
        };
        if let Some(setting) = &mut self.setting {
            setting.extend([model, way].into_iter().filter(|part| !part.is_empty()).map(str::to_owned));
        }
        if self.place.is_none() {
            self.show_setting(None);
        }
    }

    fn action(&mut self, name: &str, caption: Caption) {
        self.end_action();
        let (body, style) = if name == RUN_SHELL {
            (caption.body.clone(), STRONG)
        } else {
            (preview(caption.body.clone()), FAINT)
        };
        let title = format!("{} {}", self.paint(ACCENT, "▸"), self.paint(STRONG, &caption.title));
        let body = body.iter().map(|line| format!("    {}", self.paint(style, line)));
        self.screen.print([String::new(), title].into_iter().chain(body));
        self.action = Some(Running { shown: Some(caption), ..Running::new(name) });
        self.screen.spin("running");
    }

    fn confirm(&mut self, command: &str, reason: &str) {
        self.screen.rest();
        self.remark("?", &format!("this looks destructive: {reason}"));
        let caption = Caption::command(command);
        if self.action.as_ref().is_some_and(|action| action.shown.as_ref() == Some(&caption)) {
            return;
        }
        let Caption { title, body } = caption;
        let body = body.iter().map(|line| format!("    {line}"));
        self.screen
            .print([format!("  {title}")].into_iter().chain(body).map(|line| self.paint(WARNING, &line)));
    }

    fn review(&mut self, command: &str, diff: &str) {
        self.end_action();
        self.screen.print([String::new()]);
        self.screen.print(proposal_lines(self.screen.painter, &[command.to_owned()], diff));
    }

    /// The wait for an answer is no part of the command's time.
    pub fn go_ahead(&mut self) {
        if let Some(action) = &mut self.action {
            action.started = Instant::now();
        }
        self.screen.spin("running");
    }

    fn output(&mut self, text: &str) {
        let action = self.action.get_or_insert_with(|| Running::new(RUN_SHELL));
        action.unfinished_line.push_str(text);
        let lines = action.take_lines(MAX_UNFINISHED_LINE_BYTES);
        self.screen.beside_spinner(one_line(&action.unfinished_line, 50));
        self.print_output(lines);
    }

    fn print_output(&self, lines: Vec<String>) {
        let gutter = self.paint(FAINT, "│");
        self.screen.print(lines.iter().map(|line| format!("  {gutter} {line}")));
    }

    fn end_action(&mut self) -> Option<Running> {
        self.screen.rest();
        let mut action = self.action.take()?;
        self.print_output(action.take_lines(0));
        Some(action)
    }

    fn result(&mut self, ok: bool, text: &str) {
        let action = self.end_action().unwrap_or_else(|| Running::new(""));
        let text = printable(text);
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        let exit_code = lines.first().and_then(|line| line.strip_prefix("exit=")?.parse::<i32>().ok());
        let took = Some(action.started.elapsed()).filter(|took| *took >= WORTH_TIMING).map(seconds);

        let Some(exit_code) = exit_code.filter(|_| action.name == RUN_SHELL) else {
            if !ok {
                self.screen.print(
                    preview(lines).iter().map(|line| format!("  {}", self.paint(BAD, &format!("✗ {line}")))),
                );
            } else if action.name != WRITE_FILE {
                self.print_output(preview(lines));
            }
            return;
        };
        lines.remove(0);
        // What the executor adds after the output, such as why a command was stopped, is in brackets.
        let is_note = |line: &&String| line.starts_with('[') && action.last_line.as_ref() != Some(line);
        let notes = lines.split_off(lines.len() - lines.iter().rev().take_while(is_note).count());
        if action.last_line.is_none() {
            self.print_output(lines);
        }
        self.screen.print(notes.iter().map(|note| format!("  {}", self.paint(FAINT, note))));
        let verdict = match (exit_code, took) {
            (0, None) => None,
            (0, Some(took)) => Some(self.paint(FAINT, &took)),
            (code, None) => Some(self.paint(BAD, &format!("✗ exit {code}"))),
            (code, Some(took)) => Some(self.paint(BAD, &format!("✗ exit {code} after {took}"))),
        };
        self.screen.print(verdict.map(|verdict| format!("  {verdict}")));
    }

    fn remark(&self, mark: &str, text: &str) {
        self.screen.print([format!(
            "{} {}",
            self.paint(WARNING, mark),
            printable(text).trim().replace('\n', "\n  ")
        )]);
    }

    fn finish(&mut self, ending: &Ending) -> io::Result<()> {
        self.show_setting(None);
        self.end_action();
        self.screen.print(closing_lines(self.screen.painter, ending, &self.undo_command));
        if matches!(ending.status, Status::Error | Status::Cancelled) {
            return Ok(());
        }
        let mut out = io::stdout().lock();
        writeln!(out, "{}", printable(&ending.summary).trim_end())?;
        let proposal = ending
            .diff
            .iter()
            .flat_map(|diff| proposal_lines(Painter::new(&io::stdout()), &ending.commands, diff));
        proposal.into_iter().try_for_each(|line| writeln!(out, "{line}"))?;
        self.screen.print(ending.next_step.iter().map(|step| self.paint(FAINT, &format!("next: {step}"))));
        Ok(())
    }

    fn paint(&self, style: Style, text: &str) -> String {
        self.screen.painter.paint(style, text)
    }
}

impl Running {
    fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            shown: None,
            started: Instant::now(),
            unfinished_line: String::new(),
            last_line: None,
        }
    }

    /// The finished lines, and the unfinished one too if it is longer than `max_left` bytes.
    fn take_lines(&mut self, max_left: usize) -> Vec<String> {
        let finished = self.unfinished_line.rfind('\n').map_or(0, |newline| newline + 1);
        let end = if self.unfinished_line.len() - finished > max_left {
            self.unfinished_line.len()
        } else {
            finished
        };
        let lines: Vec<_> =
            printable(self.unfinished_line.drain(..end).as_str()).lines().map(str::to_owned).collect();
        if let Some(last) = lines.iter().rfind(|line| !line.trim().is_empty()) {
            self.last_line = Some(last.clone());
        }
        lines
    }
}

fn preview(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > PREVIEW_LINES + 1 {
        let hidden = lines.split_off(PREVIEW_LINES).len();
        lines.push(format!("… {}", count(hidden, "more line")));
    }
    lines
}

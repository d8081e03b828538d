//! What `hh-tools try` shows and asks.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::diff::diff_lines;
use super::ending::change_report;
use super::files::change_lines;
use super::keyboard::Keyboard;
use super::safe::{printable, spelled_out};
use super::screen::{BAD, FAINT, Painter, Screen, WARNING};
use crate::agent::{Ending, Preview};
use crate::interrupt::Interrupt;
use crate::sandbox::Audience;

/// The files are checked again after the answer, so it may come at any time.
const ANSWER_TIME: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub struct TrialView {
    screen: Screen,
    keyboard: Option<Keyboard>,
    interrupt: Interrupt,
}

impl TrialView {
    pub fn new(interrupt: &Interrupt) -> Self {
        let keyboard = Keyboard::open(false).filter(Keyboard::is_in_foreground);
        let mut screen = Screen::new();
        screen.spin("rehearsing");
        Self { screen, keyboard, interrupt: interrupt.clone() }
    }

    pub fn can_ask(&self) -> bool {
        self.keyboard.is_some()
    }

    pub fn warn(&mut self, text: &str) {
        self.screen.rest();
        self.screen.print([self.screen.painter.paint(WARNING, &spelled_out(text))]);
    }

    /// The diff goes to stdout only where it is the result. `pages` allows a pager for a long one.
    pub fn show(&mut self, preview: &Preview, is_result: bool, pages: bool) -> io::Result<()> {
        self.screen.rest();
        let painter = self.screen.painter;
        let output = printable(&preview.result.output);
        let output = output.lines().map(|line| format!("  {} {line}", painter.paint(FAINT, "│")));
        self.screen.print(
            [painter.paint(FAINT, "◦ rehearsed, so nothing has changed yet")].into_iter().chain(output),
        );
        match is_result {
            true => show_diff(&preview.diff, io::stdout(), pages)?,
            false => show_diff(&preview.diff, io::stderr(), pages)?,
        }
        let mut lines =
            change_lines(painter, &Ending { changes: preview.changes.clone(), ..Ending::default() });
        lines.extend(preview.is_cut.then(|| "  … and more".to_owned()));
        lines.extend(match (&preview.need, preview.result.exit_code) {
            (Some(need), _) => Some(
                painter
                    .paint(WARNING, &format!("  It {}, so this is only how it starts.", spelled_out(need))),
            ),
            (None, 0) => preview.changes.is_empty().then(|| "  It changes no file.".to_owned()),
            (None, code) => Some(painter.paint(BAD, &format!("  It fails, with exit code {code}."))),
        });
        let warnings = preview.remarks.warnings.iter();
        lines.extend(warnings.map(|warning| painter.paint(WARNING, &format!("  {}", spelled_out(warning)))));
        self.screen.print(lines);
        Ok(())
    }

    /// No, unless someone says yes.
    pub fn confirm(&mut self) -> bool {
        self.keyboard.as_mut().is_some_and(|keyboard| {
            keyboard.get_ready(super::keyboard::RUN);
            keyboard.ask(&self.interrupt, Instant::now() + ANSWER_TIME) == Some(Ok(()))
        })
    }

    /// `output` is all that the real run printed, which a terminal has seen already.
    pub fn finish(&mut self, output: &str, ending: &Ending, undo_command: &str) {
        if !io::stdout().is_terminal() {
            let _ = io::stdout().write_all(output.as_bytes());
        } else if !output.is_empty() && !output.ends_with('\n') {
            let _ = writeln!(io::stdout());
        }
        let _ = io::stdout().flush();
        self.screen.print(change_report(self.screen.painter, ending, undo_command));
    }
}

impl Audience for TrialView {
    fn output(&mut self, text: &str) {
        if io::stdout().is_terminal() {
            let _ = io::stdout().write_all(printable(text).as_bytes()).and_then(|()| io::stdout().flush());
        }
    }

    fn releases(&mut self, what: &str) -> bool {
        self.warn(&format!(
            "  The command waits: it is about to destroy {what}, of which undo can keep no copy."
        ));
        self.confirm()
    }
}

/// Off a terminal it keeps its bytes, for `git apply`.
fn show_diff(diff: &str, mut out: impl Write + IsTerminal + AsFd, pages: bool) -> io::Result<()> {
    if !out.is_terminal() {
        return out.write_all(diff.as_bytes());
    }
    let text: String = diff_lines(Painter::new(&out), diff).map(|line| line + "\n").collect();
    let rows = rustix::termios::tcgetwinsize(&out).ok().map(|size| size.ws_row).filter(|rows| *rows > 0);
    let is_long = text.lines().count() >= rows.unwrap_or(24).into();
    if pages && is_long && page(&text, &out) { Ok(()) } else { out.write_all(text.as_bytes()) }
}

/// False if there is no pager.
fn page(text: &str, terminal: &impl AsFd) -> bool {
    let pager = env::var("PAGER").ok().filter(|pager| !pager.trim().is_empty());
    let mut command = Command::new("sh");
    command.args(["-c", pager.as_deref().unwrap_or("less")]).stdin(Stdio::piped()).stderr(Stdio::null());
    // As git does: colours pass, and the text stays on the screen.
    command.env(
        "LESS",
        env::var_os("LESS").map_or_else(
            || "FRX".into(),
            |mut own| {
                own.push(" -R");
                own
            },
        ),
    );
    let Ok(mut child) =
        terminal.as_fd().try_clone_to_owned().and_then(|terminal| command.stdout(terminal).spawn())
    else {
        return false;
    };
    // The person may leave before the end.
    let _ = child.stdin.take().map(|mut input| input.write_all(text.as_bytes()));
    child.wait().is_ok_and(|status| !matches!(status.code(), Some(126 | 127)))
}

//! Events as terminal text, JSON lines and mirror lines, and the answers that come back.

mod cancel;
mod caption;
mod control;
mod diff;
mod draft;
mod ending;
mod files;
mod json;
mod keyboard;
mod output;
mod rehearsal;
mod room;
mod safe;
mod screen;
mod stdin;
mod text;
mod trial;
pub mod undo;

use std::time::{Duration, Instant};

pub use cancel::{cancel_on_signals, cancel_when_stdout_closes, ending_signals, exit_if_stuck};
pub use ending::exit_code;
pub use safe::{printable, spelled_out};
pub use stdin::{has_unread_input, read_input, read_task};
pub use trial::TrialView;

use crate::agent::{Consent, Ending, Event, MORE_TURNS, Observer, Progress};
use crate::interrupt::Interrupt;
use crate::sandbox::Audience;
use control::Control;
use json::JsonLines;
use keyboard::{GO_ON, Keyboard, RUN, RUN_OR_CHANGE};
use output::{Renderer, SharedRenderer};
use screen::Screen;
use text::TextRenderer;

/// A question that nobody answers in this time is refused.
const ANSWER_TIME: Duration = Duration::from_secs(5 * 60);

/// All that one task shows and asks.
pub struct View {
    output: SharedRenderer,
    answerer: Answerer,
}

pub enum OutputFormat {
    Text,
    Events { asker: Option<String> },
}

enum Answerer {
    Nobody,
    Person(Keyboard),
    Program(Control),
}

impl View {
    pub fn new(format: OutputFormat, interrupt: &Interrupt) -> Self {
        let renderer = match format {
            OutputFormat::Text => Renderer::Text(TextRenderer::new()),
            OutputFormat::Events { asker } => Renderer::Json(JsonLines::new(asker)),
        };
        let output = SharedRenderer::new(renderer, interrupt);
        Self { output, answerer: Answerer::Nobody }
    }

    /// Answers and cancellation come as JSON lines on stdin.
    pub fn take_control_from_stdin(&mut self) {
        self.answerer = Answerer::Program(Control::listen(self.output.clone()));
    }

    /// Questions go to the person at the terminal, if there is one.
    pub fn ask_on_terminal(&mut self, stdin_is_spent: bool) {
        self.answerer = Keyboard::open(stdin_is_spent).map_or(Answerer::Nobody, Answerer::Person);
    }

    /// Shows the task at once, and the model and the place when they are known.
    pub fn show_header(&self, task: &str) {
        self.on_text(|text| text.show_header(task));
    }

    pub fn works_in(&self, place: &str, undo_command: &str) {
        self.on_text(|text| text.works_in(place, undo_command));
    }

    pub fn waits_for(&self, doing: &'static str) {
        self.on_text(|text| text.waits_for(doing));
    }

    /// Output and a result follow, of a command that the person has just typed.
    pub fn runs_own_command(&self) {
        self.on_text(TextRenderer::runs_own_command);
    }

    /// What that command has changed.
    pub fn show_changes(&self, ending: &Ending, undo_command: &str) {
        let screen = Screen::new();
        screen.print(ending::change_report(screen.painter, ending, undo_command));
    }

    fn on_text(&self, show: impl FnOnce(&mut TextRenderer)) {
        if let Renderer::Text(text) = &mut *self.output.lock() {
            show(text);
        }
    }

    pub fn notice(&self, text: impl Into<String>) {
        self.output.notice(text.into());
    }

    /// The only way to a `final` event, so there is one and nothing follows it.
    pub fn finish(self, ending: Ending) {
        let mut renderer = std::mem::replace(&mut *self.output.lock(), Renderer::Finished);
        let _ = renderer.show(&Event::Final(Box::new(ending)));
    }
}

impl Observer for View {
    fn event(&mut self, event: &Event) {
        match (event, &mut self.answerer) {
            (Event::Final(_), _) => return,
            (Event::Confirm { id, .. }, Answerer::Program(control)) => control.expect_answer_to(*id),
            (Event::Confirm { diff, reason, .. }, Answerer::Person(keyboard)) => {
                keyboard.get_ready(match diff {
                    _ if reason == MORE_TURNS => GO_ON,
                    Some(_) => RUN_OR_CHANGE,
                    None => RUN,
                })
            }
            _ => {}
        }
        self.output.show(event);
    }

    fn attached(&mut self, directory: &str) {
        self.on_text(|text| text.show_setting(Some(directory)));
    }

    fn progress(&mut self, progress: Progress) {
        self.on_text(|text| text.progress(progress));
    }

    fn can_confirm(&self) -> bool {
        match &self.answerer {
            Answerer::Nobody => false,
            Answerer::Person(keyboard) => keyboard.is_in_foreground(),
            Answerer::Program(_) => true,
        }
    }

    fn is_at_terminal(&self) -> bool {
        matches!(&self.answerer, Answerer::Person(keyboard) if keyboard.is_in_foreground())
    }

    fn confirmed(&mut self, interrupt: &Interrupt) -> Consent {
        let limit = Instant::now() + ANSWER_TIME;
        let answer = match &self.answerer {
            Answerer::Nobody => None,
            Answerer::Person(keyboard) => keyboard.ask(interrupt, limit),
            Answerer::Program(control) => control.answer(interrupt, limit),
        };
        if answer.is_none() && Instant::now() >= limit {
            self.notice("nobody answered in 5 minutes, so the command is refused");
        }
        if answer == Some(Ok(())) {
            self.on_text(TextRenderer::go_ahead);
        }
        answer.unwrap_or(Err(None))
    }
}

/// For a person's own command.
impl Audience for View {
    fn output(&mut self, text: &str) {
        self.event(&Event::Output { text: text.to_owned() });
    }
}

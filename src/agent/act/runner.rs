//! What every call of a task shares, whether it is rehearsed or real.

use std::time::{Duration, Instant};

use super::call::Call;
use super::link::{Link, Place};
use super::retype::as_shown;
use crate::agent::halt::Halt;
use crate::agent::log::{Action, Step};
use crate::agent::settings::{Grant, Settings};
use crate::sandbox::Audience;

pub struct Runner<'a> {
    pub link: Link,
    pub command_time: Duration,
    settings: &'a Settings,
    keeps_format: bool,
    /// All the text that the model has been shown or has written.
    shown: String,
}

impl<'a> Runner<'a> {
    pub fn new(link: Link, settings: &'a Settings, keeps_format: bool) -> Self {
        Self { link, command_time: Duration::ZERO, settings, keeps_format, shown: String::new() }
    }

    pub fn calling<T>(
        &mut self,
        place: Place,
        timeout: Duration,
        rehearsed_stdout: &str,
        audience: &mut dyn Audience,
        work: impl FnOnce(&mut Call) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let started = Instant::now();
        let done = work(&mut Call {
            link: &mut self.link,
            place,
            timeout: timeout.min(self.settings.command_timeout),
            max_output: self.settings.max_output,
            wants_diff: matches!(self.settings.grant, Grant::DryRun | Grant::Review),
            keeps_format: self.keeps_format,
            shown: &self.shown,
            rehearsed_stdout,
            audience,
        });
        self.command_time += started.elapsed();
        done
    }

    pub fn note_step(&mut self, step: &Step) {
        self.note_as_shown(&step.text);
        match &step.action {
            Action::Shell { command: typed, .. } | Action::Write { content: typed, .. } if step.ran() => {
                self.note_as_shown(typed);
            }
            _ => {}
        }
    }

    pub fn note_as_shown(&mut self, text: &str) {
        text.lines().for_each(|line| self.shown.extend([&as_shown(line.as_bytes()), "\n"]));
    }
}

//! Where events go.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use super::json::JsonLines;
use super::text::TextRenderer;
use crate::agent::Event;
use crate::interrupt::Interrupt;

/// Shared with the thread that reads `--control`.
#[derive(Clone)]
pub struct SharedRenderer {
    renderer: Arc<Mutex<Renderer>>,
    pub interrupt: Interrupt,
}

impl SharedRenderer {
    pub fn new(renderer: Renderer, interrupt: &Interrupt) -> Self {
        Self { renderer: Arc::new(Mutex::new(renderer)), interrupt: interrupt.clone() }
    }

    pub fn lock(&self) -> std::sync::MutexGuard<'_, Renderer> {
        self.renderer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn show(&self, event: &Event) {
        if self.lock().show(event).is_err() {
            self.interrupt.cancel();
        }
    }

    pub fn notice(&self, text: String) {
        self.show(&Event::Notice { text });
    }
}

pub enum Renderer {
    Text(TextRenderer),
    Json(JsonLines),
    Finished,
}

impl Renderer {
    /// Fails when stdout does.
    pub fn show(&mut self, event: &Event) -> io::Result<()> {
        match self {
            Self::Text(text) => text.show(event),
            Self::Json(json) => json.show(event),
            Self::Finished => Ok(()),
        }
    }
}

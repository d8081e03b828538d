//! Has a server load the model and read the prompt's fixed start while the caller does something else.

use std::thread;

use crossbeam_channel::{Receiver, TryRecvError, bounded};
use serde_json::Value;

use super::chat::{Listener, Message, Progress};
use super::config::Config;
use super::http::HttpExchange;
use super::server::CHAT_LIMIT;
use crate::interrupt::{Interrupt, Interrupted};

/// Its failures are not reported: the first real request meets the same ones.
pub struct WarmUp {
    prefix: Vec<Message>,
    /// Nothing is sent on these two. Each is closed when its step has ended.
    loaded: Receiver<()>,
    read: Receiver<()>,
    /// Gives up the reading. The loading is never given up, since Ollama would then start it over.
    unwanted: Interrupt,
}

impl WarmUp {
    /// `load` and `read` are the requests for the two steps, and the second holds `prefix`.
    pub fn start(
        config: Config,
        path: &'static str,
        load: Option<Value>,
        read: Option<Value>,
        prefix: Vec<Message>,
    ) -> Self {
        let ((loading, loaded), (reading, has_read)) = (bounded(0), bounded(0));
        let unwanted = Interrupt::default();
        let steps = [(load, Interrupt::default(), loading), (read, unwanted.clone(), reading)];
        let _ = thread::Builder::new().spawn(move || {
            for (body, stop, _in_progress) in steps {
                if let Some(body) = body.filter(|_| stop.check().is_ok()) {
                    let _ =
                        HttpExchange::start(&config, path, Some(body.to_string()), CHAT_LIMIT).wait(&stop);
                }
            }
        });
        Self { prefix, loaded, read: has_read, unwanted }
    }

    pub fn is_running(&self) -> bool {
        self.read.try_recv() == Err(TryRecvError::Empty)
    }

    /// Waits for as much of it as helps with `messages`. Sent beside it, they could get another of
    /// the server's slots, and the same text would be read twice.
    pub fn wait(
        self,
        messages: &[Message],
        stop: &Interrupt,
        listener: &mut dyn Listener,
    ) -> Result<(), Interrupted> {
        if !messages.starts_with(&self.prefix) {
            self.unwanted.cancel();
        }
        for (progress, ended) in [(Progress::Loading, &self.loaded), (Progress::Reading, &self.read)] {
            listener.progress(progress);
            stop.receive(ended, None)?;
        }
        Ok(())
    }
}

impl Drop for WarmUp {
    fn drop(&mut self) {
        self.unwanted.cancel();
    }
}

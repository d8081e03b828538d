//! A line on stderr for each finished task, and on a terminal a bar below them.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::view::printable;

pub struct EvalProgress {
    bar: ProgressBar,
    total: usize,
}

impl EvalProgress {
    pub fn new(finished: usize, total: usize) -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {bar:24} {elapsed}, about {eta} left  {wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(total as u64)
            .with_style(style)
            .with_position(finished as u64)
            .with_finish(ProgressFinish::AndClear);
        bar.reset_eta();
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Self { bar, total }
    }

    pub fn begin(&self, what: &str) {
        self.bar.set_message(printable(what));
    }

    pub fn finish(&self, line: &str) {
        self.bar.inc(1);
        let width = self.total.to_string().len();
        self.say(&format!("[{:width$}/{}] {line}", self.bar.position(), self.total));
    }

    pub fn say(&self, line: &str) {
        // A run that nobody watches any more still fills its results file.
        let _ = self.bar.suspend(|| writeln!(io::stderr(), "{}", printable(line.trim_end())));
    }
}

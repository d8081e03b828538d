//! What a call or a preview changed and what is amiss with that, for a caller that has no ending to read.

use std::rc::Rc;

use crate::agent::action::Action;
use crate::agent::judge;
use crate::agent::step::{Step, StepEffects};
use crate::protocol::text::cut_middle;

const LINE_BYTES: usize = 1200;

#[derive(Default)]
pub struct Remarks {
    pub summary: Option<String>,
    pub warnings: Vec<String>,
}

impl Remarks {
    /// Lines in brackets, each after a line end, to follow a tool's result.
    pub fn in_brackets(&self) -> String {
        let lines = self.summary.iter().chain(&self.warnings);
        lines.map(|line| format!("\n[{}]", cut_middle(line, LINE_BYTES))).collect()
    }
}

pub fn accident(action: &Action, effects: StepEffects) -> Option<String> {
    let step = Step { effects, ..Step::new(action, String::new()) };
    judge::accident(&[Rc::new(step)]).map(|flaw| flaw.to_string())
}

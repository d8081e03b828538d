//! What was found about each part.

pub struct Diagnosis {
    pub part: &'static str,
    pub verdict: Health,
    /// For a failure, the cause and the fix.
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Ok,
    /// Worth knowing, but a task can run.
    Note,
    Failed,
    /// Out of reach because of an earlier failure.
    Skipped,
}

pub struct Diagnoses<'a>(pub &'a mut dyn FnMut(Diagnosis));

impl Diagnoses<'_> {
    pub fn add(&mut self, part: &'static str, verdict: Health, detail: impl ToString) {
        (self.0)(Diagnosis { part, verdict, detail: detail.to_string() });
    }

    /// A failure, and the parts that depend on it.
    pub fn fail(&mut self, part: &'static str, error: impl ToString, dependents: &[&'static str]) {
        self.add(part, Health::Failed, error);
        self.skip(dependents);
    }

    pub fn skip(&mut self, parts: &[&'static str]) {
        for part in parts {
            self.add(part, Health::Skipped, "not checked");
        }
    }
}

//! Holds a call that is about to destroy what cannot be saved.

use std::time::{Duration, Instant};

use super::tracker::Supervisor;
use crate::executor::caller::Caller;
use crate::protocol::workspace::OnLoss;

/// For one action. An answer stands for the rest of it.
pub struct LossPolicy {
    pub on_loss: OnLoss,
    /// The first thing that was spared.
    pub refused: Option<String>,
}

pub struct Hold<'a> {
    policy: &'a mut LossPolicy,
    pub caller: &'a mut dyn Caller,
    deadline: Instant,
    pub time_spent_asking: Duration,
}

impl<'a> Hold<'a> {
    pub fn new(policy: &'a mut LossPolicy, caller: &'a mut dyn Caller, timeout: Duration) -> Self {
        Self { policy, caller, deadline: Instant::now() + timeout, time_spent_asking: Duration::ZERO }
    }
}

impl Supervisor for Hold<'_> {
    fn has_patience(&mut self) -> bool {
        let now = Instant::now();
        self.caller.wait(&[], Some(now));
        !self.caller.has_cancelled() && now < self.deadline + self.time_spent_asking
    }

    fn allows_loss(&mut self, what: &str) -> bool {
        if self.policy.on_loss == OnLoss::Ask {
            let asked = Instant::now();
            self.policy.on_loss = if self.caller.releases(what) { OnLoss::Allow } else { OnLoss::Refuse };
            self.time_spent_asking += asked.elapsed();
        }
        if self.policy.on_loss == OnLoss::Refuse {
            self.policy.refused.get_or_insert_with(|| what.to_owned());
        }
        self.policy.on_loss == OnLoss::Allow
    }
}

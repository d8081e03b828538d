//! What the executor's private view holds, and whether the real files are still as a view found them.

use std::time::Duration;

use crate::agent::action::Action;
use crate::protocol::workspace::{Change, State};

#[derive(Default)]
pub struct OpenView {
    pub actions: Vec<Action>,
    pub changes: Vec<Change>,
    /// By the last action.
    pub took: Duration,
}

impl OpenView {
    pub fn holds(&self, actions: &[&Action]) -> bool {
        self.actions.len() == actions.len() && self.actions.iter().zip(actions).all(|(a, b)| a.same_as(b))
    }
}

/// A file that is no longer as it was in the diff that a person has approved.
pub fn changed_meanwhile<'a>(expected: &[Change], now: &'a [Change]) -> Option<&'a str> {
    let differs =
        |now: &&Change| expected.iter().any(|then| then.path == now.path && then.before != now.before);
    now.iter().find(differs).map(|change| change.path.as_str())
}

/// A file that has new bytes since the rehearsal, which the action would replace without taking them in.
/// One that it deletes or empties was to lose its bytes anyway.
pub fn overwritten_meanwhile<'a>(expected: &[Change], now: &'a [Change]) -> Option<&'a str> {
    fn bytes(state: &Option<State>) -> Option<&str> {
        state.as_ref().filter(|state| state.size > 0)?.digest.as_deref()
    }
    let is_overwritten = |now: &&Change| {
        let (Some(theirs), Some(ours)) = (bytes(&now.before), bytes(&now.after)) else { return false };
        let then = expected.iter().find(|then| then.path == now.path);
        theirs != ours
            && then
                .is_some_and(|then| bytes(&then.before) != Some(theirs) && bytes(&then.after) == Some(ours))
    };
    now.iter().find(is_overwritten).map(|change| change.path.as_str())
}

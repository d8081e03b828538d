//! What an attempt's effects and output amount to.

mod accident;
mod answer;
mod compare;
mod finding;
mod loss;
mod loss_groups;
mod shortfall;

pub use accident::accident;
pub use answer::{absent_file, is_trivial, is_unfounded, uses};
pub use compare::{Likeness, compare, is_as_rehearsed, is_comparable};
pub use finding::{Finding, finding};
pub use loss::{Fate, Loss, losses};
pub use loss_groups::{losses_as_order, losses_in_words, samples};
pub use shortfall::shortfall;

//! All reading of the task's words. A misreading can cost a model call or a `done`, and never
//! reverses work.

mod excerpt;
mod goal;
mod intent;
mod kind;
mod repair;
mod secret;
mod setting;
mod shortfall;
mod situation;
mod table;

pub use excerpt::Excerpt;
pub use goal::Goal;
pub use intent::{Fate, expects_more, loss_doubt, typed_in};
pub use repair::{Definition, Repair, Source, definitions, is_test};
pub use secret::looks_secret;
pub use setting::Setting;
pub use shortfall::{missing_product, misspelt, shortfall};
pub use situation::{Input, NEAR_MISS, Situation, WHOLE_BYTES, is_script, likeness};
pub use table::{Column, Table};

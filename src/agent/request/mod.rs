//! The request: its words, and what it names in the sandbox.

mod excerpt;
mod failing;
mod goal;
mod secret;
mod setting_line;
mod situation;

pub use excerpt::Excerpt;
pub use failing::{Definition, Failing, TextFile, definitions, is_test};
pub use goal::{Goal, file_name};
pub use secret::looks_secret;
pub use setting_line::SettingLine;
pub use situation::{Input, NEAR_MISS, Origin, Situation, is_script, likeness};

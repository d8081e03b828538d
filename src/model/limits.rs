//! How much a model may read and write, where the user has not said.

use super::traits::is_small;

const LARGE_BILLIONS: f64 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Tokens for the prompt and the reply together.
    pub window: u32,
    pub reply_tokens: u32,
    /// None leaves it to the dialect.
    pub result_bytes: Option<usize>,
    pub turns: u32,
}

impl Limits {
    pub const SMALL: Self = Self { window: 4096, reply_tokens: 512, result_bytes: None, turns: 5 };

    /// A window on one's own machine costs memory, so it grows only with the model.
    pub fn usual_window(billions_of_parameters: Option<f64>, is_hosted: bool) -> u32 {
        match billions_of_parameters {
            size if is_small(size) => Self::SMALL.window,
            _ if is_hosted => 131_072,
            Some(LARGE_BILLIONS..) => 32_768,
            _ => 16_384,
        }
    }

    /// Longer results help only where the window holds them.
    pub fn within(window: u32, billions_of_parameters: Option<f64>) -> Self {
        let small = Self { window, reply_tokens: Self::SMALL.reply_tokens.min(window / 2), ..Self::SMALL };
        match window {
            _ if is_small(billions_of_parameters) => small,
            ..8192 => Self { turns: 25, ..small },
            _ => Self {
                window,
                reply_tokens: (window / 4).min(8192),
                result_bytes: Some((window as usize / 2).min(32_768)),
                turns: if window < 32_768 { 25 } else { 50 },
            },
        }
    }
}

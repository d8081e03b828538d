//! Events as terminal text, JSON lines and mirror lines.

/// Text that cannot steer a terminal.
pub fn printable(text: &str) -> String {
    text.chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}

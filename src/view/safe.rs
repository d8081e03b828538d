//! Text from a model or a sandbox, made unable to steer a terminal.

pub use crate::protocol::text::{is_hazard, printable};

/// For a line of a command or a file's name, where dropping something would mislead: each hazard
/// is spelled out.
pub fn spelled_out(text: &str) -> String {
    let mut spelled = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => spelled.extend(character.escape_default()),
            '\0'..='\x1f' | '\x7f' => spelled.push_str(&format!("\\x{:02x}", character as u8)),
            _ if is_hazard(character) => spelled.extend(character.escape_unicode()),
            _ => spelled.push(character),
        }
    }
    spelled
}

/// Printable, on one line, and no longer than `max_chars`.
pub fn one_line(text: &str, max_chars: usize) -> String {
    shortened(printable(text).split_whitespace().collect::<Vec<_>>().join(" "), max_chars)
}

pub fn shortened(text: String, max_chars: usize) -> String {
    if text.chars().nth(max_chars).is_none() {
        return text;
    }
    text.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_hazard_gets_through(characters in prop::collection::vec(any::<char>(), 0..60)) {
            let text = String::from_iter(characters);
            prop_assert!(!printable(&text).replace(['\n', '\t'], "").contains(is_hazard));
            prop_assert!(!spelled_out(&text).contains(is_hazard));
            let line = one_line(&text, 20);
            prop_assert!(!line.contains(is_hazard) && line.chars().count() <= 20);
        }
    }
}

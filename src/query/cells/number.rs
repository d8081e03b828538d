//! Numbers as people write them.

use crate::query::options::Decimal;
use crate::words::lists;

const CURRENCY_SIGNS: [char; 8] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺'];
const CURRENCIES: &str = "USD EUR GBP CHF JPY CAD AUD INR CNY SEK NOK DKK PLN kr zł US$ R$";
const UNITS: &str = "% ns us µs ms s sec min h mg g kg lb lbs mm cm m km mi ml kB KB MB GB TB kWh °C °F";
/// Group thousands under either decimal mark.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    Real(f64),
}

/// A cell that may be a number, taken apart.
pub struct Spelled<'a> {
    negative: bool,
    digits: &'a str,
    /// A currency, a percent sign or a unit of measure. Empty if there is none.
    pub unit: &'a str,
}

impl<'a> Spelled<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        // Most numbers are plain, and a big file has millions.
        if is_digits(text) || plain_fraction(text).is_some() {
            return Some(Self { negative: false, digits: text, unit: "" });
        }
        let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let text = bracketed.unwrap_or(text);
        let start = text.find(|c: char| c.is_ascii_digit() || c == '.')?;
        let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
        let (before, digits, after) = (&text[..start], text.get(start..end)?, text[end..].trim_start());
        let minuses = before.matches(['-', '−']).count() + usize::from(after == "-");
        let before = before.trim_matches(|c: char| matches!(c, '-' | '−' | '+') || c.is_whitespace());

        let unit = match (before, after) {
            ("", "" | "-") => "",
            // With a dash, USD-12 is more likely a code.
            (unit, "") if is_currency(unit) && (unit.len() != 3 || !text[..start].ends_with('-')) => unit,
            ("", unit) if is_unit(unit) => unit,
            _ => return None,
        };
        (minuses < 2).then_some(Self { negative: minuses == 1 || bracketed.is_some(), digits, unit })
    }

    /// None for an id: digits with a leading zero, or too many for an integer.
    pub fn value(&self, decimal: Decimal) -> Option<Number> {
        if is_digits(self.digits) && !self.digits.starts_with('0') {
            return self
                .digits
                .parse()
                .ok()
                .map(|it: i64| Number::Integer(if self.negative { -it } else { it }));
        }
        match (plain_fraction(self.digits), decimal) {
            (Some(_), Decimal::Point) => {
                return self
                    .digits
                    .parse()
                    .ok()
                    .map(|it: f64| Number::Real(if self.negative { -it } else { it }));
            }
            (Some(decimals), Decimal::Comma) if decimals != 3 => return None,
            _ => {}
        }
        let (mark, grouping) = match decimal {
            Decimal::Point => ('.', ','),
            Decimal::Comma => (',', '.'),
        };
        let (mantissa, exponent) =
            self.digits.split_at(self.digits.find(['e', 'E']).unwrap_or(self.digits.len()));
        let (whole, fraction) = mantissa.split_once(mark).map_or((mantissa, None), |(a, b)| (a, Some(b)));
        // Without a mark or a sign, 12e345 is more likely a hash.
        let is_hash = !exponent.is_empty() && fraction.is_none() && !exponent.contains(['+', '-']);
        if is_hash || (whole.len() > 1 && whole.starts_with('0')) || !fraction.is_none_or(is_digits) {
            return None;
        }
        let mut plain = String::from(if self.negative { "-" } else { "" });
        if whole.is_empty() || is_digits(whole) {
            plain.push_str(whole);
        } else {
            let groups: Vec<_> = whole.split(|c| c == grouping || SPACERS.contains(&c)).collect();
            let lengths: Vec<_> = groups.iter().map(|group| group.len()).collect();
            let [1..=3, middle @ .., 3] = lengths.as_slice() else { return None };
            // India groups by two above the thousands.
            let is_indian = whole.contains(',') && middle.iter().all(|&length| length == 2);
            let is_regular = is_indian || middle.iter().all(|&length| length == 3);
            if !is_regular || !groups.iter().all(|group| is_digits(group)) {
                return None;
            }
            plain.extend(groups);
        }
        if fraction.is_none() && exponent.is_empty() {
            return plain.parse().ok().map(Number::Integer);
        }
        plain.extend([".", fraction.unwrap_or("0"), exponent]);
        plain.parse().ok().filter(|real: &f64| real.is_finite()).map(Number::Real)
    }
}

/// How many decimals a short number such as `12.50` has.
fn plain_fraction(text: &str) -> Option<usize> {
    let (bytes, mut point) = (text.as_bytes(), 0);
    for (at, byte) in bytes.iter().enumerate() {
        match byte {
            b'0'..=b'9' => {}
            b'.' if point == 0 && at > 0 => point = at,
            _ => return None,
        }
    }
    (point > 0 && point + 1 < bytes.len() && bytes.len() < 32 && (point == 1 || bytes[0] != b'0'))
        .then(|| bytes.len() - point - 1)
}

fn is_currency(text: &str) -> bool {
    text.strip_prefix(CURRENCY_SIGNS).is_some_and(str::is_empty) || lists(CURRENCIES, text)
}

pub fn is_unit(text: &str) -> bool {
    is_currency(text) || lists(UNITS, text)
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Under either decimal mark.
pub fn is_number(text: &str) -> bool {
    Spelled::parse(text).is_some_and(|it| it.value(Decimal::Point).or(it.value(Decimal::Comma)).is_some())
}

/// Without the noise of binary fractions, and without `.0`.
pub fn show_real(real: f64) -> String {
    let rounded = |digits: usize| format!("{real:.*e}", digits - 1).parse().unwrap_or(real);
    // A subtraction such as 100.1 - 100 moves the noise up into the 15 digits that are otherwise exact.
    let short: f64 = rounded(9);
    let is_noise = (short - real).abs() < (real.abs() * 1e-11).min(1e-9);
    let shown = if is_noise { short } else { rounded(15) };
    // Adding zero turns -0 into 0.
    (shown + 0.0).to_string()
}

#[cfg(test)]
mod tests {
    use super::Number::{Integer, Real};
    use super::*;

    #[test]
    fn a_cell_is_read_under_each_decimal_mark() {
        for (text, point, comma) in [
            ("-12", Some(Integer(-12)), Some(Integer(-12))),
            ("1,234", Some(Integer(1234)), Some(Real(1.234))),
            ("0.125", Some(Real(0.125)), None),
            (".5", Some(Real(0.5)), None),
            ("($1,234.50)", Some(Real(-1234.5)), None),
            ("1.234,5 €", None, Some(Real(1234.5))),
            ("1 234", Some(Integer(1234)), Some(Integer(1234))),
            ("12,34,567", Some(Integer(1_234_567)), None),
            ("12.5%", Some(Real(12.5)), None),
            ("250ms", Some(Integer(250)), Some(Integer(250))),
            ("1.5E+3", Some(Real(1500.0)), None),
            ("12e34", None, None),
            ("007", None, None),
            ("10.20.30.101", None, None),
            ("2024-01", None, None),
            ("A12", None, None),
            ("12345678901234567890", None, None),
        ] {
            let read = |decimal| Spelled::parse(text)?.value(decimal);
            assert_eq!((read(Decimal::Point), read(Decimal::Comma)), (point, comma), "{text}");
        }
    }

    #[test]
    fn reals_are_shown_without_noise() {
        for (real, shown) in [
            (0.1 + 0.2, "0.3"),
            (100.1 - 100.0, "0.1"),
            (12.0, "12"),
            (-0.0, "0"),
            (1.0 / 3.0, "0.333333333333333"),
            (1_234_567_890_123.45, "1234567890123.45"),
        ] {
            assert_eq!(show_real(real), shown);
        }
    }
}

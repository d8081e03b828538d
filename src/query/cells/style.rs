//! How a column writes its values, so that a new cell looks like the others.

use chrono::{NaiveDate, NaiveDateTime};
use rusqlite::types::Value;

use super::date::{Moment, SERIAL_EPOCH, month_number};
use super::kind::{CellKind, TextKind, truth};
use super::number::{Spelled, is_digits, show_real};
use crate::query::options::{DateOrder, Decimal};

/// Of a column's first cells, this many show its style.
pub const SAMPLES: usize = 1000;

#[derive(Clone)]
pub struct CellStyle {
    kind: CellKind,
    number: NumberStyle,
    /// For chrono.
    date_format: String,
    /// No and yes.
    truths: [String; 2],
    width: usize,
}

#[derive(Clone, Default)]
struct NumberStyle {
    before: String,
    after: String,
    mark: char,
    grouping: Option<char>,
    /// If every cell has as many.
    decimals: Option<usize>,
}

impl CellStyle {
    pub fn new(kind: CellKind, samples: &[String]) -> Self {
        let samples =
            Vec::from_iter(samples.iter().map(String::as_str).filter(|it| kind.value(it) != Value::Null));
        let number = match kind {
            CellKind::Integer(decimal) | CellKind::Real(decimal) => NumberStyle::new(&samples, decimal),
            _ => NumberStyle::new(&[], Decimal::Point),
        };
        let date_format =
            if let CellKind::Date { order, .. } = kind { date_format(&samples, order) } else { None };
        let width = samples.first().map_or(0, |first| first.len());
        Self {
            kind,
            number,
            date_format: date_format.unwrap_or_default(),
            truths: truths(samples.first().copied()),
            width,
        }
    }

    /// For a column that has no cells yet, and is worked out from one of this style.
    pub fn for_derived(&self, kind: CellKind) -> Self {
        let NumberStyle { mark, decimals, .. } = self.number;
        let number = NumberStyle { mark, decimals: decimals.filter(|it| *it > 0), ..NumberStyle::default() };
        Self { number, ..Self::new(kind, &[]) }
    }

    /// Whether the column has no place for all of the value's decimals. One decimal is too few to be meant.
    pub fn rounded(&self, value: &Value) -> Option<Value> {
        let (Value::Real(real), Some(decimals @ 2..), CellKind::Real(_)) =
            (value, self.number.decimals, self.kind)
        else {
            return None;
        };
        let scale = 10f64.powi(decimals as i32);
        let scaled: f64 = show_real(real * scale).parse().ok()?;
        (scaled.fract() != 0.0).then(|| Value::Real(scaled.round() / scale))
    }

    /// None for NULL.
    pub fn write(&self, value: &Value) -> Option<String> {
        let text = match value {
            Value::Null => return None,
            Value::Integer(integer) => integer.to_string(),
            Value::Real(real) => show_real(*real),
            Value::Text(text) => text.clone(),
            Value::Blob(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        };
        let styled = match (self.kind, value) {
            (CellKind::Text(TextKind::Truth), _) => {
                let truth = truth(&text).or(matches!(&*text, "0" | "1").then_some(text == "1"));
                truth.map(|truth| self.truths[usize::from(truth)].clone())
            }
            (CellKind::Text(TextKind::Padded), _) if is_digits(&text) => {
                Some(format!("{text:0>0$}", self.width))
            }
            (CellKind::Date { .. }, _) => self.date(&text),
            (CellKind::SerialDate, _) => {
                text.parse::<NaiveDate>().ok().map(|day| (day - SERIAL_EPOCH).num_days().to_string())
            }
            (_, Value::Integer(_) | Value::Real(_)) => Some(self.number.write(&text, self.kind, value)),
            _ => None,
        };
        Some(styled.unwrap_or(text))
    }

    /// None unless `text` is a date in SQL's form, and reads back as the same.
    fn date(&self, text: &str) -> Option<String> {
        let moment =
            Moment::parse(text).filter(|it| it.zone.is_empty() && regex!(r"^\d{4}-").is_match(text))?;
        let at = NaiveDateTime::parse_from_str(&moment.iso(DateOrder::Dmy, true)?, "%F %T%.f").ok()?;
        let styled = at.format(&self.date_format).to_string();
        (self.kind.value(&styled) == self.kind.value(text)).then_some(styled)
    }
}

impl NumberStyle {
    fn new(samples: &[&str], decimal: Decimal) -> Self {
        let mark = if decimal == Decimal::Comma { ',' } else { '.' };
        let parts = samples.iter().filter_map(|it| regex!(r"^([^\d.]*)(.*\d)(\D*)$").captures(it));
        let parts = Vec::from_iter(parts.map(|found| found.extract::<3>().1));
        let with_unit =
            samples.iter().filter_map(|it| Spelled::parse(it)).filter(|it| !it.unit.is_empty()).count();
        let affix = |index: usize| {
            let affixes = parts.iter().map(|parts| parts[index].replace(['-', '−', '+', '(', ')'], ""));
            affixes
                .filter(|_| 2 * with_unit > samples.len())
                .find(|affix| !affix.is_empty())
                .unwrap_or_default()
        };
        let halves = || parts.iter().map(|[_, digits, _]| digits.split_once(mark).unwrap_or((digits, "")));
        let mut decimals = halves().map(|(_, fraction)| fraction.len());
        Self {
            before: affix(0),
            after: affix(2),
            mark,
            grouping: halves().find_map(|(whole, _)| {
                whole.chars().find(|c| !c.is_ascii_alphanumeric() && !"+-".contains(*c))
            }),
            decimals: decimals.next().filter(|first| decimals.all(|other| other == *first)),
        }
    }

    fn write(&self, plain: &str, kind: CellKind, value: &Value) -> String {
        let (sign, digits) = plain.split_at(usize::from(plain.starts_with('-')));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let mut text = format!("{sign}{}", self.before);
        for (index, digit) in whole.chars().enumerate() {
            text.extend(self.grouping.filter(|_| index > 0 && (whole.len() - index) % 3 == 0));
            text.push(digit);
        }
        let is_count = matches!(value, Value::Integer(_)) && !matches!(kind, CellKind::Real(_));
        let fraction = format!("{fraction:0<0$}", self.decimals.filter(|_| !is_count).unwrap_or(0));
        text.extend((!fraction.is_empty()).then_some(self.mark));
        text + &fraction + &self.after
    }
}

/// The pair that `sample` is one of, in its letter case.
fn truths(sample: Option<&str>) -> [String; 2] {
    let sample = sample.unwrap_or("true");
    let pair = if sample.len() <= 3 { ["no", "yes"] } else { ["false", "true"] };
    let in_case = |(letter, model): (char, char)| {
        if model.is_uppercase() { letter.to_ascii_uppercase() } else { letter }
    };
    pair.map(|word| {
        word.chars().zip(sample.chars().chain(sample.chars().rev().take(1).cycle())).map(in_case).collect()
    })
}

fn date_format(samples: &[&str], order: DateOrder) -> Option<String> {
    // "May" does not show whether months are cut short.
    let sample = samples.iter().find(|it| !it.contains("May")).or(samples.first())?;
    let (sample, zone) = sample.split_at(sample.strip_suffix(Moment::parse(sample)?.zone)?.len());
    let unpadded =
        |pattern: &regex::Regex| if samples.iter().any(|it| pattern.is_match(it)) { "-" } else { "" };
    let (pad, pad_hour) = (unpadded(regex!(r"(^|[^\d:])\d([^\d:]|$)")), unpadded(regex!(r"(^|\D)\d:")));
    let mut fields = match order {
        _ if regex!(r"^\d{4}").is_match(sample) => "md",
        _ if regex!(r"[A-Za-z]+").find_iter(sample).any(|word| month_number(word.as_str()).is_some()) => "dy",
        DateOrder::Dmy => "dmy",
        DateOrder::Mdy => "mdy",
    }
    .chars();
    let hour = if regex!(r"(?i)\d ?[ap]m").is_match(sample) { 'I' } else { 'H' };
    let parts = regex!(r"\d\d?:\d\d(:\d\d([.,]\d+)?)?|\d+|[A-Za-z]+|%");
    let format = parts.replace_all(sample, |part: &regex::Captures| match &part[0] {
        clock if clock.contains(':') => {
            format!(
                "%{pad_hour}{hour}:%M{}{}",
                part.get(1).map_or("", |_| ":%S"),
                part.get(2).map_or("", |_| "%.3f")
            )
        }
        digits if is_digits(digits) => match digits.len() {
            8 => "%Y%m%d".to_owned(),
            4 => "%Y".to_owned(),
            _ => fields
                .next()
                .map_or("%y".to_owned(), |it| format!("%{}{it}", if it == 'y' { "" } else { pad })),
        },
        month if month_number(month).is_some() => if month.len() > 3 { "%B" } else { "%b" }.to_owned(),
        day if day.parse::<chrono::Weekday>().is_ok() => if day.len() > 3 { "%A" } else { "%a" }.to_owned(),
        "AM" | "PM" => "%p".to_owned(),
        "am" | "pm" => "%P".to_owned(),
        "st" | "nd" | "rd" | "th" => String::new(),
        other => other.replace('%', "%%"),
    });
    Some(format!("{format}{zone}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_cell_looks_like_the_others() {
        let date =
            |order, with_clock| CellKind::Date { order, with_clock, with_offset: false, is_past: false };
        let (day, text) = (|| Value::Text("2025-03-07".into()), |text: &str| Value::Text(text.into()));
        for (kind, samples, value, expected) in [
            (CellKind::Real(Decimal::Point), "3.10|4.25", Value::Real(7.0), "7.00"),
            (CellKind::Real(Decimal::Point), "3.1|4.25", Value::Real(7.0), "7"),
            (CellKind::Real(Decimal::Point), "$1,250.50|($2.00)", Value::Real(-12345.6), "-$12,345.60"),
            (CellKind::Real(Decimal::Comma), "1.250,50 €|2,00 €", Value::Real(1000.5), "1.000,50 €"),
            (CellKind::Integer(Decimal::Point), "12%|n/a", Value::Integer(5), "5%"),
            (CellKind::Integer(Decimal::Point), "1|2", text("unknown"), "unknown"),
            (CellKind::Text(TextKind::Padded), "007|012", text("19"), "019"),
            (CellKind::Text(TextKind::Truth), "Yes", text("0"), "No"),
            (CellKind::Text(TextKind::Truth), "TRUE", text("false"), "FALSE"),
            (CellKind::SerialDate, "45296", text("2024-02-17"), "45339"),
            (date(DateOrder::Dmy, false), "15.01.2024", day(), "07.03.2025"),
            (date(DateOrder::Mdy, false), "12/25/24|1/5/24", day(), "3/7/25"),
            (date(DateOrder::Dmy, false), "May 5, 2024|June 15, 2024", day(), "March 7, 2025"),
            (date(DateOrder::Dmy, true), "2024-01-05T10:00:00Z", day(), "2025-03-07T00:00:00Z"),
            (date(DateOrder::Dmy, false), "15/01/2024", text("16/01/2024"), "16/01/2024"),
        ] {
            let style = CellStyle::new(kind, &Vec::from_iter(samples.split('|').map(String::from)));
            assert_eq!(style.write(&value).as_deref(), Some(expected), "{samples}");
        }
    }
}

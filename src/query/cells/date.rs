//! Dates and times as people and programs write them.

use std::sync::LazyLock;
use std::time::SystemTime;

use chrono::{DateTime, Datelike, Days, Month, NaiveDate, NaiveTime, Timelike, Weekday};

use super::number::is_digits;
use crate::query::options::DateOrder;

/// From which a spreadsheet counts days.
pub const SERIAL_EPOCH: NaiveDate = NaiveDate::from_ymd_opt(1899, 12, 30).unwrap();
pub static THIS_YEAR: LazyLock<i32> =
    LazyLock::new(|| DateTime::<chrono::Utc>::from(SystemTime::now()).year());

/// A date, a time of day, or both.
pub struct Moment<'a> {
    /// The date if the day comes first, and if the month does. Most spellings give the same for both.
    days: Option<[Option<NaiveDate>; 2]>,
    /// `HH:MM`, and the seconds if they were written.
    clock: String,
    /// As written. It orders moments, and leaves them the clock's face that people see in the file.
    pub zone: &'a str,
    /// The year has two digits.
    pub lacks_century: bool,
}

impl<'a> Moment<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        if text.len() > 48 {
            return None;
        }
        let Some(colon) = text.find(':') else {
            let lacks_century = lacks_century(text);
            return Some(Self { days: Some(days(text)?), clock: String::new(), zone: "", lacks_century });
        };
        let before_hour = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len();
        // Web servers put a colon between the year and the hour.
        let (date, time) = text.split_at(if colon - before_hour == 4 { colon + 1 } else { before_hour });
        let parts = regex!(
            r"(?i-u)^(\d\d?):([0-5]\d)(:[0-6]\d(?:[.,]\d+)?)?(?: ?([ap])\.?m\.?)?(?: ?(Z|UTC|GMT|[A-Z]{1,3}T|[+-]\d\d(?::?\d\d)?))?( \d{4})?$"
        )
        .captures(time)?;
        let part = |index| parts.get(index).map_or("", |part| part.as_str());
        let hour = match (part(1).parse::<u8>().ok()?, part(4)) {
            (hour @ 0..24, "") => hour,
            (hour @ 1..=12, "a" | "A") => hour % 12,
            (hour @ 1..=12, _) => hour % 12 + 12,
            _ => return None,
        };
        let clock = format!("{hour:02}:{}{}", part(2), part(3).replace(',', "."));
        let days = match date {
            "" => None,
            _ => Some(days(&[date.trim_end_matches(['T', ':', '_']), part(6)].concat())?),
        };
        Some(Self { days, clock, zone: part(5), lacks_century: part(6).is_empty() && lacks_century(date) })
    }

    /// With a year of two digits that lies ahead taken back a century.
    pub fn in_the_past(mut self) -> Self {
        for day in self.days.iter_mut().flatten().flatten().filter(|_| self.lacks_century) {
            *day = day.with_year(day.year() - 100).filter(|_| day.year() > *THIS_YEAR).unwrap_or(*day);
        }
        self
    }

    /// Minutes east of Greenwich. None for a zone's name, since one may stand for several.
    pub fn offset(&self) -> Option<i64> {
        if ["Z", "UTC", "GMT"].iter().any(|name| name.eq_ignore_ascii_case(self.zone)) {
            return Some(0);
        }
        let (hours, minutes) = self.zone.split_at_checked(3)?;
        let minutes = minutes.trim_start_matches(':').parse().unwrap_or(0);
        Some(hours.parse::<i64>().ok()? * 60 + if hours.starts_with('-') { -minutes } else { minutes })
    }

    /// Seconds and nanoseconds since some fixed start, with the zone applied.
    pub fn instant(&self) -> Option<(i64, u32)> {
        let day = self.day(DateOrder::Dmy).map_or(0, |day| i64::from(day.num_days_from_ce()));
        let clock = if self.clock.is_empty() { NaiveTime::MIN } else { self.clock.parse().ok()? };
        let seconds = day * 86_400 + i64::from(clock.num_seconds_from_midnight());
        Some((seconds - 60 * self.offset()?, clock.nanosecond()))
    }

    pub fn day(&self, order: DateOrder) -> Option<NaiveDate> {
        self.days?[order as usize]
    }

    pub fn fits(&self, order: DateOrder) -> bool {
        self.days.is_none() || self.day(order).is_some()
    }

    pub fn is_past_midnight(&self) -> bool {
        self.clock.contains(|c| matches!(c, '1'..='9'))
    }

    /// In the form that SQLite's date functions return.
    pub fn iso(&self, order: DateOrder, with_clock: bool) -> Option<String> {
        if self.days.is_none() {
            return Some(self.clock.clone());
        }
        let day = self.day(order)?;
        Some(match self.clock.len() {
            _ if !with_clock => day.to_string(),
            0 => format!("{day} 00:00:00"),
            5 => format!("{day} {}:00", self.clock),
            _ => format!("{day} {}", self.clock),
        })
    }
}

fn lacks_century(date: &str) -> bool {
    !date.is_empty() && !date.as_bytes().windows(4).any(|four| four.iter().all(u8::is_ascii_digit))
}

fn days(text: &str) -> Option<[Option<NaiveDate>; 2]> {
    let is_filler = |word: &str| matches!(word, "" | "at" | "of") || word.parse::<Weekday>().is_ok();
    let words: Vec<_> =
        text.split([' ', '-', '/', '.', ',', '年', '月', '日']).filter(|word| !is_filler(word)).collect();
    let is_named = |word: &str| word.starts_with(char::is_alphabetic);
    let both = |day| [day, day];
    let days = match words[..] {
        [all] if all.len() == 8 && is_digits(all) => both(day(&all[..4], &all[4..6], &all[6..])),
        [y, m, d] if y.len() == 4 && is_digits(y) => both(day(y, m, d)),
        [m, d, y] if is_named(m) => both(day(y, m, d)),
        [d, m, y] if is_named(m) => both(day(y, m, d)),
        // 1.2.10 is a version, and 10-11-12 could be anything.
        [a, b, y]
            if y.len() == 2 && !text.contains('/') && (a.len() + b.len() < 4 || !text.contains('.')) =>
        {
            return None;
        }
        [a, b, y] => [day(y, b, a), day(y, a, b)],
        _ => return None,
    };
    days.iter().any(Option::is_some).then_some(days)
}

fn day(year: &str, month: &str, day: &str) -> Option<NaiveDate> {
    let year = match (year.len(), year.parse().ok()?) {
        (4, year @ 1000..) => year,
        // The pivot is POSIX's.
        (2, year @ 0..69) => 2000 + year,
        (2, year) => 1900 + year,
        _ => return None,
    };
    let day = ["st", "nd", "rd", "th"].iter().find_map(|ending| day.strip_suffix(ending)).unwrap_or(day);
    NaiveDate::from_ymd_opt(year, month.parse().ok().or_else(|| month_number(month))?, day.parse().ok()?)
}

/// A spreadsheet's count of days, if it falls between 1954 and 2064.
pub fn serial_day(text: &str) -> Option<NaiveDate> {
    let days = text.parse().ok().filter(|days| (20_000..60_000).contains(days))?;
    SERIAL_EPOCH.checked_add_days(Days::new(days))
}

pub fn month_number(name: &str) -> Option<u32> {
    let name = if name.eq_ignore_ascii_case("sept") { "sep" } else { name };
    name.parse::<Month>().ok().map(|month| month.number_from_month())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_become_iso() {
        for (text, expected) in [
            ("2024/3/5", Some("2024-03-05")),
            ("05/03/24", Some("2024-03-05")),
            ("5.3.2024", Some("2024-03-05")),
            ("Tuesday, March 5th, 2024", Some("2024-03-05")),
            ("05-MAR-24", Some("2024-03-05")),
            ("2024-03-05T14:07:09.250Z", Some("2024-03-05 14:07:09.250")),
            ("05/Mar/2024:14:07:09 +0100", Some("2024-03-05 14:07:09")),
            ("Tue Mar  5 14:07:09 UTC 2024", Some("2024-03-05 14:07:09")),
            ("5/3/2024 12:07 AM", Some("2024-03-05 00:07:00")),
            ("2:07 pm", Some("14:07")),
            ("2024-02-30", None),
            ("1.2.10", None),
            ("555-12-3456", None),
            ("25:00", None),
        ] {
            let iso = Moment::parse(text).and_then(|it| it.iso(DateOrder::Dmy, it.is_past_midnight()));
            assert_eq!(iso.as_deref(), expected, "{text}");
        }
    }
}

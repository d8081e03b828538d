//! What the cells of a column have in common, and the type that follows from it.

use chrono::Datelike;

use super::date::{Moment, THIS_YEAR, serial_day};
use super::kind::{CellKind, TextKind, is_null, is_placeholder, truth};
use super::number::{Number, Spelled, is_digits};
use super::readings::Readings;
use crate::query::notes::{Position, Sightings};
use crate::query::options::DateOrder::{self, Dmy, Mdy};
use crate::query::options::Decimal::{self, Comma, Point};
use crate::query::options::Years;

/// A year of two digits that would lie no further ahead than this does lie ahead.
const YEARS_PLANNED: i32 = 10;

/// What is known of the whole file, for a column that could be read in two ways.
#[derive(Clone, Copy)]
pub struct Conventions {
    /// As the person says.
    pub decimal: Option<Decimal>,
    /// As other columns show.
    pub decimal_elsewhere: Option<Decimal>,
    pub dates: Option<DateOrder>,
    pub years: Option<Years>,
    pub separator: Option<u8>,
}

#[derive(Clone)]
pub struct InferredKind {
    pub kind: CellKind,
    /// Why a query cannot use the column until an option settles it.
    pub ambiguity: Option<String>,
    /// Why a text column cannot be summed.
    pub no_number: Option<String>,
    /// Why a text column that is mostly numbers cannot be put in order.
    pub no_order: Option<String>,
    pub notes: Vec<String>,
}

impl InferredKind {
    pub fn new(kind: CellKind) -> Self {
        Self { kind, ambiguity: None, no_number: None, no_order: None, notes: Vec::new() }
    }
}

#[derive(Default)]
pub struct Profile {
    numbers: Readings,
    dates: Readings,
    /// Cells without a digit.
    words: Sightings,
    undecoded: Sightings,
    unit: String,
    other_units: Sightings,
    zone: String,
    other_zones: Sightings,
    has_named_zone: bool,
    /// Dates whose year of two digits would be far ahead.
    far_ahead: Sightings,
    has_last_century: bool,
    /// Cells such as `10K`.
    scaled: u64,
    has_mixed_case_id: bool,
    has_space: bool,
    has_fraction: [bool; 2],
    has_clock: bool,
    has_undotted_date: bool,
    has_non_serial: bool,
    has_unicode: bool,
    has_non_code: bool,
    has_non_truth: bool,
    has_non_padded: bool,
    width: Option<usize>,
}

impl Profile {
    pub fn add(&mut self, cell: &str, place: Position) {
        if is_null(cell) {
            return;
        }
        let [mut has_digit, mut has_lower, mut has_inner_upper] = [false; 3];
        for (at, byte) in cell.bytes().enumerate() {
            match byte {
                b'0'..=b'9' => has_digit = true,
                b'a'..=b'z' => has_lower = true,
                b'A'..=b'Z' => has_inner_upper |= at > 0,
                b' ' => self.has_space = true,
                0x80.. => self.has_unicode = true,
                _ => {}
            }
        }
        self.has_mixed_case_id |= has_digit && has_lower && has_inner_upper;
        self.has_non_code = self.has_non_code
            || !(2..=5).contains(&cell.len())
            || !cell.bytes().all(|b| b.is_ascii_uppercase());
        self.has_non_serial = self.has_non_serial || serial_day(cell).is_none();
        self.has_non_truth = self.has_non_truth || truth(cell).is_none();
        self.has_non_padded =
            self.has_non_padded || *self.width.get_or_insert(cell.len()) != cell.len() || !is_digits(cell);
        if self.has_unicode && cell.contains(char::REPLACEMENT_CHARACTER) {
            self.undecoded.add(place, cell);
        }
        if is_placeholder(cell) {
            return;
        }
        if !has_digit || cell == "#DIV/0!" {
            return self.words.add(place, cell);
        }
        if self.numbers.is_worth_trying() {
            self.add_number(cell, place);
        }
        if self.dates.is_worth_trying() {
            self.add_date(cell, place);
        }
    }

    fn add_number(&mut self, cell: &str, place: Position) {
        let spelled = Spelled::parse(cell);
        let values = [Point, Comma].map(|decimal| spelled.as_ref()?.value(decimal));
        self.numbers.add(values.map(|value| value.is_some()), values[0] != values[1], place, cell);
        if spelled.is_none() && regex!(r"^[$€£]?[\d.,]+ ?([kKmMGTB]|bn|[KMGT]i?B?)$").is_match(cell) {
            self.scaled += 1;
        }
        for (has_fraction, value) in self.has_fraction.iter_mut().zip(values) {
            *has_fraction |= matches!(value, Some(Number::Real(_)));
        }
        if is_another(&mut self.unit, spelled.map_or("", |it| it.unit)) {
            self.other_units.add(place, cell);
        }
    }

    fn add_date(&mut self, cell: &str, place: Position) {
        let Some(moment) = Moment::parse(cell) else { return self.dates.add([false; 2], false, place, cell) };
        self.dates.add([moment.fits(Dmy), moment.fits(Mdy)], moment.day(Dmy) != moment.day(Mdy), place, cell);
        self.has_undotted_date |=
            moment.day(Dmy) != moment.day(Mdy) && !regex!(r"\d\. ?\d\d?\. ?\d").is_match(cell);
        self.has_clock |= moment.is_past_midnight();
        self.has_named_zone |= !moment.zone.is_empty() && moment.offset().is_none();
        match moment.day(Dmy).or(moment.day(Mdy)).filter(|_| moment.lacks_century).map(|day| day.year()) {
            Some(..2000) => self.has_last_century = true,
            Some(year) if year > *THIS_YEAR + YEARS_PLANNED => self.far_ahead.add(place, cell),
            _ => {}
        }
        if is_another(&mut self.zone, moment.zone) {
            self.other_zones.add(place, cell);
        }
    }

    /// The decimal mark that this column proves.
    pub fn decimal(&self) -> Option<Decimal> {
        self.numbers.only([Point, Comma]).filter(|_| self.holds(&self.numbers))
    }

    pub fn date_order(&self) -> Option<DateOrder> {
        self.dates.only([Dmy, Mdy]).filter(|_| self.holds(&self.dates))
    }

    /// Whether two readings remain that other columns could decide between.
    pub fn is_undecided(&self) -> bool {
        [&self.numbers, &self.dates].iter().any(|it| it.allowed() == [true; 2] && it.differing.count > 0)
    }

    /// A few words such as "unknown" must not make numbers sort as text.
    fn holds(&self, readings: &Readings) -> bool {
        readings.is_possible() && readings.fitting > 2 * self.words.count
    }

    pub fn decide(&self, name: &str, file: Conventions) -> InferredKind {
        let is_named = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
        // The last word says what a column holds: `phone_calls` are counted, and a `zip_code` is not.
        let is_identifier =
            regex!(r"(?:^|_)(?:version|phone|zip|zipcode|postcode)(?:_(?:number|no|code|\d+))?$")
                .is_match(name);
        let is_number = self.holds(&self.numbers) && self.other_units.count == 0 && !is_identifier;
        let mut typed = InferredKind::new(CellKind::Text(self.text()));
        if self.holds(&self.dates) && (!is_number || is_named(&["date", "day"])) {
            self.decide_date(name, file, &mut typed);
        } else if is_number && !self.has_non_serial && is_named(&["date"]) && !name.ends_with("to_date") {
            typed.kind = CellKind::SerialDate;
        } else if is_number {
            self.decide_number(name, file, &mut typed);
        } else {
            self.explain_text(name, &mut typed);
            typed.no_order.take_if(|_| is_identifier);
        }
        if !matches!(typed.kind, CellKind::Text(_)) {
            typed.notes.extend(
                self.words.note(&format!("words in the {} column {name} are NULL", typed.kind.name())),
            );
        }
        let undecoded = format!("{name} has bytes that are not UTF-8; try --encoding windows-1252");
        typed.notes.extend(self.undecoded.note(&undecoded));
        typed
    }

    fn decide_date(&self, name: &str, file: Conventions, typed: &mut InferredKind) {
        // Those who write dots put the day first.
        let order = self.date_order().or(file.dates).or((!self.has_undotted_date).then_some(Dmy));
        if order.is_none() && self.dates.differing.count > 0 {
            let doubt =
                format!("in {name}, the day or the month may come first; add --dates dmy or --dates mdy");
            typed.ambiguity = self.dates.differing.note(&doubt);
            return;
        }
        let with_offset = self.other_zones.count > 0;
        let is_past =
            file.years.map_or(self.has_last_century && self.far_ahead.count > 0, |it| it == Years::Past);
        if file.years.is_none() && !is_past && self.far_ahead.count > 0 {
            let doubt = format!("in {name}, a year lacks its century; add --years past or --years future");
            typed.ambiguity = self.far_ahead.note(&doubt);
            return;
        } else if with_offset && self.has_named_zone {
            typed.notes.extend(self.other_zones.note(&format!("{name} mixes time zones by name")));
            typed.no_order = self.other_zones.cite();
        }
        let (order, with_offset) = (order.unwrap_or(Dmy), with_offset && !self.has_named_zone);
        typed.kind = CellKind::Date { order, with_clock: self.has_clock, with_offset, is_past };
    }

    fn decide_number(&self, name: &str, file: Conventions, typed: &mut InferredKind) {
        let stated = self.decimal().or(file.decimal);
        // Outside a table of cells, the `1,2` of another field is likelier a list.
        let known = stated.or(file.decimal_elsewhere.filter(|_| file.separator.is_some()));
        if stated.is_none() && known == Some(Comma) && file.separator == Some(b',') {
            let doubt = "may be decimal or group thousands; add --decimal point or --decimal comma";
            typed.ambiguity = self.numbers.differing.note(&format!("in {name}, the mark {doubt}"));
        }
        if known.is_none() && !matches!(self.unit.as_str(), "$" | "£") {
            let differing = &self.numbers.differing;
            match file.separator {
                // Semicolons are what spreadsheets write where the comma is the decimal mark.
                Some(b';') if differing.count > 0 => {
                    let doubt = "may be decimal or group thousands; add --decimal point or --decimal comma";
                    typed.ambiguity = differing.note(&format!("in {name}, the mark {doubt}"));
                    return;
                }
                Some(b'\t' | b'|') => typed.notes.extend(differing.note(&format!(
                    "in {name}, a point is read as decimal and a comma as thousands; else add --decimal comma"
                ))),
                _ => {}
            }
        }
        let decimal = known.unwrap_or(Point);
        typed.kind = if self.has_fraction[decimal as usize] {
            CellKind::Real(decimal)
        } else {
            CellKind::Integer(decimal)
        };
    }

    fn explain_text(&self, name: &str, typed: &mut InferredKind) {
        if matches!(self.text(), TextKind::Padded | TextKind::Truth) {
            return;
        }
        typed.no_number =
            self.other_units.cite().or(self.numbers.fewest_misfits().cite()).or(self.words.cite());
        let others = self.numbers.fewest_misfits().count.saturating_sub(self.scaled) + self.words.count;
        typed.no_order = typed.no_number.clone().filter(|_| self.numbers.fitting + self.scaled > 2 * others);
        // A column that is mostly numbers or dates is expected to sort like them.
        for (readings, what) in [(&self.numbers, "numbers"), (&self.dates, "dates")] {
            let misfits = readings.fewest_misfits();
            if readings.fitting > misfits.count + self.words.count {
                typed
                    .notes
                    .extend(misfits.note(&format!("{name} is text, as not all of it reads as {what}")));
            }
        }
        if self.holds(&self.numbers) {
            typed.notes.extend(self.other_units.note(&format!("{name} is text, as it mixes units")));
        }
    }

    fn text(&self) -> TextKind {
        match self.width {
            None => TextKind::Ascii,
            _ if self.has_unicode => TextKind::Unicode,
            _ if !self.has_non_truth => TextKind::Truth,
            _ if !self.has_non_code => TextKind::Codes,
            _ if self.has_mixed_case_id && !self.has_space => TextKind::Ids,
            _ if !self.has_non_padded => TextKind::Padded,
            _ => TextKind::Ascii,
        }
    }
}

/// Keeps the first text that is not empty, and says whether this one contradicts it.
fn is_another(first: &mut String, text: &str) -> bool {
    if first.is_empty() {
        first.push_str(text);
    }
    !text.is_empty() && first != text
}

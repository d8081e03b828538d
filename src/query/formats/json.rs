//! The rows of JSON and JSON lines, one at a time.

use std::fmt;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail};
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};

use super::lines::each_line;
use super::members::{Member, members, span_in, unquoted};
use crate::query::notes::{Position, Remarks, Sightings};
use crate::query::options::Options;
use crate::query::record::{RowBuffer, Sink, Span};

type Object = Map<String, Value>;

#[derive(Clone)]
pub enum Json {
    Lines,
    /// Objects of several lines each, one after another, as jq prints them.
    Sequence,
    /// The array under these keys, joined by dots. Empty for the whole document.
    Array(String),
}

impl Json {
    pub fn detect(head: &str, extension: &str, options: &Options) -> Result<Option<Self>> {
        if let Some(path) = &options.array {
            return Ok(Some(Self::Array(path.clone())));
        }
        let lines: Vec<_> = head.lines().filter(|line| !line.trim().is_empty()).take(50).collect();
        let objects = lines.iter().filter(|line| serde_json::from_str::<Object>(line).is_ok()).count();
        let is_array = regex!(r"^\s*\[\s*[{\]]").is_match(head);
        if matches!(extension, "jsonl" | "ndjson") && !is_array {
            return Ok(Some(Self::Lines));
        } else if is_array {
            return Ok(Some(Self::Array(String::new())));
        } else if objects > 1 && 2 * objects > lines.len() {
            return Ok(Some(Self::Lines));
        } else if !regex!(r#"^\s*\{\s*""#).is_match(head) && extension != "json" {
            return Ok(None);
        } else if Deserializer::from_str(head).into_iter::<Object>().nth(1).is_some_and(|it| it.is_ok()) {
            return Ok(Some(Self::Sequence));
        }
        let mut arrays = Arrays::default();
        let walked = walk(head.as_bytes(), &mut |path, item| {
            arrays.count(path, item);
            true
        });
        // The head may end anywhere, and a real mistake is met again when the rows are read.
        match (arrays.0.into_iter().rev().max_by_key(|(_, length)| *length), walked) {
            (Some((path, _)), _) => Ok(Some(Self::Array(path))),
            (None, Err(error)) if !error.is_eof() => bail!("it is not valid JSON: {error}"),
            (None, _) => {
                bail!("its JSON has no array of objects near the start; --array KEY names a later one")
            }
        }
    }

    pub fn read(&self, text: impl BufRead, record: &mut RowBuffer, sink: Sink) -> Result<Remarks> {
        let (mut misfits, mut others, mut label) = (Sightings::default(), Arrays::default(), String::new());
        let mut emit = |item: &str, place, span| {
            let Some(members) = members(item) else {
                misfits.add(place, item);
                return true;
            };
            record.start(place, span, "");
            flatten(&mut label, &members, record);
            sink(record)
        };
        match self {
            Self::Lines => each_line(text, emit)?,
            Self::Sequence => {
                let (mut items, mut number) =
                    (Deserializer::from_reader(text).into_iter::<Box<RawValue>>(), 0);
                while let Some(item) = items.next().transpose().context("it is not valid JSON")? {
                    let end = items.byte_offset();
                    number += 1;
                    if !emit(item.get(), Position::Item(number), end - item.get().len()..end) {
                        break;
                    }
                }
            }
            Self::Array(wanted) => {
                let (mut number, mut goes_on) = (0, true);
                let walked = walk(text, &mut |path, item| {
                    if path != wanted {
                        others.count(path, item);
                        return true;
                    }
                    number += 1;
                    goes_on = emit(item, Position::Item(number), 0..0);
                    goes_on
                });
                if goes_on {
                    walked.context("it is not valid JSON")?;
                }
            }
        }
        let mut remarks = Remarks::default();
        match (self, misfits.note("what is no JSON object is left out")) {
            (Self::Array(_), note) => remarks.add_misreading(note),
            (_, note) => remarks.notes.extend(note),
        }
        if let (Self::Array(wanted), Some(paths)) = (self, others.paths()) {
            remarks.notes.push(format!("the rows are those of {wanted}; --array picks another of: {paths}"));
        }
        Ok(remarks)
    }
}

/// The objects of the array at `path`.
pub fn item_spans(text: &str, path: &str) -> Vec<Span> {
    fn items<'a>(value: &'a str, path: &str) -> Option<Vec<&'a RawValue>> {
        if path.is_empty() {
            return serde_json::from_str(value).ok();
        }
        members(value)?.into_iter().find_map(|member| {
            let rest = path.strip_prefix(&*unquoted(member.key)?)?;
            items(member.value, if rest.is_empty() { rest } else { rest.strip_prefix('.')? })
        })
    }
    let objects =
        items(text, path).into_iter().flatten().map(RawValue::get).filter(|item| item.starts_with('{'));
    objects.map(|object| span_in(text, object)).collect()
}

/// How many objects each array has.
#[derive(Default)]
struct Arrays(Vec<(String, u64)>);

impl Arrays {
    const MOST: usize = 20;

    fn count(&mut self, path: &str, item: &str) {
        let has_space = self.0.len() < Self::MOST;
        match self.0.last_mut() {
            _ if !item.starts_with('{') => {}
            Some((last, length)) if last == path => *length += 1,
            _ if has_space => self.0.push((path.to_owned(), 1)),
            _ => {}
        }
    }

    fn paths(&self) -> Option<String> {
        let paths: Vec<_> = self.0.iter().map(|(path, _)| path.as_str()).collect();
        (!paths.is_empty()).then(|| paths.join(", "))
    }
}

fn flatten(label: &mut String, object: &[Member], record: &mut RowBuffer) {
    let prefix = label.len();
    for Member { key, value } in object {
        label.push_str(&unquoted(key).unwrap_or_default());
        if value.starts_with('{') {
            label.push('.');
            flatten(label, &members(value).unwrap_or_default(), record);
        } else if value.starts_with('[') {
            record.put_named(label, &value.parse::<Value>().unwrap_or_default().to_string());
        } else {
            record.put_named(
                label,
                unquoted(value).as_deref().unwrap_or(if *value == "null" { "" } else { value }),
            );
        }
        label.truncate(prefix);
    }
}

type OnItem<'a> = &'a mut dyn FnMut(&str, &str) -> bool;

/// Gives each item of each outermost array to `on_item`, and fails once that says to stop.
fn walk(text: impl Read, on_item: OnItem) -> serde_json::Result<()> {
    let mut deserializer = Deserializer::from_reader(text);
    Walk { path: "", on_item }.deserialize(&mut deserializer)?;
    deserializer.end()
}

struct Walk<'a> {
    path: &'a str,
    on_item: OnItem<'a>,
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! pass_over {
    ($($method:ident($($value:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            if !(self.on_item)(self.path, item.get()) {
                return Err(A::Error::custom("stopped"));
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            let path = if self.path.is_empty() { key } else { format!("{}.{key}", self.path) };
            entries.next_value_seed(Walk { path: &path, on_item: self.on_item })?;
        }
        Ok(())
    }

    pass_over!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );
}

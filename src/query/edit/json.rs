//! The members of a JSON object that is a row.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::syntax::RowSyntax;
use crate::query::formats::members::{Member, members, span_in, unquoted};
use crate::query::record::Span;
use crate::query::table::Column;

pub struct JsonRow {
    /// The outermost keys. Any other label with a dot in it is a path.
    keys: HashSet<String>,
}

/// How far a label leads into a row.
struct Reached<'a, 'l> {
    /// The innermost object on its way.
    object: &'a str,
    members: Vec<Member<'a>>,
    index: Option<usize>,
    /// What is left of the label there.
    key: &'l str,
}

impl JsonRow {
    pub fn new<'a>(rows: impl Iterator<Item = &'a str>) -> Self {
        let members = rows.flat_map(|row| members(row).unwrap_or_default());
        Self { keys: members.filter_map(|member| Some(unquoted(member.key)?.into_owned())).collect() }
    }
}

impl RowSyntax for JsonRow {
    fn literal<'a>(&self, row: &'a str, column: &Column) -> Option<&'a str> {
        let Reached { members, index, .. } = reach(row, &column.label);
        Some(members[index?].value)
    }

    fn quotes_always(&self, literals: &[&str]) -> Option<bool> {
        let filled = Vec::from_iter(literals.iter().filter(|literal| !matches!(**literal, "null" | "\"\"")));
        (!filled.is_empty())
            .then(|| 2 * filled.iter().filter(|literal| literal.starts_with('"')).count() > filled.len())
    }

    fn encode(&self, text: Option<&str>, is_quoted: bool, _: &str) -> Result<String> {
        let is_bare = |text: &str| {
            !is_quoted && text.parse::<Value>().is_ok_and(|value| !value.is_string() && !value.is_null())
        };
        Ok(text.filter(|text| is_bare(text)).map_or_else(|| json!(text).to_string(), str::to_owned))
    }

    fn set(&self, row: &str, column: &Column, literal: &str) -> String {
        let Reached { object, members, index, key } = reach(row, &column.label);
        match (index, key.split_once('.').filter(|_| !self.keys.contains(&column.label))) {
            // Its members are columns of their own.
            (Some(index), _) if members[index].value.starts_with('{') && literal == "null" => row.to_owned(),
            (Some(index), _) => spliced(row, span_in(row, members[index].value), literal),
            (None, _) if literal == "null" => row.to_owned(),
            (None, None) => with_member(row, object, &members, key, literal),
            (None, Some((outer, path))) => {
                let nested = path
                    .rsplit('.')
                    .fold(literal.to_owned(), |inner, key| format!("{{{}: {inner}}}", json!(key)));
                match members.iter().rfind(|member| unquoted(member.key).is_some_and(|key| key == outer)) {
                    Some(member) => spliced(row, span_in(row, member.value), &nested),
                    None => with_member(row, object, &members, outer, &nested),
                }
            }
        }
    }

    fn remove(&self, row: &str, column: &Column) -> String {
        let Reached { object, members, index: Some(index), .. } = reach(row, &column.label) else {
            return row.to_owned();
        };
        let (key, value) = (
            |index: usize| span_in(row, members[index].key),
            |index: usize| span_in(row, members[index].value),
        );
        match index {
            _ if members.len() == 1 => spliced(row, span_in(row, object), "{}"),
            0 => spliced(row, key(0).start..key(1).start, ""),
            _ => spliced(row, value(index - 1).end..value(index).end, ""),
        }
    }

    fn rename(&self, row: &str, column: &Column, label: &str) -> String {
        let Reached { members, index, .. } = reach(row, &column.label);
        index.map_or_else(
            || row.to_owned(),
            |index| spliced(row, span_in(row, members[index].key), &json!(label).to_string()),
        )
    }

    fn append(&self, row: &str, _: usize, label: &str, literal: &str) -> String {
        with_member(row, row, &members(row).unwrap_or_default(), label, literal)
    }

    fn has_types(&self) -> bool {
        true
    }

    fn blank(&self) -> &'static str {
        "{}"
    }
}

fn reach<'a, 'l>(object: &'a str, label: &'l str) -> Reached<'a, 'l> {
    let members = members(object).unwrap_or_default();
    let index = members.iter().rposition(|member| unquoted(member.key).is_some_and(|key| key == label));
    let inner =
        members.iter().filter(|member| index.is_none() && member.value.starts_with('{')).find_map(|member| {
            Some(reach(member.value, label.strip_prefix(&*unquoted(member.key)?)?.strip_prefix('.')?))
        });
    inner.unwrap_or(Reached { object, members, index, key: label })
}

/// `row`, with one more member in its `object`, spaced like the last.
fn with_member(row: &str, object: &str, members: &[Member], key: &str, literal: &str) -> String {
    let Some(last) = members.last() else {
        return spliced(row, span_in(row, object), &format!("{{{}: {literal}}}", json!(key)));
    };
    let (last_key, last_value) = (span_in(row, last.key), span_in(row, last.value));
    let colon = &row[last_key.end..last_value.start];
    let indent = match &row[row[..last_key.start].trim_end().len()..last_key.start] {
        "" if members.len() == 1 => &colon[colon.trim_end().len()..],
        indent => indent,
    };
    spliced(row, last_value.end..last_value.end, &format!(",{indent}{}{colon}{literal}", json!(key)))
}

fn spliced(row: &str, span: Span, text: &str) -> String {
    [&row[..span.start], text, &row[span.end..]].concat()
}

//! The ways in which models write a call, and what they wrap it in.

use serde_json::{Map, Value};

use super::arguments::{self, is_known};
use super::budget::Budget;
use super::found::{CallPosition, Certainty, FoundCalls};
use super::{json, literal, reasoning, words};
use crate::model::ToolCall;

const MAX_WRAPPERS: usize = 4;

/// The calls at the very start of `text`, with their wrappers.
pub fn calls<'a>(text: &'a str, mut place: CallPosition, budget: &Budget) -> Option<FoundCalls<'a>> {
    let mut rest = text;
    for wrappers in 0..=MAX_WRAPPERS {
        if let Some(mut found) = bare_calls(rest, place, budget) {
            if wrappers > 0 {
                found = with_siblings(found, place, budget);
            }
            return Some(found);
        }
        let wrapper = wrapper(rest)?;
        if wrapper != "[" {
            if starts_with_result_tag(rest) || reasoning::starts_with_mark(rest) {
                return None;
            }
            if regex!("(?i-u)tool|function|call|python_tag").is_match(wrapper) {
                place = CallPosition::Announced;
            }
        }
        rest = rest[wrapper.len()..].trim_start();
    }
    None
}

/// The tag or the bracket that starts `text`.
fn wrapper(text: &str) -> Option<&str> {
    if text.starts_with('[') {
        return ["[TOOL_CALLS]", "["].into_iter().find(|bracket| text.starts_with(bracket));
    }
    let name = text.strip_prefix('<')?;
    let name = name.strip_prefix('|').unwrap_or(name);
    let after = name.strip_prefix(|c: char| c.is_ascii_alphabetic() || c == '_')?;
    let after = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | ':' | '-'));
    let after = after.strip_prefix('|').unwrap_or(after).strip_prefix('>')?;
    Some(&text[..text.len() - after.len()])
}

pub fn starts_with_result_tag(text: &str) -> bool {
    let may_start = matches!(text.as_bytes(), [b'<', b't' | b'f' | b'|', ..] | [b'[', b'T', ..]);
    may_start
        && regex!(concat!(
            r"^(?:<(?:tool|function)[_-](?:response|result|output)s?[ >]|\[TOOL_RESULTS\]",
            r"|<\|(?:im_start|start_header_id)\|>(?:user|tool|ipython))"
        ))
        .is_match(text)
}

/// Whether `text` sets out to call a real tool.
pub fn starts_like_a_call(text: &str) -> bool {
    let start = regex!(concat!(
        r#"^(?:\{\s*["']name["']\s*:\s*["']([a-z_]+)["']|<function=([a-z_]+)>"#,
        r#"|([a-z_]+)(?:\(\s*(?:[a-z_]+\s*=\s*)?["']|(?:\[ARGS\]|</[a-z_]+>)\s*\{| (?:\S+[./]\S+ )?"[^"]*$))"#
    ));
    let may_start =
        text.starts_with('{') || text.starts_with("<function=") || is_known(&text[..name_length(text)]);
    may_start
        && start.is_match(text)
        && start.captures(text).is_some_and(|found| is_known(found.extract::<1>().1[0]))
}

/// Adds the calls that share the first one's wrappers, and steps over the ends of those.
fn with_siblings<'a>(mut found: FoundCalls<'a>, place: CallPosition, budget: &Budget) -> FoundCalls<'a> {
    while let Some(next) = found.rest.trim_start().strip_prefix([',', ';'])
        && let Some(next) = bare_calls(next.trim_start(), place, budget)
    {
        found.calls.extend(next.calls);
        found.rest = next.rest;
    }
    while !reasoning::starts_with_mark(found.rest.trim_start())
        && let Some(end) = regex!(r"^\s*(?:[\]}]|</[A-Za-z_:-]+>|<\|eo[mt]_id\|>)").find(found.rest)
    {
        found.rest = &found.rest[end.end()..];
    }
    found
}

fn bare_calls<'a>(text: &'a str, place: CallPosition, budget: &Budget) -> Option<FoundCalls<'a>> {
    if text.starts_with('{') {
        let (value, rest) = literal::json(text, budget)?;
        let calls = json::calls(&value, place == CallPosition::Announced)?;
        let is_clear = place == CallPosition::Announced || calls.iter().any(|call| is_known(&call.name));
        return Some(FoundCalls { calls, certainty: certainty(is_clear), rest });
    }
    if let Some((call, rest)) = function_tag(text, budget) {
        return Some(FoundCalls { calls: vec![call], certainty: Certainty::Clear, rest });
    }
    let text = text.strip_prefix("functions.").unwrap_or(text);
    let (name, after) = text.split_at(name_length(text));
    if !name.starts_with(|c: char| !c.is_ascii_digit()) {
        return None;
    }
    let (arguments, rest) = if is_known(name) {
        object_after_name(after, budget)
            .or_else(|| python_arguments(name, after, budget))
            .or_else(|| words::arguments(name, after, place))
            .filter(|(arguments, _)| place == CallPosition::Announced || !arguments.is_empty())?
    } else if place == CallPosition::Announced {
        object_after_name(after, budget).or_else(|| python_arguments(name, after, budget))?
    } else {
        invented_python_call(name, after, place, budget)?
    };
    let is_clear = place == CallPosition::Announced || is_known(name) && place != CallPosition::MidLine;
    Some(FoundCalls { calls: vec![arguments::call(name, arguments)], certainty: certainty(is_clear), rest })
}

pub fn name_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

fn certainty(is_clear: bool) -> Certainty {
    if is_clear { Certainty::Clear } else { Certainty::MaybeQuoted }
}

/// `<function=NAME><parameter=KEY>VALUE</parameter></function>`, or an object in place of the parameters.
fn function_tag<'a>(text: &'a str, budget: &Budget) -> Option<(ToolCall, &'a str)> {
    if !text.starts_with("<function=") {
        return None;
    }
    let (head, [name]) = regex!(r#"^<function="?([A-Za-z0-9_]+)"?>\s*"#).captures(text)?.extract();
    let (mut arguments, mut rest) = (Map::new(), &text[head.len()..]);
    if rest.starts_with('{') {
        (arguments, rest) = object_after_name(rest, budget)?;
    }
    while let Some(found) = regex!(r#"^\s*<parameter="?([A-Za-z0-9_]+)"?>\n?"#).captures(rest)
        && let (opener, [key]) = found.extract()
        && let Some((value, after)) = rest[opener.len()..].split_once("</parameter>")
    {
        arguments.insert(key.to_owned(), value.strip_suffix('\n').unwrap_or(value).into());
        rest = after;
    }
    let next = rest.trim_start();
    // A value that was left open may be incomplete.
    if next.starts_with("<parameter") {
        budget.spend(text.len());
        return None;
    }
    Some((arguments::call(name, arguments), next.strip_prefix("</function>").unwrap_or(rest)))
}

/// `NAME {…}`, `NAME[ARGS]{…}` and `<tools>NAME</tools>{…}`.
fn object_after_name<'a>(text: &'a str, budget: &Budget) -> Option<(Map<String, Value>, &'a str)> {
    if reasoning::starts_with_mark(text.trim_start()) {
        return None;
    }
    let joint = regex!(r"^\s*(?:\[ARGS\]|</[A-Za-z_]+>|:)?\s*").find(text)?;
    match literal::json(Some(&text[joint.end()..]).filter(|rest| rest.starts_with('{'))?, budget)? {
        (Value::Object(arguments), rest) if !json::is_schema(&arguments) => Some((arguments, rest)),
        _ => None,
    }
}

/// `("a", content='b')`, or `({"path": "a"})`.
fn python_arguments<'a>(tool: &str, text: &'a str, budget: &Budget) -> Option<(Map<String, Value>, &'a str)> {
    let mut rest = text.strip_prefix('(')?.trim_start();
    let mut arguments = Map::new();
    while !rest.starts_with(')') {
        let keyword = regex!(r"^([A-Za-z_][A-Za-z0-9_]*)\s*[=:]").captures(rest).map(|found| found.extract());
        let (value, after) = literal::python(&rest[keyword.map_or(0, |(whole, _)| whole.len())..], budget)?;
        match (keyword, value) {
            (Some((_, [key])), value) => drop(arguments.insert(key.to_owned(), value)),
            (None, Value::Object(object)) if arguments.is_empty() => arguments = object,
            (None, value) => drop(arguments.insert(arguments::nth_name(tool, arguments.len())?, value)),
        }
        let after = after.trim_start();
        rest = if after.starts_with(')') { after } else { after.strip_prefix(',')?.trim_start() };
    }
    Some((arguments, &rest[1..]))
}

/// Without a tag, only a line of its own with a tool-like name and a keyword counts: `make_dir(path="a")`.
fn invented_python_call<'a>(
    name: &str,
    text: &'a str,
    place: CallPosition,
    budget: &Budget,
) -> Option<(Map<String, Value>, &'a str)> {
    if place != CallPosition::LineStart || !name.contains('_') || !regex!(r"^\(\s*[a-z_]+\s*=").is_match(text)
    {
        return None;
    }
    python_arguments(name, text, budget).filter(|(_, rest)| words::ends_call(rest))
}

//! Calls that are written like a command line: `write_file a.txt "hi"`, `read_file path=a.txt`.

use regex::Captures;
use serde_json::{Map, Value};

use super::arguments::{nth_name, real_name};
use super::found::CallPosition;
use crate::protocol::tools::{RUN_SHELL, WRITE_FILE};

/// `text` follows the tool's name. A sentence about the tool must not pass for a call.
pub fn arguments<'a>(
    tool: &str,
    text: &'a str,
    place: CallPosition,
) -> Option<(Map<String, Value>, &'a str)> {
    if place == CallPosition::MidLine {
        return None;
    }
    let text = text.strip_prefix(':').unwrap_or(text);
    let is_marked = matches!(place, CallPosition::Fenced | CallPosition::Announced);
    let complete = |(arguments, _): &(Map<String, Value>, _)| tool != WRITE_FILE || arguments.len() == 2;
    separate_words(tool, text, is_marked)
        .filter(complete)
        .or_else(|| unquoted_command(text).filter(|_| is_marked && tool == RUN_SHELL))
}

pub fn ends_call(rest: &str) -> bool {
    regex!(r"^[ \t]*(?:$|\r?\n|</|\]|`)").is_match(rest)
}

fn separate_words<'a>(
    tool: &str,
    mut rest: &'a str,
    is_marked: bool,
) -> Option<(Map<String, Value>, &'a str)> {
    let word = regex!(concat!(
        r"(?s)^,?[ \t]+(?:(?<key>[a-z_]+)=)?",
        r#"(?:"(?<double>(?:\\.|[^"\\])*)"|'(?<single>[^']*)'|(?<bare>[^\s"'`<\],]+))"#
    ));
    let mut arguments = Map::new();
    while !ends_call(rest) {
        let found = word.captures(rest)?;
        let name = match found.name("key") {
            Some(key) => real_name(tool, key.as_str())?.to_owned(),
            None => nth_name(tool, arguments.len())?,
        };
        let value = match (found.name("double"), found.name("single"), found.name("bare")) {
            (Some(text), ..) => unescape(text.as_str(), true, name == "content"),
            (_, Some(text), _) => unescape(text.as_str(), false, name == "content"),
            (.., bare) => {
                let is_plain_value = is_marked || found.name("key").is_some();
                bare.map(|text| text.as_str()).filter(|text| is_plain_value || suits(&name, text))?.to_owned()
            }
        };
        if arguments.insert(name, value.into()).is_some() {
            return None;
        }
        rest = &rest[found.get_match().end()..];
    }
    Some((arguments, rest))
}

/// Whether an unquoted word is more likely this argument than English.
fn suits(name: &str, word: &str) -> bool {
    match name {
        "path" => word.contains(['.', '/']) && !word.ends_with(['.', ':', '!', '?']),
        "offset" => word.parse::<u64>().is_ok(),
        _ => false,
    }
}

fn unquoted_command(text: &str) -> Option<(Map<String, Value>, &str)> {
    if text.trim_start_matches([' ', '\t']).starts_with("command=") {
        return None;
    }
    let found = regex!(r#"^[ \t]+([^\s"'{(=][^\n]*?)[ \t]*(?:$|\r?\n|</[A-Za-z_]+>)"#).captures(text)?;
    let command = found.get(1)?;
    Some((Map::from_iter([(nth_name(RUN_SHELL, 0)?, command.as_str().into())]), &text[command.end()..]))
}

/// Quotes work as in a shell. But in one-line file content, `\n` stands for a line break, unless it
/// is part of a string in that content, as in `print('a\n')`.
fn unescape(text: &str, double_quoted: bool, is_content: bool) -> String {
    let breaks_lines = is_content && !text.contains('\n');
    let unquote = |text: &str| match double_quoted {
        true => regex!(r#"\\(["\\$`])"#).replace_all(text, "$1").into_owned(),
        false => text.to_owned(),
    };
    let token = regex!(r#"\\".*?\\"|"[^"]*"|(?:\B|\b[bfr])'[^']*'|\\."#);
    let replace = |found: &Captures| match &found[0] {
        r"\n" if breaks_lines => "\n".to_owned(),
        r"\t" if breaks_lines => "\t".to_owned(),
        other => unquote(other),
    };
    token.replace_all(text, replace).into_owned()
}

//! One line of each kind of log, cut into its fields.

use super::logfmt::quoted;
use crate::query::cells::number::is_digits;

pub const ACCESS: [&str; 9] = ["ip", "time", "method", "path", "status", "bytes", "referer", "agent", "user"];
pub const SYSLOG: [&str; 5] = ["time", "host", "program", "pid", "message"];
pub const APPLICATION: [&str; 4] = ["time", "level", "component", "message"];

const LEVELS: [&str; 15] = [
    "info", "error", "warn", "warning", "debug", "trace", "notice", "err", "severe", "crit", "critical",
    "fatal", "alert", "emerg", "panic",
];

/// The common and the combined format. Also returns what follows them.
pub fn access(line: &str) -> Option<([&str; 9], &str)> {
    let (client, rest) = line.split_once(" [")?;
    let mut client = client.rsplitn(3, ' ');
    // Behind proxies the client comes first in a list. A virtual host may stand before it.
    let (user, ip) = (client.next()?, client.nth(1)?.split(',').next()?.rsplit(' ').next()?);
    let (time, rest) = rest.split_once("] \"")?;
    let (request, rest) = quoted(rest)?;
    let (method, target) = request.split_once(' ').unwrap_or(("", request));
    let path = target.rsplit_once(" HTTP/").map_or(target, |(path, _)| path);
    let (status, rest) = word(rest);
    let (bytes, rest) = word(rest);
    let (referer, rest) = optional_quoted(rest);
    let (agent, rest) = optional_quoted(rest);
    let fields = [ip, time, method, path, status, bytes, referer, agent, user];
    is_digits(status).then(|| (fields.map(|field| if field == "-" { "" } else { field }), rest))
}

pub fn syslog(line: &str) -> Option<[&str; 5]> {
    let stamp =
        regex!(r"(?-u)^(?:[A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT[\d:.Z+-]+) ");
    let (time, rest) = line.split_at(stamp.find(line)?.end());
    let (host, rest) = word(rest);
    let (tag, message) = word(rest);
    let tag = tag.strip_suffix(':').filter(|_| level(host).is_none())?;
    let (program, pid) = tag.strip_suffix(']').and_then(|tag| tag.split_once('[')).unwrap_or((tag, ""));
    Some([time, host, program, pid, message])
}

/// A timestamp and a message. Between them may stand a level and a component, in either order.
pub fn application(line: &str) -> Option<[&str; 4]> {
    let stamp = regex!(
        r"(?-u)^\[?(?:\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}[T :]|(?:[A-Z][a-z]{2} ){1,2} ?\d\d? )\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z| ?[+-]\d\d:?\d\d| UTC| \d{4}\])?\]?:?[ \t]"
    );
    let (time, rest) = line.split_at(stamp.find(line)?.end());
    let time = time.trim_matches(['[', ']', ':', ' ', '\t']);
    let (first, after_first) = field(rest);
    let (second, after_second) = field(after_first);
    Some(match (level(first), level(second)) {
        (Some(level), _) => {
            let is_marked = second.starts_with('[')
                || (second.ends_with(':') && !first.ends_with(':'))
                || undivided(after_second) != after_second.trim_start();
            match is_marked {
                true => [time, level, bare(second), undivided(after_second)],
                false => [time, level, "", undivided(after_first)],
            }
        }
        (None, Some(level)) if !second.starts_with(char::is_lowercase) => {
            [time, level, bare(first), undivided(after_second)]
        }
        _ => [time, "", "", undivided(rest)],
    })
}

fn word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once([' ', '\t']).unwrap_or((text, ""))
}

fn optional_quoted(text: &str) -> (&str, &str) {
    text.trim_start().strip_prefix('"').and_then(quoted).unwrap_or(("", text))
}

/// A word, or all that is in brackets.
fn field(text: &str) -> (&str, &str) {
    let text = undivided(text);
    match text.starts_with('[').then(|| text.find(']')).flatten() {
        Some(end) => text.split_at(end + 1),
        None => word(text),
    }
}

/// Without the dash, bar or colon that stands between fields.
fn undivided(text: &str) -> &str {
    let text = text.trim_start();
    ["- ", "| ", ": "].iter().find_map(|divider| text.strip_prefix(divider)).unwrap_or(text).trim_start()
}

fn bare(field: &str) -> &str {
    field.trim_matches(['[', ']', ':', ' '])
}

fn level(field: &str) -> Option<&str> {
    Some(bare(field)).filter(|word| LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn level_and_component_are_found_where_loggers_put_them() {
        for (rest, expected) in [
            ("ERROR [db pool] it broke", ["ERROR", "db pool", "it broke"]),
            ("[warn] it broke", ["warn", "", "it broke"]),
            ("INFO  auth: it broke", ["INFO", "auth", "it broke"]),
            ("- app.db - ERROR - it broke", ["ERROR", "app.db", "it broke"]),
            ("| INFO | app | it broke", ["INFO", "app", "it broke"]),
            ("[main] DEBUG it broke", ["DEBUG", "main", "it broke"]),
            ("ERROR: failed: it broke", ["ERROR", "", "failed: it broke"]),
            ("an error came", ["", "", "an error came"]),
        ] {
            let line = format!("2024-03-05 14:07:09,250 {rest}");
            let [time, fields @ ..] = super::application(&line).unwrap();
            assert_eq!((time, fields), ("2024-03-05 14:07:09,250", expected));
        }
    }
}

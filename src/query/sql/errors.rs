//! SQLite's errors, each with what to do about it.

use anyhow::anyhow;
use rusqlite::{Error, ErrorCode};

use super::database::TWIN;

pub fn explain(error: Error, columns: &[String]) -> anyhow::Error {
    if matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DiskFull | ErrorCode::CannotOpen | ErrorCode::SystemIoFailure)
    ) {
        return anyhow!(
            "no space for temporary files ({error}); name fewer columns, or set TMPDIR to a directory with space"
        );
    }
    let message = match error {
        Error::MultipleStatement => return anyhow!("there is more than one statement; give one SELECT"),
        Error::SqlInputError { msg, .. } => msg,
        other => other.to_string(),
    };
    let listed = columns.join(", ");
    if let Some((name, _)) = message.strip_prefix("no such column: \"").and_then(|rest| rest.split_once(TWIN))
    {
        return anyhow!(
            "{name} holds numbers or dates; it can be compared with a word only where it is selected from t"
        );
    } else if let Some(name) = message.strip_prefix("no such column: ") {
        let name = name.split(" - should this").next().unwrap_or(name);
        let nearest = nearest(name, columns).map(|it| format!(" Did you mean {it}?")).unwrap_or_default();
        let quotes = if name.starts_with('"') { " Text goes in single quotes." } else { "" };
        return anyhow!("no such column: {name}.{nearest}{quotes} The columns of t are: {listed}");
    }
    let fix = if message.starts_with("no such table") {
        "the table is t, and those of --with are t2, t3 and so on".to_owned()
    } else if message.starts_with("no such function") {
        "use SQLite's functions, such as strftime, julianday, substr, instr and round".to_owned()
    } else if message.starts_with("misuse of aggregate") {
        "compare an aggregate in HAVING, or in a subquery such as (SELECT MAX(x) FROM t)".to_owned()
    } else if message.contains("syntax error")
        || message.contains("incomplete")
        || message.contains("unrecognized")
    {
        format!(
            "write SQLite's SQL, such as SELECT … FROM t WHERE … ORDER BY … LIMIT n, with the columns: {listed}"
        )
    } else {
        return anyhow!(message);
    };
    anyhow!("{message}; {fix}")
}

fn nearest<'a>(name: &str, columns: &'a [String]) -> Option<&'a String> {
    let name = name.rsplit('.').next().unwrap_or(name).trim_matches('"').to_lowercase();
    let likeness = |column: &str| {
        let shares_word = column.split('_').any(|word| name.split(['_', ' ']).any(|other| other == word));
        strsim::normalized_damerau_levenshtein(&name, column) + if shares_word { 0.5 } else { 0.0 }
    };
    let scored = columns.iter().map(|column| (likeness(column), column)).filter(|(score, _)| *score >= 0.5);
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, column)| column)
}

//! The temporary database, which holds only the columns that a query names.

use std::cmp::Ordering;
use std::env;

use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::{Connection, Result, params_from_iter};

use super::tokens::quote;
use super::{aggregates, functions};
use crate::query::cells::kind::{Kind, Text, truth};
use crate::query::names::identifier;
use crate::query::source::Source;
use crate::query::table::{Column, Table};

/// The table, and each sort, goes to a temporary file once it outgrows this.
const CACHE_KIB: u32 = 32 << 10;

/// The table's names besides `t`.
pub fn aliases(source: &Source) -> Vec<String> {
    let (stem, _) = source.stem_and_extension();
    let names = [&source.path, source.file_name(), stem, &identifier(stem)].map(str::to_owned);
    let is_free = |name: &String| !name.is_empty() && !name.to_lowercase().starts_with("sqlite_");
    names.into_iter().filter(is_free).collect()
}

pub fn create(columns: &[Column], aliases: &[String]) -> Result<Connection> {
    // Without a name, it is in memory until it outgrows the cache, and its file is never visible.
    let database = Connection::open("")?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    database.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    database.execute_batch(&format!("PRAGMA cache_size = -{CACHE_KIB}; PRAGMA journal_mode = OFF"))?;
    // SQLite would prefer /var/tmp, which a copy view cannot write. If it refuses this one, it keeps its own list.
    let _ = database.pragma_update(None, "temp_store_directory", env::temp_dir().to_string_lossy());
    functions::add(&database)?;
    aggregates::add(&database)?;
    add_collations(&database)?;
    let declared: Vec<_> =
        columns.iter().map(|it| format!("{} {}", quote(&it.name), declaration(it.typed.kind))).collect();
    // A table needs a column, even for COUNT(*).
    let declared = if declared.is_empty() { "_".to_owned() } else { declared.join(", ") };
    database.execute_batch(&format!("CREATE TABLE t({declared})"))?;
    for alias in aliases {
        database.execute_batch(&format!("CREATE VIEW IF NOT EXISTS {} AS SELECT * FROM t", quote(alias)))?;
    }
    Ok(database)
}

/// The outer error is the file's, and the inner one the database's.
pub fn load(database: &Connection, table: &mut Table, columns: &[Column]) -> anyhow::Result<Result<()>> {
    let values = if columns.is_empty() { "NULL".to_owned() } else { vec!["?"; columns.len()].join(", ") };
    database.execute_batch("BEGIN")?;
    let mut insert = database.prepare(&format!("INSERT INTO t VALUES ({values})"))?;
    let mut inserted = Ok(0);
    table.read(&mut |record| {
        let cell = |column: &Column| record.cells.get(column.position).map_or("", String::as_str);
        inserted = insert.execute(params_from_iter(columns.iter().map(|it| it.typed.kind.value(cell(it)))));
        inserted.is_ok()
    })?;
    Ok(inserted.and_then(|_| database.execute_batch("COMMIT")))
}

fn declaration(kind: Kind) -> &'static str {
    match kind {
        Kind::Integer(_) => "INTEGER",
        Kind::Real(_) => "REAL",
        Kind::Date { .. } | Kind::SerialDate => "TEXT COLLATE moment",
        Kind::Text(Text::Ascii | Text::Codes) => "TEXT COLLATE nocase",
        Kind::Text(Text::Unicode) => "TEXT COLLATE caseless",
        Kind::Text(Text::Padded) => "TEXT COLLATE padded",
        Kind::Text(Text::Truth) => "TEXT COLLATE truth",
    }
}

fn add_collations(database: &Connection) -> Result<()> {
    type Compare = fn(&str, &str) -> Ordering;
    let collations: [(&str, Compare); 4] = [
        ("caseless", |a, b| {
            a.chars().flat_map(char::to_lowercase).cmp(b.chars().flat_map(char::to_lowercase))
        }),
        ("moment", |a, b| moment(a).cmp(moment(b))),
        ("padded", |a, b| unpadded(a).cmp(&unpadded(b))),
        ("truth", |a, b| truth_or_digit(a).cmp(&truth_or_digit(b))),
    ];
    collations.into_iter().try_for_each(|(name, compare)| database.create_collation(name, compare))
}

/// `2024-03-05T14:07:09Z` is `2024-03-05 14:07:09`.
fn moment(text: &str) -> impl Iterator<Item = u8> {
    text.trim_end_matches('Z').bytes().map(|byte| if byte == b'T' { b' ' } else { byte })
}

/// `007` is 7, and less than 10.
fn unpadded(text: &str) -> (usize, &str) {
    let digits = text.trim_start_matches('0');
    (digits.len(), digits)
}

/// SQL's TRUE is 1.
fn truth_or_digit(text: &str) -> Option<bool> {
    truth(text).or(matches!(text, "0" | "1").then_some(text == "1"))
}

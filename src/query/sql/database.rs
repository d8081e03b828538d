//! The temporary database, which holds only the columns that a query names.

use std::cmp::Ordering;
use std::env;

use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::{Connection, Result, Statement};
use unicode_normalization::UnicodeNormalization;

use super::tokens::quote;
use super::{aggregates, functions};
use crate::query::cells::date::Moment;
use crate::query::cells::kind::{CellKind, TextKind, truth};
use crate::query::names::identifier;
use crate::query::record::RowBuffer;
use crate::query::source::DataFile;
use crate::query::table::{Column, Table};

/// The table, and each sort, goes to a temporary file once it outgrows this.
const CACHE_KIB: u32 = 8 << 10;

/// Ends the name of a twin: the column that holds another's cells as they are written.
pub const TWIN: &str = " as written";
/// The column that counts the rows from 1. Like a twin, it makes no difference to `DISTINCT`.
pub const ROW_NUMBER: &str = "row number";

/// `t`, `t2`, `t3`, …
pub fn table_name(index: usize) -> String {
    if index == 0 { "t".to_owned() } else { format!("t{}", index + 1) }
}

pub fn twin_name(column: &Column) -> String {
    quote(&format!("{}{TWIN}", column.name))
}

/// A table's further names.
pub fn aliases(source: &DataFile) -> Vec<String> {
    let (stem, _) = source.stem_and_extension();
    let names = [&source.path, source.file_name(), stem, &identifier(stem)].map(str::to_owned);
    let is_free = |name: &String| !name.is_empty() && !name.to_lowercase().starts_with("sqlite_");
    names.into_iter().filter(is_free).collect()
}

pub fn open() -> Result<Connection> {
    // Without a name, it is in memory until it outgrows the cache, and its file is never visible.
    let database = Connection::open("")?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    database.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    // Rows are sorted in runs of the cache's size, each by another thread while the next one fills.
    database.execute_batch(&format!(
        "PRAGMA cache_size = -{CACHE_KIB}; PRAGMA threads = 2; PRAGMA journal_mode = OFF"
    ))?;
    // SQLite would prefer /var/tmp, which a copy view cannot write. If it refuses this one, it keeps its own list.
    let _ = database.pragma_update(None, "temp_store_directory", env::temp_dir().to_string_lossy());
    functions::add(&database)?;
    aggregates::add(&database)?;
    add_collations(&database)?;
    Ok(database)
}

pub fn create(database: &Connection, index: usize, columns: &[Column], aliases: &[String]) -> Result<()> {
    let own = columns.iter().map(|it| format!("{} {}", quote(&it.name), declaration(it.typed.kind)));
    let twins = columns.iter().filter(|it| it.has_twin).map(|it| format!("{} COLLATE same", twin_name(it)));
    let (name, declared) = (table_name(index), Vec::from_iter(own.chain(twins)).join(", "));
    // A table needs a column, even for COUNT(*).
    database.execute_batch(&format!(
        "CREATE TABLE {name}({})",
        if declared.is_empty() { "_" } else { &declared }
    ))?;
    let view =
        |alias: &String| format!("CREATE VIEW IF NOT EXISTS {} AS SELECT * FROM {name};", quote(alias));
    database.execute_batch(&String::from_iter(aliases.iter().map(view)))
}

pub fn number_rows(database: &Connection) -> Result<()> {
    let name = quote(ROW_NUMBER);
    database
        .execute_batch(&format!("ALTER TABLE t ADD {name} TEXT COLLATE same; UPDATE t SET {name} = rowid"))
}

/// The outer error is the file's, and the inner one the database's.
pub fn load(
    database: &Connection,
    index: usize,
    table: &mut Table,
    columns: &[Column],
) -> anyhow::Result<Result<()>> {
    let width = columns.len() + columns.iter().filter(|it| it.has_twin).count();
    let values = if width == 0 { "NULL".to_owned() } else { vec!["?"; width].join(", ") };
    database.execute_batch("BEGIN")?;
    let mut statement = database.prepare(&format!("INSERT INTO {} VALUES ({values})", table_name(index)))?;
    let mut inserted = Ok(0);
    table.read(&mut |record| {
        inserted = insert(&mut statement, record, columns);
        inserted.is_ok()
    })?;
    Ok(inserted.and_then(|_| database.execute_batch("COMMIT")))
}

fn insert(statement: &mut Statement, record: &RowBuffer, columns: &[Column]) -> Result<usize> {
    let mut twins = columns.len();
    for (column, parameter) in columns.iter().zip(1..) {
        let (kind, cell) = (column.typed.kind, record.cell(column.position));
        match kind.has_text(&cell) {
            true => statement.raw_bind_parameter(parameter, &*cell),
            false => statement.raw_bind_parameter(parameter, kind.value(&cell)),
        }?;
        if column.has_twin {
            twins += 1;
            statement.raw_bind_parameter(twins, record.as_written(column.position))?;
        }
    }
    statement.raw_execute()
}

fn declaration(kind: CellKind) -> &'static str {
    match kind {
        CellKind::Integer(_) => "INTEGER",
        CellKind::Real(_) => "REAL",
        CellKind::Date { with_offset: true, .. } => "TEXT COLLATE instant",
        CellKind::Text(TextKind::Ids) => "TEXT",
        CellKind::Date { .. } | CellKind::SerialDate => "TEXT COLLATE moment",
        CellKind::Text(TextKind::Ascii | TextKind::Codes) => "TEXT COLLATE nocase",
        CellKind::Text(TextKind::Unicode) => "TEXT COLLATE caseless",
        CellKind::Text(TextKind::Padded) => "TEXT COLLATE padded",
        CellKind::Text(TextKind::Truth) => "TEXT COLLATE truth",
    }
}

fn add_collations(database: &Connection) -> Result<()> {
    type Compare = fn(&str, &str) -> Ordering;
    let collations: [(&str, Compare); 6] = [
        ("same", |_, _| Ordering::Equal),
        ("instant", |a, b| {
            let instants = Moment::parse(a).and_then(|a| a.instant().zip(Moment::parse(b)?.instant()));
            instants.map_or_else(|| moment(a).cmp(moment(b)), |(a, b)| a.cmp(&b))
        }),
        ("caseless", |a, b| a.nfd().flat_map(char::to_lowercase).cmp(b.nfd().flat_map(char::to_lowercase))),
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

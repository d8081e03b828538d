//! One `SELECT`, and its rows.
//!
//! A value has lost its spelling: 3.10 is 3.1. So a column that is selected as it is gets a twin, which holds
//! its cells as they are written and is selected beside it.

use std::thread;

use anyhow::{Result, bail, ensure};
use rusqlite::Connection;
use rusqlite::types::Value;

use super::database::{self, ROW_NUMBER, TWIN, twin_name};
use super::rewrite::{as_typed, column_at, rewrite};
use super::schema::Schema;
use super::tokens::{Query, quote};
use crate::query::cells::kind::CellKind;
use crate::query::table::{Column, Table};

const GUESSED_BYTES: usize = 256 << 10;
const READ_ONLY: &str = "only SELECT can run; add --write to change the file";

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// Values alone.
    Normalized,
    /// Numbers and dates come with their spelling.
    Figures,
    /// Every cell does, and whole rows come with their numbers.
    Everything,
}

pub struct Selection {
    pub names: Vec<String>,
    /// Of all the tables.
    pub columns: Vec<Column>,
    /// Each row is one of the first table's, with all its columns.
    pub has_whole_rows: bool,
    /// For each name, its place in the result and that of its twin.
    places: Vec<(usize, Option<usize>)>,
    row_number: Option<usize>,
    database: Connection,
    schema: Schema,
    sql: String,
}

pub struct SelectedRow {
    /// Each value, and its cell as it is written if it is the file's own.
    pub cells: Vec<(Value, Option<String>)>,
    /// Counted from 1.
    pub number: Option<usize>,
}

impl Selection {
    pub fn new(
        tables: &mut [Table],
        sql: &str,
        spelling: Spelling,
        note: &mut dyn FnMut(&str),
    ) -> Result<Self> {
        let query = Schema::parse(tables, sql);
        ensure!(!query.tokens.is_empty(), "the query is empty; try 'SELECT * FROM t LIMIT 5'");
        let verb = query.find("select update delete insert");
        ensure!(!query.is_other_statement() && verb.is_none_or(|at| query.is(at, "select")), READ_ONLY);
        let survey = |tables: &mut [Table], most_bytes, note: &mut dyn FnMut(&str)| {
            Schema::survey(tables, &query, query.takes_all_columns(), most_bytes, note)
        };
        let Some(second) = tables[0].reopen_if_long().filter(|_| tables.len() == 1) else {
            let schema = survey(tables, usize::MAX, note)?;
            return Self::load(tables, schema, &query, spelling);
        };
        // A long file is loaded with the types of its first rows, while another thread checks them against the rest.
        let (mut second, mut notes) = ([second], Vec::new());
        let (guessed, schema) = thread::scope(|scope| {
            let whole = thread::Builder::new()
                .spawn_scoped(scope, || survey(&mut second, usize::MAX, &mut |it| notes.push(it.to_owned())));
            let guess = survey(tables, GUESSED_BYTES, &mut |_| {});
            let guessed =
                guess.and_then(|guess| Ok((Self::load(tables, guess.clone(), &query, spelling)?, guess)));
            (guessed, whole.ok().and_then(|whole| whole.join().ok()))
        });
        let schema = schema.unwrap_or_else(|| survey(&mut second, usize::MAX, note))?;
        notes.iter().for_each(|text| note(text));
        match guessed {
            Ok((selection, guess)) if guess.agrees_with(&schema) && !second[0].has_totals() => Ok(selection),
            _ => Self::load(&mut second, schema, &query, spelling),
        }
    }

    fn load(tables: &mut [Table], plain: Schema, query: &Query, spelling: Spelling) -> Result<Self> {
        let columns = plain.all_columns();
        if let Some(ambiguity) = columns
            .iter()
            .find_map(|it| it.typed.ambiguity.as_ref())
            .filter(|_| spelling == Spelling::Normalized)
        {
            bail!("{ambiguity}");
        }
        let pieces = rewrite(query, 0, &columns)?;
        // Before the rows are loaded, so that a mistake is reported sooner.
        let selection = Self::prepare(plain.clone(), pieces.concat(), false)?;
        let is_numbered = spelling == Spelling::Everything && query.takes_all_columns();
        // Twins do not fit every query, such as a UNION.
        let spelled = with_twins(plain, query, pieces, spelling)
            .and_then(|(schema, sql)| Self::prepare(schema, sql, is_numbered).ok());
        let mut selection = spelled.filter(|spelled| spelled.names == selection.names).unwrap_or(selection);
        selection.database = selection.schema.create()?;
        selection.schema.load(&selection.database, tables)?;
        if selection.row_number.is_some() {
            database::number_rows(&selection.database)?;
        }
        Ok(selection)
    }

    fn prepare(schema: Schema, sql: String, is_numbered: bool) -> Result<Self> {
        let database = schema.create()?;
        is_numbered.then(|| database::number_rows(&database)).transpose()?;
        let statement = database.prepare(&sql).map_err(|error| schema.explain(error))?;
        ensure!(statement.readonly(), READ_ONLY);
        let all = Vec::from_iter(statement.column_names().map(as_typed));
        drop(statement);
        let twin_of = |place: usize| {
            // In a join, two columns may have one name.
            let namesakes = all[..place].iter().filter(|name| **name == all[place]).count();
            let named =
                |name: String| all.iter().enumerate().filter(move |(_, it)| **it == name).map(|(at, _)| at);
            named(format!("{place}{TWIN}")).next().or(named(format!("{}{TWIN}", all[place])).nth(namesakes))
        };
        let shown = (0..all.len()).filter(|&place| !all[place].ends_with(TWIN) && all[place] != ROW_NUMBER);
        let places = Vec::from_iter(shown.map(|place| (place, twin_of(place))));
        let names = Vec::from_iter(places.iter().map(|(place, _)| all[*place].clone()));
        let row_number = all.iter().position(|name| name == ROW_NUMBER);
        let has_whole_rows =
            row_number.is_some() && names.iter().eq(schema.columns[0].iter().map(|it| &it.name));
        Ok(Self {
            names,
            columns: schema.all_columns(),
            has_whole_rows,
            places,
            row_number,
            database,
            schema,
            sql,
        })
    }

    pub fn each_row(&self, mut visit: impl FnMut(SelectedRow) -> Result<()>) -> Result<()> {
        let explain = |error| self.schema.explain(error);
        let mut statement = self.database.prepare(&self.sql).map_err(explain)?;
        let mut rows = statement.query([]).map_err(explain)?;
        while let Some(row) = rows.next().map_err(explain)? {
            let text =
                |place: Option<usize>| row.get::<_, String>(place?).ok().filter(|text| !text.is_empty());
            let cells = self.places.iter().map(|&(place, twin)| Ok((row.get(place)?, text(twin))));
            let number = text(self.row_number).and_then(|number| number.parse().ok());
            visit(SelectedRow { cells: cells.collect::<Result<_, _>>().map_err(explain)?, number })?;
        }
        Ok(())
    }
}

/// None where the query needs none, or they would change its meaning.
fn with_twins(
    mut schema: Schema,
    query: &Query,
    mut pieces: Vec<String>,
    spelling: Spelling,
) -> Option<(Schema, String)> {
    let is_spelled = |column: &Column| match spelling {
        Spelling::Normalized => false,
        Spelling::Figures => !matches!(column.typed.kind, CellKind::Text(_) | CellKind::SerialDate),
        Spelling::Everything => true,
    };
    let everywhere = 0..query.tokens.len();
    let is_position = |at: usize| {
        query.is(at, "by ,") && query.tokens.get(at + 1).is_some_and(|it| it.text.parse::<u32>().is_ok())
    };
    let stars_shift =
        everywhere.clone().any(|at| query.is(at, "join") || (query.is_star(at) && query.is(at + 1, ",")));
    let first_by = everywhere.clone().find(|&at| query.is(at, "by")).unwrap_or(everywhere.end);
    if query.takes_all_columns() && stars_shift && (first_by..everywhere.end).any(is_position) {
        return None;
    }
    let (select, from) = (query.find("select")?, query.find("from")?);
    let start = select + usize::from(query.is(select + 1, "distinct all"));
    let commas = query.outermost().filter(|&at| (start..from).contains(&at) && query.is(at, ","));
    let bounds = Vec::from_iter([start].into_iter().chain(commas).chain([from]));
    // SQLite takes the other columns from the row of the least or greatest, if there is just one.
    let has_one_extreme =
        everywhere.filter(|&at| query.is(at, "min max") && query.is(at + 1, "(")).count() == 1;
    let (columns, mut twins, mut wanted) = (schema.all_columns(), String::new(), Vec::new());
    let has_star = (start..from).any(|at| query.is_star(at));
    for (place, item) in bounds.windows(2).enumerate().filter(|_| !has_star) {
        let (mut first, mut last) = (item[0] + 1, item[1].checked_sub(1)?);
        last -= if last >= first + 2 && query.is(last - 1, "as") { 2 } else { 0 };
        if has_one_extreme && query.is(first, "min max") && query.is(first + 1, "(") && query.is(last, ")") {
            (first, last) = (first + 2, last - 1);
        }
        let is_bare = first == last || (first + 2 == last && query.is(first + 1, "."));
        if let Some(column) = column_at(&query.tokens, last, &columns).filter(|it| is_bare && is_spelled(it))
        {
            let alias = quote(&format!("{place}{TWIN}"));
            twins += &format!(", {}{} AS {alias}", pieces[first..last].concat(), twin_name(column));
            wanted.push(&column.name);
        }
    }
    for column in schema.columns.iter_mut().flatten() {
        column.has_twin |= is_spelled(column) && (has_star || wanted.contains(&&column.name));
    }
    pieces[from].insert_str(0, &format!("{twins} "));
    (spelling != Spelling::Normalized && (has_star || !twins.is_empty())).then(|| (schema, pieces.concat()))
}

//! The tables of a query, with the columns that it needs of each.

use anyhow::{Result, bail};
use rusqlite::Connection;

use super::rewrite::{assigned, column_at, sought_null};
use super::tokens::Query;
use super::{database, errors};
use crate::query::cells::profile::InferredKind;
use crate::query::table::{Column, Table};

#[derive(Clone)]
pub struct Schema {
    /// For each table.
    pub columns: Vec<Vec<Column>>,
    aliases: Vec<Vec<String>>,
    /// Of all the first table's columns, needed or not.
    names: Vec<String>,
}

impl Schema {
    pub fn parse(tables: &[Table], sql: &str) -> Query {
        Query::new(sql, &Vec::from_iter(tables.iter().flat_map(|table| database::aliases(&table.source))))
    }

    /// With `takes_all`, every column is loaded, and one that is ambiguous and unnamed stays text.
    pub fn survey(
        tables: &mut [Table],
        query: &Query,
        takes_all: bool,
        most_bytes: usize,
        note: &mut dyn FnMut(&str),
    ) -> Result<Self> {
        let mut schema = Self { columns: Vec::new(), aliases: Vec::new(), names: Vec::new() };
        let is_one = tables.len() == 1;
        for table in tables {
            let mut survey = table.survey(&|name| takes_all || query.mentions(name), most_bytes)?;
            let file = if is_one { String::new() } else { format!("{}: ", table.source.path) };
            let is_named = |column: &&Column| query.mentions(&column.name) || query.mentions(&column.label);
            if let Some(ambiguity) =
                survey.columns.iter().filter(is_named).find_map(|it| it.typed.ambiguity.as_ref())
            {
                bail!("{file}{ambiguity}");
            }
            let of_columns = survey.columns.iter().filter(is_named).flat_map(|column| &column.typed.notes);
            survey.notes.iter().chain(of_columns).for_each(|text| note(&format!("{file}{text}")));
            for statement in query.statements() {
                let assigned = assigned(&statement);
                for at in (0..statement.tokens.len()).filter(|at| !assigned.contains(at)) {
                    let named = column_at(&statement.tokens, at, &survey.columns);
                    let sought = named
                        .filter(|it| sought_null(&statement.tokens, at, it).is_some())
                        .map(|it| it.position);
                    survey
                        .columns
                        .iter_mut()
                        .for_each(|column| column.has_twin |= sought == Some(column.position));
                }
            }
            if schema.columns.is_empty() {
                schema.names = survey.names;
            }
            schema.columns.push(survey.columns);
            schema.aliases.push(database::aliases(&table.source));
        }
        Ok(schema)
    }

    /// Whether a query would be the same, and get the same values, under both.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let gist = |column: Column| {
            let InferredKind { kind, ambiguity, no_number, no_order, .. } = column.typed;
            (column.name, column.has_twin, kind, [ambiguity, no_number, no_order].map(|why| why.is_some()))
        };
        self.all_columns().into_iter().map(gist).eq(other.all_columns().into_iter().map(gist))
    }

    pub fn all_columns(&self) -> Vec<Column> {
        self.columns.concat()
    }

    pub fn is_first_table(&self, name: &str) -> bool {
        name.eq_ignore_ascii_case("t") || self.aliases[0].iter().any(|alias| alias.eq_ignore_ascii_case(name))
    }

    /// Without rows.
    pub fn create(&self) -> Result<Connection> {
        let database = database::open()?;
        for (index, (columns, aliases)) in self.columns.iter().zip(&self.aliases).enumerate() {
            let is_free = |alias: &&String| !regex!(r"(?i)^t\d*$").is_match(alias);
            database::create(
                &database,
                index,
                columns,
                &Vec::from_iter(aliases.iter().filter(is_free).cloned()),
            )?;
        }
        Ok(database)
    }

    pub fn load(&self, database: &Connection, tables: &mut [Table]) -> Result<()> {
        for (index, (table, columns)) in tables.iter_mut().zip(&self.columns).enumerate() {
            database::load(database, index, table, columns)?.map_err(|error| self.explain(error))?;
        }
        Ok(())
    }

    pub fn explain(&self, error: rusqlite::Error) -> anyhow::Error {
        errors::explain(error, &self.names)
    }
}

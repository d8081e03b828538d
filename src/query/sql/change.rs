//! Statements that change the table, and the table that they leave.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension};

use super::database::{self, ROW_NUMBER};
use super::rewrite::{assigned, column_at, rewrite};
use super::schema::Schema;
use super::tokens::{Query, quote};
use crate::query::cells::kind::{CellKind, TextKind};
use crate::query::cells::profile::InferredKind;
use crate::query::names::{letters, next_name};
use crate::query::table::{Column, Table};

const STATEMENTS: &str =
    "--write takes UPDATE, DELETE, INSERT, ALTER TABLE, or a SELECT * that sorts or drops duplicates";
const ALTERATIONS: &str =
    "after ALTER TABLE t comes ADD COLUMN a, DROP COLUMN a, RENAME COLUMN a TO b, or ORDER BY a";

pub struct Changed {
    pub before: Vec<Column>,
    /// One that is new has a position beyond those before.
    pub after: Vec<Column>,
    /// The ids of the rows, in their new order. Those of the file's own count them from 1.
    pub rows: Vec<usize>,
    /// The first column with decimals that the SQL names, whose style a new one follows.
    pub model_column: Option<usize>,
    /// For each of the file's rows. A new row may be given the id of one that is gone.
    survives: Vec<bool>,
    /// The rows and positions that were set by a function which spells its own result.
    respelled: HashSet<(usize, usize)>,
    order: String,
    database: Connection,
    schema: Schema,
}

impl Changed {
    pub fn new(tables: &mut [Table], sql: &str, note: &mut dyn FnMut(&str)) -> Result<Self> {
        let query = Schema::parse(tables, sql);
        let mut statements = query.statements();
        statements.retain(|statement| !statement.is(0, "begin commit end"));
        ensure!(!statements.is_empty(), STATEMENTS);
        let schema = Schema::survey(tables, &query, true, usize::MAX, note)?;
        let database = schema.create()?;
        schema.load(&database, tables)?;
        let before = schema.columns[0].clone();
        let is_model = |it: &&Column| matches!(it.typed.kind, CellKind::Real(_)) && query.mentions(&it.name);
        let mut changed = Self {
            after: before.clone(),
            model_column: before.iter().find(is_model).map(|column| column.position),
            before,
            rows: Vec::new(),
            survives: vec![
                true;
                database.query_row("SELECT COUNT(*) FROM t", [], |row| row.get::<_, u32>(0))?
                    as usize
            ],
            respelled: HashSet::new(),
            order: "SELECT rowid FROM t ORDER BY rowid".to_owned(),
            database,
            schema,
        };
        for statement in &statements {
            changed.execute(statement.clone(), statements.len() == 1)?;
        }
        changed.rows = changed.ids(&changed.order)?;
        Ok(changed)
    }

    pub fn is_from_the_file(&self, id: usize) -> bool {
        id > 0 && self.survives.get(id - 1) == Some(&true)
    }

    pub fn is_respelled(&self, id: usize, column: &Column) -> bool {
        self.respelled.contains(&(id, column.position))
    }

    /// Gives a function that finds a row's values, in the order of `after`.
    pub fn values(&self) -> Result<impl FnMut(usize) -> Result<Option<Vec<Value>>>> {
        let names = Vec::from_iter(self.after.iter().map(|column| quote(&column.name))).join(", ");
        let mut statement = self.database.prepare(&format!("SELECT {names} FROM t WHERE rowid = ?"))?;
        Ok(move |id: usize| {
            let values = |row: &rusqlite::Row| (0..self.after.len()).map(|index| row.get(index)).collect();
            Ok(statement.query_row([id as i64], values).optional()?)
        })
    }

    fn execute(&mut self, mut statement: Query, is_alone: bool) -> Result<()> {
        // The table's other names are views, which cannot be changed.
        for at in 1..statement.tokens.len() {
            let is_table = statement.is(at - 1, "from join update into table") || statement.is(at + 1, ".");
            if is_table && self.schema.is_first_table(&statement.tokens[at].bare()) {
                statement.tokens[at].text = "t".to_owned();
            }
        }
        let verb = statement
            .find("alter update delete insert select")
            .filter(|&at| at == 0 || statement.is(0, "with"));
        let verb = verb.context(STATEMENTS)?;
        if statement.is(verb, "select") {
            ensure!(
                is_alone,
                "a SELECT would replace the table, so it cannot stand beside other statements; sort with ALTER TABLE t ORDER BY"
            );
            return self.select(&statement, verb);
        }
        let target = verb + if statement.is(verb, "update") { 1 } else { 2 };
        ensure!(statement.is(target, "t"), "only the table t can be changed");
        if statement.is(verb, "alter") {
            return self.alter(&statement);
        }
        let mut pieces = self.rewrite(&statement, target + 2)?;
        if statement.is(target + 1, "values") {
            let names = Vec::from_iter(self.after.iter().map(|column| quote(&column.name)));
            pieces[target] += &format!("({})", names.join(", "));
        }
        let is_respelling = |at: &usize| statement.is(at + 2, "strftime trim ltrim rtrim");
        let respelled = assigned(&statement).into_iter().filter(is_respelling);
        let positions = Vec::from_iter(
            respelled.filter_map(|at| Some(column_at(&statement.tokens, at, &self.after)?.position)),
        );
        let ids = self.ids(&format!("{} RETURNING rowid", pieces.concat()))?;
        self.respelled.extend(ids.iter().flat_map(|id| positions.iter().map(|position| (*id, *position))));
        for id in ids.into_iter().filter(|_| statement.is(verb, "delete")) {
            self.survives.get_mut(id.wrapping_sub(1)).into_iter().for_each(|survives| *survives = false);
        }
        Ok(())
    }

    fn select(&mut self, statement: &Query, verb: usize) -> Result<()> {
        let star = verb + 1 + usize::from(statement.is(verb + 1, "distinct"));
        let is_whole = verb == 0
            && statement.is(star, "*")
            && statement.is(star + 1, "from")
            && statement.is(star + 2, "t");
        let is_unfiltered = (star + 3 == statement.tokens.len() || statement.is(star + 3, "group order"))
            && statement.find("having limit union except intersect").is_none();
        ensure!(
            is_whole && is_unfiltered,
            "{STATEMENTS}; to drop rows use DELETE, and to drop columns ALTER TABLE"
        );
        database::number_rows(&self.database)?;
        let (mut pieces, number) = (self.rewrite(statement, 0)?, quote(ROW_NUMBER));
        let mut order = format!(" ORDER BY CAST({number} AS INTEGER)");
        if statement.is(star + 3, "group") {
            // Then each group's first row stands for it.
            pieces[star] += ", MIN(rowid)";
        }
        if statement.outermost().any(|at| statement.is(at, "order") && statement.is(at + 1, "by")) {
            order = order.replace(" ORDER BY", ",");
        }
        self.order = format!("SELECT CAST({number} AS INTEGER) FROM ({}{order})", pieces.concat());
        Ok(())
    }

    fn alter(&mut self, statement: &Query) -> Result<()> {
        let at = 4 + usize::from(statement.is(4, "column"));
        let (name, length) = (statement.tokens.get(at).context(ALTERATIONS)?.bare(), statement.tokens.len());
        let find = |columns: &[Column]| {
            let found = column_at(&statement.tokens[at..=at], 0, columns).map(|column| column.position);
            let names = Vec::from_iter(columns.iter().map(|column| &*column.name)).join(", ");
            let index = columns.iter().position(|column| Some(column.position) == found);
            index.with_context(|| format!("no such column: {name}. The columns of t are: {names}"))
        };
        let sql = if statement.is(3, "order") {
            self.order = format!("SELECT rowid FROM t {}, rowid", self.rewrite(statement, 3)?[3..].concat());
            return Ok(());
        } else if statement.is(3, "add") {
            let is_truth = statement.is(at + 1, "bool boolean") || statement.is(length - 1, "true false");
            let definition = self.rewrite(statement, at + 1)?[at + 1..].concat();
            let column = Column {
                position: self.before.iter().chain(&self.after).map(|it| it.position + 1).max().unwrap_or(0),
                name: self.free_name(&name, None)?,
                label: name,
                typed: InferredKind::new(CellKind::Text(if is_truth {
                    TextKind::Truth
                } else {
                    TextKind::Ascii
                })),
                has_twin: false,
            };
            self.after.push(column.clone());
            format!("ADD {}{definition}", quote(&column.name))
        } else if statement.is(3, "drop") && length == at + 1 {
            format!("DROP {}", quote(&self.after.remove(find(&self.after)?).name))
        } else if statement.is(3, "rename alter")
            && (at + 1..=at + 2).contains(&(length - 2))
            && statement.is(length - 2, "to")
        {
            let (index, label) = (find(&self.after)?, statement.tokens[length - 1].bare());
            let new = self.free_name(&label, Some(index))?;
            let old = std::mem::replace(&mut self.after[index].name, new.clone());
            (self.after[index].label, self.after[index].has_twin) = (label, false);
            format!("RENAME {} TO {}", quote(&old), quote(&new))
        } else {
            bail!(ALTERATIONS)
        };
        self.database
            .execute_batch(&format!("ALTER TABLE t {sql}"))
            .map_err(|error| self.schema.explain(error))
    }

    /// The identifier for `label`, unless a column other than the one at `renamed` has or had it.
    fn free_name(&self, label: &str, renamed: Option<usize>) -> Result<String> {
        let others =
            Vec::from_iter(self.after.iter().enumerate().filter(|(index, _)| Some(*index) != renamed));
        let was_theirs =
            |old: &Column| old.label == label && others.iter().any(|(_, it)| it.position == old.position);
        let is_taken = others.iter().any(|(_, other)| letters(&other.label) == letters(label));
        ensure!(!is_taken && !self.before.iter().any(was_theirs), "the file already has a column {label}");
        Ok(next_name(label, &Vec::from_iter(others.iter().map(|(_, other)| other.name.clone()))))
    }

    fn rewrite(&self, statement: &Query, start: usize) -> Result<Vec<String>> {
        rewrite(statement, start, &[&self.after[..], &self.schema.columns[1..].concat()].concat())
    }

    fn ids(&self, sql: &str) -> Result<Vec<usize>> {
        let ids = || -> rusqlite::Result<_> {
            self.database.prepare(sql)?.query_map([], |row| Ok(row.get::<_, u32>(0)? as usize))?.collect()
        };
        ids().map_err(|error| self.schema.explain(error))
    }
}

//! Makes a query mean what its writer meant, where SQLite would refuse it or quietly do otherwise.

use anyhow::{Result, bail};

use rusqlite::types::Value;

use super::database::twin_name;
use super::tokens::{Query, SqlToken, quote, spells};
use crate::query::cells::kind::{CellKind, TextKind};
use crate::query::names::letters;
use crate::query::output::cell_text;
use crate::query::table::Column;

/// Spelled so that it can be told from what the writer typed.
const TRUE_DIVISION: &str = "*1.000/";
/// Keywords that SQLite reserves, although a query has no use for them except before BY.
const SPARE_KEYWORDS: &str = "add alter autoincrement check commit constraint create default deferrable delete \
    drop foreign group index insert into nothing order primary references returning set table to transaction \
    unique update";
const COMPARISONS: &str = "= == != <> < <= > >=";
const DATE_PARTS: &str = "year quarter month week day hour minute second";

/// What each token becomes, with the space before it. Those before `start` stay as they are.
pub fn rewrite(query: &Query, start: usize, columns: &[Column]) -> Result<Vec<String>> {
    let (tokens, assigned) = (&query.tokens, assigned(query));
    let mut sql =
        Sql { output: tokens.iter().map(|it| it.text.clone()).collect(), tokens, columns, assigned };
    for at in start..tokens.len() {
        sql.name_column(at)?;
        sql.translate(at);
    }
    // These add to the tokens that the others have replaced.
    (start..tokens.len()).for_each(|at| sql.compare_date_part_as_number(at));
    (start..tokens.len()).for_each(|at| sql.sort_nulls_last(at));
    Ok(tokens.iter().zip(&sql.output).map(|(token, text)| format!("{}{text}", token.gap)).collect())
}

/// The places of the columns that an `UPDATE` sets.
pub fn assigned(query: &Query) -> Vec<usize> {
    let from_set = query.outermost().skip_while(|&at| !query.is(at, "set") || !query.is(at + 2, "="));
    let is_before = |at: &usize| query.is(*at, "set ,") && query.is(at + 2, "=");
    from_set.take_while(|&at| !query.is(at, "where")).filter(is_before).map(|at| at + 1).collect()
}

/// The column that a token names, by its identifier or as the file spells it.
pub fn column_at<'a>(tokens: &[SqlToken], at: usize, columns: &'a [Column]) -> Option<&'a Column> {
    let is = |at: usize, words| tokens.get(at).is_some_and(|token| token.is(words));
    let token = tokens.get(at).filter(|token| token.is_name())?;
    if is(at + 1, "( . by") || is(at.wrapping_sub(1), "from join") {
        return None;
    }
    let (spelled, typed) = (token.bare(), token.bare().to_lowercase());
    // An alias such as `AS unitprice` means itself, and a bare FROM is not the column from_.
    let is_alias = tokens.windows(2).any(|pair| pair[0].is("as") && pair[1].text == token.text);
    let may_be_keyword = |column: &Column| !token.is_quoted_name() && column.name.ends_with('_');
    let ways: [&dyn Fn(&Column) -> bool; 4] = [
        &|column| column.label == spelled && !may_be_keyword(column) && !is_alias,
        &|column| column.name == typed,
        &|column| token.is_quoted_name() && column.label.trim().to_lowercase() == typed,
        &|column| !is_alias && spells(&letters(&typed), &column.name) && !may_be_keyword(column),
    ];
    ways.into_iter().find_map(|is_meant| columns.iter().find(|column| is_meant(column)))
}

/// The text that the column at `at` is tested for, if that is one which reads as NULL, such as `N/A`.
pub fn sought_null(tokens: &[SqlToken], at: usize, column: &Column) -> Option<String> {
    let text = tokens.get(at + 2)?.literal().filter(|_| tokens[at + 1].is("= == != <>"))?;
    let is_word = !text.is_empty() && !text.contains(|c: char| c.is_ascii_digit());
    (is_word && column.typed.kind.value(&text) == Value::Null).then_some(text)
}

/// The name of a result's column, which SQLite takes from the rewritten text.
pub fn as_typed(name: &str) -> String {
    name.replace(TRUE_DIVISION, "/")
}

struct Sql<'a> {
    tokens: &'a [SqlToken],
    assigned: Vec<usize>,
    /// What each token becomes.
    output: Vec<String>,
    columns: &'a [Column],
}

impl<'a> Sql<'a> {
    fn is(&self, at: usize, words: &str) -> bool {
        self.tokens.get(at).is_some_and(|token| token.is(words))
    }

    fn follows(&self, at: usize, distance: usize, words: &str) -> bool {
        at.checked_sub(distance).is_some_and(|before| self.is(before, words))
    }

    fn column(&self, at: usize) -> Option<&'a Column> {
        column_at(self.tokens, at, self.columns)
    }

    fn name_column(&mut self, at: usize) -> Result<()> {
        let Some(column) = self.column(at) else { return Ok(()) };
        if self.tokens[at].is(SPARE_KEYWORDS) || !self.tokens[at].text.eq_ignore_ascii_case(&column.name) {
            self.output[at] = quote(&column.name);
        }
        if self.assigned.contains(&at) {
            return Ok(());
        }
        // Where `t.paid` starts.
        let start = if self.follows(at, 1, ".") { at.saturating_sub(2) } else { at };
        let inner = start - usize::from(self.follows(start, 1, "distinct"));
        let is_summed = self.follows(inner, 2, "sum avg total median")
            && self.follows(inner, 1, "(")
            && self.is(at + 1, ")");
        let is_operand = self.is(at + 1, "+ - * /")
            || self.follows(start, 1, "+ - /")
            || (self.follows(start, 1, "*") && !self.follows(start, 2, "select ,"));
        if matches!(column.typed.kind, CellKind::Date { .. } | CellKind::SerialDate)
            && self.is_added_to(start, at)
        {
            bail!(
                "{} is a date, which + and - cannot take; use DATEDIFF(a, b) or DATE(a, '+7 days')",
                column.name
            );
        }
        if (is_summed || is_operand)
            && let Some(cell) = &column.typed.no_number
        {
            bail!(
                "{} is text, which cannot be added up ({cell}); use COUNT, or CAST it AS REAL",
                column.name
            );
        }
        if let Some(cell) = column.typed.no_order.as_ref().filter(|_| self.is_ordered(start, at)) {
            bail!(
                "{} cannot be put in order, as it is not all in one unit ({cell}); convert it with CASE, or CAST it AS TEXT",
                column.name
            );
        }
        let ends_condition =
            at + 1 == self.tokens.len() || self.is(at + 1, "and or then ) ; , where group order limit is");
        let is_condition = (self.follows(start, 1, "where and or not when") && ends_condition)
            || (self.follows(start, 2, "iif if") && self.is(at + 1, ","));
        if column.typed.kind == CellKind::Text(TextKind::Truth) && (is_summed || is_operand || is_condition) {
            self.output[start].insert(0, '(');
            self.output[at].push_str(" = 1)");
        }
        self.compare_with_text(at, column);
        Ok(())
    }

    fn is_ordered(&self, start: usize, end: usize) -> bool {
        let clause = (0..start).rev().find(|&at| self.is(at, "select by limit"));
        let is_sort_key =
            self.follows(start, 1, "by ,") && clause.is_some_and(|by| self.follows(by, 1, "order"));
        is_sort_key
            || self.is(end + 1, "< <= > >= between")
            || self.follows(start, 1, "< <= > >=")
            || (self.follows(start, 2, "min max") && self.is(end + 1, ")"))
    }

    /// A text is read as a cell of the column would be.
    fn compare_with_text(&mut self, at: usize, column: &Column) {
        let operator = if self.is(at + 1, "= ==") { " IS " } else { " IS NOT " };
        if self.is(at + 2, "'' null") && self.is(at + 1, "= == != <>") {
            // Empty cells are NULL, and nothing equals NULL.
            (self.output[at + 1], self.output[at + 2]) = (operator.to_owned(), "NULL".to_owned());
        } else if column.has_twin && sought_null(self.tokens, at, column).is_some() {
            (self.output[at], self.output[at + 1]) =
                (twin_name(column) + " COLLATE nocase", operator.to_owned());
        } else if self.is(at + 1, COMPARISONS) || self.is(at + 1, "between") {
            let second = (self.is(at + 1, "between") && self.is(at + 3, "and")).then_some(at + 4);
            for at in [at + 2].into_iter().chain(second) {
                let text = self.tokens.get(at).and_then(SqlToken::literal);
                let is_as_in_sql = |text: &String| regex!(r"^(\d{4}-|-?\d+(\.\d+)?$)").is_match(text);
                let text = text
                    .filter(|text| !matches!(column.typed.kind, CellKind::Text(_)) && !is_as_in_sql(text));
                if let Some(value) = text.and_then(|text| cell_text(&column.typed.kind.value(&text))) {
                    self.output[at] = format!("'{value}'");
                }
            }
        }
    }

    /// Whether the tokens, alone or in a call that leaves a date a date, stand beside `+` or `-`.
    fn is_added_to(&self, start: usize, end: usize) -> bool {
        let is_wrapped = self.follows(start, 1, "(")
            && (self.follows(start, 2, "min max date datetime") && self.is(end + 1, ")")
                || self.follows(start, 2, "cast") && self.is(end + 2, "date datetime timestamp"));
        match self.closing(start.saturating_sub(1)).filter(|_| is_wrapped) {
            Some(closing) => self.is_added_to(start - 2, closing),
            None => self.follows(start, 1, "+ -") || self.is(end + 1, "+ -"),
        }
    }

    /// Other dialects' operators and syntax.
    fn translate(&mut self, at: usize) {
        if self.is(at, "/") {
            self.output[at] = TRUE_DIVISION.to_owned();
        } else if self.is(at, "ilike") {
            self.output[at] = "LIKE".to_owned();
        } else if self.is(at, "extract") && self.is(at + 2, DATE_PARTS) && self.is(at + 3, "from") {
            self.output[at] = self.tokens[at + 2].text.clone();
            self.output[at + 2..=at + 3].fill(String::new());
        } else if self.is(at, "date timestamp")
            && self.tokens.get(at + 1).is_some_and(|it| it.text.starts_with('\''))
        {
            self.output[at].clear();
        } else if self.is(at, "cast")
            && let Some(end) = self.closing(at + 1)
        {
            // SQLite has no such types, and would keep only the year.
            if self.follows(end, 2, "as") && self.follows(end, 1, "date time datetime timestamp") {
                self.output[at] = self.tokens[end - 1].text.to_lowercase().replace("timestamp", "datetime");
                self.output[end - 2..end].fill(String::new());
            }
        }
    }

    /// A function's result is never converted, so `strftime('%m', d) = 3` and `year(d) = '2024'` would be false.
    fn compare_date_part_as_number(&mut self, at: usize) {
        let is_part = self.is(at, DATE_PARTS)
            || self.is(at, "extract")
            || (self.is(at, "strftime") && self.is(at + 2, "'%y' '%m' '%d' '%h' '%w' '%j' '%s'"));
        if is_part
            && let Some(end) = self.closing(at + 1)
            && (self.is(end + 1, COMPARISONS)
                || self.is(end + 1, "in between not when")
                || self.follows(at, 1, COMPARISONS))
        {
            self.output[at].insert_str(0, "CAST(");
            self.output[end].push_str(" AS INTEGER)");
        }
    }

    /// Otherwise the cheapest item is one without a price.
    fn sort_nulls_last(&mut self, at: usize) {
        if !(self.is(at, "by") && self.follows(at, 1, "order")) {
            return;
        }
        let mut next = at + 1;
        loop {
            let is_end = next >= self.tokens.len()
                || self.is(next, ") ; limit union except intersect")
                || (self.is(next, "rows range groups")
                    && self.column(next).is_none()
                    && !self.follows(next, 1, "by ,"));
            if (is_end || self.is(next, ","))
                && !self.follows(next, 2, "nulls")
                && !self.follows(next, 1, "desc by")
            {
                self.output[next - 1].push_str(" NULLS LAST");
            }
            if is_end {
                return;
            }
            next = self.closing(next).unwrap_or(next) + 1;
        }
    }

    /// The bracket that closes the one at `open`.
    fn closing(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        (open..self.tokens.len()).take_while(|_| self.is(open, "(")).find(|&at| {
            depth += i32::from(self.is(at, "(")) - i32::from(self.is(at, ")"));
            depth == 0
        })
    }
}

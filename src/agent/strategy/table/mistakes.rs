//! SQL that runs and is not what was asked for, and what to tell the model about it.

use std::collections::BTreeSet;

use super::choice::{TableStrategy, sql_in};
use crate::agent::request::{Goal, Situation};
use crate::agent::stall::{Flaw, SqlMistake, Stall};
use crate::agent::step::Step;
use crate::agent::{judge, words};

/// A longer task has asides, whose values no query needs.
const TERSE_BYTES: usize = 240;
const ALL_REPEATS: &str = r"^DELETE FROM t WHERE (\w+) IN \(SELECT [\w ]+ FROM t( GROUP BY [^;]*)?\)$";

impl TableStrategy {
    /// SQL has to go by the values that the task names, and by no others.
    pub fn mistake(&self, step: &Step, situation: &Situation) -> Option<Flaw> {
        let (sql, goal, columns) = (sql_in(&step.action)?, &situation.goal, &self.description.columns);
        // One of a column's few values may be the task's word in the table's terms, and a date has many spellings.
        let is_known = |value: &str| {
            let categories =
                columns.iter().filter(|column| column.is_category()).flat_map(|column| &column.values);
            let is_date = regex!(r"^[\d :/T%-]*$|^%?[A-Za-z]$|^[\W_]*$|^[YmdHMS %:-]+$").is_match(value);
            self.said.contains(&value.to_lowercase())
                || self.earlier.iter().any(|(_, sql)| sql.contains(value))
                || categories
                    .chain(columns.iter().flat_map(|it| &it.matches))
                    .any(|known| known.eq_ignore_ascii_case(value))
                || (is_date
                    && !judge::is_trivial(step)
                    && (value.len() < 10 || self.said.contains(char::is_numeric)))
        };
        // A word that also names the file or a column says what the rows are, not which.
        let is_a_name = |value: &str| {
            self.path.to_lowercase().contains(value) || columns.iter().any(|it| it.name.contains(value))
        };
        let named = columns.iter().flat_map(|column| {
            column.values_in(goal).filter(|value| {
                column.is_category() || goal.text.contains(*value) && value.starts_with(char::is_uppercase)
            })
        });
        let mut telling = named.filter(|value| {
            value.len() > 3 && value.starts_with(char::is_alphabetic) && !is_a_name(&value.to_lowercase())
        });
        let is_only_an_order = !goal.is_inquiry() && !goal.has_question_mark() && !goal.says(words::SHOWING);
        let flaw = if regex!(r"'%?([^']*?)%?'").captures_iter(&sql).any(|literal| !is_known(&literal[1])) {
            Flaw::BadSql(SqlMistake::UnknownValue)
        } else if let Some(value) =
            telling.find(|value| goal.text.len() <= TERSE_BYTES && !judge::uses(step, value))
        {
            Flaw::Ignored(value.clone())
        } else if let Some(filter) =
            self.filter_referred_to(goal).filter(|filter| !sql.contains(&filter["WHERE".len()..]))
        {
            Flaw::Ignored(filter.to_owned())
        } else if regex!(r"(^|\) )SELECT COUNT\(\*\) FROM \w+( WHERE [^()]*)?$").is_match(&sql)
            && regex!(words::ONE_THING).is_match(&goal.text)
            && !goal.wants_a_number()
        {
            Flaw::BadSql(SqlMistake::CountsRows)
        } else if !step.wrote
            && regex!(words::A_TOTAL_FOR_EACH).is_match(&goal.text)
            && !sql.contains("GROUP BY")
        {
            Flaw::BadSql(SqlMistake::Ungrouped)
        } else if regex!(ALL_REPEATS).is_match(&sql) {
            Flaw::BadSql(SqlMistake::KeepsNoRepeat)
        } else if self.takes_a_question_for_an_order(&sql, goal) {
            Flaw::BadSql(SqlMistake::ChangesForAQuestion)
        } else if self.inserts_again(&sql) {
            Flaw::BadSql(SqlMistake::InsertsAgain)
        } else if step.wrote && step.printed().contains("the table has 0 rows") {
            Flaw::BadSql(SqlMistake::DeletesAll)
        } else {
            return (is_only_an_order
                && !step.wrote
                && (sql.starts_with("SELECT *") || judge::is_trivial(step)))
            .then(|| Flaw::NotChanged(self.path.clone()));
        };
        Some(if step.wrote { Flaw::Stray(Box::new(flaw)) } else { flaw })
    }

    pub fn correction(stall: &Stall, last: Option<&Step>) -> Option<String> {
        let sql = sql_in(&last?.action)?;
        let Stall::Flawed(flaw) = stall else { return None };
        let flaw = if let Flaw::Stray(flaw) = flaw { flaw } else { flaw };
        match flaw {
            Flaw::Ignored(filter) if filter.starts_with("WHERE ") => Some(format!("Only the rows {filter}")),
            Flaw::Ignored(value) => Some(format!("Filter by '{value}' too.")),
            Flaw::BadSql(SqlMistake::InsertsAgain) => Some("Correct that row. Start with: UPDATE".to_owned()),
            Flaw::BadSql(SqlMistake::ChangesForAQuestion) => {
                Some("Ask the last question again. Start with: SELECT".to_owned())
            }
            Flaw::BadSql(SqlMistake::Ungrouped) => Some("Use GROUP BY.".to_owned()),
            Flaw::BadSql(SqlMistake::KeepsNoRepeat) => {
                let column = &regex!(ALL_REPEATS).captures(&sql)?[1];
                Some(format!(
                    "Keep the first: DELETE FROM t WHERE rowid NOT IN (SELECT MIN(rowid) FROM t GROUP BY {column})"
                ))
            }
            Flaw::NotChanged(_) if sql.starts_with("SELECT") => {
                let order = &sql[sql.find("ORDER BY")?..];
                Some(format!("SELECT changes nothing. To sort t itself: ALTER TABLE t {order}"))
            }
            _ => None,
        }
    }

    /// The last query's, if the request speaks of its rows.
    fn filter_referred_to(&self, goal: &Goal) -> Option<&str> {
        let (_, last) = self.earlier.last().filter(|_| goal.says(words::THOSE_ROWS))?;
        let query =
            regex!(r"^(?:SELECT|WITH) .*? (WHERE (?:[^()]|\([^()]*\))*?)(?:\)| GROUP BY| ORDER BY| LIMIT|$)");
        Some(query.captures(last)?.get(1)?.as_str())
    }

    /// Whether `sql` writes by nothing but the column that the last question went by, for which the request only
    /// names another value.
    fn takes_a_question_for_an_order(&self, sql: &str, goal: &Goal) -> bool {
        let is_query = |sql: &str| sql.starts_with("SELECT") || sql.starts_with("WITH");
        let Some((_, last)) = self.earlier.last().filter(|(_, last)| is_query(last) && !is_query(sql)) else {
            return false;
        };
        let names = |sql: &str, name: &str| {
            sql.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
        };
        let used = Vec::from_iter(self.description.columns.iter().filter(|column| names(sql, &column.name)));
        !goal.wants_change()
            && matches!(used[..], [column] if names(last, &column.name) && column.values_in(goal).any(|value| !last.contains(value)))
    }

    /// Whether `sql` adds the row that the last request added, but for one cell.
    fn inserts_again(&self, sql: &str) -> bool {
        let cells = |sql: &str| {
            let values = regex!(r"^INSERT .*? VALUES ?\((.*)\)$").captures(sql)?;
            Some(BTreeSet::from_iter(values[1].split(',').map(|cell| cell.trim().to_owned())))
        };
        let both = cells(sql).zip(self.earlier.last().and_then(|(_, last)| cells(last)));
        let has_said_again =
            self.said.lines().last().is_some_and(|request| regex!(words::ONE_MORE).is_match(request));
        both.is_some_and(|(now, before)| now.len() > 2 && now.difference(&before).count() <= 1)
            && !has_said_again
    }
}

//! A question about a table, or a change to it, is asked for as SQL, so that the model only has to name columns.

use std::collections::BTreeSet;

use super::columns::{ColumnSummary, TableSummary};
use super::interface::Strategy;
use crate::agent::action::Action;
use crate::agent::halt::Halt;
use crate::agent::prompt::wording::{QUOTED_BYTES, brief};
use crate::agent::prompt::{Conversation, facts};
use crate::agent::request::{Goal, Origin, Situation, file_name, is_script, looks_secret};
use crate::agent::settings::{Recap, Task};
use crate::agent::stall::{Flaw, Stall};
use crate::agent::step::Step;
use crate::agent::world::World;
use crate::agent::{judge, words};
use crate::protocol::text;
use crate::shell::quoted;

/// A longer task has asides, whose values no query needs.
const TERSE_BYTES: usize = 240;
const MOST_COLUMNS: usize = 24;
const FEW_WORDS: usize = 3;
const MOST_EARLIER: usize = 3;
const SYSTEM: &str = "You answer a question about the table t, or change it as asked, with SQLite. Use only its \
columns. Filter only by what the request says. Select only what it asks for.";
const RIDES: &str = "Table t of rides, with the columns:\nday (date, like '2021-09-14')\n\
city (text, like 'Lima')\nrider (text)\nkm (number)\n";
const ADDED_BEFORE: &str = "that row has just been added";
const KEEPS_NONE: &str = "it deletes the first of each repeated row too";
const UNGROUPED: &str = "it gives one figure, and one for each is asked for";
const ALL_REPEATS: &str = r"^DELETE FROM t WHERE (\w+) IN \(SELECT [\w ]+ FROM t( GROUP BY [^;]*)?\)$";
const OTHER_FORM: &str = "\nStart with: WITH";
/// Each shows a habit, not the answer to a task. The first comes with its table.
const EXAMPLES: [(&str, &str); 21] = [
    ("how many rides were there in Lima?", "SELECT COUNT(*) FROM t WHERE city = 'Lima'"),
    ("Bo's ride in Cusco was really 14 km", "UPDATE t SET km = 14 WHERE rider = 'Bo' AND city = 'Cusco'"),
    (
        "how many rides did Ana make?\nStart with: WITH",
        "WITH r AS (SELECT * FROM t WHERE rider = 'Ana') SELECT COUNT(*) FROM r",
    ),
    (
        "put in Eva: Quito, 7 km, 2021-10-02",
        "INSERT INTO t (day, city, rider, km) VALUES ('2021-10-02', 'Quito', 'Eva', 7)",
    ),
    ("my mistake, that was 9 km", "UPDATE t SET km = 9 WHERE rider = 'Eva' AND day = '2021-10-02'"),
    ("what share of the rides is over 20 km, in percent?", "SELECT 100.0 * SUM(km > 20) / COUNT(*) FROM t"),
    ("I want a column miles, 0.62 of km", "ALTER TABLE t ADD COLUMN miles; UPDATE t SET miles = km * 0.62"),
    (
        "which city has the most rides of 10 to 19 km?\nStart with: WITH",
        "WITH r AS (SELECT * FROM t WHERE km BETWEEN 10 AND 19) SELECT city FROM r GROUP BY city ORDER BY COUNT(*) DESC LIMIT 1",
    ),
    ("add 2 km to all the rides in Quito", "UPDATE t SET km = km + 2 WHERE city = 'Quito'"),
    ("lose the miles column", "ALTER TABLE t DROP COLUMN miles"),
    ("total km in June 2021", "SELECT SUM(km) FROM t WHERE day LIKE '2021-06%'"),
    ("sort it by day, latest first", "ALTER TABLE t ORDER BY day DESC"),
    ("on which day was the longest ride?", "SELECT day FROM t ORDER BY km DESC LIMIT 1"),
    (
        "riders repeat, keep one row for each",
        "DELETE FROM t WHERE rowid NOT IN (SELECT MIN(rowid) FROM t GROUP BY rider)",
    ),
    ("how long is the average ride?\nStart with: WITH", "WITH r AS (SELECT * FROM t) SELECT AVG(km) FROM r"),
    ("no capitals in the cities", "UPDATE t SET city = LOWER(city)"),
    ("throw out the rides with no city", "DELETE FROM t WHERE city IS NULL"),
    ("how many are under 5 km?", "SELECT COUNT(*) FROM t WHERE km < 5"),
    ("write them to a new file", "SELECT * FROM t WHERE km < 5"),
    ("where was the latest of these?", "SELECT city FROM t WHERE km < 5 ORDER BY day DESC LIMIT 1"),
    (
        "Which rider has gone the furthest in all?",
        "SELECT rider FROM t GROUP BY rider ORDER BY SUM(km) DESC LIMIT 1",
    ),
];

pub struct TableStrategy {
    path: String,
    description: TableSummary,
    /// The new file that the result is to be saved in.
    target: Option<String>,
    /// The conversation's requests about tables, each with its SQL.
    earlier: Vec<(String, String)>,
    /// All that the person has said or been told, in lower case.
    said: String,
    /// Else it may be about the file as a whole.
    is_about_cells: bool,
}

impl TableStrategy {
    /// The task's one file, or else the directory's one table, if the task speaks of what is in it.
    pub fn applies(world: &mut dyn World, task: &Task, situation: &Situation) -> Result<Option<Self>, Halt> {
        let goal = &situation.goal;
        let input = situation.only_data_file();
        let Some(path) = input.map(|input| input.entry.path.clone()).or_else(|| only_table(situation)) else {
            return Ok(None);
        };
        let target = match (&situation.products[..], &situation.absent[..]) {
            ([], []) => None,
            ([new], []) | ([], [new]) if !is_script(new) && !goal.is_question() => Some(new.clone()),
            _ => return Ok(None),
        };
        let is_secret = input.is_none()
            && looks_secret(&path, world.read(&path, 4096)?.and_then(|it| it.text()).as_deref());
        if is_secret || goal.says(words::GIT) || !situation.missing_directories.is_empty() {
            return Ok(None);
        }
        let (binary, about) = (
            quoted(&situation.executor),
            brief(&task.text.replace(&path, " ").replace(target.as_deref().unwrap_or(&path), " ")),
        );
        let described =
            world.look(&format!("{binary} query {} --json --about {}", quoted(&path), quoted(&about)))?;
        let Some(description) = described.and_then(|json| serde_json::from_str::<TableSummary>(&json).ok())
        else {
            return Ok(None);
        };
        let with_sql = |recap: &Recap| Some((brief(&recap.task), sql_in(&Action::block(recap.ran.last()?))?));
        let follows_sql = input.is_some_and(|it| it.origin == Origin::Earlier)
            && task.earlier.iter().rev().take(MOST_EARLIER).any(|recap| with_sql(recap).is_some());

        let words_only = &Goal::read(&about);
        let is_named = description
            .columns
            .iter()
            .any(|it| it.is_named_in(words_only) || it.values_in(words_only).count() > 0);
        let is_writable = description.is_writable();
        let is_about_cells = is_named || follows_sql || regex!(words::PARTS_OF_A_TABLE).is_match(&about);
        let suits = if input.is_none_or(|input| input.origin == Origin::Earlier && !follows_sql) {
            is_named && (is_writable || goal.is_inquiry())
        } else if target.is_some() {
            is_named || follows_sql
        } else if goal.is_inquiry() {
            is_named
                || (!goal.says(words::MEASURES)
                    && !goal.says(words::METADATA)
                    && description.columns.len() > 1)
        } else {
            // "Delete sales.csv" is about the file, and JSON often holds settings.
            let may_be_about_rows = description.format != "json"
                && !goal.says(words::WHOLE_FILES)
                && about.split_whitespace().count() > FEW_WORDS;
            (is_about_cells || may_be_about_rows)
                && (is_writable && description.columns.len() > 1 || follows_sql)
        };
        let recent = &task.earlier[task.earlier.len().saturating_sub(MOST_EARLIER)..];
        let said = recent
            .iter()
            .flat_map(|it| [&it.task, &it.last_output])
            .chain([&goal.text])
            .map(|text| text.to_lowercase() + "\n");
        let (earlier, said) = (recent.iter().filter_map(with_sql).collect(), said.collect());
        Ok(suits.then_some(Self { path, description, target, earlier, said, is_about_cells }))
    }

    /// A file's name would be taken for a table, or a value.
    fn request(&self, text: &str) -> String {
        let text = text.replace(&self.path, "t").replace(file_name(&self.path), "t");
        format!("Request: {}", regex!(r"[\w/.-]+\.(?:csv|tsv|jsonl?|txt)\b").replace_all(&text, "a new file"))
    }

    /// The last query's, if the request speaks of its rows.
    fn filter_referred_to(&self, goal: &Goal) -> Option<&str> {
        let (_, last) = self.earlier.last().filter(|_| goal.says(words::THOSE_ROWS))?;
        let query =
            regex!(r"^(?:SELECT|WITH) .*? (WHERE (?:[^()]|\([^()]*\))*?)(?:\)| GROUP BY| ORDER BY| LIMIT|$)");
        Some(query.captures(last)?.get(1)?.as_str())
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

    /// The flag that saves the rows of `sql` in the form that the target's name asks for.
    fn format_for(&self, target: &str, sql: &str) -> &'static str {
        let extension = |path: &str| path.rsplit('.').next().unwrap_or_default().to_lowercase();
        match &*extension(target) {
            same if same == extension(&self.path) && (same != "txt" && same != "log") => " --format source",
            "csv" => " --format csv",
            "tsv" => " --format tsv",
            "json" => " --format json",
            _ if regex!(r"(?i)^SELECT (DISTINCT )?\*").is_match(sql) => " --format source",
            _ => "",
        }
    }
}

impl Strategy for TableStrategy {
    /// The second opening asks a question in another form, since the same query twice confirms nothing. The
    /// third shows every value.
    fn openings(&self, task: &Task, situation: &Situation) -> Vec<Conversation> {
        let (goal, name) = (&situation.goal, file_name(&self.path));
        let rows = text::cut_middle(name.split('.').next().unwrap_or(name), QUOTED_BYTES);
        let mut columns = Vec::from_iter(&self.description.columns);
        if columns.len() > MOST_COLUMNS {
            columns.sort_by_key(|column| !column.is_named_in(goal));
            columns.truncate(MOST_COLUMNS);
        }
        let backwards = Vec::from_iter(columns.iter().rev().copied());
        let schema = |columns: &[&ColumnSummary], all_values: bool| {
            let lines = String::from_iter(columns.iter().map(|column| column.in_words(goal, all_values)));
            format!("Table t of {rows}, with the columns:\n{lines}")
        };
        let fenced = |sql: &str| format!("```sql\n{sql}\n```");
        let background = facts::background(&Task {
            earlier: if self.earlier.is_empty() { task.earlier.clone() } else { Vec::new() },
            ..task.clone()
        });
        let other_form = if goal.is_question() || (goal.is_inquiry() && !goal.says(words::CHANGING)) {
            OTHER_FORM
        } else {
            ""
        };
        let opening = |(schema, form): (String, &str)| {
            let examples = EXAMPLES.iter().map(|(request, sql)| (format!("Request: {request}"), fenced(sql)));
            let earlier = self.earlier.iter().map(|(request, sql)| (self.request(request), fenced(sql)));
            let mut turns = Vec::from_iter(examples.chain(earlier));
            turns.push((format!("{schema}{background}{}{form}", self.request(&task.text)), String::new()));
            turns[0].0.insert_str(0, RIDES);
            let mut turns =
                Vec::from_iter(turns.into_iter().map(|(request, sql)| (text::clean(&request), sql)));
            let (last, _) = turns.pop().unwrap_or_default();
            Conversation::new(SYSTEM, turns, last)
        };
        [(schema(&columns, false), ""), (schema(&backwards, false), other_form), (schema(&columns, true), "")]
            .map(opening)
            .into()
    }

    fn language(&self) -> &'static str {
        "sql"
    }

    fn block(&self, code: &str, situation: &Situation) -> Option<String> {
        let lines = code.lines().map(str::trim).filter(|line| !line.starts_with("--"));
        let code = Vec::from_iter(lines.map(|line| line.split(" -- ").next().unwrap_or(line))).join(" ");
        let (binary, path) = (quoted(&situation.executor), quoted(&self.path));
        let statements =
            Vec::from_iter(regex!(r"(?:[^;']|'[^']*')+").find_iter(&code).map(|it| it.as_str().trim()));
        let changes = statements
            .iter()
            .copied()
            .filter(|it| regex!(r"(?i)^(update|delete|insert|alter)\s").is_match(it));
        let changes = Vec::from_iter(changes.filter(|_| self.target.is_none()));
        if !changes.is_empty() && !self.description.is_writable() {
            return None;
        } else if !changes.is_empty() {
            let sql = with_new_column_as_asked(&changes.join("; "), &situation.goal);
            return Some(format!("{binary} query --write {path} {}", quoted(&sql)));
        }
        let query = regex!(r"(?is)^(?:(?:insert into|create table) .*?)??((?:select|with)\s.*)");
        let sql =
            statements.iter().find_map(|statement| Some(query.captures(statement)?.get(1)?.as_str()))?;
        // That would count every row, which nobody who writes it means.
        let sql = regex!(r"(?i)COUNT(\(CASE [^()]* THEN 1 ELSE 0 END\))").replace_all(sql, "SUM$1");
        let sql = regex!(r"(?i) INTO [\w.]+( FROM )").replace(&sql, "$1");
        // SQLite would take the inner `t` for the one that is being defined.
        let sql = regex!(r"(?i)^(WITH t AS \(.*?FROM) t(?-u:\b)").replace(&sql, "$1 main.t");
        let saved = self
            .target
            .as_ref()
            .map(|target| format!("{} > {}", self.format_for(target, &sql), quoted(target)));
        Some(format!("{binary} query {path} {}{}", quoted(&sql), saved.unwrap_or_default()))
    }

    /// With a table that it cannot see, the model only guesses at fields. With `awk`, it ruins one.
    fn shell_openings(&self, situation: &Situation) -> usize {
        let is_seen = situation.input(&self.path).is_some_and(|input| input.is_whole);
        usize::from(
            self.target.is_some()
                || if situation.goal.is_inquiry() {
                    is_seen
                } else {
                    !self.is_about_cells || !self.description.is_writable()
                },
        )
    }

    /// SQL has to go by the values that the task names, and by no others.
    fn flaw(&self, step: &Step, situation: &Situation) -> Option<Flaw> {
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
            Flaw::BadSql("it uses a value that the task does not give")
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
            Flaw::BadSql("it counts rows, and one of them is asked for")
        } else if !step.wrote
            && regex!(words::A_TOTAL_FOR_EACH).is_match(&goal.text)
            && !sql.contains("GROUP BY")
        {
            Flaw::BadSql(UNGROUPED)
        } else if regex!(ALL_REPEATS).is_match(&sql) {
            Flaw::BadSql(KEEPS_NONE)
        } else if self.inserts_again(&sql) {
            Flaw::BadSql(ADDED_BEFORE)
        } else if step.wrote && step.printed().contains("the table has 0 rows") {
            Flaw::BadSql("it deletes every row")
        } else {
            return (is_only_an_order
                && !step.wrote
                && (sql.starts_with("SELECT *") || judge::is_trivial(step)))
            .then(|| Flaw::NotChanged(self.path.clone()));
        };
        Some(if step.wrote { Flaw::Stray(Box::new(flaw)) } else { flaw })
    }

    fn advice(&self, stall: &Stall, last: Option<&Step>) -> Option<String> {
        let (sql, text) = (sql_in(&last?.action)?, &last?.text);
        let flaw = match stall {
            Stall::Flawed(Flaw::Stray(flaw)) => Some(&**flaw),
            Stall::Flawed(flaw) => Some(flaw),
            _ => None,
        };
        match flaw {
            Some(Flaw::Ignored(filter)) if filter.starts_with("WHERE ") => {
                Some(format!("Only the rows {filter}"))
            }
            Some(Flaw::Ignored(value)) => Some(format!("Filter by '{value}' too.")),
            Some(Flaw::BadSql(ADDED_BEFORE)) => Some("Correct that row. Start with: UPDATE".to_owned()),
            Some(Flaw::BadSql(UNGROUPED)) => Some("Use GROUP BY.".to_owned()),
            Some(Flaw::BadSql(KEEPS_NONE)) => {
                let column = &regex!(ALL_REPEATS).captures(&sql)?[1];
                Some(format!(
                    "Keep the first: DELETE FROM t WHERE rowid NOT IN (SELECT MIN(rowid) FROM t GROUP BY {column})"
                ))
            }
            Some(Flaw::NotChanged(_)) if sql.starts_with("SELECT") => {
                let order = &sql[sql.find("ORDER BY")?..];
                Some(format!("SELECT changes nothing. To sort t itself: ALTER TABLE t {order}"))
            }
            // It has taken a column from the examples.
            None if regex!(r"no such column: (day|city|rider|km)\b").is_match(text) => {
                let names = Vec::from_iter(
                    self.description.columns.iter().take(MOST_COLUMNS).map(|column| &*column.name),
                );
                Some(format!("Use only these columns: {}", names.join(", ")))
            }
            _ => None,
        }
    }

    fn later_openings_know_more(&self) -> bool {
        true
    }
}

/// A model likes to improve on a new column's name, and to fill it in a way that SQLite lacks.
fn with_new_column_as_asked(sql: &str, goal: &Goal) -> String {
    let at_once = regex!(r"(?i)(ADD COLUMN (\w+))(?: \w+)*? (?:AS|=) ?([^;]+?)(?: STORED| VIRTUAL)?(;|$)");
    let sql = at_once.replace_all(sql, "$1; UPDATE t SET $2 = $3$4").into_owned();
    let asked = regex!(words::A_COLUMN_S_NAME).captures(&goal.text).and_then(|it| it.get(1).or(it.get(2)));
    match (regex!(r"(?i)ADD COLUMN (\w+)").captures(&sql), asked.map(|name| name.as_str())) {
        (Some(added), Some(asked)) if added[1].contains(asked) && !goal.text.contains(&added[1]) => {
            sql.replace(&added[1], asked)
        }
        _ => sql,
    }
}

fn only_table(situation: &Situation) -> Option<String> {
    let paths = situation.entries.iter().map(|entry| &entry.path);
    let mut tables = paths.filter(|path| regex!(r"(?i)^[^/]*\.(csv|tsv|jsonl|ndjson)$").is_match(path));
    tables.next().filter(|_| tables.next().is_none() && situation.inputs.is_empty()).cloned()
}

fn sql_in(action: &Action) -> Option<String> {
    let runs = action.invocations();
    Some(runs.iter().find(|run| run.operands().next() == Some("query"))?.operands().nth(2)?.to_owned())
}

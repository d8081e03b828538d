//! A question about one table is one SQL query, so that the model only has to name columns.

use serde::Deserialize;
use serde_json::Value;

use super::interface::Strategy;
use crate::agent::halt::Halt;
use crate::agent::judge;
use crate::agent::prompt::wording::QUOTED_BYTES;
use crate::agent::prompt::{Conversation, facts};
use crate::agent::request::{Goal, Situation, file_name, is_script};
use crate::agent::settings::Task;
use crate::agent::stall::Flaw;
use crate::agent::step::Step;
use crate::agent::words;
use crate::agent::world::World;
use crate::protocol::text;
use crate::shell::quoted;

/// A longer task has asides, whose values no query needs.
const TERSE_BYTES: usize = 240;
const SYSTEM: &str = "You answer a question about the table t with one SQLite query. Use only its columns. \
Filter only by what the question says. Select only what it asks for.";
const MOST_COLUMNS: usize = 24;
const VALUE_BYTES: usize = 40;
const CATEGORY_BYTES: usize = 120;

const RIDES: &str = "Table t of rides, with the columns:\nday (date, like '2021-09-14')\n\
city (text, like 'Lima')\nrider (text)\nkm (number)\n";
const OTHER_FORM: &str = "\nStart with: WITH";
/// Each shows a habit, not the answer to a task. The first comes with its table.
const EXAMPLES: [(&str, &str); 8] = [
    ("Question: how many rides were there in Lima?", "SELECT COUNT(*) FROM t WHERE city = 'Lima'"),
    (
        "Question: how many rides did Ana make?\nStart with: WITH",
        "WITH r AS (SELECT * FROM t WHERE rider = 'Ana') SELECT COUNT(*) FROM r",
    ),
    (
        "Question: what share of the rides is over 20 km, in percent?",
        "SELECT 100.0 * SUM(km > 20) / COUNT(*) FROM t",
    ),
    (
        "Question: which city has the most rides of 10 to 19 km?\nStart with: WITH",
        "WITH r AS (SELECT * FROM t WHERE km BETWEEN 10 AND 19) \
         SELECT city FROM r GROUP BY city ORDER BY COUNT(*) DESC LIMIT 1",
    ),
    ("Question: total km in June 2021", "SELECT SUM(km) FROM t WHERE day LIKE '2021-06%'"),
    ("Question: on which day was the longest ride?", "SELECT day FROM t ORDER BY km DESC LIMIT 1"),
    (
        "Question: how long is the average ride?\nStart with: WITH",
        "WITH r AS (SELECT * FROM t) SELECT AVG(km) FROM r",
    ),
    (
        "Question: Which rider has gone the furthest in all?",
        "SELECT rider FROM t GROUP BY rider ORDER BY SUM(km) DESC LIMIT 1",
    ),
];

/// What `hh-tools query FILE --json` says.
#[derive(Deserialize)]
pub struct Table {
    columns: Vec<Column>,
    #[serde(skip)]
    path: String,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    distinct: Option<usize>,
    /// All of them if they are few, else examples.
    values: Vec<Value>,
}

impl Table {
    /// The one file that the task asks about, or picks a result from that it wants saved.
    pub fn applies(world: &mut dyn World, situation: &Situation) -> Result<Option<Self>, Halt> {
        let (goal, saves) = (&situation.goal, !situation.products.is_empty());
        let Some(input) = situation.only_data_file() else { return Ok(None) };
        let is_wanted = match &situation.products[..] {
            [] => goal.is_inquiry() && situation.absent.is_empty() && !goal.says(words::GIT),
            // A model that sees a whole file can cut it with the usual tools.
            [product] => !input.is_whole && !is_script(product) && situation.missing_directories.is_empty(),
            _ => false,
        };
        let (path, binary) = (input.entry.path.clone(), quoted(&situation.executor));
        let described =
            if is_wanted { world.look(&format!("{binary} query {} --json", quoted(&path)))? } else { None };
        // The task has to speak of its columns or values, or at least not of the file as mere text.
        let suits = |table: &Self| {
            let is_named =
                table.columns.iter().any(|it| it.is_named_in(goal) || it.values_in(goal).count() > 0);
            let has_names = table.columns.iter().any(|column| !regex!(r"^c\d+$").is_match(&column.name));
            has_names && (is_named || !(saves || goal.says(words::MEASURES)))
        };
        let table = described.and_then(|json| serde_json::from_str(&json).ok()).filter(suits);
        Ok(table.map(|table| Self { path, ..table }))
    }
}

impl Strategy for Table {
    /// A small model copies any value that it is shown into its query, so it first sees only those that
    /// the task bears on. The second opening asks for another form, since the same query twice
    /// confirms nothing.
    fn openings(&self, task: &Task, situation: &Situation) -> Vec<Conversation> {
        let (background, task, goal) = (facts::background(task), &task.text, &situation.goal);
        let name = file_name(&self.path);
        let rows = text::cut_middle(name.split('.').next().unwrap_or(name), QUOTED_BYTES);
        let mut columns: Vec<_> = self.columns.iter().collect();
        if columns.len() > MOST_COLUMNS {
            columns.sort_by_key(|column| !column.is_named_in(goal));
            columns.truncate(MOST_COLUMNS);
        }
        let schema = |columns: &[&Column], all_values: bool| {
            let lines = columns
                .iter()
                .map(|column| format!("{} ({})\n", column.name, kind(column, goal, all_values)));
            format!("Table t of {rows}, with the columns:\n{}", lines.collect::<String>())
        };
        // The file's name would be taken for a table, or a value.
        let question = format!("{background}Question: {}", task.replace(&self.path, "t").replace(name, "t"));
        let backwards: Vec<_> = columns.iter().rev().copied().collect();
        [
            format!("{}{question}", schema(&columns, false)),
            format!("{}{question}{OTHER_FORM}", schema(&backwards, false)),
            format!("{}{question}", schema(&columns, true)),
        ]
        .map(|opening| {
            let examples = EXAMPLES.iter().enumerate().map(|(index, (question, query))| {
                (
                    format!("{}{question}", if index == 0 { RIDES } else { "" }),
                    format!("```sql\n{query}\n```"),
                )
            });
            Conversation::new(SYSTEM, examples, text::clean(&opening))
        })
        .into()
    }

    fn language(&self) -> &'static str {
        "sql"
    }

    fn block(&self, code: &str, situation: &Situation) -> Option<String> {
        let statement = regex!(r"(?ism)^\s*((?:select|with)\s(?:[^;']|'[^']*')*)").captures(code)?;
        let lines = statement[1].lines().map(str::trim).filter(|line| !line.starts_with("--"));
        let sql = lines.map(|line| line.split(" -- ").next().unwrap_or(line)).collect::<Vec<_>>().join(" ");
        // That would count every row, which nobody who writes it means.
        let sql = regex!(r"(?i)COUNT(\(CASE [^()]* THEN 1 ELSE 0 END\))").replace_all(&sql, "SUM$1");
        // SQLite would take the inner `t` for the one that is being defined.
        let sql = regex!(r"(?i)^(WITH t AS \(.*?FROM) t(?-u:\b)").replace(&sql, "$1 main.t");
        let saved = situation.products.first().map(|path| match path.rsplit_once('.') {
            Some((_, format @ ("csv" | "tsv" | "json"))) => format!(" --format {format} > {}", quoted(path)),
            _ => format!(" > {}", quoted(path)),
        });
        let (binary, path) = (quoted(&situation.executor), quoted(&self.path));
        Some(format!("{binary} query {path} {}{}", quoted(sql.trim()), saved.unwrap_or_default()))
    }

    /// With a table that it cannot see, the model only guesses at fields.
    fn shell_openings(&self, situation: &Situation) -> usize {
        usize::from(
            !situation.products.is_empty() || situation.input(&self.path).is_some_and(|input| input.is_whole),
        )
    }

    /// A query has to filter by the values that the task names, and by no others.
    fn flaw(&self, step: &Step, situation: &Situation) -> Option<Flaw> {
        let runs = step.action.invocations();
        let sql = runs
            .iter()
            .find(|run| run.operands().next() == Some("query"))?
            .operands()
            .nth(2)
            .filter(|_| !step.wrote)?;
        let goal = &situation.goal;
        // One of a column's few values may be the task's word in the table's terms, and a date has many spellings.
        let is_known = |value: &str| {
            let mut categories =
                self.columns.iter().filter(|column| column.is_category()).flat_map(Column::texts);
            let is_date = regex!(r"^[\d :/T%-]*$|^%?[A-Za-z]$|^[\W_]*$|^[YmdHMS %:-]+$").is_match(value);
            goal.text.to_lowercase().contains(&value.to_lowercase())
                || categories.any(|known| known.eq_ignore_ascii_case(value))
                || (is_date && !judge::is_trivial(step))
        };
        if regex!(r"'%?([^']*?)%?'").captures_iter(sql).any(|literal| !is_known(&literal[1])) {
            return Some(Flaw::NoAnswer("it looks for a value that the task does not give"));
        }
        // A word that also names the file or a column says what the rows are, not which.
        let is_a_name = |value: &str| {
            self.path.to_lowercase().contains(value) || self.columns.iter().any(|it| it.name.contains(value))
        };
        let is_telling = |value: &String| {
            value.len() > 3 && value.starts_with(char::is_alphabetic) && !is_a_name(&value.to_lowercase())
        };
        let mut named = self.columns.iter().flat_map(|column| column.values_in(goal)).filter(is_telling);
        named.find(|value| goal.text.len() <= TERSE_BYTES && !judge::uses(step, value)).map(Flaw::Ignored)
    }

    fn later_openings_know_more(&self) -> bool {
        true
    }
}

fn kind(column: &Column, goal: &Goal, all_values: bool) -> String {
    let literal = |value: String| format!("'{}'", text::cut_middle(&value, VALUE_BYTES).replace('\n', " "));
    let all = column.texts().map(literal).collect::<Vec<_>>().join(", ");
    let named: Vec<_> = column.values_in(goal).map(literal).collect();
    let example = column.texts().next().map(literal).unwrap_or_default();
    let is_flag = column.is_category() && column.values.len() <= 2 && column.is_named_in(goal);
    match column.kind.as_str() {
        "integer" | "real" if is_flag => format!("one of {}", column.texts().collect::<Vec<_>>().join(", ")),
        "integer" | "real" => "number".to_owned(),
        "date" => format!("date, like {example}"),
        _ if column.name == "line" => "the whole line".to_owned(),
        _ if !named.is_empty() => format!("text, like {}", named.join(", ")),
        _ if (is_flag || all_values) && column.is_category() && all.len() <= CATEGORY_BYTES => {
            format!("one of {all}")
        }
        _ if all_values && column.is_named_in(goal) => format!("text, like {example}"),
        _ => "text".to_owned(),
    }
}

impl Column {
    fn texts(&self) -> impl Iterator<Item = String> {
        self.values.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    /// `values` holds every value that it has.
    fn is_category(&self) -> bool {
        self.distinct.is_some_and(|distinct| distinct <= self.values.len())
    }

    fn is_named_in(&self, goal: &Goal) -> bool {
        self.name != "line" && self.name.split('_').any(|part| part.len() > 2 && goal.mentions(part))
    }

    fn values_in(&self, goal: &Goal) -> impl Iterator<Item = String> {
        self.texts().filter(|value| value.len() > 1 && goal.mentions(value))
    }
}

//! What the model is shown of a table.

use super::choice::TableStrategy;
use super::columns::{ColumnSummary, MOST_COLUMNS};
use crate::agent::prompt::wording::QUOTED_BYTES;
use crate::agent::prompt::{Conversation, facts};
use crate::agent::request::{Situation, file_name};
use crate::agent::settings::Task;
use crate::agent::words;
use crate::protocol::text;

const SYSTEM: &str = "You answer a question about the table t, or change it as asked, with SQLite. Use only its \
columns. Filter only by what the request says. Select only what it asks for.";
const RIDES: &str = "Table t of rides, with the columns:\nday (date, like '2021-09-14')\n\
city (text, like 'Lima')\nrider (text)\nkm (number)\n";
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

impl TableStrategy {
    /// The second opening asks a question in another form, since the same query twice confirms nothing. The
    /// third shows every value.
    pub fn prompts(&self, task: &Task, situation: &Situation) -> Vec<Conversation> {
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

    /// A file's name would be taken for a table, or a value.
    fn request(&self, text: &str) -> String {
        let text = text.replace(&self.path, "t").replace(file_name(&self.path), "t");
        format!("Request: {}", regex!(r"[\w/.-]+\.(?:csv|tsv|jsonl?|txt)\b").replace_all(&text, "a new file"))
    }
}

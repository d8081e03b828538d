//! Whether a task is about the cells of a table, and of which.

use super::columns::TableSummary;
use crate::agent::action::Action;
use crate::agent::halt::Halt;
use crate::agent::prompt::wording::brief;
use crate::agent::request::{Goal, Origin, Situation, is_script, looks_secret};
use crate::agent::settings::{Recap, Task};
use crate::agent::words;
use crate::agent::world::World;
use crate::shell::quoted;

const FEW_WORDS: usize = 3;
const MOST_EARLIER: usize = 3;

pub struct TableStrategy {
    pub path: String,
    pub description: TableSummary,
    /// The new file that the result is to be saved in.
    pub target: Option<String>,
    /// The conversation's requests about tables, each with its SQL.
    pub earlier: Vec<(String, String)>,
    /// All that the person has said or been told, in lower case.
    pub said: String,
    /// Else it may be about the file as a whole.
    pub is_about_cells: bool,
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
}

fn only_table(situation: &Situation) -> Option<String> {
    let paths = situation.entries.iter().map(|entry| &entry.path);
    let mut tables = paths.filter(|path| regex!(r"(?i)^[^/]*\.(csv|tsv|jsonl|ndjson)$").is_match(path));
    tables.next().filter(|_| tables.next().is_none() && situation.inputs.is_empty()).cloned()
}

pub fn sql_in(action: &Action) -> Option<String> {
    let runs = action.invocations();
    Some(runs.iter().find(|run| run.operands().next() == Some("query"))?.operands().nth(2)?.to_owned())
}

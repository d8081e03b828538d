//! The command that runs the model's SQL.

use super::choice::TableStrategy;
use crate::agent::request::Situation;
use crate::shell::quoted;

impl TableStrategy {
    pub fn command(&self, code: &str, situation: &Situation) -> Option<String> {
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
            let sql = with_column_filled_by_update(&changes.join("; "));
            return Some(format!("{binary} query --write {path} {}", quoted(&sql)));
        }
        let query = regex!(r"(?is)^(?:(?:insert into|create table) .*?)??((?:select|with)\s.*)");
        let sql =
            statements.iter().find_map(|statement| Some(query.captures(statement)?.get(1)?.as_str()))?;
        let saved = self
            .target
            .as_ref()
            .map(|target| format!("{} > {}", self.format_for(target, sql), quoted(target)));
        Some(format!("{binary} query {path} {}{}", quoted(sql), saved.unwrap_or_default()))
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

/// A model likes to fill a new column as it adds it, in a way that SQLite lacks.
fn with_column_filled_by_update(sql: &str) -> String {
    let at_once = regex!(r"(?i)(ADD COLUMN (\w+))(?: \w+)*? (?:AS|=) ?([^;]+?)(?: STORED| VIRTUAL)?(;|$)");
    at_once.replace_all(sql, "$1; UPDATE t SET $2 = $3$4").into_owned()
}

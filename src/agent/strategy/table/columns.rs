//! A table's columns, as `hh-tools query --json` describes them and as a prompt shows them.

use serde::Deserialize;

use crate::agent::request::Goal;
use crate::agent::words::{A_TIME, STOP_WORDS};
use crate::protocol::text;
use crate::words::lists;

pub const MOST_COLUMNS: usize = 24;
const VALUE_BYTES: usize = 40;
const CATEGORY_BYTES: usize = 120;
const MOST_NAMED: usize = 3;

#[derive(Deserialize)]
pub struct TableSummary {
    pub format: String,
    pub columns: Vec<ColumnSummary>,
}

impl TableSummary {
    pub fn is_writable(&self) -> bool {
        ["csv", "tsv", "json", "jsonl"].contains(&&*self.format)
    }
}

#[derive(Deserialize)]
pub struct ColumnSummary {
    pub name: String,
    #[serde(rename = "type")]
    kind: String,
    distinct: Option<usize>,
    /// All of them if they are few, else examples.
    pub values: Vec<String>,
    /// Those that share a word with the request.
    #[serde(default)]
    pub matches: Vec<String>,
}

impl ColumnSummary {
    /// A small model copies any value that it is shown into its SQL, so unless `all_values` it sees only those
    /// that the task bears on.
    pub fn in_words(&self, goal: &Goal, all_values: bool) -> String {
        let literal =
            |value: &String| format!("'{}'", text::cut_middle(value, VALUE_BYTES).replace('\n', " "));
        let all = Vec::from_iter(self.values.iter().map(literal)).join(", ");
        let named = Vec::from_iter(self.values_in(goal).take(MOST_NAMED).map(literal));
        let example = self.values.first().map(literal).unwrap_or_default();
        let is_flag = self.is_category() && self.values.len() <= 2 && self.is_named_in(goal);
        let kind = match self.kind.as_str() {
            "integer" | "real" if is_flag => format!("one of {}", self.values.join(", ")),
            "integer" | "real" if !self.has_label() => format!("number, like {}", example.trim_matches('\'')),
            "integer" | "real" => "number".to_owned(),
            "date" if all_values || !goal.is_inquiry() || regex!(A_TIME).is_match(&goal.text) => {
                format!("date, like {example}")
            }
            "date" => "date".to_owned(),
            _ if self.name == "line" => "the whole line".to_owned(),
            _ if !named.is_empty() && !is_flag => format!("text, like {}", named.join(", ")),
            _ if (is_flag || all_values) && self.is_category() && all.len() <= CATEGORY_BYTES => {
                format!("one of {all}")
            }
            _ if (all_values && self.is_named_in(goal)) || !self.has_label() => {
                format!("text, like {example}")
            }
            _ => "text".to_owned(),
        };
        format!("{} ({kind})\n", self.name)
    }

    pub fn has_label(&self) -> bool {
        !regex!(r"^c\d{1,3}$").is_match(&self.name)
    }

    /// `values` holds every value that it has.
    pub fn is_category(&self) -> bool {
        self.distinct.is_some_and(|distinct| distinct <= self.values.len())
    }

    pub fn is_named_in(&self, goal: &Goal) -> bool {
        self.name != "line" && self.name.split('_').any(|part| part.len() > 2 && goal.mentions(part))
    }

    pub fn values_in(&self, goal: &Goal) -> impl Iterator<Item = &String> {
        let others = self.matches.iter().filter(|value| !self.values.contains(value));
        let is_meant = |value: &&String| {
            value.len() > 1 && goal.mentions(value) && !lists(STOP_WORDS, &value.to_lowercase())
        };
        self.values.iter().chain(others).filter(is_meant).filter(|_| self.kind == "text")
    }
}

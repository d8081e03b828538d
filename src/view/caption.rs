//! An action in words, the same on the screen as in the room.

use serde_json::Value;

use super::safe::spelled_out;
use crate::protocol::tools::{EDIT_FILE, JOB, READ_FILE, RUN_SHELL, START_JOB, WRITE_FILE};

/// Holds no control character.
#[derive(PartialEq)]
pub struct Caption {
    pub title: String,
    /// The rest of a command, or what is written to a file.
    pub body: Vec<String>,
}

impl Caption {
    pub fn new(name: &str, arguments: &Value) -> Self {
        let text = |key: &str| arguments[key].as_str();
        let (title, body) = match (name, text("command"), text("path"), text("content")) {
            (RUN_SHELL, Some(command), ..) => return Self::command(command),
            (START_JOB, Some(command), ..) => {
                let Self { title, body } = Self::command(command);
                (format!("job {}: {title}", text("name").unwrap_or_default()), body)
            }
            (JOB, ..) => {
                let verb = if arguments["stop"] == true {
                    "stop"
                } else {
                    text("input").map_or("wait for", |_| "type into")
                };
                (
                    format!("{verb} job {}", text("name").unwrap_or_default()),
                    lines(text("input").unwrap_or_default()),
                )
            }
            (WRITE_FILE, _, Some(path), Some(content)) => {
                let verb = if arguments["append"] == true { "append to" } else { "write" };
                (format!("{verb} {path} ({})", count(content.len(), "byte")), lines(content))
            }
            (EDIT_FILE, _, Some(path), _) => {
                let marked = |sign: char, key| {
                    lines(text(key).unwrap_or_default()).into_iter().map(move |line| format!("{sign}{line}"))
                };
                (format!("edit {path}"), marked('-', "old").chain(marked('+', "new")).collect())
            }
            (READ_FILE, _, Some(path), _) => match arguments["offset"].as_u64() {
                Some(offset @ 1..) => (format!("read {path} from byte {offset}"), Vec::new()),
                _ => (format!("read {path}"), Vec::new()),
            },
            _ => (format!("{name} {arguments}"), Vec::new()),
        };
        Self { title: spelled_out(&title), body }
    }

    pub fn command(command: &str) -> Self {
        let mut lines = lines(command.trim_matches('\n')).into_iter();
        Self { title: format!("$ {}", lines.next().unwrap_or_default()), body: lines.collect() }
    }
}

fn lines(text: &str) -> Vec<String> {
    text.split_terminator('\n').map(|line| spelled_out(&line.replace('\t', "    "))).collect()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

//! A question that one line of a file answers is asked for as that line. The harness has found the likely ones.

use super::interface::Strategy;
use crate::agent::prompt::{Conversation, facts};
use crate::agent::request::Situation;
use crate::agent::settings::Task;
use crate::agent::words;
use crate::protocol::text;
use crate::shell::quoted;
use crate::words::lists;

const SYSTEM: &str = "You answer a question by copying the one line that holds the answer.";
const EXAMPLE: (&str, &str) = (
    "```text\nThe bins go out on Monday.\nThe boiler is serviced in May.\n```\nQuestion: when is the boiler done?",
    "```text\nThe boiler is serviced in May.\n```",
);

pub struct QuoteStrategy {
    path: String,
    /// Each with its number.
    lines: Vec<(usize, String)>,
}

impl QuoteStrategy {
    pub fn applies(situation: &Situation) -> Option<Self> {
        let goal = &situation.goal;
        let is_for_a_command = [words::MEASURES, words::METADATA, words::MANY_THINGS, words::FILES]
            .iter()
            .any(|it| goal.says(it));
        if !goal.is_inquiry() || is_for_a_command || situation.is_about_encoded_text() {
            return None;
        } else if let Some(setting) = &situation.setting {
            return Some(Self {
                path: setting.path.clone(),
                lines: vec![(setting.number, setting.line.clone())],
            });
        }
        let input = situation.only_data_file().filter(|input| input.is_whole && !goal.wants_one_thing())?;
        let is_telling = |word: &&str| {
            word.len() > 2 && !lists(words::STOP_WORDS, word) && !input.entry.path.contains(word)
        };
        let bears_on_it = |line: &str| {
            line.to_lowercase().split(' ').filter(is_telling).filter(|word| goal.mentions(word)).count() > 1
        };
        let lines =
            (1..).zip(input.start.as_ref()?.lines().map(str::to_owned)).filter(|(_, line)| bears_on_it(line));
        Some(Self { path: input.entry.path.clone(), lines: lines.collect() })
            .filter(|quote| !quote.lines.is_empty())
    }
}

impl Strategy for QuoteStrategy {
    fn first_prompts(&self, task: &Task, _: &Situation) -> Vec<Conversation> {
        let lines = Vec::from_iter(self.lines.iter().map(|(_, line)| line.trim())).join("\n");
        let opening = format!("{}```text\n{lines}\n```\nQuestion: {}", facts::background(task), task.text);
        vec![Conversation::new(SYSTEM, [(EXAMPLE.0.to_owned(), EXAMPLE.1.to_owned())], text::clean(&opening))]
    }

    fn language(&self) -> &'static str {
        "text"
    }

    /// What it prints is the file's, whatever the model has made of it.
    fn block(&self, code: &str, _: &Situation) -> Option<String> {
        let quoted_text = Some(code.trim()).filter(|text| !text.is_empty())?;
        let (number, _) = self.lines.iter().find(|(_, line)| line.contains(quoted_text))?;
        Some(format!("sed -n {number}p {}", quoted(&self.path)))
    }
}

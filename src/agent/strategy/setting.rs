//! One value of a long file is changed by asking for its line alone.

use super::interface::Strategy;
use crate::agent::prompt::{Conversation, facts};
use crate::agent::request::{SettingLine, Situation};
use crate::agent::settings::Task;
use crate::agent::words;
use crate::protocol::text;
use crate::shell::quoted;

const SYSTEM: &str = "You edit one line of a settings file. Reply with the new line only.";
const EXAMPLES: [(&str, &str, &str); 2] = [
    ("raise retries to 12 in job.cfg", "retries = 3", "retries = 12"),
    ("Switch Banner on in mail.conf", "#Banner off", "Banner on"),
];

pub struct SettingStrategy(SettingLine);

impl SettingStrategy {
    /// The task wants nothing done but a change of one line. A short file with one such key needs no help.
    pub fn applies(situation: &Situation) -> Option<Self> {
        let (goal, setting) = (&situation.goal, situation.setting.as_ref()?);
        let wants_more = goal.orders(words::OTHER_THAN_SETTING) || goal.says(words::A_FURTHER_STEP);
        let is_plain =
            situation.input(&setting.path).is_some_and(|input| input.is_whole) && !setting.has_namesakes;
        (situation.products.is_empty() && !goal.is_inquiry() && !wants_more && !is_plain)
            .then(|| Self(setting.clone()))
    }

    /// The first line of `reply` that sets the same key, with the old one's indentation and separator.
    fn rewritten(&self, reply: &str) -> Option<String> {
        let new = reply.lines().find(|line| self.0.is_set_by(line))?.trim().trim_end_matches([',', ';']);
        let old = self.0.line.trim().trim_end_matches([',', ';']);
        (new != old).then(|| self.0.line.replacen(old, new, 1))
    }
}

impl Strategy for SettingStrategy {
    fn first_prompts(&self, task: &Task, _: &Situation) -> Vec<Conversation> {
        let fenced = |line: &str| format!("```conf\n{line}\n```");
        let ask = |task: &str, line: &str| format!("Task: {task}\nThe line is now:\n{}", fenced(line));
        let examples = EXAMPLES.map(|(task, old, new)| (ask(task, old), fenced(new)));
        let opening = facts::background(task) + &ask(&task.text, self.0.line.trim());
        vec![Conversation::new(SYSTEM, examples, text::clean(&opening))]
    }

    fn language(&self) -> &'static str {
        "conf"
    }

    /// Matches the old line in full, so it does nothing if someone has changed that meanwhile.
    fn block(&self, code: &str, _: &Situation) -> Option<String> {
        let old = regex!(r"[\\|.*^$\[]").replace_all(&self.0.line, r"\$0").replace(r"\|", "[|]");
        let new = regex!(r"[\\|&]").replace_all(&self.rewritten(code)?, r"\$0").into_owned();
        let end = if self.0.is_crlf { r"\r" } else { "" };
        let script = format!("{}s|^{old}{end}$|{new}{end}|", self.0.number);
        Some(format!("sed -i {} {}", quoted(&script), quoted(&self.0.path)))
    }
}

//! The first lines of what a task changed, since a file's name does not show that its content is wrong.

use serde::Serialize;

use super::changes::opaque_directory;
use crate::agent::request::looks_secret;
use crate::protocol::text::cut_middle;

const FILES: usize = 3;
const LINES: usize = 4;
const LINE_BYTES: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FirstLines {
    pub path: String,
    /// Each starts with `+` or `-`. A last `…` stands for more.
    pub lines: Vec<String>,
}

/// From a unified diff. A whole room may see them, so a file that looks secret has none.
pub fn first_lines(diff: &str) -> Vec<FirstLines> {
    let sections = regex!(r"(?m)^(?:diff --git|File) .*\n").split(diff);
    let of_file = |section: &str| {
        let (head, hunks) = section.split_once("\n@@ ")?;
        let path = head.lines().last()?.strip_prefix("+++ ").filter(|path| *path != "/dev/null")?;
        let path = path.strip_prefix("b/").unwrap_or(path);
        let text = regex!(r"(?m)^[-+ ]").replace_all(hunks.split_once('\n')?.1, "");
        let changed = |sign| hunks.lines().skip(1).filter(move |line| line.starts_with(sign));
        let old = changed('-').take(LINES.saturating_sub(changed('+').count()).max(LINES / 2));
        let mut lines =
            Vec::from_iter(old.chain(changed('+')).take(LINES).map(|line| cut_middle(line, LINE_BYTES)));
        lines.extend((changed('-').count() + changed('+').count() > lines.len()).then(|| "…".to_owned()));
        let is_shown = opaque_directory(path).is_none() && !looks_secret(path, Some(&text));
        is_shown.then(|| FirstLines { path: path.to_owned(), lines })
    };
    sections.filter_map(of_file).take(FILES).collect()
}

//! The one line of some settings files that a request is about.

use std::collections::BTreeSet;

use super::failing::TextFile;

const LONGEST_LINE: usize = 200;
const MOST_CANDIDATES: usize = 200;

#[derive(Clone)]
pub struct SettingLine {
    pub path: String,
    pub key: String,
    /// Without its line end.
    pub line: String,
    /// Counted from 1.
    pub number: usize,
    pub is_crlf: bool,
    /// Other lines have its key too.
    pub has_namesakes: bool,
}

impl SettingLine {
    /// None unless `requests`, the latest first, single out one line: by its key, and by the sections and the
    /// file that it is in. A line that is commented out counts where none is in force.
    pub fn find(requests: &[&str], files: &[TextFile]) -> Option<Self> {
        let without_paths = |text: &&str| regex!(r"\S*/\S*").replace_all(text, " ").into_owned();
        let requests = Vec::from_iter(requests.iter().map(without_paths));
        let is_a_file = |word: &&str| {
            files.iter().any(|file| file.path.ends_with(&format!("/{word}")) || file.path == *word)
        };
        let words = Vec::from_iter(
            requests.iter().map(|text| BTreeSet::from_iter(names(text).filter(|word| !is_a_file(word)))),
        );
        let lines = Vec::from_iter(files.iter().map(|file| Vec::from_iter(file.text.lines())));
        let with_key = |is_it: &dyn Fn(&str) -> bool| {
            let all = lines
                .iter()
                .enumerate()
                .flat_map(|(file, lines)| (0..lines.len()).map(move |index| (file, index)));
            let keyed = all.filter_map(|(file, index)| Some((file, index, key_of(lines[file][index])?)));
            Vec::from_iter(keyed.filter(|(.., key)| is_it(key)).take(MOST_CANDIDATES + 1))
        };
        let candidates = requests.iter().zip(&words).flat_map(|(request, words)| {
            let phrases = run_together(request);
            let is_a_phrase = |key: &str| phrases.contains(&key.to_lowercase().replace(['_', '-', '.'], ""));
            [with_key(&is_a_phrase), with_key(&|key| words.contains(key))]
        });
        let named = candidates.into_iter().find(|named| !named.is_empty())?;
        if named.len() > MOST_CANDIDATES || named.iter().any(|(.., key)| *key != named[0].2) {
            return None;
        }
        let rank = |&(file, index, _): &(usize, usize, &str)| {
            let stems = files[file].path.split(['/', '.']).filter(|_| files.len() > 1);
            let around = Vec::from_iter(sections(&lines[file], index).flat_map(names).chain(stems));
            let shared = words.iter().map(|words| around.iter().filter(|name| words.contains(*name)).count());
            (Vec::from_iter(shared), !lines[file][index].trim_start().starts_with(['#', ';']))
        };
        let best = named.iter().map(rank).max()?;
        let [(file, index, key)] = Vec::from_iter(named.iter().copied().filter(|it| rank(it) == best))[..]
        else {
            return None;
        };
        let line = lines[file][index];
        (line.len() <= LONGEST_LINE && !line.contains('\u{fffd}')).then(|| Self {
            path: files[file].path.clone(),
            key: key.into(),
            line: line.into(),
            number: index + 1,
            is_crlf: files[file].text.contains(&format!("{line}\r\n")),
            has_namesakes: named.len() > 1,
        })
    }

    pub fn is_set_by(&self, line: &str) -> bool {
        key_of(line) == Some(&self.key)
    }
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    regex!(r"[A-Za-z][\w.-]*\w").find_iter(text).map(|word| word.as_str())
}

/// Each two and three words in a row as one, since people say "idle timeout" for `idle_timeout`.
fn run_together(text: &str) -> BTreeSet<String> {
    let words = Vec::from_iter(names(text).map(str::to_lowercase));
    words.windows(2).chain(words.windows(3)).map(<[_]>::concat).collect()
}

/// A key that only a space parts from its value must look like a name, or prose would pass.
fn key_of(line: &str) -> Option<&str> {
    let setting = regex!(
        r#"^\s*(?:[#;] ?)?(?:export )?"?([A-Za-z][\w.-]*)"?\s*[=:]\s*[^\s{\[]|^\s*[#;]?([A-Za-z][a-z0-9]*[A-Z_]\w*)\s+[^\s{]"#
    );
    setting.captures(line).map(|found| found.extract::<1>().1[0])
}

/// The lines that open what line `index` is in: each one less indented, and a `[section]`.
fn sections<'a>(lines: &'a [&str], index: usize) -> impl Iterator<Item = &'a str> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let mut inner = depth(lines[index]);
    let above = lines[..index].iter().rev().copied();
    let header = above.clone().find(|line| line.starts_with('['));
    let enclosing = above.filter(move |line| {
        let opens = depth(line) < inner && line.trim_start().starts_with(|c| !"#;".contains(c));
        inner = if opens { depth(line) } else { inner };
        opens
    });
    enclosing.chain(header)
}

#[cfg(test)]
mod tests {
    use super::{SettingLine, TextFile};

    #[test]
    fn finds_the_one_line_that_a_task_is_about() {
        for (task, text, expected) in [
            ("set port to 1", "# the port to use\nport = 80\nreport = no", Some("port = 80")),
            ("set MaxUp to 1", "#\tMaxUp\tthe most\n#MaxUp 3\nMaxUp\t9", Some("MaxUp\t9")),
            ("set MaxUp to 1", "# MaxUp is the most\n#MaxUp 3", Some("#MaxUp 3")),
            ("set port to 1", "[a]\nport = 80\n[b]\nport = 81", None),
            ("set the port of db to 1", "[web]\nport = 80\n[db]\nport = 81", Some("port = 81")),
            ("set the port of db to 1", "db:\n  a: 1\n  port: 80\nweb:\n  port: 81", Some("  port: 80")),
            (
                "set db's port to 1",
                "\"db\": {\n \"port\": 80,\n},\n\"x\": {\n \"port\": 8",
                Some(" \"port\": 80,"),
            ),
            ("set port and host", "port: 80\nhost: a", None),
            ("set port and host", "port: 80\n#host: a", None),
            ("set the idle timeout to 1", "timeout: 2\nIdleTimeout: 3", Some("IdleTimeout: 3")),
            ("set the colour", "the colour is red", None),
        ] {
            let found = SettingLine::find(&[task], &[TextFile { path: "a.conf".into(), text: text.into() }]);
            assert_eq!(found.as_ref().map(|found| &*found.line), expected, "{task}: {text}");
        }
    }
}

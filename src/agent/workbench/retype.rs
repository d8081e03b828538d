//! A model that writes out a file again loses what it never saw: the lines that were cut, the line
//! ends, the bytes that are not UTF-8. This keeps them, or says why it cannot.

use std::collections::{HashMap, HashSet};

use crate::model::defuse;
use crate::protocol::text::clean;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const USE_SED: &str = "change only the lines that need it, as with sed -i";

/// The file that the model types over.
pub struct Original<'a> {
    pub bytes: &'a [u8],
    /// `bytes` is all of it.
    pub is_whole: bool,
    /// All the text that the model has been shown or has written.
    pub shown: &'a str,
}

/// Whether `typed` holds one of the marks that stand for text which was left out.
pub fn has_cut_mark(typed: &str, original: &[u8]) -> bool {
    let marks = regex!(r"\[… \d+ bytes omitted …\]|\[cut: the file has \d+ bytes");
    marks.is_match(typed) && !marks.is_match(&String::from_utf8_lossy(original))
}

impl Original<'_> {
    /// Why `typed` must not replace it. Completes "PATH was not written: …".
    pub fn objection(&self, typed: &str) -> Option<String> {
        let encoding =
            encoding_rs::Encoding::for_bom(self.bytes).map_or(encoding_rs::UTF_8, |(found, _)| found);
        let (text, _, is_malformed) = encoding.decode(self.bytes);
        let old: Vec<_> = lines(text.as_bytes()).map(|(line, _)| as_shown(line)).collect();
        let new: HashSet<_> = typed.lines().map(|line| as_shown(line.as_bytes())).collect();
        let ends_in_ellipsis =
            |line: &str| matches!(line.trim(), "..." | "…") && !old.iter().any(|old| old == line);
        let is_retyped = self.is_retyped(&old, typed);

        let dropped: HashSet<_> = old.iter().filter(|line| !new.contains(*line)).collect();
        let drops_unseen = !self.is_whole || dropped.iter().any(|line| !self.was_shown(line));
        let is_abridged = typed.trim_end().lines().last().is_some_and(ends_in_ellipsis);
        // One line, such as a header, is picked out and not cut off.
        let is_cut_down = typed.trim().contains('\n') && (is_retyped || is_like_its_start(&old, typed));
        if encoding != encoding_rs::UTF_8 && is_retyped {
            Some(format!("it is {}, and would become UTF-8; convert it with iconv first", encoding.name()))
        } else if drops_unseen && (is_cut_down || is_abridged) {
            Some(format!("you have seen only a part of it, and the rest would be lost; {USE_SED}"))
        } else if is_malformed && (is_retyped || typed.contains('\u{fffd}')) {
            let known: HashSet<_> = old.iter().collect();
            let is_foreign = |line: &String| !known.contains(line) && !line.is_ascii();
            new.iter()
                .any(is_foreign)
                .then(|| format!("it is not UTF-8, and its accented letters would be lost; {USE_SED}"))
        } else {
            None
        }
    }

    /// `typed`, with what the model could not see put back. None if that makes no difference.
    pub fn restored(&self, typed: &str) -> Option<Vec<u8>> {
        let (mark, body) = self.bytes.split_at(if self.bytes.starts_with(BYTE_ORDER_MARK) { 3 } else { 0 });
        let old: Vec<_> = lines(body).map(|(line, end)| (as_shown(line), line, end)).collect();
        let shown: Vec<_> = old.iter().map(|(shown, ..)| shown.clone()).collect();
        if !self.is_retyped(&shown, typed) {
            return None;
        }
        let markers = defused_markers(&String::from_utf8_lossy(body));
        let usual_end = old.first().map(|(.., end)| *end).filter(|end| !end.is_empty()).unwrap_or(b"\n");
        // Lines that look the same to the model keep their order.
        let mut unchanged: HashMap<&str, Vec<Line>> = HashMap::new();
        old.iter().rev().for_each(|(shown, line, end)| unchanged.entry(shown).or_default().push((line, end)));

        let (mut kept, mut last_end) = (mark.to_vec(), &b""[..]);
        for (line, _) in lines(typed.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).as_bytes())
        {
            kept.extend(last_end);
            let text = String::from_utf8_lossy(line);
            let twins = unchanged.get_mut(&*defuse(&text));
            match twins.and_then(|twins| if twins.len() > 1 { twins.pop() } else { twins.last().copied() }) {
                Some((old_line, old_end)) => {
                    kept.extend(old_line);
                    last_end = if old_end.is_empty() { usual_end } else { old_end };
                }
                None => {
                    let mended =
                        markers.iter().fold(text.into_owned(), |text, (sent, real)| text.replace(sent, real));
                    kept.extend(mended.as_bytes());
                    last_end = usual_end;
                }
            }
        }
        let ending = body.iter().rev().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        kept.extend(&body[body.len() - ending..]);
        (kept != typed.as_bytes()).then_some(kept)
    }

    /// Whether `typed` is the old text again, perhaps edited, and not something else in its place.
    fn is_retyped(&self, old: &[String], typed: &str) -> bool {
        let has_text = |line: &&String| !line.trim().is_empty();
        let known: HashSet<_> = old.iter().filter(has_text).collect();
        let new: Vec<_> = typed.lines().map(|line| as_shown(line.as_bytes())).collect();
        let count = new.iter().filter(has_text).count();
        let same = new.iter().filter(|line| known.contains(line)).count();
        let is_line_for_line = count == old.iter().filter(has_text).count()
            && old.iter().find(has_text).is_some_and(|first| self.was_shown(first));
        count > 0 && (same * 2 >= count.min(known.len()).max(1) || is_line_for_line)
    }

    fn was_shown(&self, line: &str) -> bool {
        self.shown.contains(line.trim())
    }
}

/// Whether `typed` is the first lines of `old`, each of them reworked.
fn is_like_its_start(old: &[String], typed: &str) -> bool {
    let start = |line: &str| line.to_lowercase().chars().take(200).collect::<String>();
    let is_like =
        |(old, new): (&String, &str)| strsim::normalized_levenshtein(&start(old), &start(new)) >= 0.6;
    old.iter().zip(typed.lines()).take(20).all(is_like)
}

/// Its text, and the CRLF, LF or CR that ends it.
type Line<'a> = (&'a [u8], &'a [u8]);

fn lines(mut bytes: &[u8]) -> impl Iterator<Item = Line<'_>> {
    std::iter::from_fn(move || {
        let length = bytes.iter().position(|byte| matches!(byte, b'\r' | b'\n')).unwrap_or(bytes.len());
        let (line, rest) = (!bytes.is_empty()).then(|| bytes.split_at(length))?;
        let end;
        (end, bytes) = rest.split_at(if rest.starts_with(b"\r\n") { 2 } else { rest.len().min(1) });
        Some((line, end))
    })
}

/// A line as it reaches the model.
pub fn as_shown(line: &[u8]) -> String {
    defuse(&clean(String::from_utf8_lossy(line).trim_start_matches('\u{feff}')))
}

/// Each turn marker in `text`, as the model is sent it and as it really is.
fn defused_markers(text: &str) -> HashSet<(String, String)> {
    let candidates = regex!(r"<[^<>\s]{1,50}>|\[[^\[\]\s]{1,50}\]").find_iter(text);
    let pairs = candidates.map(|found| (defuse(found.as_str()), found.as_str().to_owned()));
    pairs.filter(|(sent, real)| sent != real).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen_whole(bytes: &[u8], check: impl FnOnce(Original)) {
        let shown: Vec<_> = lines(bytes).map(|(line, _)| as_shown(line)).collect();
        check(Original { bytes, is_whole: true, shown: &shown.join("\n") });
    }

    #[test]
    fn what_the_model_could_not_see_is_put_back() {
        let cases: [(&[u8], &str, &[u8]); 11] = [
            (b"a=1\r\nb=2\r\n", "a=1\nb=3\nc=4\n", b"a=1\r\nb=3\r\nc=4\r\n"),
            (b"a=1\rb=2\r", "a=1\nb=3", b"a=1\rb=3\r"),
            (b"a\r\nb\nc\r\n", "a\nb\nc\n", b"a\r\nb\nc\r\n"),
            (b"\xef\xbb\xbfa=1\nb=2\n", "a=0\nb=2\n", b"\xef\xbb\xbfa=0\nb=2\n"),
            (b"a=1\nb=2", "a=1\nb=3\n", b"a=1\nb=3"),
            (b"a=1\nb=2\n\n", "a=1\nb=3", b"a=1\nb=3\n\n"),
            (b"Ren\xe9\nRen\xe8\nn=1\n", "Ren\u{fffd}\nRen\u{fffd}\nn=2\n", b"Ren\xe9\nRen\xe8\nn=2\n"),
            (b"<s>$20</s>\nx\n", "<s>$20< /s>\nx\n", b"<s>$20</s>\nx\n"),
            (b"<s>$20</s>\n", "<s>$25< /s>\n", b"<s>$25</s>\n"),
            (b"\x1b[1mbold\x1b[0m\nx=1\n", "bold\nx=2\n", b"\x1b[1mbold\x1b[0m\nx=2\n"),
            (b"a\r\nb\r\n", "something else\n", b"something else\n"),
        ];
        for (bytes, typed, written) in cases {
            seen_whole(bytes, |original| {
                assert_eq!(original.objection(typed), None, "{typed}");
                assert_eq!(original.restored(typed).unwrap_or(typed.into()), written, "{typed}");
            });
        }
    }

    #[test]
    fn what_cannot_be_put_back_is_refused() {
        seen_whole(b"name=Ren\xe9\nn=1\n", |original| {
            assert!(original.objection("user=Ren\u{fffd}\nn=1\n").unwrap().contains("not UTF-8"));
            assert!(original.objection("name=René\nn=1\n").unwrap().contains("not UTF-8"));
        });
        let wide = Original { bytes: b"\xff\xfea\0\n\0b\0\n\0", is_whole: true, shown: "a\nb" };
        assert!(wide.objection("a\nc\n").unwrap().contains("UTF-16LE"));

        let long: String = (100..1000).map(|n| format!("row {n}\n")).collect();
        let previewed =
            Original { bytes: long.as_bytes(), is_whole: true, shown: "row 100\nrow 101\nrow 102\n..." };
        for (typed, is_refused) in [
            ("row 100\nrow one\nrow 102\n", true),
            ("ROW 100\nROW 101\nROW 102\n...\n", true),
            ("a fresh start\n", false),
            (&long.replace("row 100", "first"), false),
        ] {
            assert_eq!(previewed.objection(typed).is_some(), is_refused, "{typed}");
        }
    }
}

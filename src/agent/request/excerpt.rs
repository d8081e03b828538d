//! What is under the encodings of a named file.

use crate::protocol::text::cut_middle;

const LINES: usize = 4;
const LINE_BYTES: usize = 160;

/// A command, and how its output starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub command: String,
    pub output: String,
}

impl Excerpt {
    /// The filter that takes off the outermost encoding of what starts with `bytes`.
    pub fn decoder(bytes: &[u8]) -> Option<&'static str> {
        let text = str::from_utf8(bytes).unwrap_or_default().trim();
        let is_long = text.lines().next().is_some_and(|first| first.len() >= 16);
        match bytes {
            [0x1f, 0x8b, ..] => Some("gunzip"),
            [b'B', b'Z', b'h', ..] => Some("bunzip2"),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Some("unxz"),
            _ if bytes.get(257..262) == Some(b"ustar") => Some("tar t"),
            _ if is_long && regex!(r"^[0-9a-fA-F\r\n]+$").is_match(text) => Some("xxd -r -p"),
            _ if is_long && regex!(r"^[A-Za-z0-9+/\r\n]+=*$").is_match(text) => Some("base64 -d"),
            _ => None,
        }
    }

    /// None unless `bytes` are text. A hash looks like hex too, and decodes to noise.
    pub fn decoded(command: &str, bytes: &[u8]) -> Option<Self> {
        let text = bytes.utf8_chunks().next()?.valid();
        let is_text =
            bytes.len() - text.len() < 4 && !text.contains(|c: char| c.is_control() && !c.is_whitespace());
        // An archive is listed by its name, or the model would try to unpack the listing.
        let command = match command.strip_suffix(" | tar t") {
            Some(before) => format!(
                "tar tf {}",
                regex!(r"^cat (.*?)(?: \| (?:gunzip|bunzip2|unxz))?$")
                    .captures(before)?
                    .get(1)
                    .filter(|path| !path.as_str().contains('|'))?
                    .as_str()
            ),
            None => command.to_owned(),
        };
        is_text.then(|| Self { command, output: first_lines(text.lines()) })
    }

    /// Whether it shows what is inside an encoded file.
    pub fn is_decoded(&self) -> bool {
        self.command.starts_with("cat ")
    }

    pub fn as_typed(&self) -> String {
        format!("$ {}\n{}", self.command, self.output)
    }
}

fn first_lines<'a>(mut lines: impl Iterator<Item = &'a str>) -> String {
    let mut shown: Vec<_> = lines.by_ref().take(LINES).map(|line| cut_middle(line, LINE_BYTES)).collect();
    shown.extend(lines.next().map(|_| "...".to_owned()));
    shown.join("\n")
}

//! A path as the bytes that the kernel takes.

use std::borrow::{Borrow, Cow};
use std::ffi::OsStr;
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// It is cheap to clone, and ordered by its bytes, which is quick and puts a parent before all that is in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RawPath(Rc<[u8]>);

impl RawPath {
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self(bytes_of(path.as_ref()).into())
    }
}

pub fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

impl Deref for RawPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }
}

impl AsRef<Path> for RawPath {
    fn as_ref(&self) -> &Path {
        self
    }
}

impl Borrow<[u8]> for RawPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

/// One character for each byte, so that any name survives JSON.
impl Serialize for RawPath {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) if text.is_ascii() => out.serialize_str(text),
            _ => out.serialize_str(&self.0.iter().copied().map(char::from).collect::<String>()),
        }
    }
}

impl<'de> Deserialize<'de> for RawPath {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Self(Cow::<str>::deserialize(input)?.chars().map(|character| character as u8).collect()))
    }
}

/// For people and the wire: relative within `workdir`, and otherwise absolute. A byte that is not
/// UTF-8 reads `\xNN`.
pub fn label(path: &Path, workdir: &Path) -> String {
    let mut text = String::new();
    for chunk in within(path, workdir).unwrap_or(bytes_of(path)).utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    if text.is_empty() { ".".to_owned() } else { text }
}

/// What a person most wants to see sorts first: the working directory, visible names, shallow ones.
pub fn rank(path: &Path, workdir: &Path) -> (bool, bool, u16) {
    let inside = within(path, workdir);
    let name = inside.unwrap_or(bytes_of(path));
    let is_hidden = name.starts_with(b".") || name.windows(2).any(|pair| matches!(pair, [b'/', b'.']));
    (inside.is_none(), is_hidden, name.iter().filter(|&&byte| byte == b'/').count() as u16)
}

/// The rest of `path` below `directory`. Both are absolute and normal.
pub fn within<'a>(path: &'a Path, directory: &Path) -> Option<&'a [u8]> {
    let directory = bytes_of(directory);
    match bytes_of(path).strip_prefix(directory.strip_suffix(b"/").unwrap_or(directory))? {
        rest @ [] | [b'/', rest @ ..] => Some(rest),
        _ => None,
    }
}

/// Such as "a, b, c and 4 more".
pub fn some_of(mut names: impl Iterator<Item = String>) -> String {
    let first = names.by_ref().take(3).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

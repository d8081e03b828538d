//! Changes and excerpts, made from a file's own text so that what SQL does not name keeps its bytes.

mod delimited;
mod document;
mod excerpt;
mod json;
mod notation;
mod syntax;
mod write;

pub use self::excerpt::excerpt;
pub use self::write::write;

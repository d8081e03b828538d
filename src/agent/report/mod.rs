//! What a task changed, as a person wants to read it.

mod changes;
mod first_lines;
mod packages;
mod summary;

pub use changes::{
    ChangeKind, Commit, FileChange, TaskChanges, differences, fills_a_cache, folded, for_people, is_told_by,
    opaque_directory, some_of,
};
pub use first_lines::{FirstLines, first_lines};
pub use packages::{is_dpkg_bookkeeping, take_packages};
pub use summary::in_words;

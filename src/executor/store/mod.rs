//! What undo keeps on disk: a record for each task, and the versions that were displaced.

pub mod copies;
pub mod journal;
pub mod kept;
mod legacy;
pub mod load;
pub mod places;
pub mod prune;
pub mod record;
pub mod results;

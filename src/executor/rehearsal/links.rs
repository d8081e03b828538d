//! Whether a real file has other names. Those by which undo keeps a removed name's bytes do not count.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::executor::store::copies::SAVED;
use crate::executor::store::places::{Stores, TASKS, children};

#[derive(Default)]
pub struct HardLinks {
    /// By device and inode. Few views meet a file with several names, so it is read only then.
    in_stores: OnceCell<HashMap<(u64, u64), u64>>,
}

impl HardLinks {
    pub fn has_others(&self, path: &Path) -> bool {
        fs::symlink_metadata(path).is_ok_and(|real| {
            let kept = || self.in_stores.get_or_init(count).get(&(real.dev(), real.ino())).copied();
            real.is_file() && real.nlink() > 1 && real.nlink() > 1 + kept().unwrap_or(0)
        })
    }
}

fn count() -> HashMap<(u64, u64), u64> {
    let stores = Stores::new(Path::new("/"));
    let records = stores.private().flat_map(|store| children(&store.join(TASKS)));
    let saved = records.flat_map(|record| children(&record.join(SAVED)));
    let mut counts = HashMap::new();
    for found in saved.filter_map(|path| path.symlink_metadata().ok()).filter(|found| found.nlink() > 1) {
        *counts.entry((found.dev(), found.ino())).or_default() += 1;
    }
    counts
}

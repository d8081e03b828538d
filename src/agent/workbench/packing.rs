//! Tells a file that `gzip` or its like has packed or unpacked from one that is lost.

use std::collections::{BTreeSet, HashMap};

use super::link::{Link, Venue};
use super::requests::RunShell;
use crate::agent::halt::Halt;
use crate::protocol::workspace::{Change, Kind, State};
use crate::shell::quoted;

const PACKERS: [(&str, &str); 4] = [(".bz2", "bzip2"), (".gz", "gzip"), (".xz", "xz"), (".zst", "zstd")];
const UNPACKING_SECONDS: f64 = 10.0;
const OUTPUT_BYTES: usize = 1 << 20;

/// The deleted files whose twin, with or without a packer's extension, holds as many bytes once unpacked.
/// `place` has the files as they are after `changes`.
pub fn repacked(link: &mut Link, place: Venue, changes: &[Change]) -> Result<BTreeSet<String>, Halt> {
    let size = |state: &Option<State>| state.as_ref().filter(|it| it.kind == Kind::File).map(|it| it.size);
    let written: HashMap<_, _> =
        changes.iter().filter_map(|it| Some((&*it.path, size(&it.after)?))).collect();
    let (mut packed, mut unpacked) = (String::new(), String::new());
    for (index, gone) in changes.iter().enumerate().filter(|(_, change)| change.after.is_none()) {
        let Some(old_size) = size(&gone.before) else { continue };
        for (extension, packer) in PACKERS {
            let test = |path: &str, size: u64| {
                format!("[ $({packer} -dc < {} | wc -c) = {size} ] && echo {index}\n", quoted(path))
            };
            let twin = format!("{}{extension}", gone.path);
            packed.extend(written.contains_key(&*twin).then(|| test(&twin, old_size)));
            let new_size = gone.path.strip_suffix(extension).and_then(|twin| written.get(twin));
            unpacked.extend(new_size.map(|size| test(&gone.path, *size)));
        }
    }
    // After a real run a packed original is gone, and so it counts as lost.
    let mut found = BTreeSet::new();
    for (place, tests) in [(place, packed), (Venue::Real, unpacked)].iter().filter(|(_, it)| !it.is_empty()) {
        let request = RunShell {
            command: "sh 2>/dev/null",
            stdin: Some(tests),
            timeout: Some(UNPACKING_SECONDS),
            max_output: Some(OUTPUT_BYTES),
            ..RunShell::default()
        };
        let output = link.query_in(*place, &request)?.map(|result| result.output).unwrap_or_default();
        let indices = output.lines().filter_map(|line| line.parse::<usize>().ok());
        found.extend(indices.filter_map(|index| Some(changes.get(index)?.path.clone())));
    }
    Ok(found)
}

//! Records of formats 1 and 2. `fixtures/make.sh` made them.

use std::os::unix::ffi::OsStrExt;

use rustix::process::{getegid, geteuid};

use super::{FINGERPRINT, STORE, fingerprint, hh_tools, place_with, task, undo};
use crate::support::run::Place;

/// The directory as the task left it, with its record as this user's, and its fingerprint from before.
fn unpack(fixture: &str) -> (Place, String) {
    let archive = format!("{}/tests/it/undo/fixtures/format-{fixture}.tar.gz", env!("CARGO_MANIFEST_DIR"));
    let place = place_with(&format!("tar -C .. --no-same-owner -xpzf '{archive}'"));
    let prefix = xxhash_rust::xxh3::xxh3_64(place.dir().canonicalize().unwrap().as_os_str().as_bytes());
    let owner = format!("[{},{}]", geteuid().as_raw(), getegid().as_raw());
    let format = &fixture[..1];
    // This also gives an open action a last sign of life that is later than the unpacking.
    let install = format!(
        r#"sed -i 's/"owner":\[0,0\]/"owner":{owner}/g' ../record/*.json; grep -q '"format":{format}' ../record/journal.json
           mkdir -p {STORE}/tasks; chmod 700 {STORE}; mv ../record {STORE}/tasks/{prefix:016x}-1-1"#
    );
    place.sh(&install);
    let before = place.sh(&format!("cd ../before; {FINGERPRINT}"));
    (place, before)
}

#[test]
fn they_are_undone_whole() {
    for fixture in [
        "1-files",
        "1-commit",
        "1-killed",
        "2-files",
        "2-commit",
        "2-killed",
        "2-rehearsed",
        "2-partly-undone",
    ] {
        let (place, before) = unpack(fixture);
        assert_ne!(fingerprint(&place), before);
        let (code, report) = undo(&place);
        assert_eq!((code, fingerprint(&place)), (0, before), "{fixture}: {report}");
    }
}

#[test]
fn they_are_part_of_the_history() {
    for fixture in ["1-files", "2-files"] {
        let (place, before) = unpack(fixture);
        task(&place, "echo newer >a");
        assert!(hh_tools(&place, "history").1.contains("a, d, link and 4 more"));
        undo(&place);
        assert!(hh_tools(&place, "diff 2").1.contains("-old\n+new\n"));
        hh_tools(&place, "undo --earlier");
        assert_eq!(fingerprint(&place), before);
    }
}

#[test]
fn their_repositories_are_left_alone_after_later_work() {
    for fixture in ["1-commit", "2-commit"] {
        let (place, _) = unpack(fixture);
        place.sh("git branch theirs; touch -d '1 hour' .git/refs/heads/theirs");
        assert!(undo(&place).1.contains("left alone .git: "));
        assert_eq!(place.sh("git fsck; git show theirs:a"), "new\n");
    }
}

//! What earlier releases stored still opens.
//!
//! The files in `fixtures` stand for files on people's disks, so they are never regenerated. Commit
//! 61cecca wrote `chat-history`, `last-location.json` and `replay.jsonl`, against a scripted server.
//! Commit 659c728 wrote the others, or read them in the case of the two TOML files.

mod stored_files;

//! Reads git's index, as far as is needed to tell a change from a refresh.
//!
//! The layout is in gitformat-index(5).

use xxhash_rust::xxh3::Xxh3;

/// A digest of all but the cached file times and sizes. None if `index` is not understood.
pub fn staged(index: &[u8]) -> Option<u128> {
    // Only the repository's settings say whether ids are SHA-1 or SHA-256.
    [20, 32].into_iter().find_map(|id_bytes| with_ids_of(id_bytes, index))
}

fn with_ids_of(id_bytes: usize, index: &[u8]) -> Option<u128> {
    let mut rest = index.strip_prefix(b"DIRC")?;
    let version = u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?);
    let entries = u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?);
    if !matches!(version, 2 | 3) {
        return None;
    }
    let mut hasher = Xxh3::new();
    for _ in 0..entries {
        let mode = &rest.split_off(..40)?[24..28];
        let flags = u16::from_be_bytes(rest.get(id_bytes..id_bytes + 2)?.try_into().ok()?);
        let name_at = id_bytes + if flags & 0x4000 == 0 { 2 } else { 4 };
        let name_bytes = rest.get(name_at..)?.iter().position(|&byte| byte == 0)?;
        if name_bytes == 0 || name_bytes.min(0xfff) != usize::from(flags & 0xfff) {
            return None;
        }
        hasher.update(mode);
        hasher.update(rest.split_off(..(name_at + name_bytes + 1).next_multiple_of(8))?);
    }
    // The extensions count, since they name objects too. The checksum after them does not.
    hasher.update(rest.get(..rest.len().checked_sub(id_bytes)?)?);
    Some(hasher.digest128())
}

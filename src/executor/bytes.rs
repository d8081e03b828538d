//! Reads and writes files in pieces, so that memory does not grow with their size.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

const PIECE: u64 = 256 << 10;
pub const BLOCK: usize = 4096;

/// The digest of `size` bytes from `start`. `each` gets them in pieces, with offsets from there.
pub fn stream(
    file: &File,
    start: u64,
    size: u64,
    mut each: impl FnMut(u64, &[u8]) -> io::Result<()>,
) -> io::Result<u128> {
    let mut buffer = vec![0; size.min(PIECE) as usize];
    if size <= PIECE {
        file.read_exact_at(&mut buffer, start)?;
        return each(0, &buffer).map(|()| xxh3_128(&buffer));
    }
    let mut hasher = Xxh3::new();
    for offset in (0..size).step_by(PIECE as usize) {
        let piece = &mut buffer[..(size - offset).min(PIECE) as usize];
        file.read_exact_at(piece, start.saturating_add(offset))?;
        hasher.update(piece);
        each(offset, piece)?;
    }
    Ok(hasher.digest128())
}

pub fn digest(file: &File, start: u64, size: u64) -> io::Result<u128> {
    stream(file, start, size, |_, _| Ok(()))
}

/// Leaves a hole for each block of zeros, so the caller must set the file's length.
pub fn write_sparse(file: &File, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
    let is_hole = |block: &[u8]| block == [0; BLOCK];
    while let Some(hole) = bytes.chunks(BLOCK).next().map(is_hole) {
        let length = bytes.chunks(BLOCK).take_while(|block| is_hole(block) == hole).map(<[u8]>::len).sum();
        let (run, rest) = bytes.split_at(length);
        if !hole {
            file.write_all_at(run, offset)?;
        }
        (offset, bytes) = (offset + length as u64, rest);
    }
    Ok(())
}

pub struct DiskSpace {
    pub free: u64,
    pub total: u64,
}

impl DiskSpace {
    /// Of the file system that holds `file`. One that does not say counts as boundless.
    pub fn around(file: impl AsFd) -> Self {
        match rustix::fs::fstatvfs(file) {
            Ok(space) if space.f_blocks > 0 => Self {
                free: space.f_bavail.saturating_mul(space.f_frsize),
                total: space.f_blocks.saturating_mul(space.f_frsize),
            },
            _ => Self { free: u64::MAX, total: u64::MAX },
        }
    }
}

pub fn is_out_of_space(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

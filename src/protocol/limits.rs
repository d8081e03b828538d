//! The sizes and times that protocol 1 fixes.

const MIB: usize = 1024 * 1024;

/// The most bytes in a reply's `text`, markers included.
pub const TEXT_BYTES: usize = 4096;

/// The most bytes in a request line.
pub const REQUEST_BYTES: usize = 96 * MIB;

/// The largest `max_output` and `max_bytes`.
pub const PAYLOAD_BYTES: usize = 64 * MIB;

/// `max_output` and `max_bytes` when a request leaves them out.
pub const DEFAULT_PAYLOAD_BYTES: usize = 4096;

pub const DEFAULT_TIMEOUT_SECONDS: f64 = 60.0;

pub const LONGEST_TIMEOUT_SECONDS: f64 = 86_400.0;

//! An error that says which step of making a view has failed.

use std::{fmt, io};

pub fn failure(what: &str, cause: impl fmt::Display) -> io::Error {
    io::Error::other(format!("{what}: {cause}"))
}

//! The lines of a text that are not blank, with their places.

use std::io::{self, BufRead};

use crate::query::notes::Position;
use crate::query::record::Span;

/// Goes on while `visit` says so. A carriage return alone ends a line too.
pub fn each_line(
    mut text: impl BufRead,
    mut visit: impl FnMut(&str, Position, Span) -> bool,
) -> io::Result<()> {
    let (mut buffer, mut offset, mut number) = (String::new(), 0, 0);
    while text.read_line(&mut buffer)? > 0 {
        number += 1;
        for piece in buffer.split_inclusive('\r') {
            let line = piece.trim_end_matches(['\r', '\n']);
            if !line.trim().is_empty() && !visit(line, Position::Line(number), offset..offset + line.len()) {
                return Ok(());
            }
            offset += piece.len();
        }
        buffer.clear();
    }
    Ok(())
}

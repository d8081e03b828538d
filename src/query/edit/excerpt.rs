//! The rows of a query, as a file of the same form as the one that they come from.

use std::borrow::Cow;

use anyhow::{Context, Result};

use super::document::Document;
use super::notation::Notation;
use crate::query::cells::kind::{CellKind, TextKind};
use crate::query::sql::{Selection, Spelling};
use crate::query::table::Table;

/// None if there are no rows.
pub fn excerpt(tables: &mut [Table], sql: &str, note: &mut dyn FnMut(&str)) -> Result<Option<String>> {
    let selection = Selection::new(tables, sql, Spelling::Everything, note)?;
    let (document, mut rows) = (Document::read(&mut tables[0])?, Vec::new());
    if selection.has_whole_rows {
        selection.each_row(|row| {
            rows.extend(row.number.map(|number| Cow::from(document.row(number))));
            Ok(())
        })?;
        return Ok(
            (!rows.is_empty()).then(|| document.with_only(document.header().map(str::to_owned), &rows))
        );
    }
    let syntax =
        document.syntax.as_deref().context("a log has only whole lines; use SELECT *, or --format csv")?;
    let own = tables[0].survey(&|_| true, usize::MAX)?.columns;
    let computed = Notation::of_new(CellKind::Text(TextKind::Ascii), &own, None, &document, syntax);
    let labelled = |name: &String| {
        let label = selection
            .columns
            .iter()
            .find(|it| it.name == *name && !it.label.is_empty())
            .map_or(name, |it| &it.label);
        let column = own.iter().find(|column| column.name == *name);
        (
            label.clone(),
            column.map_or_else(|| computed.clone(), |column| Notation::of(column, &document, syntax)),
        )
    };
    let columns = Vec::from_iter(selection.names.iter().map(labelled));
    let joined = |literals: Vec<String>| {
        let cells = literals.iter().zip(&columns).enumerate();
        cells.fold(syntax.blank().to_owned(), |row, (width, (literal, (label, _)))| {
            syntax.append(&row, width, label, literal)
        })
    };
    selection.each_row(|row| {
        let literals =
            row.cells.iter().zip(&columns).map(|((value, written), (_, notation))| match written {
                Some(written) => notation.encode(Some(written), value),
                None => notation.literal(value),
            });
        rows.push(joined(literals.collect::<Result<_>>()?).into());
        Ok(())
    })?;
    let header = document.header().map(|header| {
        columns
            .iter()
            .map(|(label, _)| syntax.encode(Some(label), header.starts_with('"'), ""))
            .collect::<Result<_>>()
            .map(joined)
    });
    let header = header.transpose()?;
    Ok((!rows.is_empty()).then(|| document.with_only(header, &rows)))
}

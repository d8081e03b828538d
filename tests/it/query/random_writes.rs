//! A write changes only the cells that its SQL names: the file is as if the changed table had been saved anew.

use std::io::{Read, Write};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::json;

use super::File;

const NAMES: [&str; 8] = ["Müller", "Smith, Jo", "a;b|c", "2\" pipe", "two\nlines", "O'Neil", "=1+1", "Élan"];
const NOTES: [&str; 6] = ["", "N/A", "+49 30 1", "3.10", "null x", "ok"];

#[derive(Clone, Debug)]
enum Cell {
    Text(String),
    Cents(u32),
    /// Of March 2024, and never one that could be a month.
    Day(u32),
}

#[derive(Clone, Debug)]
struct Table {
    labels: Vec<String>,
    rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Syntax {
    Delimited(char),
    JsonLines,
    CompactJson,
    PrettyJson,
    WrappedJson,
}

#[derive(Clone, Debug)]
struct Form {
    syntax: Syntax,
    line_end: &'static str,
    encoding: &'static str,
    date: &'static str,
    /// A title, quotes around every cell, a remark at the end, a last line end, and gzip.
    flags: [bool; 5],
}

impl Form {
    fn cell(&self, cell: &Cell) -> String {
        let text = match cell {
            Cell::Text(text) => text.clone(),
            Cell::Cents(cents) => {
                format!(
                    "{}{}{:02}",
                    cents / 100,
                    if self.syntax == Syntax::Delimited(';') { ',' } else { '.' },
                    cents % 100
                )
            }
            Cell::Day(day) => self.date.replace('D', &day.to_string()),
        };
        match self.syntax {
            Syntax::Delimited(it)
                if text.contains([it, '"', '\n']) || (self.flags[1] && !text.is_empty()) =>
            {
                format!("\"{}\"", text.replace('"', "\"\""))
            }
            Syntax::Delimited(_) => text,
            _ if matches!(cell, Cell::Cents(_)) => text,
            _ => json!(text).to_string(),
        }
    }

    fn text(&self, table: &Table) -> String {
        let (end, [has_title, _, has_remark, has_last_end, _]) = (self.line_end, self.flags);
        let objects = |open: &str, colon: &str, comma: &str, close: &str| {
            let member =
                |(label, cell): (&String, &Cell)| format!("{}{colon}{}", json!(label), self.cell(cell));
            let object =
                |row: &Vec<Cell>| Vec::from_iter(table.labels.iter().zip(row).map(member)).join(comma);
            Vec::from_iter(table.rows.iter().map(|row| format!("{open}{}{close}", object(row))))
        };
        let text = match self.syntax {
            Syntax::Delimited(separator) => {
                let line = |row: &Vec<Cell>| {
                    Vec::from_iter(row.iter().map(|cell| self.cell(cell))).join(&separator.to_string())
                };
                let header = table.labels.iter().cloned().map(Cell::Text).collect();
                let title = has_title.then(|| format!("Stock report{end}"));
                let remark = has_remark.then(|| "# checked by Jo".to_owned());
                Vec::from_iter(
                    title.into_iter().chain([&header].into_iter().chain(&table.rows).map(line)).chain(remark),
                )
                .join(end)
            }
            Syntax::JsonLines => objects("{", ": ", ", ", "}").join(end),
            Syntax::CompactJson => format!("[{}]", objects("{", ":", ",", "}").join(",")),
            Syntax::PrettyJson => {
                format!("[\n  {}\n]", objects("{\n    ", ": ", ",\n    ", "\n  }").join(",\n  "))
                    .replace('\n', end)
            }
            Syntax::WrappedJson => format!(
                "{{\"n\": 1.50, \"data\": {{\"items\": [ {} ]}}}}",
                objects("{ ", " : ", ", ", " }").join(", ")
            ),
        };
        text + if has_last_end { end } else { "" }
    }

    fn bytes(&self, table: &Table) -> Vec<u8> {
        let text = self.text(table);
        match self.encoding {
            "utf-8 with a mark" => format!("\u{feff}{text}").into_bytes(),
            "utf-16" => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "windows-1252" => text.chars().map(|letter| letter as u8).collect(),
            _ => text.into_bytes(),
        }
    }
}

fn form() -> impl Strategy<Value = Form> {
    let delimited = [',', ';', '\t', '|'].map(Syntax::Delimited);
    let json = [Syntax::JsonLines, Syntax::CompactJson, Syntax::PrettyJson, Syntax::WrappedJson];
    let encodings = select(vec!["utf-8", "utf-8 with a mark", "utf-16", "windows-1252"]);
    let dates = select(vec!["2024-03-D", "D.03.2024", "3/D/24", "Mar D, 2024"]);
    (select([delimited, json].concat()), select(vec!["\n", "\r\n"]), encodings, dates, any::<[bool; 5]>())
        .prop_map(|(syntax, line_end, encoding, date, flags)| Form {
            syntax,
            line_end,
            encoding,
            date,
            flags,
        })
}

fn row(id: usize, (name, cents, day, note): (&str, u32, u32, &str)) -> Vec<Cell> {
    vec![
        Cell::Text(format!("{id:03}")),
        Cell::Text(name.into()),
        Cell::Cents(cents),
        Cell::Day(day),
        Cell::Text(note.into()),
    ]
}

/// Makes the change numbered `kind` to every `nth` row or to a column, and gives its SQL.
fn change(table: &mut Table, kind: u8, nth: usize, new: (&str, u32, u32, &str)) -> String {
    let (name, cents, day, _) = new;
    let (text, price, picked) =
        (name.replace('\'', "''"), f64::from(cents) / 100.0, format!("WHERE id % {nth} = 1 % {nth}"));
    let each = table.rows.iter_mut().step_by(nth);
    let cents_of = |row: &Vec<Cell>| if let Cell::Cents(cents) = row[2] { cents } else { unreachable!() };
    match kind {
        0 => {
            each.for_each(|row| (row[1], row[3]) = (Cell::Text(name.into()), Cell::Day(day)));
            format!("UPDATE t SET name = '{text}', day = '2024-03-{day}' {picked}")
        }
        1 => {
            each.for_each(|row| row[2] = Cell::Cents(cents_of(row) + cents));
            format!("UPDATE t SET unit_price = unit_price + {price} {picked}")
        }
        2 => {
            table.rows = table
                .rows
                .iter()
                .enumerate()
                .filter(|(index, _)| index % (nth + 1) != nth % 2)
                .map(|(_, row)| row.clone())
                .collect();
            format!("DELETE FROM t WHERE (id - 1) % {} = {}", nth + 1, nth % 2)
        }
        3 => {
            table.rows.push(row(99, (name, cents, day, "ok")));
            format!("INSERT INTO t VALUES (99, '{text}', {price}, '2024-03-{day}', 'ok')")
        }
        4 => {
            table.labels.push("Twice".into());
            table.rows.iter_mut().for_each(|row| row.push(Cell::Cents(2 * cents_of(row))));
            "ALTER TABLE t ADD COLUMN Twice; UPDATE t SET twice = 2 * unit_price".into()
        }
        5 => {
            table.rows.iter_mut().for_each(|row| drop(row.remove(nth - 1)));
            format!("ALTER TABLE t DROP COLUMN \"{}\"", table.labels.remove(nth - 1))
        }
        6 => format!(
            "ALTER TABLE t RENAME \"{}\" TO \"New name\"",
            std::mem::replace(&mut table.labels[nth - 1], "New name".into())
        ),
        7 => {
            table.rows.sort_by_key(|row| std::cmp::Reverse(cents_of(row)));
            "ALTER TABLE t ORDER BY unit_price DESC".into()
        }
        _ => {
            let mut seen = std::collections::HashSet::new();
            table.rows.retain(|row| seen.insert(format!("{:?}", row[1])));
            "DELETE FROM t WHERE rowid NOT IN (SELECT MIN(rowid) FROM t GROUP BY name)".into()
        }
    }
}

#[test]
fn a_write_changes_only_what_its_sql_names() {
    let cells = || (select(&NAMES[..]), 1..200_000u32, 13..29u32, select(&NOTES[..]));
    let config =
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let inputs = (form(), vec(cells(), 2..8), 0..9u8, 1..6usize, cells());
    let outcome = TestRunner::new(config).run(&inputs, |(form, rows, kind, nth, new)| {
        // The first row shows the file's habits.
        let rows =
            [("Jo Müller", 310, 13, "ok")].into_iter().chain(rows).zip(1..).map(|(cells, id)| row(id, cells));
        let labels = ["ID", "Name", "Unit Price", "Day", "Note"].map(String::from).into();
        let mut table = Table { labels, rows: rows.collect() };
        let (before, is_gzipped) = (form.bytes(&table), form.flags[4]);
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(&before).unwrap();
        let name = if matches!(form.syntax, Syntax::Delimited(_)) { "a.csv" } else { "a.json" };
        let file = File::new(name, if is_gzipped { packed.finish().unwrap() } else { before.clone() });

        let sql = change(&mut table, kind, nth, new);
        let stated = (form.encoding == "windows-1252").then_some("--encoding=windows-1252");
        let ran = file.run(&Vec::from_iter(["--write", &sql].into_iter().chain(stated)));
        let (mut after, expected) = (file.bytes(), form.bytes(&table));
        if is_gzipped {
            flate2::read::GzDecoder::new(&std::mem::take(&mut after)[..]).read_to_end(&mut after).unwrap();
        }
        prop_assert_eq!(
            after.escape_ascii().to_string(),
            expected.escape_ascii().to_string(),
            "{}: {:?}",
            sql,
            ran
        );
        prop_assert_eq!(ran.code, Some(i32::from(expected == before)), "{:?}", ran);
        Ok(())
    });
    outcome.unwrap();
}

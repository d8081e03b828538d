//! The separator of a CSV file, where its table starts, and whether it has a header.

use std::collections::BTreeMap;
use std::io::Read;

use crate::query::cells::date::Moment;
use crate::query::cells::kind::is_null;
use crate::query::cells::number::{is_digits, is_number};
use crate::query::options::Options;

const SAMPLE_ROWS: usize = 200;
const PASSWD: [&str; 7] = ["name", "password", "uid", "gid", "gecos", "home", "shell"];
const GROUP: [&str; 4] = ["name", "password", "gid", "members"];

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    /// A quote in a quoted cell is doubled.
    Doubled,
    Backslashed,
}

#[derive(Clone)]
pub struct Layout {
    pub name: &'static str,
    pub separator: u8,
    pub quoting: Quoting,
    /// Lines that `--skip` passes over.
    pub skipped: u64,
    /// Rows between those and the table.
    pub titles: usize,
    pub has_header: bool,
    pub labels: Vec<String>,
}

type Row = Vec<String>;

impl Layout {
    /// `/etc/passwd`, `/etc/group` and their copies.
    pub fn of_accounts(head: &str) -> Option<Self> {
        let rows: Vec<_> =
            rows(head, b':', Quoting::None).into_iter().filter(|row| is_content(row)).collect();
        let all_have =
            |width| !rows.is_empty() && rows.iter().all(|row| row.len() == width && is_digits(&row[2]));
        let (name, labels) = match (all_have(PASSWD.len()), all_have(GROUP.len())) {
            _ if rows
                .iter()
                .any(|row| row[0].contains([' ', ',']) || row.get(1).is_some_and(|it| is_digits(it))) =>
            {
                return None;
            }
            (true, _) => ("passwd", &PASSWD[..]),
            (_, true) => ("group", &GROUP[..]),
            _ => return None,
        };
        let labels = labels.iter().map(|&label| label.to_owned()).collect();
        Some(Self {
            name,
            separator: b':',
            quoting: Quoting::None,
            skipped: 0,
            titles: 0,
            has_header: false,
            labels,
        })
    }

    /// `is_table` if the file's name or an option says so. Any other file has to look like one.
    pub fn detect(head: &str, is_table: bool, options: &Options) -> Option<Self> {
        let skipped = options.skip.unwrap_or(0);
        let head: String = head.split_inclusive('\n').skip(skipped as usize).collect();
        let separators = options.separator.map_or(b",|;\t".to_vec(), |separator| vec![separator]);
        let candidates = separators.into_iter().map(|separator| Candidate::new(&head, separator));
        let best = candidates.filter(|it| it.width > 1).max_by_key(Candidate::rank);
        let Candidate { separator, quoting, rows, width, .. } = match best {
            Some(best) if is_table && (best.percent_regular >= 50 || options.separator.is_some()) => best,
            Some(best) if best.looks_like_table() => best,
            Some(best) if is_table && best.rows.iter().find(|row| is_content(row))?.len() > 1 => best,
            // One column, in which a comma is part of a cell.
            _ => Some(Candidate::new(&head, b'\t')).filter(|it| is_table || it.is_list_of_numbers())?,
        };
        let titles = if options.skip.is_some() {
            rows.iter().position(|row| filled(row) > 0)?
        } else {
            titles(&rows, width)?
        };
        let (first, below) = rows[titles..].split_first()?;
        let has_header = options.has_header.unwrap_or_else(|| is_header(first, below));
        let mut labels = if has_header { first.clone() } else { vec![String::new(); first.len()] };
        // A separator at the end of each line starts no column.
        labels.truncate(first.iter().rposition(|cell| !cell.is_empty())? + 1);
        let name = if separator == b'\t' && width > 1 { "tsv" } else { "csv" };
        Some(Self { name, separator, quoting, skipped, titles, has_header, labels })
    }
}

/// The head of the file as one separator splits it.
struct Candidate {
    separator: u8,
    quoting: Quoting,
    rows: Vec<Row>,
    /// The most common number of cells.
    width: usize,
    percent_regular: usize,
}

impl Candidate {
    fn new(head: &str, separator: u8) -> Self {
        // Many programs write TSV without quoting, so that a quote in it may never be closed.
        let is_unclosed = |cell: &str| cell.starts_with('"') && !cell.trim_end().ends_with('"');
        let has_quotes = separator != b'\t'
            || !head.split(['\t', '\n']).any(is_unclosed)
            || head.split(['\t', '\n']).any(|cell| !cell.starts_with('"') && cell.trim_end().ends_with('"'));
        // With doubled quotes, a cell that ends in a backslash would be followed by a separator.
        let is_escape = |(at, _): (usize, &str)| {
            !head[..at].ends_with('\\')
                && head
                    .as_bytes()
                    .get(at + 2)
                    .is_some_and(|next| ![separator, b'"', b'\r', b'\n'].contains(next))
        };
        let quoting = match has_quotes {
            true if head.match_indices("\\\"").any(is_escape) && !head.contains("\"\"\"") => {
                Quoting::Backslashed
            }
            true => Quoting::Doubled,
            false => Quoting::None,
        };
        let rows = rows(head, separator, quoting);
        let mut widths = BTreeMap::new();
        for row in rows.iter().filter(|row| is_content(row)) {
            *widths.entry(row.len()).or_insert(0) += 1;
        }
        let total = widths.values().sum::<usize>().max(1);
        let (width, count) = widths.into_iter().max_by_key(|&(_, count)| count).unwrap_or((0, 0));
        Self { separator, quoting, rows, width, percent_regular: 100 * count / total }
    }

    /// A separator that splits most rows alike wins, and among those the one that gives most columns.
    fn rank(&self) -> (usize, usize) {
        (self.percent_regular / 20, self.width)
    }

    fn looks_like_table(&self) -> bool {
        let regular: Vec<_> =
            self.rows.iter().filter(|row| row.len() == self.width && filled(row) > 1).collect();
        let is_prose_or_code = |row: &&&Row| {
            row.last().is_some_and(|last| last.ends_with(['.', '!', '?', ';', '{', ':']))
                || row.iter().any(|cell| cell.matches('(').count() != cell.matches(')').count())
        };
        let has_labels = |row: &&Row| row.iter().all(|cell| cell.split(' ').count() <= 4);
        let has_numbers = |at: usize| regular.iter().skip(1).all(|row| is_value(&row[at]));
        // Files such as /etc/protocols are lined up with tabs, and have comments.
        let is_commented = regular.iter().any(|row| row[1..].iter().any(|cell| cell.starts_with("# ")));
        regular.len() >= 2
            && !is_commented
            && self.percent_regular >= 70
            && ((0..self.width).any(has_numbers)
                || (regular.first().is_some_and(has_labels)
                    && 2 * regular.iter().filter(is_prose_or_code).count() < regular.len()))
    }

    fn is_list_of_numbers(&self) -> bool {
        self.rows.len() > 2 && self.rows[1..].iter().flatten().all(|cell| is_null(cell) || is_number(cell))
    }
}

pub fn reader<R: Read>(text: R, separator: u8, quoting: Quoting) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.quoting(quoting != Quoting::None).escape((quoting == Quoting::Backslashed).then_some(b'\\'));
    builder.buffer_capacity(64 << 10).delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

fn rows(head: &str, separator: u8, quoting: Quoting) -> Vec<Row> {
    let records = reader(head.as_bytes(), separator, quoting).into_records().map_while(Result::ok);
    records
        .take(SAMPLE_ROWS)
        .map(|record| record.iter().map(|cell| cell.trim().to_owned()).collect())
        .collect()
}

fn filled(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

fn is_content(row: &[String]) -> bool {
    filled(row) > 0 && !(row.len() == 1 && row[0].starts_with('#'))
}

fn is_value(cell: &str) -> bool {
    is_digits(cell) || is_number(cell) || Moment::parse(cell).is_some()
}

/// A title fills few cells, even where a spreadsheet has padded it to the table's width.
fn titles(rows: &[Row], width: usize) -> Option<usize> {
    let fullest = rows.iter().filter(|row| row.len() == width).map(|row| filled(row)).max()?;
    let lacks_only_corner = |row: &Row| row.len() == width && filled(row) + 1 == fullest && row[0].is_empty();
    let starts_table = |row: &Row| {
        let is_comment = row.len() != width && row[0].starts_with('#');
        is_content(row) && !is_comment && (2 * filled(row) > fullest || lacks_only_corner(row))
    };
    let first = rows.iter().position(starts_table)?;
    // "Exported,2024-01-05" above a fuller row of labels is a title too.
    let is_labels = |row: &Row| filled(row) >= fullest && !row.iter().any(|cell| is_value(cell));
    let is_short = |row: &Row| filled(row) < fullest && !(fullest > 2 && lacks_only_corner(row));
    let full = rows.iter().skip(first).position(|row| !is_short(row)).map_or(first, |offset| first + offset);
    let has_values_below = rows.get(full + 1).is_some_and(|row| row.iter().any(|cell| is_value(cell)));
    let header = if is_labels(&rows[full]) && has_values_below { full } else { first };
    // A header may come again further down, with more columns.
    let is_earlier_header = |row: &Row| {
        row.len() > 1 && filled(row) == row.len() && row.iter().all(|label| rows[header].contains(label))
    };
    Some(rows[..header.saturating_sub(1)].iter().position(is_earlier_header).unwrap_or(header))
}

fn is_header(first: &Row, below: &[Row]) -> bool {
    let column = |at: usize| below.iter().filter_map(move |row| row.get(at)).filter(|cell| !is_null(cell));
    let is_of_values = |at| 2 * column(at).filter(|cell| is_value(cell)).count() > column(at).count();
    let cells = || first.iter().enumerate().filter(|(_, cell)| !is_null(cell));
    if cells().any(|(at, cell)| !is_value(cell) && is_of_values(at)) {
        return true;
    }
    let values: Vec<_> = cells().filter(|(_, cell)| is_value(cell)).collect();
    if values.is_empty() {
        let is_repeated_header = below.contains(first);
        let recurs = |(at, cell): (usize, &String)| column(at).any(|other| other == cell);
        return is_repeated_header || !(cells().any(recurs) || cells().any(|(_, cell)| cell.contains('@')));
    }
    // Years or dates head columns of other figures.
    let is_period =
        |cell: &str| regex!("^(19|20)[0-9][0-9]$").is_match(cell) || Moment::parse(cell).is_some();
    values.len() > 1
        && values.iter().all(|&(at, cell)| is_period(cell) && !column(at).all(|it| is_period(it)))
}

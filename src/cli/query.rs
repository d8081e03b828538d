use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use rusqlite::types::Value;

use super::outcome::{CliError, CliResult, print};
use crate::query::{self, Options, Printer, Selection, Spelling, Style, Table};
use crate::view::{printable, spelled_out};

/// Query or change a CSV, TSV, JSON or log file here with SQL, or describe its columns
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hh-tools query sales.csv\n  \
    hh-tools query sales.csv 'SELECT region, SUM(amount) FROM t GROUP BY region'\n  \
    hh-tools query --write sales.csv 'DELETE FROM t WHERE amount = 0'\n\n\
    It exits 0 with a result, 1 for no rows, only NULL or no change, and 2 after an error.")]
pub struct QueryCommand {
    /// The file, or - for stdin
    file: PathBuf,

    /// SQL, in which the table is t. Without it, the table is described
    sql: Option<String>,

    /// Run UPDATE, DELETE, INSERT or ALTER, and save the file in its own form
    #[arg(long, requires = "sql", conflicts_with_all = ["format", "header", "json"])]
    write: bool,

    /// A further table, named after its file and t2, t3, …
    #[arg(long, value_name = "FILE", requires = "sql")]
    with: Vec<PathBuf>,

    /// In the description, list the values that share a word with this text
    #[arg(long, value_name = "TEXT", conflicts_with = "sql", allow_hyphen_values = true)]
    about: Option<String>,

    /// How rows are printed. All but plain name the columns
    #[arg(long, default_value = "plain", requires = "sql")]
    format: Style,

    /// Print the names of the columns above plain rows
    #[arg(long, requires = "sql")]
    header: bool,

    /// Print the description, or the rows, as JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,

    #[command(flatten)]
    options: Options,
}

pub(super) fn run(args: QueryCommand) -> CliResult {
    answer(args).map_err(CliError::usage)
}

fn answer(args: QueryCommand) -> Result<ExitCode> {
    let opened = args.file.metadata().ok().filter(|it| it.is_file());
    let mut tables = vec![Table::open(&args.file, args.options.clone())?];
    for path in &args.with {
        tables.push(Table::open(path, args.options.for_another_file())?);
    }
    let Some(sql) = &args.sql else {
        let description = query::describe(&mut tables[0], args.about.as_deref().unwrap_or_default())?;
        print(match args.json {
            true => serde_json::to_string(&description)? + "\n",
            false => printable(&description.to_string()).to_string(),
        })?;
        return Ok(ExitCode::SUCCESS);
    };
    let note = &mut |note: &str| say(&format!("note: {note}"));
    let mut out =
        Stdout { out: BufWriter::new(io::stdout().lock()), is_terminal: io::stdout().is_terminal() };
    let nothing = if args.write {
        ensure!(args.file != *"-", "--write cannot change stdin; name a file");
        let opened = opened.ok_or_else(|| anyhow::anyhow!("--write needs a regular file"))?;
        let tally = query::write(&args.file, &opened, &mut tables, sql, note)?;
        if let Some(tally) = &tally {
            writeln!(out, "{}: {tally}", args.file.display())?;
            let examples = if out.is_terminal { &tally.examples[..] } else { &[] };
            examples.iter().try_for_each(|row| writeln!(out, "  {row}"))?;
        }
        tally.is_none().then_some("no row was changed")
    } else if args.format == Style::Source {
        let text = query::excerpt(&mut tables, sql, note)?;
        match &text {
            Some(text) if out.is_terminal => out.write_all(text.replace("\r\n", "\n").as_bytes())?,
            Some(text) => out.write_all(&tables[0].source.encode(text)?)?,
            None => {}
        }
        text.is_none().then_some("no rows")
    } else {
        let style = if args.json { Style::Json } else { args.format };
        let spelling = if style == Style::Plain { Spelling::Figures } else { Spelling::Normalized };
        let selection = Selection::new(&mut tables, sql, spelling, note)?;
        let mut printer = Printer::new(&mut out, style, args.header);
        printer.name_columns(selection.names.clone());
        selection.each_row(|row| {
            Ok(printer.add(
                row.cells.into_iter().map(|(value, written)| written.map_or(value, Value::Text)).collect(),
            )?)
        })?;
        printer.finish()?
    };
    out.flush()?;
    nothing.inspect(|nothing| say(nothing));
    Ok(ExitCode::from(u8::from(nothing.is_some())))
}

/// On a terminal, a cell's escape sequences are spelled out. Each write must hold whole characters.
struct Stdout<W> {
    out: W,
    is_terminal: bool,
}

impl<W: Write> Write for Stdout<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.out.write_all(bytes).map(|()| bytes.len());
        }
        let text = String::from_utf8_lossy(bytes);
        self.out.write_all(
            regex!(r"[^\n\t]+").replace_all(&text, |part: &regex::Captures| spelled_out(&part[0])).as_bytes(),
        )?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn say(text: &str) {
    let _ = writeln!(io::stderr(), "hh-tools: {}", printable(text));
}
